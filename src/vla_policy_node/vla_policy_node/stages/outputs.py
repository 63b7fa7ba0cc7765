"""Stage 4: the model's rows as actions in the robot's own action space, one for each of its steps."""

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.control.chunk_splicing import resampled
from vla_core.control.waypoint_follower import separation
from vla_core.geometry import Array, Pose
from vla_core.spec import ActionSpace, RobotSpec
from vla_core.status import Failed
from vla_policy_node.profiles.profile import GripperProfile, Profile
from vla_policy_node.stages.canonical import CanonicalObservation
from vla_policy_node.stages.rotations import ROTATION_SIZES, decode_rotations

# A smaller overshoot of a joint's limit is a regression's noise, and is clipped. The guard refuses a larger one.
MAX_CLIPPED_OVERSHOOT_RAD = 0.05
MAX_IK_RESIDUAL_M = 0.02


def row_size(profile: Profile, spec: RobotSpec) -> int:
    """The number of values in a row: the arm's, the gripper's, any termination flag, and any padding."""
    actions = profile.actions
    if actions.mode == "robot":
        size = spec.action_space.size
    elif actions.mode.startswith("tool"):
        size = 3 + ROTATION_SIZES[actions.rotation] + 1
    else:
        size = len(spec.chain.joints) + 1
    if actions.concludes:
        size += 1
    return size + actions.padding


def steps_per_row(profile: Profile, spec: RobotSpec) -> float:
    """The robot's control steps in one row of the model's."""
    return spec.action_space.rate_hz / profile.actions.rate


def to_robot(profile: Profile, spec: RobotSpec, observation: CanonicalObservation, rows: Array) -> Array:
    """`rows` end with the gripper's value. Values that need no conversion keep every bit."""
    space = spec.action_space
    arm = rows[:, :-1]
    if space.mode == "joint_position":
        if profile.actions.mode != "robot":
            arm = _joint_targets(profile, spec, observation, arm) / space.scale
        clipped = np.clip(arm, space.low[:-1], space.high[:-1])
        arm = np.where(np.abs(arm - clipped) * space.scale < MAX_CLIPPED_OVERSHOOT_RAD, clipped, arm)
    elif profile.actions.mode == "tool_pose":
        arm = _controller_poses(profile, observation, arm)
    elif profile.actions.mode != "robot":
        arm = _tool_deltas(profile, space, observation, arm) / space.scale
    actions = np.column_stack([arm, _gripper_actions(profile.actions.gripper, space, rows[:, -1])])
    row_steps = steps_per_row(profile, spec)
    if row_steps == 1:
        return actions
    return resampled(actions, np.arange(len(actions)) * row_steps, np.arange(np.ceil(len(actions) * row_steps)))


def _gripper_actions(model: GripperProfile, space: ActionSpace, values: Array) -> Array:
    """From the model's range to the robot's."""
    robot_open = space.gripper_open
    robot_closed = space.gripper_closed
    if space.sticky_steps and not model.relative:  # `StickyGripper` then turns these openings into changes
        robot_open = 1.0
        robot_closed = 0.0
    if model.deadband:
        neutral = (model.open + model.closed) / 2
        values = np.where(np.abs(values - neutral) < model.deadband, neutral, values)
    if model.binary or (model.open, model.closed) != (robot_open, robot_closed):
        opening = (values - model.closed) / (model.open - model.closed)
        if model.binary:
            opening = np.where(opening > 0.5, 1.0, 0.0)
        values = robot_closed + (robot_open - robot_closed) * opening
    if space.saturates:
        return values
    return np.clip(values, min(robot_open, robot_closed), max(robot_open, robot_closed))


def _translations_and_rotations(profile: Profile, arm: Array) -> tuple[Array, Rotation]:
    """Clipped and scaled to metres and radians, in the profile's frame."""
    actions = profile.actions
    if actions.clip:
        limits = np.repeat(actions.clip, (3, arm.shape[1] - 3))
        arm = np.clip(arm, -limits, limits)
    to_metres, to_radians = actions.scale
    has_angles = actions.rotation in ("rotation_vector", "euler")
    encoded = arm[:, 3:] * (to_radians if has_angles else 1)
    try:
        return arm[:, :3] * to_metres, decode_rotations(actions.rotation, encoded)
    except ValueError as error:
        raise Failed(f"The model's {actions.rotation} is not a rotation. {error}") from None


def _tool_deltas(profile: Profile, space: ActionSpace, observation: CanonicalObservation, arm: Array) -> Array:
    """Translations and rotation vectors, along the axes of the action space's frame."""
    translations, rotations = _translations_and_rotations(profile, arm)
    deltas = np.stack([translations, rotations.as_rotvec()], axis=1)
    if profile.frame != space.frame:
        base_axes = observation.base.rotation
        deltas = deltas @ (base_axes if space.frame == "base" else base_axes.T)
    return deltas.reshape(-1, 6)


def _controller_poses(profile: Profile, observation: CanonicalObservation, arm: Array) -> Array:
    """Positions in the world, and rotation vectors of the controller's axes."""
    actions = profile.actions
    is_native = (actions.rotation, actions.axes, profile.frame) == ("rotation_vector", "controller", "world")
    if is_native and actions.scale == (1, 1) and not actions.clip:
        return arm
    positions, rotations = _in_world(profile, observation, arm)
    if actions.axes == "tool":
        rotations = rotations * Rotation.from_quat(observation.controller_axes.xyzw)
    return np.hstack([positions, rotations.as_rotvec()])


def _in_world(profile: Profile, observation: CanonicalObservation, arm: Array) -> tuple[Array, Rotation]:
    """Tool poses in the world, or deltas along the world's axes."""
    translations, rotations = _translations_and_rotations(profile, arm)
    frame = observation.base if profile.frame == "base" else Pose()
    axes = Rotation.from_quat(frame.xyzw)
    if profile.actions.mode == "tool_pose":
        return frame.apply(translations), axes * rotations
    return axes.apply(translations), axes * rotations * axes.inv()


def _joint_targets(profile: Profile, spec: RobotSpec, observation: CanonicalObservation, arm: Array) -> Array:
    actions = profile.actions
    if not actions.mode.startswith("joint"):
        return _inverse_kinematics(profile, spec, observation, arm)
    angles = (np.radians(arm) if profile.angles == "degrees" else arm) * actions.scale[1]
    if actions.mode == "joint_position":
        return angles
    return observation.joints + (np.cumsum(angles, axis=0) if actions.delta_from == "previous" else angles)


def _inverse_kinematics(profile: Profile, spec: RobotSpec, observation: CanonicalObservation, arm: Array) -> Array:
    """Joint angles for rows of tool poses or tool deltas. Each solution is seeded with the one before."""
    is_delta = profile.actions.mode == "tool_delta"
    accumulates = is_delta and profile.actions.delta_from == "previous"
    reference = observation.tool.matrix if is_delta else np.eye(4)
    joints = observation.joints
    solutions = []
    translations, rotations = _in_world(profile, observation, arm)
    for translation, rotation in zip(translations, rotations.as_matrix(), strict=True):
        pose = np.eye(4)
        pose[:3, :3] = rotation @ reference[:3, :3]
        pose[:3, 3] = reference[:3, 3] + translation
        joints = spec.chain.inverse(pose, joints)
        if separation(spec.chain.forward(joints), pose) > MAX_IK_RESIDUAL_M:
            raise Failed(f"The model asks for a tool pose at {pose[:3, 3].round(3).tolist()} that is out of reach.")
        solutions.append(joints)
        if accumulates:
            reference = pose
    return np.array(solutions)
