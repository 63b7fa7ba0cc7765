"""LIBERO-Plus's moves of the main camera."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array

PIVOT_M = np.array([0.0, 0.0, 0.8])  # in the world, whatever the height of the scene's table
DECIMALS = 4  # upstream rounds after each move, even one of nothing


@dataclass(frozen=True)
class Viewpoint:
    """The five numbers after `_view_` in a variant's name. Rotations are about the world's axes."""

    azimuth_deg: int = 0
    elevation_deg: int = 0
    distance_percent: int = 100
    pan_deg: int = 0
    tilt_deg: int = 0

    def camera_pose(self, position: Array, wxyz: Array) -> tuple[Array, Array]:
        """The position and unit quaternion of a camera that stood at these."""
        if self.elevation_deg:
            position, wxyz = _orbit(position, wxyz, (0, -self.elevation_deg, 0), PIVOT_M)
        position, wxyz = _orbit(position, wxyz, (0, 0, self.azimuth_deg), np.zeros(3))
        if self.distance_percent != 100:
            position = _rounded(PIVOT_M + (position - PIVOT_M) * (self.distance_percent / 100))
        if self.pan_deg:
            _, wxyz = _orbit(position, wxyz, (0, 0, self.pan_deg), position)
        if self.tilt_deg:
            _, wxyz = _orbit(position, wxyz, (0, -self.tilt_deg, 0), position)
        return position, wxyz / np.linalg.norm(wxyz)


def _orbit(position: Array, wxyz: Array, rotation_vector_deg: tuple[int, ...], centre: Array) -> tuple[Array, Array]:
    rotation = Rotation.from_rotvec(rotation_vector_deg, degrees=True)
    orientation = rotation * Rotation.from_quat(wxyz, scalar_first=True)
    return _rounded(rotation.apply(position - centre) + centre), _rounded(orientation.as_quat(scalar_first=True))


def _rounded(values: Array) -> Array:
    """Python's `round`, which differs from NumPy's at a tie."""
    return np.array([round(value, DECIMALS) for value in values.tolist()])
