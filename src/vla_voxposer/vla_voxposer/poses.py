"""Many tool poses at once, and which of them the arm can take."""

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array
from vla_core.kinematics import pose_error
from vla_core.spec import RobotSpec

UP = np.array([0.0, 0.0, 1.0])
DOWNWARD = np.diag([-1.0, 1.0, -1.0])  # the tool points down, its fingers moving along y
TURNS = np.radians(np.arange(0, 360, 15))


def about(axis: str, angles: Array | float) -> Array:
    """Rotation matrices with the shape of `angles`."""
    flat = Rotation.from_euler(axis, np.reshape(angles, (-1, 1))).as_matrix()
    return np.asarray(flat.reshape(*np.shape(angles), 3, 3))


def posed(positions: Array, rotations: Array) -> Array:
    poses = np.zeros((*np.broadcast_shapes(positions.shape[:-1], rotations.shape[:-2]), 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = rotations, positions, 1
    return poses


def shifted(poses: Array, offsets: Array) -> Array:
    return posed(poses[..., :3, 3] + offsets, poses[..., :3, :3])


def bearing(spec: RobotSpec, positions: Array) -> Array:
    """The direction of positions from the robot's base, about the vertical."""
    offsets = positions - spec.chain.base.position
    return np.asarray(np.arctan2(offsets[..., 1], offsets[..., 0]))


def attains(spec: RobotSpec, joints: Array, poses: Array) -> np.ndarray:
    offset, turn = pose_error(spec.chain.forward(joints), poses)
    close = (np.linalg.norm(offset, axis=-1) < 1e-3) & (np.linalg.norm(turn, axis=-1) < 0.01)
    return np.asarray(close & spec.workspace.contains(poses[..., :3, 3]))


def reach(spec: RobotSpec, poses: Array, joints: Array) -> tuple[Array, np.ndarray]:
    """Joint angles for poses (n, 4, 4), and whether they attain them.

    The search starts from `joints` swung towards each pose, with the wrist's rolls centred: that is the
    arm's natural posture, and the one furthest from its limits.
    """
    chain = spec.chain
    seeds = np.tile(joints, (len(poses), 1))
    middle = (chain.lower + chain.upper) / 2
    seeds[:, [-3, -1]] = middle[[-3, -1]]
    swing = bearing(spec, poses[:, :3, 3]) - bearing(spec, chain.forward(seeds[0])[:3, 3])
    seeds[:, 0] += (swing + np.pi) % (2 * np.pi) - np.pi
    solved = chain.inverse(poses, seeds)
    return solved, attains(spec, solved, poses)


def reach_nearby(spec: RobotSpec, poses: Array, joints: Array) -> np.ndarray:
    """Whether the arm gets from `joints` to poses close by, without a change of posture."""
    solved = spec.chain.inverse(poses, joints, iterations=8)
    return np.asarray(attains(spec, solved, poses) & (np.abs(solved - joints).max(axis=-1) < 0.9))
