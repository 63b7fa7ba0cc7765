"""An arm that starts inside a margin, or past a limit, backs out through both guards."""

from dataclasses import replace

import numpy as np
import pytest

from piper_driver.arm_info import ArmInfo
from piper_driver.cell import CellLimits
from piper_driver.feedback import REPORT_NAMES, Feedback
from piper_driver.moves.ompl_planner import SamplingPlanner
from piper_driver.moves.planning import plan_move
from piper_driver.moves.problem import PLANNING_MARGINS_M, Problem
from piper_driver.moves.time_parameterization import parameterize_path
from piper_driver.safety_envelope import MARGIN_TOLERANCE_M, SafetyEnvelope
from piper_driver.safety_monitor import SETPOINT_PERIOD_S, SafetyMonitor
from vla_core.control import guard
from vla_core.geometry import Pose
from vla_core.scene import Scene, SceneObject, Shape
from vla_description import piper

CHAIN = replace(piper.CHAIN, joints=tuple(replace(each, max_velocity=1.2) for each in piper.CHAIN.joints))
SPEC = piper.spec("piper", (), CHAIN)
ENVELOPE = SafetyEnvelope(CellLimits())
WIDTH = 0.02


def at(joints):
    return Feedback(np.array(joints[:6]), WIDTH, dict.fromkeys(REPORT_NAMES, 0.0))


def starts(seed, count):
    """Folded with a wrist that has sagged; and anywhere, up to 2 cm inside each margin in turn."""
    random = np.random.default_rng(seed)
    for number in range(count):
        while number % 4 == 0:
            joints = random.uniform((-1, -0.06, -0.05, -0.4, 0.5, -1), (1, 0.05, 0.06, 0.4, 1.3, 1))
            if ENVELOPE.margins(np.append(joints, WIDTH)).min() < 0:
                break
        while number % 4 != 0:
            joints = random.uniform(CHAIN.lower - 0.05, CHAIN.upper + 0.05)
            margins = ENVELOPE.margins(np.append(joints, WIDTH))
            if margins.min() > -0.02 and margins[number % 4 - 1] < PLANNING_MARGINS_M[number % 4 - 1]:
                break
        yield joints


def backs_out(start, goal, *objects):
    monitor = SafetyMonitor(
        ArmInfo("S-V1.8-2", CHAIN.lower, CHAIN.upper, CHAIN.max_velocity, 0.1), CellLimits(), at(start)
    )
    monitor.prepare_to_enable(at(start))
    monitor.release()
    problem = Problem(SPEC, ENVELOPE, Scene(objects), start, WIDTH)
    path = parameterize_path(plan_move(SamplingPlanner(), problem, np.array(goal)), SPEC)
    actions = np.column_stack([path, np.full(len(path), WIDTH)])
    guard.check_actions(SPEC, actions, actions[0])
    least = np.minimum(problem.margins(problem.start), 0) - MARGIN_TOLERANCE_M
    now = 0.0
    for action in actions:
        monitor.command(action, monitor.epoch, now, now)
        for _ in range(3):
            now += SETPOINT_PERIOD_S
            monitor.tick(at(monitor.setpoint), now)
        assert not monitor.cause, (monitor.cause, start.tolist())
        assert (problem.margins(monitor.setpoint[:6]) >= least).all()
    np.testing.assert_allclose(monitor.setpoint[:6], goal, atol=0.01)


@pytest.mark.parametrize("goal", [piper.HOME, piper.REST])
def test_a_wrist_that_has_sagged_against_the_base_backs_out(goal):
    backs_out(np.array([0, -0.01, 0.01, 0, 1.04, 0]), goal)


def test_from_seeded_starts_inside_a_margin_the_arm_gets_home_or_to_rest_and_never_goes_deeper():
    for number, start in enumerate(starts(seed=5, count=5)):
        backs_out(start, (piper.HOME, piper.REST)[number % 2])


def test_a_hand_that_starts_in_what_the_cameras_take_for_an_object_backs_out():
    start = np.array([0.6, 1.5, -1.0, 0, 1.0, 0])
    tool = tuple(CHAIN.forward(start)[:3, 3])
    backs_out(start, piper.HOME, SceneObject("a", "a", False, Pose(tool), (Shape("box", Pose(), (0.02,) * 3),)))
