"""Footprint fitting: the rectangle that points cover, seen from above, in spite of noise and outliers.

`noise` is the standard deviation of the points, in metres.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape

SLICE_M = 0.008  # the thickness of the horizontal slices in which an object is measured
MIN_HALF_SIZE_M = 0.002  # of any fitted shape
CANDIDATE_HEADINGS_RAD = np.radians(np.arange(0, 90, 1.5))  # of a rectangle's sides
MAX_HEADING_POINTS = 300  # on which the headings are compared
MAX_FACE_POINTS = 1500
FACE_BIN_M = 0.004  # of the histograms in which a face that is seen edge on is a peak

_SIDE_HEADINGS_RAD = np.concatenate([CANDIDATE_HEADINGS_RAD, CANDIDATE_HEADINGS_RAD + np.pi / 2])
_SIDE_DIRECTIONS = np.array([np.cos(_SIDE_HEADINGS_RAD), np.sin(_SIDE_HEADINGS_RAD)])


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
    """A rectangle, seen from above."""

    frame: Pose  # at its centre, at a height of 0
    half_size: Array  # m along x and y

    def signed_distance(self, points: Array) -> Array:
        """How far points (n, 3) lie outside its edge; negative inside."""
        return np.asarray((np.abs(self.frame.local(points)[:, :2]) - self.half_size).max(axis=1))


def fit_rectangle(points: Array, noise: float) -> Footprint:
    """The bounding rectangle of least area."""
    low, high = robust_extent(subsampled(points, MAX_HEADING_POINTS)[:, :2] @ _SIDE_DIRECTIONS, 0.0)
    areas = (high - low).reshape(2, -1).prod(axis=0)
    return rectangle_along(points, CANDIDATE_HEADINGS_RAD[areas.argmin()], noise)


def rectangle_along(points: Array, heading_rad: float, noise: float) -> Footprint:
    """The bounding rectangle that has this heading."""
    orientation = yaw_pose(heading_rad)
    low, high = robust_extent(orientation.local(points)[:, :2], noise)
    frame = orientation @ Pose(vector3((*(low + high) / 2, 0)))
    return Footprint(frame, np.maximum((high - low) / 2, MIN_HALF_SIZE_M))


def face_heading(points: Array) -> float:
    """The heading, in radians, along which upright faces are seen edge on. Hidden corners do not change it."""
    sample = subsampled(points, MAX_FACE_POINTS)[:, :2]
    along_sides = sample @ _SIDE_DIRECTIONS
    bins = ((along_sides - along_sides.min(axis=0)) / FACE_BIN_M).astype(int)
    concentrations = np.array([np.square(np.bincount(column)).sum() for column in bins.T])
    return float(CANDIDATE_HEADINGS_RAD[concentrations.reshape(2, -1).sum(axis=0).argmax()])


def subsampled(points: Array, max_points: int) -> Array:
    """A seeded random sample: a stride would fall in step with the rows of an image."""
    if len(points) <= max_points:
        return points
    return points[np.random.default_rng(0).choice(len(points), max_points, replace=False)]


def robust_radius(radii: Array, noise: float) -> float:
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


def box_between(low: Array, high: Array) -> Shape:
    """The box with these two corners, along its parent's axes."""
    return Shape("box", Pose(vector3((low + high) / 2)), vector3(np.maximum((high - low) / 2, MIN_HALF_SIZE_M)))


def upright_cylinder(radius: float, bottom_z: float, top_z: float) -> Shape:
    return Shape(
        "cylinder", Pose(vector3((0, 0, (bottom_z + top_z) / 2))), vector3((radius, radius, (top_z - bottom_z) / 2))
    )


def unnamed_object(pose: Pose, shapes: Iterable[Shape]) -> SceneObject:
    return SceneObject("", "", False, pose, tuple(shapes))
