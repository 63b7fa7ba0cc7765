"""Batched pose arithmetic, on homogeneous transforms (..., 4, 4) and rotation matrices (..., 3, 3)."""

import numpy as np

from vla_core.geometry import Array
from vla_core.spec import RobotSpec

UP = np.array([0.0, 0.0, 1.0])
DOWNWARD = np.diag([-1.0, 1.0, -1.0])  # the tool points down, its fingers moving along y
HORIZONTAL = (1, 1, 0)  # a factor that drops a vector's vertical part
EVERY_15_DEG = np.radians(np.arange(0, 360, 15))
EVERY_45_DEG = EVERY_15_DEG[::3]
EVERY_90_DEG = EVERY_15_DEG[::6]
PITCHES_RAD = EVERY_15_DEG[:7]  # of the tool, from straight down to level
FINGER_LENGTH_M = 0.12  # the radius at which a rotation of the tool is counted as a distance


def rotation_about(axis: str, angles: Array | float) -> Array:
    """Rotation matrices about "x", "y" or "z", with the shape of `angles`."""
    first = ("xyz".index(axis) + 1) % 3
    second = ("xyz".index(axis) + 2) % 3
    rotations = np.tile(np.eye(3), (*np.shape(angles), 1, 1))
    rotations[..., first, first] = rotations[..., second, second] = np.cos(angles)
    rotations[..., second, first] = np.sin(angles)
    rotations[..., first, second] = -np.sin(angles)
    return rotations


def make_poses(positions: Array, rotations: Array) -> Array:
    """Poses from positions (..., 3) and rotations (..., 3, 3), which are broadcast together."""
    poses = np.zeros((*np.broadcast_shapes(positions.shape[:-1], rotations.shape[:-2]), 4, 4))
    poses[..., :3, :3] = rotations
    poses[..., :3, 3] = positions
    poses[..., 3, 3] = 1
    return poses


def translated(poses: Array, offsets: Array) -> Array:
    """The offsets (..., 3) are in the world frame."""
    return make_poses(poses[..., :3, 3] + offsets, poses[..., :3, :3])


def transform_points(poses: Array, points: Array) -> Array:
    """Points (m, 3) under each of the poses: (..., m, 3)."""
    return points @ np.swapaxes(poses[..., :3, :3], -1, -2) + poses[..., None, :3, 3]


def transform_each(poses: Array, points: Array) -> Array:
    """Each set of points (n, m, 3) under its own pose (n, 4, 4)."""
    return np.asarray(np.einsum("nij,npj->npi", poses[:, :3, :3], points) + poses[:, None, :3, 3])


def azimuth(spec: RobotSpec, positions: Array) -> Array:
    """The direction of positions from the robot's base, about the vertical, in radians."""
    offsets = positions - spec.chain.base.position
    return np.asarray(np.arctan2(offsets[..., 1], offsets[..., 0]))


def outward_direction(spec: RobotSpec, position: Array) -> Array:
    """The level unit vector that points from the robot's base to a position."""
    angle = float(azimuth(spec, position))
    return np.array([np.cos(angle), np.sin(angle), 0])


def unit(vectors: Array) -> Array:
    """A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def angle_from_cosine(cosines: Array) -> Array:
    """The arc cosine of values that rounding may have taken just past 1 or -1."""
    return np.asarray(np.arccos(np.clip(cosines, -1, 1)))


def angle_between(poses: Array, other: Array) -> Array:
    """The angle of the rotation from one to the other, in radians. Poses or rotation matrices will do."""
    trace = np.einsum("...ij,...ij->...", poses[..., :3, :3], other[..., :3, :3])
    return angle_from_cosine((trace - 1) / 2)


def tool_tilt(poses: Array) -> Array:
    """The angle of the tool's z axis from straight down, in radians. Poses or rotation matrices will do."""
    return angle_from_cosine(-poses[..., 2, 2])


def pose_distance(poses: Array, pose: Array) -> Array:
    """Metres from each of the poses (n, 4, 4) to one pose, with a rotation counted as the arc of the fingertips."""
    offsets = np.linalg.norm(poses[:, :3, 3] - pose[:3, 3], axis=1)
    return np.asarray(offsets + FINGER_LENGTH_M * angle_between(poses, pose))


def in_front_of_base(spec: RobotSpec, forward_share: float, height: float) -> Array:
    """The point a share of the way from the robot's base to the workspace's front, and `height` metres higher."""
    base = spec.chain.base.position
    return base + np.array([forward_share * (spec.workspace.high[0] - base[0]), 0, height])
