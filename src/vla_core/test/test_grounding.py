import random
import re
import time

import numpy as np
import pytest

from vla_core.geometry import Pose
from vla_core.language.grounding import ground
from vla_core.language.spatial_relations import Destination, is_at, placement_region
from vla_core.language.subgoals import Hold, Hover, Operate, Put
from vla_core.scene import Articulation, Scene, SceneObject, Shape
from vla_core.shapes.support_surfaces import surfaces
from vla_core.status import Refused


def box(centre, half):
    return Shape("box", Pose(centre), half)


def solid(name, xy, half=(0.03, 0.03, 0.02), z=0.0, movable=True):
    label = name.rstrip("_123").replace("_", " ")
    return SceneObject(name, label, movable, Pose((*xy, z)), (box((0, 0, half[2]), half),))


def walls(x, y, height, dividers=()):
    sides = [box((s * x, 0, height / 2), (0.003, y, height / 2)) for s in (-1, 1)]
    ends = [box((0, at, height / 2), (x, 0.003, height / 2)) for at in (-y, y, *dividers)]
    return (box((0, 0, 0.003), (x, y, 0.003)), *sides, *ends)


def drawer(number, z, out=0.0):
    joint = Articulation("slide", (0, 1, 0), (0, 0, 0), out, -0.01, 0.16)
    return SceneObject(
        f"drawer_{number}", "drawer", False, Pose((0, -0.45 + out, z)), walls(0.1, 0.08, 0.05), "cabinet", joint
    )


def hinged(name, parent, xy, position):
    part = solid(name, xy, movable=False)
    return SceneObject(
        name, name, False, part.pose, part.shapes, parent, Articulation("hinge", (0, 0, 1), (*xy, 0), position, 0, 2)
    )


BOARDS = tuple(box((0, 0, z), (0.08, 0.12, 0.003)) for z in (0.003, 0.12, 0.25))
SCENE = Scene(
    (
        solid("table", (0, 0), (0.6, 0.7, 0.02), z=-0.04, movable=False),
        SceneObject("cabinet", "wooden cabinet", False, Pose((0, -0.45, 0)), (box((0, 0, 0.2), (0.11, 0.09, 0.003)),)),
        *(drawer(1, 0.14), drawer(2, 0.08), drawer(3, 0.02, out=0.15)),
        solid("flat_stove", (-0.3, 0.3), (0.09, 0.09, 0.01), movable=False),
        hinged("knob", "flat_stove", (-0.43, 0.3), 0),
        SceneObject("caddy", "desk caddy", False, Pose((-0.4, -0.1, 0)), walls(0.06, 0.15, 0.1, (-0.05, 0.05))),
        SceneObject("shelf", "wooden shelf", False, Pose((0.4, 0.5, 0)), BOARDS),
        SceneObject("tray", "tray", True, Pose((0.4, -0.3, 0)), walls(0.08, 0.08, 0.04)),
        solid("plate", (0.2, 0.1), (0.06, 0.06, 0.005)),
        solid("cookie_box", (0.0, -0.15), (0.04, 0.04, 0.01)),
        solid("black_bowl_1", (0.0, -0.15), z=0.02),
        solid("black_bowl_2", (-0.03, 0.01)),
        solid("black_bowl_3", (0.2, 0.22)),
        solid("white_mug", (0.3, -0.1)),
        solid("white_yellow_mug", (-0.2, -0.08)),
        solid("frying_pan", (0.0, 0.45)),
        solid("bbq_sauce", (0.5, 0.0)),
        solid("tomato_sauce", (0.5, 0.1)),
        solid("wine_bottle", (0.5, 0.2)),
    )
)
ONE, TWO, THREE = "black_bowl_1", "black_bowl_2", "black_bowl_3"


def put(things, *destination, **more):
    things = (things,) if isinstance(things, str) else things
    return Put(things, Destination(*destination), **{"every": len(things) > 1, **more})


def subgoals(text):
    return [goal.subgoal for goal in ground(text, SCENE)]


