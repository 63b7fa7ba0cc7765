"""Compliant joint following: a stroke along an estimated joint, in short steps that start from the measured pose.

No robot here senses force. The step's length bounds how hard the hand bears on the part, and a step that makes
little headway means that the part has stopped.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.control.servoing import GRIPPER_CLOSED_M
from vla_core.control.waypoint_follower import TURN_RADIUS_M
from vla_core.geometry import Array
from vla_core.kinematics.chain import pose_error
from vla_voxposer.motion_executor import ExecutionFailed, MotionExecutor

# By action mode. A stiff arm pushes with all of its strength at a few millimetres from where it is told to be.
STEP_M = {"tool_delta": 0.03, "joint_position": 0.005}


@dataclass(frozen=True)
class FollowingLimits:
    """Lengths count a turn as the arc that it sweeps at the waypoint follower's radius."""

    min_headway_share: float = 0.25  # of a step; with less, the part has stopped
    end_tolerance_m: float = 0.004
    steering_length_m: float = 0.03  # of travel, over which the measured direction replaces the planned one
    max_steering_rad: float = 0.5
    max_prying_m: float = 0.005  # by which a part that resists may force the fingers apart
    min_grip_m: float = 3 * GRIPPER_CLOSED_M  # fingers that close further have lost the handle


FOLLOWING_LIMITS = FollowingLimits()


@dataclass(frozen=True)
class FollowedStroke:
    share: float  # of the planned path that the hand went
    stopped: bool  # the part would go no further


class _Path:
    """Poses by their distance along a path, which goes straight on past its end."""

    def __init__(self, poses: Array) -> None:
        self._poses = poses
        self._twists = _twist(poses[:-1], poses[1:])
        self._distances = np.append(0.0, np.cumsum(np.linalg.norm(self._twists, axis=1)))
        self.length = float(self._distances[-1])

    def at(self, distance: float) -> Array:
        index = int(np.clip(np.searchsorted(self._distances, distance) - 1, 0, len(self._twists) - 1))
        start, end = self._distances[index : index + 2]
        twist = self._twists[index] * (distance - start) / (end - start)
        pose: Array = self._poses[index].copy()
        pose[:3, 3] += twist[:3]
        pose[:3, :3] = Rotation.from_rotvec(twist[3:] / TURN_RADIUS_M).as_matrix() @ pose[:3, :3]
        return pose


def follow_joint(
    executor: MotionExecutor, poses: Array, speed: float, gripping: bool, overrun_m: float = 0.0
) -> FollowedStroke:
    """Move the closed hand along the poses, and `overrun_m` further, unless the part stops first.

    A hand that grips the part is led by it: it keeps the place that it is pulled to, and steers the way that it is
    found to go. A fingertip can slide on the part, so it keeps to the plan.
    """
    limits = FOLLOWING_LIMITS
    path = _Path(poses)
    step_m = STEP_M[executor.spec.action_space.mode]
    end = path.length + overrun_m
    covered = 0.0
    steering = 0.0  # rad about the vertical, from the planned direction
    grip_width = executor.gripper_width
    while covered < end - limits.end_tolerance_m:
        step = min(step_m, end - covered)
        before = executor.tool.matrix
        start = path.at(covered)
        goal = path.at(covered + step)
        planned = goal[:3, 3] - start[:3, 3]
        if gripping:
            start[:2, 3] = before[:2, 3]
            goal[:2, 3] = before[:2, 3] + Rotation.from_euler("z", steering).apply(planned)[:2]
        with suppress(ExecutionFailed):  # the headway tells whether it is blocked
            executor.move_through([goal], 0.0, speed)
        if gripping and executor.gripper_width < limits.min_grip_m:
            return FollowedStroke(covered / path.length, stopped=False)
        if gripping and executor.gripper_width > grip_width + limits.max_prying_m:
            return FollowedStroke(covered / path.length, stopped=True)

        after = executor.tool.matrix
        direction = _twist(start, goal) / np.linalg.norm(_twist(start, goal))
        if step == step_m and _twist(before, after) @ direction < limits.min_headway_share * step:
            return FollowedStroke(covered / path.length, stopped=True)
        covered += max(float(_twist(start, after) @ direction), limits.min_headway_share * step)
        if gripping and np.linalg.norm(planned[:2]) > step / 2:
            steering = _steered(steering, planned[:2], (after - before)[:2, 3])
    return FollowedStroke(covered / path.length, stopped=False)


def _steered(steering: float, planned: Array, moved: Array) -> float:
    """A running mean of the angle from the planned direction to the measured one."""
    limits = FOLLOWING_LIMITS
    angle = np.arctan2(planned[0] * moved[1] - planned[1] * moved[0], planned @ moved)
    weight = min(1.0, float(np.linalg.norm(moved)) / limits.steering_length_m)
    return float(np.clip(steering + weight * (angle - steering), -limits.max_steering_rad, limits.max_steering_rad))


def _twist(start: Array, end: Array) -> Array:
    """The offset and the turn between poses (..., 4, 4), both in metres."""
    offset, turn = pose_error(start, end)
    return np.concatenate([offset, TURN_RADIUS_M * turn], axis=-1)
