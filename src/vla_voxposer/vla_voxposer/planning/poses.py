"""Many poses at once."""

import numpy as np

from vla_core.geometry import Array
from vla_core.spec import RobotSpec

UP = np.array([0.0, 0.0, 1.0])
DOWNWARD = np.diag([-1.0, 1.0, -1.0])  # the tool points down, its fingers moving along y
TURNS = np.radians(np.arange(0, 360, 15))


def about(axis: str, angles: Array | float) -> Array:
    """Rotation matrices with the shape of `angles`."""
    first, second = ("xyz".index(axis) + 1) % 3, ("xyz".index(axis) + 2) % 3
    turns = np.tile(np.eye(3), (*np.shape(angles), 1, 1))
    turns[..., first, first] = turns[..., second, second] = np.cos(angles)
    turns[..., second, first], turns[..., first, second] = np.sin(angles), -np.sin(angles)
    return turns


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


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def turn_between(poses: Array, other: Array) -> Array:
    """In radians. Poses or rotation matrices will do."""
    trace = np.einsum("...ij,...ij->...", poses[..., :3, :3], other[..., :3, :3])
    return np.asarray(np.arccos(np.clip((trace - 1) / 2, -1, 1)))


def moved(poses: Array, points: Array) -> Array:
    """Points (m, 3) under each of the poses: (..., m, 3)."""
    return points @ np.swapaxes(poses[..., :3, :3], -1, -2) + poses[..., None, :3, 3]