@pytest.mark.parametrize(
    ("phrase", "name"),
    [
        ("the bowl on the cookie box", ONE),
        ("the bowl that is sitting on top of the box of cookies", ONE),
        ("the leftmost bowl", ONE),
        ("the black bowl from table center", TWO),
        ("the bowl in the middle", TWO),
        ("the bowl between the plate and the yellow and white mug", TWO),
        ("the bowl at the front", THREE),
        ("the bowl next to the plate", THREE),
        ("the bowl to the right of the plate", THREE),
        ("the bowl farthest from the cabinet", THREE),
        ("the white mug", "white_mug"),
        ("the white cup", "white_mug"),
        ("the yellow-and-white mug", "white_yellow_mug"),
        ("the mug not next to the tray", "white_yellow_mug"),
        ("the frying pan", "frying_pan"),
        ("frying_pan", "frying_pan"),
        ("the cookies", "cookie_box"),
        ("the wine", "wine_bottle"),
    ],
)
def test_a_phrase_picks_out_its_object(phrase, name):
    assert subgoals(f"Please GRAB {phrase}.") == [Hold((name,))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("put the bowl on the cookies on the plate", [put(ONE, "on", "plate")]),
        ("take the left bowl off the cookies and set it down on the stove", [put(ONE, "on", "flat_stove")]),
        ("move the bowl from the cookie box to the tray", [put(ONE, "in", "tray")]),
        ("put both sauces in the tray", [put(("bbq_sauce", "tomato_sauce"), "in", "tray")]),
        ("put both the wine and the cookies into the tray", [put(("wine_bottle", "cookie_box"), "in", "tray")]),
        (
            "put the wine on the plate and the pan behind it",
            [put("wine_bottle", "on", "plate"), put("frying_pan", "back", "wine_bottle")],
        ),
        ("slide the plate to the front of the stove", [put("plate", "front", "flat_stove", pushed=True)]),
        ("place the wine on the left side of the plate", [put("wine_bottle", "left", "plate")]),
        ("put the wine between the plate and the tray", [put("wine_bottle", "between", "plate", "", "tray")]),
        ("put the wine in the left compartment of the caddy", [put("wine_bottle", "in", "caddy", "left")]),
        ("put the pan on the shelf", [put("frying_pan", "on", "shelf", "shelf")]),
        ("put the pan on top of the shelf", [put("frying_pan", "on", "shelf", "top")]),
        ("put the wine in the cabinet", [put("wine_bottle", "in", "drawer_3")]),
        ("shut the drawer", [Operate("drawer_3", "closed")]),
        ("pull the second drawer open", [Operate("drawer_2", "open")]),
        ("open the drawers except the bottom one", [Operate(f"drawer_{n}", "open") for n in (1, 2)]),
        (
            "open the top drawer and put the wine inside",
            [Operate("drawer_1", "open"), put("wine_bottle", "in", "drawer_1")],
        ),
        (
            "put the wine in the lower drawer of the cabinet, then close it",
            [put("wine_bottle", "in", "drawer_3"), Operate("drawer_3", "closed")],
        ),
        (
            "close the bottom drawer and put the wine on top of it",
            [Operate("drawer_3", "closed"), put("wine_bottle", "on", "cabinet", "top")],
        ),
        (
            "switch the stove on and put the pan on it",
            [Operate("knob", "on"), put("frying_pan", "on", "flat_stove")],
        ),
        (
            "turn on the stove after putting the pan on the stove",
            [put("frying_pan", "on", "flat_stove"), Operate("knob", "on")],
        ),
        (
            "stack the left bowl on the right bowl and place them in the tray",
            [put(THREE, "in", "tray", every=True), put(ONE, "on", THREE)],
        ),
        ("Pull open the cabinet's middle drawer", [Operate("drawer_2", "open")]),
        ("put the wine in the top drawer of the wooden cabinet", [put("wine_bottle", "in", "drawer_1")]),
        ("put the wine on top of the drawers", [put("wine_bottle", "on", "cabinet", "top")]),
        ("take the wine, pick it up, carry it to the plate and let go", [put("wine_bottle", "on", "plate")]),
        ("push the plate in front of the stove", [put("plate", "front", "flat_stove", pushed=True)]),
        ("put the wine and the pan in the tray", [put(("wine_bottle", "frying_pan"), "in", "tray")]),
        ("move 5 cm above the plate", [Hover("plate", 0.05)]),
    ],
)
def test_a_sentence_becomes_subgoals(text, expected):
    assert subgoals(text) == expected


