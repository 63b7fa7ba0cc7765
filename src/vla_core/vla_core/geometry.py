"""Rigid transforms and boxes. Metres, Z up, quaternions as xyzw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[np.floating[Any]]
Vector3 = tuple[float, float, float]


def vector3(values: Sequence[float] | Array) -> Vector3:
    x, y, z = values
    return float(x), float(y), float(z)


@dataclass(frozen=True)
class Pose:
    """A rigid transform. The quaternion keeps the sign that it was given, because policies are trained on that sign."""

    xyz: Vector3 = (0.0, 0.0, 0.0)
    xyzw: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def of(cls, position: ArrayLike, rotation: Array | None = None) -> "Pose":
        """From a position and a rotation matrix."""
        xyz = vector3(np.asarray(position))
        if rotation is None:
            return cls(xyz)
        return cls(xyz, tuple(Rotation.from_matrix(np.array(rotation), assume_valid=True).as_quat().tolist()))

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Pose":
        return cls.of(matrix[:3, 3], matrix[:3, :3])

    @cached_property
    def matrix(self) -> Array:
        """With the same bits as SciPy's `Rotation.from_quat` gives, in a tenth of its time."""
        x, y, z, w = map(float, self.xyzw)
        norm = sqrt(x * x + y * y + z * z + w * w)
        if not norm > 0:
            raise ValueError(f"{self.xyzw} is not a rotation.")
        x, y, z, w = x / norm, y / norm, z / norm, w / norm
        matrix = np.array(
            [
                [x * x - y * y - z * z + w * w, 2 * (x * y - z * w), 2 * (x * z + y * w), self.xyz[0]],
                [2 * (x * y + z * w), -x * x + y * y - z * z + w * w, 2 * (y * z - x * w), self.xyz[1]],
                [2 * (x * z - y * w), 2 * (y * z + x * w), -x * x - y * y + z * z + w * w, self.xyz[2]],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )
        matrix.flags.writeable = False
        return matrix

    @property
    def position(self) -> Array:
        return np.array(self.xyz)

    @property
    def rotation(self) -> Array:
        return self.matrix[:3, :3]

    def __matmul__(self, other: "Pose") -> "Pose":
        return Pose.from_matrix(self.matrix @ other.matrix)

    def inverse(self) -> "Pose":
        return Pose.of(-self.position @ self.rotation, self.rotation.T)

    def apply(self, points: Array) -> Array:
        """Points (..., 3) in this frame, expressed in its parent."""
        return points @ self.rotation.T + self.position

    def local(self, points: Array) -> Array:
        """Points (..., 3) in the parent frame, expressed in this one."""
        return (points - self.position) @ self.rotation

    def moved(self, offset: ArrayLike) -> "Pose":
        """Translated along the parent frame's axes."""
        return Pose(vector3(self.position + np.asarray(offset)), self.xyzw)


@dataclass(frozen=True)
class Bounds:
    """An axis-aligned bounding box."""

    low: Vector3
    high: Vector3

    @classmethod
    def around(cls, points: Array) -> "Bounds":
        return cls(vector3(points.min(axis=0)), vector3(points.max(axis=0)))

    @property
    def centre(self) -> Array:
        return (np.array(self.low) + self.high) / 2

    @property
    def size(self) -> Array:
        return np.array(self.high) - self.low

    def contains(self, points: Array, margin: float = 0.0) -> NDArray[np.bool_]:
        return np.asarray(np.all(np.abs(points - self.centre) <= self.size / 2 + margin, axis=-1))
