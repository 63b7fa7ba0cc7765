import pytest

from vla_core.geometry import Pose
from vla_core.mission import PlanStep
from vla_core.robot import RobotState
from vla_core.scene import Scene, SceneObject, Shape
from vla_verifier.scene import SceneVerifier

IN, OUT = 0.0, 1.0


def world(*balls, tool=(0, 0, 1)):
    bin_ = SceneObject("bin", "bin", False, Pose((0, 0, 0.1)), (Shape("cylinder", Pose(), (0.1, 0.1, 0.1)),))
    shapes = (Shape("sphere", Pose(), (0.02,) * 3),)
    loose = (SceneObject(f"ball_{n}", "ball", True, Pose((x, 0, 0.02)), shapes) for n, x in enumerate(balls))
    return RobotState([], [], Pose(tool), 0.1), Scene((bin_, *loose))


@pytest.mark.parametrize(
    ("mode", "before", "after", "verdict"),
    [
        ("single", world(OUT, OUT), world(IN, OUT), "completed"),
        ("single", world(IN, OUT), world(IN, OUT), "failed"),
        ("until_clear", world(OUT, OUT), world(IN, OUT), "continue"),
        ("until_clear", world(IN, OUT), world(IN, IN), "completed"),
        ("single", world(OUT), world(IN, tool=(0, 0, 0.02)), "failed"),
    ],
)
def test_a_verdict_compares_the_scene_with_its_baseline(mode, before, after, verdict):
    verifier, step = SceneVerifier(), PlanStep("put the ball in the bin", mode)
    assert verifier.begin(step, *before).verdict == "continue"
    assert verifier.judge(step, *after).verdict == verdict
