"""Footprint fitting: the rectangle or circle that points cover, seen from above, in spite of noise and outliers.

`noise` is the standard deviation of the points, in metres.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from vla_core.geometry import Array, Pose, vector3

SLICE_M = 0.008  # the thickness of the horizontal slices in which an object is measured
MIN_HALF_SIZE_M = 0.002  # of any fitted shape
CANDIDATE_HEADINGS_RAD = np.radians(np.arange(0, 90, 1.5))  # of a rectangle's sides
MAX_HEADING_POINTS = 300  # on which the headings are compared


@dataclass(frozen=True)
class EdgeEstimator:
    """Where an edge lies among noisy points: at a quantile, less the amount by which noise spreads points past it."""

    outlier_share: float = 0.015  # of the points on each side of an extent
    top_quantile: float = 0.99
    radius_quantile: float = 0.88
    edge_bias_sigmas: float = 0.7  # taken off an extent or a top
    radius_bias_sigmas: float = 0.8


EDGE_ESTIMATOR = EdgeEstimator()


@dataclass(frozen=True, eq=False)
class Footprint:
    """A circle or a rectangle, seen from above."""

    frame: Pose  # at its centre, at a height of 0
    half_size: Array  # m along x and y
    is_circle: bool

    def signed_distance(self, points: Array) -> Array:
        """How far points (n, 3) lie outside its edge; negative inside."""
        flat = self.frame.local(points)[:, :2]
        if self.is_circle:
            return np.asarray(np.linalg.norm(flat, axis=1) - self.half_size[0])
        return np.asarray((np.abs(flat) - self.half_size).max(axis=1))


def fit_rectangle(points: Array, noise: float) -> Footprint:
    """The bounding rectangle of least area."""
    sample = points[:: len(points) // MAX_HEADING_POINTS + 1, :2]
    angles = np.concatenate([CANDIDATE_HEADINGS_RAD, CANDIDATE_HEADINGS_RAD + np.pi / 2])
    low, high = robust_extent(sample @ np.array([np.cos(angles), np.sin(angles)]), 0.0)
    areas = (high - low).reshape(2, -1).prod(axis=0)
    orientation = yaw_pose(CANDIDATE_HEADINGS_RAD[areas.argmin()])
    low, high = robust_extent(orientation.local(points)[:, :2], noise)
    frame = orientation @ Pose(vector3((*(low + high) / 2, 0)))
    return Footprint(frame, np.maximum((high - low) / 2, MIN_HALF_SIZE_M), is_circle=False)


def fit_vertical_axis(points: Array, slice_ids: np.ndarray, guess_xy: Array) -> Array:
    """The x and y of the vertical line from which the points of each slice are most nearly equally far."""
    counts = np.bincount(slice_ids)

    def residuals(centre: Array) -> Array:
        radii = np.linalg.norm(points[:, :2] - centre, axis=1)
        mean_radii = np.bincount(slice_ids, radii) / counts
        return np.asarray(radii - mean_radii[slice_ids])

    # Residuals over 2 mm count as outliers, and the axis is expected within a centimetre or so of the guess.
    return np.asarray(least_squares(residuals, guess_xy, loss="soft_l1", f_scale=0.002, x_scale=0.01, max_nfev=12).x)


def robust_radius(points: Array, centre_xy: Array, noise: float) -> float:
    radii = np.linalg.norm(points[:, :2] - centre_xy, axis=1)
    radius = float(np.quantile(radii, EDGE_ESTIMATOR.radius_quantile)) - EDGE_ESTIMATOR.radius_bias_sigmas * noise
    return max(MIN_HALF_SIZE_M, radius)


def robust_extent(values: Array, noise: float) -> tuple[Array, Array]:
    """The low and the high edge of each column."""
    share = EDGE_ESTIMATOR.outlier_share
    low, high = np.quantile(values, (share, 1 - share), axis=0)
    inward = np.minimum(EDGE_ESTIMATOR.edge_bias_sigmas * noise, (high - low) / 4)
    return low + inward, high - inward


def robust_top(points: Array, noise: float) -> float:
    return float(np.quantile(points[:, 2], EDGE_ESTIMATOR.top_quantile)) - EDGE_ESTIMATOR.edge_bias_sigmas * noise


def yaw_pose(yaw_rad: float) -> Pose:
    return Pose(xyzw=(0.0, 0.0, float(np.sin(yaw_rad / 2)), float(np.cos(yaw_rad / 2))))
