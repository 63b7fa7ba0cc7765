"""The teleoperation controller: turns an operator's commands into actions that stay within the robot's limits."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.control import guard
from vla_core.control.servoing import JOINT_SPEED_SHARE, aperture_after, gripper_value, servo_action
from vla_core.control.waypoint_follower import separation
from vla_core.geometry import Array
from vla_core.kinematics.chain import pose_error
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec
from vla_core.status import Refused

JOG_SPEED_M_S = 0.15  # of the tool
MAX_GOAL_LEAD_M = 0.04  # of the goal over the tool, and so the most that the tool moves after the last key
JOG_WORKSPACE_MARGIN_M = 0.003
KEY_MOTION_S = 1.0  # in which the tool or the gripper has done what a key asked
TAKEOVER_TOLERANCE_RAD = 0.15  # a leader arm must come so near at every joint before the robot follows it


@dataclass(frozen=True, eq=False)
class TeleopCommand:
    """One reading of the keyboard or of a teleoperator."""

    jog: Array = field(default_factory=lambda: np.zeros(6))  # of the tool: metres and radians, along the world's axes
    joints: Array | None = None  # of a leader arm
    opening: float | None = None  # of the gripper, 0 to 1
    toggles_gripper: bool = False


class TeleopController:
    """Jogs the tool, or follows a leader arm, at a limited speed."""

    def __init__(self, spec: RobotSpec, state: RobotState, action: Array) -> None:
        """`action` is the one that the robot holds."""
        self.following = False  # whether a leader arm has taken over
        self._spec = spec
        self._last_action = action
        self._goal = self._setpoint = state.tool_pose.matrix
        self._goal_width = self._aperture = aperture_after(spec, state.gripper_width, action[-1])
        self._leader_joints: Array | None = None
        self._steps_to_finish = 0

    @property
    def is_finishing_a_key(self) -> bool:
        """Counted in actions sent, so a slow machine does not cut the motion short."""
        return self._steps_to_finish > 0

    def actions(self, command: TeleopCommand, state: RobotState, steps: int) -> Array:
        """The actions for the next `steps` steps. Where the guard would refuse one, the arm stays where it is."""
        self._update_goals(command, state)
        if command.jog.any() or command.toggles_gripper:
            self._steps_to_finish = round(KEY_MOTION_S * self._spec.action_space.rate_hz)
        self._steps_to_finish -= steps
        actions = []
        for _ in range(steps):
            gripper = gripper_value(self._spec, self._goal_width, self._aperture)
            if self._leader_joints is None:
                action = self._step_towards_goal(state, gripper)
            else:
                action = self._step_towards_leader(self._leader_joints, gripper)
            try:
                guard.check_actions(self._spec, action[None], self._last_action)
            except Refused:
                action = np.append(self._last_action[:-1], gripper)
                self._goal = state.tool_pose.matrix
            self._last_action = action
            self._aperture = aperture_after(self._spec, self._aperture, gripper)
            actions.append(action)
        return np.array(actions)

    def _update_goals(self, command: TeleopCommand, state: RobotState) -> None:
        if command.joints is not None:
            self._track_leader(command.joints, state)
            if not self.following:
                return
        max_width = self._spec.gripper.max_width
        if command.opening is not None:
            self._goal_width = max_width * min(max(command.opening, 0.0), 1.0)
        if command.toggles_gripper:
            self._goal_width = 0.0 if self._goal_width > max_width / 2 else max_width
        if command.jog.any():
            self._jog(command.jog, state)

    def _track_leader(self, joints: Array, state: RobotState) -> None:
        spec = self._spec
        if spec.action_space.mode != "joint_position" or len(joints) != len(spec.chain.joints):
            raise Refused(f"A leader arm with {len(joints)} joints cannot drive {spec.name}.")
        if np.abs(joints - state.joint_positions[: len(joints)]).max() < TAKEOVER_TOLERANCE_RAD:
            self.following = True
        if self.following:
            self._leader_joints = np.clip(joints, spec.chain.lower, spec.chain.upper)

    def _jog(self, jog: Array, state: RobotState) -> None:
        low = np.add(self._spec.workspace.low, JOG_WORKSPACE_MARGIN_M)
        high = np.subtract(self._spec.workspace.high, JOG_WORKSPACE_MARGIN_M)
        goal = _displaced(self._goal, jog[:3], jog[3:])
        goal[:3, 3] = np.clip(goal[:3, 3], low, high)
        self._goal = _moved_towards(state.tool_pose.matrix, goal, MAX_GOAL_LEAD_M)

    def _step_towards_goal(self, state: RobotState, gripper: float) -> Array:
        spec = self._spec
        has_arrived = np.array_equal(self._setpoint, self._goal)
        if has_arrived and spec.action_space.mode == "joint_position":
            return np.append(self._last_action[:-1], gripper)
        max_step_m = min(JOG_SPEED_M_S, spec.tool_speed) * spec.action_space.period
        self._setpoint = _moved_towards(self._setpoint, self._goal, max_step_m)
        return servo_action(spec, state, self._last_action, self._setpoint, gripper)

    def _step_towards_leader(self, leader: Array, gripper: float) -> Array:
        """The step is shortened to the joints' speed limits, and then to the tool's."""
        chain = self._spec.chain
        space = self._spec.action_space
        start = self._last_action[:-1] * space.scale
        step = leader - start
        step /= max(1.0, np.max(np.abs(step) / (JOINT_SPEED_SHARE * chain.max_velocity * space.period)))
        tool_positions = chain.forward(np.array([start, start + step]))[:, :3, 3]
        travel_m = float(np.linalg.norm(np.diff(tool_positions, axis=0)))
        step /= max(1.0, travel_m / (self._spec.tool_speed * space.period))
        return np.append((start + step) / space.scale, gripper)


def _displaced(pose: Array, translation: Array, rotation_vector: Array) -> Array:
    displaced = pose.copy()
    displaced[:3, 3] += translation
    displaced[:3, :3] = Rotation.from_rotvec(rotation_vector).as_matrix() @ pose[:3, :3]
    return displaced


def _moved_towards(pose: Array, goal: Array, max_distance: float) -> Array:
    distance = separation(pose, goal)
    if distance <= max_distance:
        return goal
    translation, rotation_vector = pose_error(pose, goal)
    return _displaced(pose, translation * max_distance / distance, rotation_vector * max_distance / distance)
