import time
from contextlib import closing

import pytest

from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Put
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Failed, Refused
from vla_voxposer.programs.api import PROGRAM_CALLS, manual
from vla_voxposer.programs.grammar_writer import write_by_grammar
from vla_voxposer.programs.model_writer import write_by_model
from vla_voxposer.programs.sandbox import BadProgram, run_program


def block(name, label, x, movable=True):
    return SceneObject(name, label, movable, Pose((x, 0, 0)), (Shape("box", Pose(), (0.04, 0.04, 0.01)),))


ODD = "it's\"); wave() #"
SCENE = Scene(
    (block("cup_1", "cup", 0), block("cup_2", "cup", 0.2), block("mat", "mat", 0.4, False), block(ODD, "pen", 0.6))
)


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


def by_model(*replies):
    asked, answers = [], iter(replies)
    with (
        serving(lambda request: (asked.append(request["messages"]), next(answers))[1]) as address,
        closing(ModelClient(ModelSettings(name="m", base_url=address))) as model,
    ):
        return write_by_model(model, Cancellation(), "put a cup on the mat", SCENE), asked


def test_a_failed_program_goes_back_to_the_model_with_its_error():
    good = "put('cup_1', 'on', 'mat')"
    (source, subtasks), asked = by_model("put('mug', 'on', 'mat')", f"Sorry!\n```python\n{good}\n```\nBetter?")
    assert (source, len(subtasks)) == (good, 1) and "no object 'mug'" in asked[1][-1]["content"]


def test_a_model_may_refuse_and_gets_only_three_tries():
    with pytest.raises(Refused, match="no such cup"):
        by_model("CANNOT: there is no such cup.")
    with pytest.raises(Failed, match="nothing to do"):
        by_model("x = 1", "x = 2", "x = 3")
