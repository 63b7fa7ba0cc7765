import pytest

from vla_core.geometry import Pose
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
