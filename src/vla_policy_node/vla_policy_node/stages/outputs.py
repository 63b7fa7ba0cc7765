"""Stage 4: the model's rows as actions in the robot's own space, one for each of its steps."""

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.control.chunk_splicing import resampled
from vla_core.control.waypoint_follower import separation
from vla_core.geometry import Array, Pose
from vla_core.spec import ActionSpace, RobotSpec
from vla_core.status import Failed
from vla_policy_node.profiles.profile import GripperProfile, Profile
from vla_policy_node.stages.canonical import Canonical
from vla_policy_node.stages.rotations import SIZES, decoded

OVERSHOOT = 0.05  # rad past a joint's limit that is a regression's noise, and is clipped; more is the guard's to refuse
REACHED = 0.02  # m from a pose to the nearest that the arm can take


def row_size(profile: Profile, spec: RobotSpec) -> int:
    actions = profile.actions
    arm = {"robot": spec.action_space.size - 1, "tool": 3 + SIZES[actions.rotation], "joint": len(spec.chain.joints)}
    return arm[actions.mode.partition("_")[0]] + 1 + actions.concludes


def stride(profile: Profile, spec: RobotSpec) -> float:
    """The robot's steps in one row."""
    return spec.action_space.rate_hz / profile.actions.rate


def to_robot(profile: Profile, spec: RobotSpec, seen: Canonical, rows: Array) -> Array:
    """`rows` end with the gripper's value. Values that need no conversion keep every bit."""
    space, arm = spec.action_space, rows[:, :-1]
    if space.mode == "joint_position":
        if profile.actions.mode != "robot":
            arm = _joint_angles(profile, spec, seen, arm) / space.scale
        within = np.clip(arm, space.low[:-1], space.high[:-1])
        arm = np.where(np.abs(arm - within) * space.scale < OVERSHOOT, within, arm)
    elif profile.actions.mode != "robot":
        arm = _deltas(profile, space, seen, arm) / space.scale
    actions = np.column_stack([arm, gripper_values(profile.actions.gripper, space, rows[:, -1])])
    if (steps := stride(profile, spec)) == 1:
        return actions
    return resampled(actions, np.arange(len(actions)) * steps, np.arange(np.ceil(len(actions) * steps)))


def gripper_values(model: GripperProfile, space: ActionSpace, values: Array) -> Array:
    """A gripper that takes changes gets openings from 0 to 1 here, if the model gives no changes. See `Sticky`."""
    ours = (1.0, 0.0) if space.sticky_steps and not model.relative else (space.gripper_open, space.gripper_closed)
    if model.deadband:
        values = np.where(
            np.abs(values - (model.open + model.closed) / 2) < model.deadband, (model.open + model.closed) / 2, values
        )
    if model.binary or (model.open, model.closed) != ours:
        opening = (values - model.closed) / (model.open - model.closed)
        values = ours[1] + (ours[0] - ours[1]) * (opening > 0.5 if model.binary else opening)
    return values if space.saturates else np.clip(values, min(ours), max(ours))


def _in_si(profile: Profile, arm: Array) -> tuple[Array, Rotation]:
    actions = profile.actions
    if actions.clip:
        arm = np.clip(arm, *np.outer((-1, 1), np.repeat(actions.clip, (3, arm.shape[1] - 3))))
    turns = arm[:, 3:] * (actions.scale[1] if actions.rotation in ("rotation_vector", "euler") else 1)
    try:
        return arm[:, :3] * actions.scale[0], decoded(actions.rotation, turns)
    except ValueError as error:
        raise Failed(f"The model's {actions.rotation} is not a rotation. {error}") from None


def _deltas(profile: Profile, space: ActionSpace, seen: Canonical, arm: Array) -> Array:
    offsets, turns = _in_si(profile, arm)
    deltas = np.stack([offsets, turns.as_rotvec()], axis=1)
    if profile.frame != space.frame:
        deltas = deltas @ (seen.base.rotation if space.frame == "base" else seen.base.rotation.T)
    return deltas.reshape(-1, 6)


def _in_world(profile: Profile, seen: Canonical, arm: Array) -> tuple[Array, Rotation]:
    """Tool poses, or deltas along the world's axes."""
    (offsets, turns), frame = _in_si(profile, arm), seen.base if profile.frame == "base" else Pose()
    axes = Rotation.from_quat(frame.xyzw)
    if profile.actions.mode == "tool_pose":
        return frame.apply(offsets), axes * turns
    return axes.apply(offsets), axes * turns * axes.inv()


def _joint_angles(profile: Profile, spec: RobotSpec, seen: Canonical, arm: Array) -> Array:
    actions, chained = profile.actions, profile.actions.delta_from == "previous"
    if actions.mode.startswith("joint"):
        angles = (np.radians(arm) if profile.angles == "degrees" else arm) * actions.scale[1]
        if actions.mode == "joint_delta":
            angles = seen.joints + (np.cumsum(angles, axis=0) if chained else angles)
        return angles
    pose, joints, solved = seen.tool.matrix, seen.joints, []
    offsets, turns = _in_world(profile, seen, arm)
    for offset, turn in zip(offsets, turns.as_matrix(), strict=True):
        start = np.eye(4) if actions.mode == "tool_pose" else pose if chained else seen.tool.matrix
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = turn @ start[:3, :3], start[:3, 3] + offset
        joints = spec.chain.inverse(pose, joints)
        if separation(spec.chain.forward(joints), pose) > REACHED:
            raise Failed(f"The model asks for a tool pose at {pose[:3, 3].round(3).tolist()} that is out of reach.")
        solved.append(joints)
    return np.array(solved)