def test_how_it_is_to_be_done_is_kept():
    (goal,) = ground("slowly put the wine on the plate while staying away from the sauces", SCENE)
    assert goal.slowly and goal.avoiding == ("bbq_sauce", "tomato_sauce")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("put the sauce on the plate", "bbq sauce or tomato sauce"),
        ("put the milk on the plate", "no 'milk'"),
        ("put the red mug on the plate", "no 'red mug'"),
        ("put the wine on the bowl", "nothing says which"),
        ("grab the bowl on the stove", "no 'bowl on the stove'"),
        ("put both bowls in the tray", "holds 3"),
        ("put the caddy on the plate", "fixed in place"),
        ("put the plate on the plate", "itself"),
        ("open the drawer", "any of 3 drawers"),
        ("open the plate", "nothing that opens"),
        ("turn on the top drawer", "nothing that turns on"),
        ("find the wine", "not an instruction"),
        ("open the right drawer", "no 'right drawer'"),
        ("close it", "nothing that opens"),
        ("put it on the plate", "Nothing says what 'it' is"),
        ("do not open the top drawer", "not an instruction"),
        ("put the wine on the plate unless it is dirty", "not an instruction"),
        ("put the wine on the plate and dance", "not an instruction"),
        ("put the wine in the top compartment of the cabinet", "any of 3 drawers"),
        ("put the skillet on the stove", "no 'skillet'"),
    ],
)
def test_what_cannot_be_grounded_is_refused(text, why):
    with pytest.raises(Refused, match=why):
        subgoals(text)


def test_any_jumble_of_words_is_grounded_or_refused_quickly():
    words = re.findall(
        r"\S+", "the bowl plate it them on in of and , left top drawer next to between from both not open"
    )
    chance, grounded, began = random.Random(0), 0, time.process_time()
    for _ in range(1500):
        try:
            grounded += bool(
                subgoals(
                    " ".join([chance.choice(["put", "open", "grab"]), *chance.choices(words, k=chance.randint(1, 7))])
                )
            )
        except Refused:
            continue
    with pytest.raises(Refused):
        subgoals("put the bowl" + " on the bowl and" * 9 + " x")
    assert grounded > 5 and time.process_time() - began < 60


def test_shelves_and_compartments_are_found_from_shapes():
    levels = sorted((round(float(surface.centre[2]), 2), surface.covered) for surface in surfaces(SCENE["shelf"]))
    assert levels == [(0.01, True), (0.12, True), (0.25, False)]
    assert sorted(round(float(s.centre[1]), 1) for s in surfaces(SCENE["caddy"]) if s.walled) == [-0.2, -0.1, 0]


@pytest.mark.parametrize(
    "where",
    [
        ("in", "caddy", "left"),
        ("in", "caddy", "right"),
        ("on", "shelf", "shelf"),
        ("on", "shelf", "top"),
        ("under", "shelf"),
        ("left", "plate"),
        ("front", "flat_stove"),
        ("between", "plate", "", "tray"),
        ("on", "table", "middle"),
    ],
)
def test_an_object_at_the_aim_of_a_place_is_there_and_was_not_before(where):
    destination, item = Destination(*where), SCENE["wine_bottle"]
    moved = solid("wine_bottle", (aim := placement_region(destination, SCENE, item).aim)[:2].tolist(), z=float(aim[2]))
    assert is_at(moved, destination, SCENE) and not is_at(item, destination, SCENE)


def test_an_object_beside_or_over_a_round_container_is_not_in_it():
    bin_ = SceneObject("bin", "bin", False, Pose((0, 0, 0.05)), (Shape("cylinder", Pose(), (0.1, 0.1, 0.05)),))
    assert solid("ball", (0.05, 0)).is_at("in", bin_) and solid("ball", (0, 0), z=0.1).is_at("on", bin_)
    assert not any(
        solid("ball", xy, z=z).is_at("in", bin_) for xy, z in [((0.09, 0.09), 0), ((0, 0), 0.1), ((0, 0), -0.7)]
    )


def test_a_hinge_turns_its_part_about_the_anchor():
    (motion,) = Articulation("hinge", (0, 0, 1), (1, 0, 0), 0.5, 0, 3).motions(np.array([0.5 + np.pi / 2]))
    np.testing.assert_allclose(motion @ (2, 0, 3, 1), (1, 1, 3, 1), atol=1e-12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("open the middle tier of the cabinet", Operate("drawer_2", "open")),
        ("close the lowest level of the drawers", Operate("drawer_3", "closed")),
        ("put the plate in the upper bay of the cabinet", put("plate", "in", "drawer_1")),
    ],
)
def test_an_unknown_word_for_a_level_of_a_cabinet_is_its_drawer_if_it_is_opened_or_filled(text, expected):
    assert subgoals(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "open the top door of the cabinet",
        "open the left tier of the cabinet",
        "open the top tier of the stove",
        "put the plate on the top board of the cabinet",
        "put the plate in the top tray of the cabinet",
    ],
)
def test_no_other_absent_part_is_taken_for_a_drawer(text):
    with pytest.raises(Refused):
        subgoals(text)
