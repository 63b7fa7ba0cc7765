"""A model's programs: what it is shown, what it may move, and the closed loop."""

from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from kinematic_arm import KinematicArm
from made_up_scenes import HOME, PIPER, TABLE, block, open_box

from vla_core.cancellation import Cancellation
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import GroundedGoal, Put
from vla_core.mission import View
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.scene import Scene
from vla_core.status import Failed, Refused
from vla_voxposer.programs.model_writer import ModelProgramWriter, ProgramContext
from vla_voxposer.programs.sandbox import BadProgram, run_program
from vla_voxposer.programs.scope import ProgramScope
from vla_voxposer.skill import NothingToDo, perform

RED = replace(block("red", (0.28, -0.1), (0.03, 0.03, 0.03)), colours=("red",))
BLUE = block("blue", (0.28, 0.15), (0.03, 0.03, 0.03))
BOX = open_box("box", (0.1, 0.35), (0.15, 0.15, 0.05))
MAT = block("mat", (0.1, -0.35), (0.1, 0.1, 0.01), movable=False)
SCENE = Scene((TABLE, RED, BLUE, BOX, MAT))
RED_IN_BOX = GroundedGoal(Put(("red",), Destination("in", "box"), every=True), left_alone=("blue",))
EITHER_IN_BOX = GroundedGoal(Put(("red", "blue"), Destination("in", "box")))
TO_THE_RIGHT = "put('red', 'at', offset('red', right=0.1))"
OUT_OF_REACH = "put('red', 'at', [0.78, 0.55])"


@contextmanager
def writer(*replies, context=None):
    """With the list of the requests' messages."""
    asked, answers = [], iter(replies)
    frames = {"main": np.zeros((8, 8, 3), np.uint8)}
    with (
        serving(lambda request: asked.append(request["messages"]) or next(answers)) as address,
        closing(ModelClient(ModelSettings(name="m", base_url=address))) as model,
    ):
        yield ModelProgramWriter(model, Cancellation(), context or ProgramContext(), lambda: View(frames)), asked


def written(*replies, context=None):
    with writer(*replies, context=context) as (model, asked):
        return model.write("put a cube in the box", SCENE), asked


def performed(arm, *replies):
    with writer(*replies) as (model, asked):
        return perform(arm, "shift the red cube", write=model.write, revise=model.revise), asked


def test_a_failed_program_goes_back_to_the_model_with_its_error():
    good = "put('red', 'in', 'box')"
    (source, subtasks), asked = written("put('mug', 'in', 'box')", f"Sorry!\n```python\n{good}\n```\nBetter?")
    assert (source, len(subtasks)) == (good, 1) and "no object 'mug'" in asked[1][-1]["content"]


def test_a_model_may_refuse_and_gets_only_three_tries():
    with pytest.raises(Refused, match="no such cube"):
        written("CANNOT: there is no such cube.")
    with pytest.raises(Failed, match="nothing to do"):
        written("x = 1", "x = 2", "x = 3")


def test_the_model_sees_the_mission_and_a_program_beyond_its_step_is_sent_back():
    context = ProgramContext(RED_IN_BOX, "I still need the blue one", ("The first try slipped.",))
    (source, _), asked = written("put('blue', 'in', 'box')", "put('red', 'in', 'box')", context=context)
    for shown in ("I still need the blue one", "The first try slipped.", "colour red", "image_url", "stay where"):
        assert shown in str(asked[0][1]["content"])
    assert "may not move blue" in asked[1][-1]["content"] and "red" in source


@pytest.mark.parametrize(
    ("scope", "source", "why"),
    [
        (ProgramScope(RED_IN_BOX), "pick('blue')", "may not move blue"),
        (ProgramScope(RED_IN_BOX), "put('red', 'on', 'mat')", "destination is box"),
        (ProgramScope(RED_IN_BOX), "hand_over('red')", "no hand-over"),
        (ProgramScope(RED_IN_BOX), "move(zone('blue', 0), gripper=[(zone('blue', 1), 'closed')])", "close the gripper"),
        (ProgramScope(EITHER_IN_BOX), "put(['red', 'blue'], 'in', 'box')", "for one object"),
        (ProgramScope(EITHER_IN_BOX).having_moved({"red"}), "put('blue', 'in', 'box')", "may not move blue"),
    ],
)
def test_a_program_may_not_go_beyond_the_approved_step(scope, source, why):
    with pytest.raises(BadProgram, match=why):
        scope.check(run_program(source, SCENE), SCENE)


def test_an_object_may_be_set_down_on_its_way_but_not_carried_with_a_protected_one_on_it():
    subtasks = run_program(f"{TO_THE_RIGHT}\nput('red', 'in', 'box')", SCENE)
    ProgramScope(RED_IN_BOX).check(subtasks, SCENE)
    stacked = Scene((TABLE, RED, block("blue", (0.28, -0.1), (0.02, 0.02, 0.02), bottom=0.03), BOX))
    with pytest.raises(BadProgram, match="blue must be left alone"):
        ProgramScope(RED_IN_BOX).check(subtasks, stacked)


def test_the_model_sees_why_its_program_failed_and_writes_another_for_the_same_object():
    arm = KinematicArm(RED, BLUE)
    _, asked = performed(arm, OUT_OF_REACH, "pick('blue')", TO_THE_RIGHT, "DONE")
    assert "No grasp lets the arm" in str(asked[1]) and "may not move blue" in asked[2][-1]["content"]
    assert "It ran to its end" in str(asked[3]) and "blue" not in arm.first_touches
    np.testing.assert_allclose(arm.objects["red"].pose.position[:2], (0.28, 0), atol=0.012)


def test_a_program_that_worked_is_not_run_twice():
    arm = KinematicArm(RED)
    performed(arm, TO_THE_RIGHT, TO_THE_RIGHT)
    np.testing.assert_allclose(arm.objects["red"].pose.position[:2], (0.28, 0), atol=0.012)


@pytest.mark.parametrize("replies", [(OUT_OF_REACH, "DONE"), (OUT_OF_REACH,) * 3], ids=["done", "three programs"])
def test_a_failure_stands_whatever_the_model_says_and_its_programs_are_bounded(replies):
    with pytest.raises(Failed, match="No grasp lets the arm"):
        performed(KinematicArm(RED), *replies)


def test_the_model_is_not_asked_again_when_nothing_had_to_move():
    with pytest.raises(NothingToDo):
        performed(KinematicArm(RED), "put('red', 'at', position('red'))")


def test_the_arm_goes_home():
    arm = KinematicArm(RED)
    perform(arm, "", write=lambda _, scene: ("", run_program("move(zone([0.2, 0.2, 0.15], 0))\ngo_home()", scene)))
    assert max(waypoint.pose.position[1] for waypoint in arm.waypoints) > 0.19
    np.testing.assert_allclose(arm.tool.matrix, PIPER.chain.forward(HOME), atol=1e-3)
