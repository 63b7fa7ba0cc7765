"""Cartesian servoing: from a wanted tool pose and gripper width to one action in a robot's own action space."""

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array
from vla_core.kinematics.chain import pose_error
from vla_core.robot import RobotState
from vla_core.spec import ActionSpace, RobotSpec

JOINT_SPEED_SHARE = 0.8  # of each joint's limit
GRIPPER_CLOSED_M = 1e-3  # m; any width below this squeezes


def gripper_value(spec: RobotSpec, width: float, aperture: float) -> float:
    """`aperture` is the width that the fingers are going for now. One that steps ends on the next step up."""
    space = spec.action_space
    widest = spec.gripper.max_width
    opening = min(max(width / widest, 0.0), 1.0)
    if space.gripper_step:
        if width < GRIPPER_CLOSED_M or aperture - space.gripper_step > width - GRIPPER_CLOSED_M:
            opening = 0.0
        elif width > min(aperture + GRIPPER_CLOSED_M, widest - GRIPPER_CLOSED_M):
            opening = 1.0
        else:
            opening = 0.5  # neither sign, so the fingers stay
    return space.gripper_closed + opening * (space.gripper_open - space.gripper_closed)


def aperture_after(spec: RobotSpec, aperture: float, value: float) -> float:
    """The width that the fingers go for once the gripper has been sent `value`."""
    space = spec.action_space
    widest = spec.gripper.max_width
    opening = (value - space.gripper_closed) / (space.gripper_open - space.gripper_closed)
    width = aperture + space.gripper_step * np.sign(opening - 0.5) if space.gripper_step else opening * widest
    return float(min(max(width, 0.0), widest))


def servo_action(spec: RobotSpec, state: RobotState, previous: Array, target: Array, gripper: float) -> Array:
    """The action that takes the tool towards `target` (4, 4) as fast as the limits allow."""
    space = spec.action_space
    chain = spec.chain
    if space.mode == "joint_position":
        start = previous[:-1] * space.scale
        step = chain.inverse(target, start, iterations=2) - start
        step /= max(1.0, np.max(np.abs(step) / (JOINT_SPEED_SHARE * chain.max_velocity * space.period)))
        values = (start + step) / space.scale
    elif space.mode == "tool_pose":
        values = _pose_values(space, target)
    else:
        deltas = space.gain * np.array(pose_error(state.tool_pose.matrix, target))
        if state.tool_target:
            deltas -= pose_error(state.tool_pose.matrix, state.tool_target.matrix)
        deltas = (deltas @ chain.base.rotation if space.frame == "base" else deltas) / np.reshape(space.scale, (2, 3))
        excess = np.max(np.abs(deltas) / np.reshape(space.high[:-1], (2, 3)), axis=1, keepdims=True)
        values = (deltas / np.maximum(1.0, excess)).ravel()
    return np.clip(np.append(values, gripper), space.low, space.high)


def hold_action(spec: RobotSpec, state: RobotState, gripper: float) -> Array:
    """The action that asks for the measured pose."""
    space = spec.action_space
    values: Array = np.zeros(space.size - 1)
    if space.mode == "joint_position":
        values = state.joint_positions[: len(values)] / space.scale
    elif space.mode == "tool_pose":
        values = _pose_values(space, state.tool_pose.matrix)
    return np.clip(np.append(values, gripper), space.low, space.high)


def _pose_values(space: ActionSpace, tool: Array) -> Array:
    """A tool pose (4, 4) as the arm's values of a `tool_pose` action."""
    axes = Rotation.from_matrix(np.array(tool[:3, :3])) * Rotation.from_quat(space.controller_axes)
    return np.append(tool[:3, 3], axes.as_rotvec())
