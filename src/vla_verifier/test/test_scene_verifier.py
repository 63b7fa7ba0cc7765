from dataclasses import replace

import pytest

from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import GroundedGoal, Put
from vla_core.mission import Brief, PlanStep, VerificationQuery, View
from vla_core.robot import RobotState
from vla_core.scene import Scene, SceneObject, Shape
from vla_verifier.scene import SceneVerifier

IN, OUT = 0.0, 1.0
PUT, GIVE = "put the ball in the bin", "hand me a ball"


def world(*balls, tool=(0, 0, 1), height=0.02):
    bin_ = SceneObject("bin", "bin", False, Pose((0, 0, 0.1)), (Shape("cylinder", Pose(), (0.1, 0.1, 0.1)),))
    shapes = (Shape("sphere", Pose(), (0.02,) * 3),)
    loose = (SceneObject(f"ball_{n}", "ball", True, Pose((x, 0, height)), shapes) for n, x in enumerate(balls))
    return View({}, RobotState([], [], Pose(tool), 0.1), Scene((bin_, *loose)))


def judge(*question):
    return SceneVerifier(Brief()).judge(VerificationQuery(*question), None).verdict


@pytest.mark.parametrize(
    ("step", "before", "after", "verdict"),
    [
        ((PUT, "single"), world(OUT, OUT), world(IN, OUT), "completed"),
        ((PUT, "single"), world(IN, OUT), world(IN, OUT), "continue"),
        ((PUT, "until_clear"), world(OUT, OUT), world(IN, OUT), "continue"),
        ((PUT, "until_clear"), world(IN, OUT), world(IN, IN), "completed"),
        ((PUT, "single"), world(OUT), world(IN, tool=(0, 0, 0.02)), "continue"),
        ((PUT, "single"), world(OUT), world(OUT, height=-0.7), "failed"),
        ((GIVE, "single"), world(OUT, OUT), world(OUT), "completed"),
        ((GIVE, "single"), world(OUT), world(OUT, tool=(OUT, 0, 0.3), height=0.3), "continue"),
    ],
)
def test_a_verdict_compares_the_scene_with_its_baseline(step, before, after, verdict):
    assert judge("ended", PlanStep(*step), before, after) == verdict


@pytest.mark.parametrize(
    ("done", "now", "verdict"),
    [
        ([(PUT, "until_clear")], world(IN, IN), "completed"),
        ([(PUT, "until_clear")], world(IN, OUT), "continue"),
        ([(PUT, "single")], world(IN, OUT), "completed"),
        ([(PUT, "single")], world(OUT, OUT), "continue"),
        ([(PUT, "single"), (GIVE, "single")], world(OUT), "completed"),
    ],
)
def test_the_last_check_notices_a_step_that_was_undone(done, now, verdict):
    steps = tuple(PlanStep(*step) for step in done)
    goal = " ".join(step.instruction for step in steps)
    assert judge("goal", PlanStep(goal, "until_clear"), world(OUT, OUT), now, steps) == verdict


def putting(name, destination, **constraints):
    return PlanStep("Words that nothing reads.", "single", "", GroundedGoal(Put((name,), destination), **constraints))


def test_a_step_with_data_is_judged_for_its_own_object():
    step = putting("ball_1", Destination("in", "bin"))
    assert judge("ended", step, world(OUT, OUT), world(OUT, IN)) == "completed"
    assert judge("ended", step, world(OUT, OUT), world(IN, OUT)) == "continue"


def test_a_step_fails_if_what_was_to_be_left_alone_has_moved():
    step = putting("ball_1", Destination("in", "bin"), left_alone=("ball_0",))
    assert judge("ended", step, world(OUT, OUT), world(OUT + 0.01, IN)) == "completed"
    assert judge("ended", step, world(OUT, OUT), world(OUT + 0.2, IN)) == "failed"


def on_table(view):
    table = SceneObject("table", "table", False, Pose((1, 0, -0.02)), (Shape("box", Pose(), (0.6, 0.6, 0.02)),))
    return replace(view, scene=Scene((table, *view.scene.objects)))


@pytest.mark.parametrize(
    ("x", "height", "radius", "verdict"),
    [
        (1.11, 0.02, 0.0, "completed"),
        (1.0, 0.02, 0.0, "continue"),
        (1.06, 0.02, 0.0, "continue"),
        (1.2, 0.02, 0.0, "continue"),
        (1.1, 0.1, 0.0, "continue"),
        (1.15, 0.02, 0.05, "completed"),
    ],
)
def test_an_object_is_at_a_point_only_if_it_rests_there(x, height, radius, verdict):
    step = putting("ball_0", Destination("at", "table", point=(1.1, 0.0, 0.0), radius=radius))
    assert judge("ended", step, on_table(world(OUT)), on_table(world(x, height=height))) == verdict
