"""The verifier's own spatial predicates, on a table whose top is at z = 0. The front is +x and the right is +y."""

import ast
from pathlib import Path

import numpy as np
import pytest

import vla_verifier
from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination
from vla_core.scene import Scene, SceneObject, Shape, shape_between
from vla_verifier.relations import lies_at

WALL_M = 0.006
# What skills decide with. Grounding, which ties words to objects, is shared on purpose.
SKILL_MODULES = ("vla_core.shapes", "vla_voxposer", "sim_bridges")
SKILL_PREDICATES = {
    *("is_at", "waiting", "done", "spot", "covers", "at_tool", "is_put_away", "placement_region", "is_container"),
    *("is_tray", "ajar", "openness", "JOINT_GOALS", "RELATION_TOLERANCES"),
}


def box(low, high):
    return Shape("box", Pose.of(np.add(low, high) / 2), tuple(np.subtract(high, low) / 2))


def body(name, *shapes):
    return SceneObject(name, name, name == "item", Pose(), shapes)


def cube(x, y, z, side=0.03):
    return body("item", box((x - side / 2, y - side / 2, z), (x + side / 2, y + side / 2, z + side)))


def open_box(half_x, half_y, height):
    return (
        box((-half_x, -half_y, 0), (half_x, half_y, WALL_M)),
        *(box((x, -half_y, 0), (x + WALL_M, half_y, height)) for x in (-half_x, half_x - WALL_M)),
        *(box((-half_x, y, 0), (half_x, y + WALL_M, height)) for y in (-half_y, half_y - WALL_M)),
    )


TABLE = body("table", box((-0.6, -0.6, -0.04), (0.6, 0.6, 0)))
HOLDER = body("holder", *open_box(0.04, 0.04, 0.09))
TRAY = body("tray", *open_box(0.1, 0.1, 0.015))
PLATE = body("plate", box((-0.08, -0.08, 0), (0.08, 0.08, 0.008)))
# Three compartments from left to right, of which the middle one is divided into a front and a back.
ORGANIZER = body(
    "organizer",
    *open_box(0.07, 0.18, 0.1),
    *(box((-0.07, y, 0), (0.07, y + WALL_M, 0.1)) for y in (-0.06, 0.06)),
    box((0, -0.06, 0), (WALL_M, 0.06, 0.1)),
)
RACK = body("rack", *(box((-0.1, -0.1, z), (0.1, 0.1, z + WALL_M)) for z in (0, 0.12, 0.24)))


def holds(item, relation, target, section="", others=()):
    scene = Scene(tuple(dict.fromkeys((TABLE, target, item, *others))))
    return lies_at(item, Destination(relation, target.name, section), scene)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        pytest.param((-0.028, 0, 0.012), (0.05, 0, 0.135), True, id="leaning inside"),
        pytest.param((-0.07, 0, 0.096), (0.07, 0, 0.096), False, id="across the rim"),
        pytest.param((-0.07, 0, 0.091), (0.07, 0, 0.091), False, id="across the rim, and seen 5 mm too low"),
        pytest.param((0.02, 0, 0.07), (0.12, 0, 0.17), False, id="hanging out"),
        pytest.param((0.09, 0, 0.006), (0.04, 0, 0.135), False, id="leaning on it from outside"),
    ],
)
def test_a_pen_is_in_its_holder_only_with_its_foot_well_inside(start, end, expected):
    assert holds(body("item", shape_between(start, end, 0.006)), "in", HOLDER) == expected


@pytest.mark.parametrize("error_m", [-0.006, -0.003, 0, 0.003])
def test_a_few_millimetres_of_error_and_a_hidden_underside_change_no_verdict(error_m):
    assert holds(cube(0, 0, WALL_M + error_m), "in", TRAY)
    assert holds(cube(0.03, 0, 0.008 + error_m), "on", PLATE)
    assert not holds(cube(0.095 + error_m, 0, 0), "on", PLATE)
    assert not holds(cube(0.115 + error_m, 0, 0), "in", TRAY)


def test_on_means_resting_on_that_very_object():
    on_plate = cube(0, 0, 0.008)
    assert not holds(on_plate, "on", TABLE, others=[PLATE])
    assert holds(cube(0.2, 0, 0), "on", TABLE, others=[PLATE])
    assert not holds(PLATE, "on", on_plate)
    assert not holds(cube(0, 0, 0.038), "on", PLATE)
    assert holds(cube(0, 0, 0.09, side=0.12), "on", HOLDER)


@pytest.mark.parametrize(
    ("x", "y", "sections"),
    [(-0.03, -0.12, {"left"}), (0.03, 0.12, {"right"}), (0.04, 0, {"front", "middle"}), (-0.04, 0, {"back", "middle"})],
)
def test_a_compartment_is_told_by_its_walls(x, y, sections):
    every = ("left", "right", "front", "back", "middle")
    assert {section for section in every if holds(cube(x, y, WALL_M), "in", ORGANIZER, section)} == sections


def test_a_side_of_an_undivided_place_is_its_half():
    assert holds(cube(0, -0.05, WALL_M), "in", TRAY, "left")
    assert not holds(cube(0, 0.05, WALL_M), "in", TRAY, "left")
    assert holds(cube(0.03, 0, 0), "on", TABLE, "middle")
    assert not holds(cube(0.2, 0, 0), "on", TABLE, "middle")


@pytest.mark.parametrize(("z", "places"), [(0, {"bottom", "under"}), (0.12, {"shelf"}), (0.24, {"top", ""})])
def test_the_levels_of_a_rack(z, places):
    item = cube(0, 0, z + WALL_M)
    found = {section for section in ("", "top", "shelf", "bottom") if holds(item, "on", RACK, section)}
    assert found | ({"under"} if holds(item, "under", RACK) else set()) == places


def test_the_verifier_uses_no_predicate_of_a_skill_and_no_code_of_a_simulator():
    for path in Path(vla_verifier.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert not node.module.startswith(SKILL_MODULES), path.name
                assert SKILL_PREDICATES.isdisjoint(alias.name for alias in node.names), path.name
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                assert node.func.attr not in SKILL_PREDICATES, path.name
            elif isinstance(node, ast.Attribute):
                assert node.attr not in ("ajar", "openness"), path.name
