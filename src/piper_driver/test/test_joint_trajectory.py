from dataclasses import replace

import numpy as np
import pytest

from piper_driver.cell import CellLimits
from piper_driver.moves.joint_trajectory import JointTrajectory, checked_actions
from piper_driver.safety_envelope import SafetyEnvelope
from vla_core.status import Refused
from vla_description import piper

CHAIN = replace(piper.CHAIN, joints=tuple(replace(joint, max_velocity=1.2) for joint in piper.CHAIN.joints))
SPEC = replace(piper.spec("piper", (), CHAIN), tool_speed=0.2, joint_acceleration=4.0)
ENVELOPE = SafetyEnvelope(CellLimits())
START = np.append(piper.HOME, 0.05)


def actions(names, times, positions, derivatives=0, start=START, delay_s=0.0):
    """At rest in each point, if it has derivatives."""
    zeros = [[0.0] * len(names.split()) if order < derivatives else [] for order in range(2)]
    trajectory = JointTrajectory.of(names.split(), times, [(np.atleast_1d(each), *zeros) for each in positions])
    return checked_actions(trajectory, SPEC, ENVELOPE, start, delay_s)


@pytest.mark.parametrize(
    ("derivatives", "profile"),
    [(0, lambda s: s), (1, lambda s: 3 * s**2 - 2 * s**3), (2, lambda s: 10 * s**3 - 15 * s**4 + 6 * s**5)],
)
def test_positions_give_a_line_velocities_a_cubic_and_accelerations_a_quintic(derivatives, profile):
    path = actions("joint6 joint1", [2.0], [(0.5, -0.2)], derivatives)
    shares = profile(np.arange(1, 61) / 60)
    np.testing.assert_allclose(path, START + np.outer(shares, (-0.2, 0, 0, 0, 0, 0.5, 0)), atol=1e-9)


def test_a_finger_joint_moves_the_gripper_by_twice_its_position():
    assert actions("gripper_joint1", [0.5], [0.04])[-1, 6] == pytest.approx(0.08)
    assert actions("gripper_joint2 gripper_joint1", [0.5], [(-0.01, 0.01)])[-1, 6] == pytest.approx(0.02)


def test_a_trajectory_with_a_later_stamp_waits_at_rest():
    path = actions("joint1", [1.0], [0.2], delay_s=2.0)
    assert len(path) == 90 and np.allclose(path[:60], START) and path[-1, 0] == pytest.approx(0.2)


def test_a_plan_from_the_measured_pose_begins_without_a_jump():
    path = actions("joint1", [0.0, 1.0], [0.02, 0.2], derivatives=1)
    assert abs(path[0, 0]) < 0.001 and path[-1, 0] == pytest.approx(0.2)


def test_a_time_optimal_plan_at_the_acceleration_limit_passes():
    times = np.linspace(0, 0.5, 6)  # a point in each 0.1 s, as MoveIt gives them, with the switch between two
    braking = times > 0.25
    left = 0.5 - times
    positions = np.where(braking, 0.25 - 2 * left**2, 2 * times**2)
    points = zip(positions, 4 * np.minimum(times, left), np.where(braking, -4.0, 4.0), strict=True)
    trajectory = JointTrajectory.of(["joint6"], times, [[[value] for value in point] for point in points])
    assert checked_actions(trajectory, SPEC, ENVELOPE, START)[-1, 5] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("trajectory", "words"),
    [
        (("joint5", [5.0], [1.5]), "joint5 is 1.5, outside its limits of -1.222 to 1.222"),
        (("joint5", [1.0, 1.001, 1.002], [1.05, 9.0, 1.05]), "joint5 is 9, outside"),
        (("gripper_joint1", [1.0], [0.06]), "the gripper's width is 0.12"),
        (("gripper_joint1 gripper_joint2", [1.0], [(0.02, 0.02)]), "move together"),
        (("joint6", [0.5], [1.0]), "joint6 would reach 2 rad/s; the limit is 1.2"),
        (("joint1", [1.0], [1.1]), "the tool would reach .* m/s; the limit is 0.2"),
        (("joint6", [0.3], [0.2], 1), r"joint6 would reach .* rad/s\^2; the limit is 4"),
        (("joint1", [20.0], [2.6]), "leaves the workspace"),
        (("joint2 joint3 joint5", [9.0, 18.0], [(1.6, -0.9, -0.6), (2.4, -0.9, -1.2)]), "goes into the table"),
        (("joint1", [0.0], [0.3]), "due at once, but joint1 is 0.3 rad from it"),
        (("joint1", [2e9], [0.3]), "the limit is 333 s"),
        (("joint1", [1.0, 1.0], [0.1, 0.2]), "must rise"),
        (("joint1", [-1.0], [0.1]), "not be negative"),
        (("joint1", [1.0], [np.nan]), "not finite"),
        (("joint1", [1.0], [(0.1, 0.2)]), "needs 1 positions"),
        (("joint1", [], []), "1 to 10000 points"),
    ],
)
def test_a_trajectory_that_breaks_a_rule_is_refused_with_it(trajectory, words):
    with pytest.raises(Refused, match=words):
        actions(*trajectory)


def test_a_trajectory_that_ends_in_motion_is_refused():
    with pytest.raises(Refused, match="must end at rest"):
        JointTrajectory.of(["joint1"], [1.0], [([0.1], [0.1], [])])
