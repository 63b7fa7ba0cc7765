import time
from dataclasses import replace

import pytest

from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Put
from vla_core.scene import Scene, SceneObject, Shape
from vla_voxposer.programs.api import PROGRAM_CALLS, manual
from vla_voxposer.programs.grammar_writer import write_by_grammar
from vla_voxposer.programs.sandbox import BadProgram, run_program, run_source


def block(name, label, x, movable=True):
    return SceneObject(name, label, movable, Pose((x, 0, 0)), (Shape("box", Pose(), (0.04, 0.04, 0.01)),))


ODD = "it's\"); wave() #"
SCENE = Scene(
    (block("cup_1", "cup", 0), block("cup_2", "cup", 0.2), block("mat", "mat", 0.4, False), block(ODD, "pen", 0.6))
)
TABLE = SceneObject("table", "table", False, Pose((0, 0, -0.02)), (Shape("box", Pose(), (1, 1, 0.01)),))
ON_A_TABLE = Scene((*SCENE.objects, TABLE))


def test_a_program_computes_with_the_scene_and_paints_maps():
    source = """
far = max(find_all("cups"), key=lambda name: position(name)[0])
put(far, "on", find("the mat"), avoidance=[zone("cup_1", 0.1)], velocity=[(zone([0, 0, 0], 0.3), 0.5)])
move(zone([0, 0, size("mat")[0]], 0.01), rotation=[0, 0, -1], gripper=[(zone("mat", 0.1), "open")])
"""
    put, move = run_program(source, SCENE)
    assert put.subgoal == Put(("cup_2",), Destination("on", "mat"), every=True)
    assert (put.constraints.avoidance[0].radius, put.constraints.velocity[0][1], move.constraints.gripper[0][1]) == (
        0.1,
        0.5,
        1,
    )
    assert move.subgoal.affordance.bounds.low == (0, 0, 0.08)


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("while True:\n    pass", "time limit"),
        (
            "while True:\n    try:\n        while True: pass\n    except BaseException:\n        pass",
            "time limit|stopped",
        ),
        ("while True:\n    find('mat')", "suspension"),
        ("x = []\nwhile True:\n    x.append('a' * 10**6 + str(len(x)))", "[Mm]emory"),
        ("x = 'a' * 10**12", "[Mm]emory"),
        ("x = 10 ** 10 ** 10", "[Mm]emory|time limit|Overflow"),
        ("def f():\n    f()\nf()", "Recursion"),
        ("import os", "import nothing"),
        ("def f():\n    from pathlib import Path", "import nothing"),
        ("__import__('os')", "failed"),
        ("put.__globals__", "failed"),
        ("for _ in range(99):\n    wave()", "at most 50"),
        ("put('cup_1', 'on')", "failed, line 1"),
        ("put('mat', 'on', 'cup_1')", "fixed in place"),
        ("put('cup_9', 'on', 'mat')", "The ids are: cup_1"),
        ("put('cup_1', 'over', 'mat')", "`relation` is 'over'. It takes: in, on"),
        ("find('cup')", "nothing says which"),
        ("set_joint('mat', 'open')", "no joint"),
        ("move(zone([0, 0, float('nan')], 0))", "zone: `around` takes"),
        ("put('cup_1', 'on', 7)", "put: `target` takes an object's id; .* a point .* It was given 7"),
        ("put('cup_1', [0, 0, 0])", r"missing a required argument: 'target'. The call is put\(things, relation"),
        ("put('cup_1', 'in', [0, 0, 0])", 'takes the relation "at"'),
        ("put('cup_1', 'at', zone('mat', 0.1))", "must be round a point"),
        ("put('cup_1', 'right', 'cup_1')", "An offset moves it"),
        ("wave(", "not valid Python"),
        ("#" * 30_000, "longer than"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_program_is_stopped_with_its_cause(source, why):
    began = time.monotonic()
    with pytest.raises(BadProgram, match=why):
        run_program(source, SCENE)
    assert time.monotonic() - began < 30


def test_a_program_can_neither_read_nor_write_a_file(tmp_path):
    (tmp_path / "notes").write_text("private")
    for source in (
        f"find(open({str(tmp_path / 'notes')!r}).read())",
        f"open({str(tmp_path / 'new')!r}, 'w').write('x')",
    ):
        with pytest.raises(BadProgram) as stopped:
            run_program(source, SCENE)
        assert "private" not in str(stopped.value)
    assert [file.name for file in tmp_path.iterdir()] == ["notes"]


def test_a_name_stays_a_name_in_the_grammars_program():
    _, (only,) = write_by_grammar("put the pen on the mat", SCENE)
    assert only.subgoal.things == (ODD,)


def test_the_manual_covers_every_call():
    assert [line.partition("(")[0] for line in manual().splitlines()[::2]] == list(
        PROGRAM_CALLS
    ) and "None\n" not in manual()


def test_put_and_push_take_a_point_a_zone_or_an_offset():
    source = """
put("cup_1", "at", [0.1, 0.2])
push("cup_1", "at", offset("cup_1", right=-0.1))
put(["cup_1", "cup_2"], "at", zone([0.1, 0.2, 0], 0.1))
"""
    places = [subtask.subgoal.destination for subtask in run_program(source, ON_A_TABLE)]
    assert [(place.target, place.point, place.radius) for place in places] == [
        ("table", (0.1, 0.2, -0.01), 0),
        ("table", (0, -0.1, -0.01), 0),
        ("table", (0.1, 0.2, -0.01), 0.1),
    ]


def test_find_tells_objects_apart_by_their_colour():
    cups = Scene((replace(SCENE["cup_1"], colours=("green",)), replace(SCENE["cup_2"], colours=("blue",))))
    assert run_source("print(find('blue cup'))", cups).output == "cup_2\n"


def test_each_call_that_moves_is_kept_with_literal_arguments():
    run = run_source("for cup in find_all('cups'):\n    put(cup, 'on', target=find('mat'))", SCENE)
    assert run.sources == ["put('cup_1', 'on', target='mat')", "put('cup_2', 'on', target='mat')"]
