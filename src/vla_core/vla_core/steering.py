"""From a wanted tool pose and gripper width to one action in a robot's own action space."""

import numpy as np

from vla_core.geometry import Array
from vla_core.kinematics import pose_error
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec

# A delta moves the goal of the benchmark's own critically damped controller. Doubling it halves the lag and
# leaves a damping ratio of 0.7.
DELTA_GAIN = 2.0
SPEED_SHARE = 0.8  # of each joint's limit
CLOSED = 1e-3  # m; a binary gripper closes for any width below this


def gripper_value(spec: RobotSpec, width: float) -> float:
    space = spec.action_space
    opening = float(width > CLOSED) if space.gripper_binary else min(max(width / spec.gripper.max_width, 0.0), 1.0)
    return space.gripper_closed + opening * (space.gripper_open - space.gripper_closed)


def steer(spec: RobotSpec, state: RobotState, previous: Array, target: Array, gripper: float) -> Array:
    """The action that takes the tool towards `target` (4, 4) as fast as the limits allow."""
    space, chain = spec.action_space, spec.chain
    if space.mode == "joint_position":
        start = previous[:-1] * space.scale
        step = chain.inverse(target, start, iterations=2) - start
        step /= max(1.0, np.max(np.abs(step) / (SPEED_SHARE * chain.max_velocity * space.period)))
        values = (start + step) / space.scale
    else:
        deltas = DELTA_GAIN * np.array(pose_error(state.tool_pose.matrix, target)) / np.reshape(space.scale, (2, 3))
        excess = np.max(np.abs(deltas) / np.reshape(space.high[:-1], (2, 3)), axis=1, keepdims=True)
        values = (deltas / np.maximum(1.0, excess)).ravel()
    return np.clip(np.append(values, gripper), space.low, space.high)


def stay(spec: RobotSpec, state: RobotState, gripper: float) -> Array:
    """The action that asks for the measured pose."""
    space = spec.action_space
    values: Array = np.zeros(space.size - 1)
    if space.mode == "joint_position":
        values = state.joint_positions[: len(values)] / space.scale
    return np.clip(np.append(values, gripper), space.low, space.high)
