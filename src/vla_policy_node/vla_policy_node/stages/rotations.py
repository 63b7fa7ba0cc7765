"""Rotation representations: the encodings in which models take and emit orientations."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array

ROTATION_SIZES = {"rotation_vector": 3, "euler": 3, "quaternion": 4, "rotation_6d": 6, "rotation_6d_columns": 6}


def unwrapped_rotation_vector(xyzw: tuple[float, float, float, float]) -> Array:
    """The angle runs from 0 to 2 pi. A downward gripper sits near pi, where the shorter form would flip its sign."""
    w = min(max(xyzw[3], -1.0), 1.0)
    sine = math.sqrt(1.0 - w * w)
    return np.array(xyzw[:3]) * 2.0 * math.acos(w) / sine if sine else np.zeros(3)


def encode_rotation(encoding: str, xyzw: tuple[float, float, float, float]) -> Array:
    """Euler angles are roll, pitch and yaw about fixed axes. Six values are the first two rows, or columns."""
    match encoding:
        case "rotation_vector_unwrapped":
            return unwrapped_rotation_vector(xyzw)
        case "quaternion":
            return np.array(xyzw)
        case "quaternion_wxyz":
            return np.roll(xyzw, 1)
        case "rotation_vector":
            return np.asarray(Rotation.from_quat(xyzw).as_rotvec())
        case "euler":
            return np.asarray(Rotation.from_quat(xyzw).as_euler("xyz"))
        case "rotation_6d_columns":
            return np.asarray(Rotation.from_quat(xyzw).as_matrix().T[:2].ravel())
    return np.asarray(Rotation.from_quat(xyzw).as_matrix()[:2].ravel())


def decode_rotations(encoding: str, rows: Array) -> Rotation:
    """Raises ValueError for values that are no rotation."""
    match encoding:
        case "rotation_vector":
            return Rotation.from_rotvec(rows)
        case "euler":
            return Rotation.from_euler("xyz", rows)
        case "quaternion":
            return Rotation.from_quat(rows)
        case "rotation_6d_columns":
            return decode_rotations("rotation_6d", rows).inv()
    first = rows[:, :3]
    third = np.cross(first, rows[:, 3:])
    axes = np.stack([first, np.cross(third, first), third], axis=1)
    lengths = np.linalg.norm(axes, axis=2, keepdims=True)
    if not lengths.all():
        raise ValueError("Its two directions are parallel.")
    return Rotation.from_matrix(axes / lengths)
