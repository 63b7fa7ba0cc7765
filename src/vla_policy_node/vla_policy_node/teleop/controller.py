"""What a person asks for, as actions that stay within the robot's limits."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.control import guard
from vla_core.control.servoing import SPEED_SHARE, aperture_after, gripper_value, steer
from vla_core.control.waypoint_follower import separation
from vla_core.geometry import Array
from vla_core.kinematics.chain import pose_error
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec
from vla_core.status import Refused

SPEED = 0.15  # m/s of the tool
LEASH = 0.04  # m that the goal may be ahead of the tool, and so the most that it moves after the last key
MARGIN = 0.003  # m inside the workspace
TAKEOVER = 0.15  # rad within which a leader arm must come to every joint before the robot follows it


@dataclass(frozen=True, eq=False)
class TeleopCommand:
    nudge: Array = field(default_factory=lambda: np.zeros(6))  # metres and radians, along the world's axes
    joints: Array | None = None  # of a leader arm
    opening: float | None = None  # of the gripper, 0 to 1
    toggles: bool = False  # the gripper


class TeleopController:
    def __init__(self, spec: RobotSpec, state: RobotState, action: Array) -> None:
        self.following = False  # a leader arm
        self._spec, self._action = spec, action
        self._goal = self._setpoint = state.tool_pose.matrix
        self._width = self._aperture = aperture_after(spec, state.gripper_width, action[-1])
        self._joints: Array | None = None

    def actions(self, wish: TeleopCommand, state: RobotState, steps: int) -> Array:
        """Where the guard would refuse, the arm stays as it is."""
        self._take(wish, state)
        rows = []
        for _ in range(steps):
            gripper = gripper_value(self._spec, self._width, self._aperture)
            leader = self._joints
            action = self._towards_tool(state, gripper) if leader is None else self._towards_joints(leader, gripper)
            try:
                guard.check_actions(self._spec, action[None], self._action)
            except Refused:
                action, self._goal = np.append(self._action[:-1], gripper), state.tool_pose.matrix
            self._action, self._aperture = action, aperture_after(self._spec, self._aperture, gripper)
            rows.append(action)
        return np.array(rows)

    def _take(self, wish: TeleopCommand, state: RobotState) -> None:
        spec, widest = self._spec, self._spec.gripper.max_width
        if wish.joints is not None:
            if spec.action_space.mode != "joint_position" or len(wish.joints) != len(spec.chain.joints):
                raise Refused(f"A leader arm with {len(wish.joints)} joints cannot drive {spec.name}.")
            self.following |= bool(np.abs(wish.joints - state.joint_positions[: len(wish.joints)]).max() < TAKEOVER)
            if not self.following:
                return
            self._joints = np.clip(wish.joints, spec.chain.lower, spec.chain.upper)
        if wish.opening is not None:
            self._width = widest * min(max(wish.opening, 0.0), 1.0)
        if wish.toggles:
            self._width = 0.0 if self._width > widest / 2 else widest
        if wish.nudge.any():
            goal = _moved(self._goal, wish.nudge[:3], wish.nudge[3:])
            goal[:3, 3] = np.clip(
                goal[:3, 3], np.add(spec.workspace.low, MARGIN), np.subtract(spec.workspace.high, MARGIN)
            )
            self._goal = _towards(state.tool_pose.matrix, goal, LEASH)

    def _towards_tool(self, state: RobotState, gripper: float) -> Array:
        spec = self._spec
        arrived = np.array_equal(self._setpoint, self._goal)
        if arrived and spec.action_space.mode == "joint_position":
            return np.append(self._action[:-1], gripper)
        self._setpoint = _towards(self._setpoint, self._goal, min(SPEED, spec.tool_speed) * spec.action_space.period)
        return steer(spec, state, self._action, self._setpoint, gripper)

    def _towards_joints(self, leader: Array, gripper: float) -> Array:
        chain, space = self._spec.chain, self._spec.action_space
        start = self._action[:-1] * space.scale
        way = leader - start
        way /= max(1.0, np.max(np.abs(way) / (SPEED_SHARE * chain.max_velocity * space.period)))
        travel = np.linalg.norm(np.diff(chain.forward(np.array([start, start + way]))[:, :3, 3], axis=0))
        way /= max(1.0, float(travel) / (self._spec.tool_speed * space.period))
        return np.append((start + way) / space.scale, gripper)


def _moved(pose: Array, offset: Array, turn: Array) -> Array:
    moved = pose.copy()
    moved[:3, 3] += offset
    moved[:3, :3] = Rotation.from_rotvec(turn).as_matrix() @ pose[:3, :3]
    return moved


def _towards(pose: Array, goal: Array, most: float) -> Array:
    if (distance := separation(pose, goal)) <= most:
        return goal
    offset, turn = pose_error(pose, goal)
    return _moved(pose, offset * most / distance, turn * most / distance)
