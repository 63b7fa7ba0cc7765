"""Sloping faces: large flat patches that are neither level nor upright, as of a rack or a leaning book, by RANSAC."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Array, Pose
from vla_perception.geometry.footprints import rectangle_along, subsampled


@dataclass(frozen=True)
class SlopeThresholds:
    """Which planes count as a sloping face."""

    max_points: int = 1500
    hypotheses: int = 120
    normal_neighbours: int = 16
    inlier_distance_m: float = 0.003  # plus noise
    min_normal_cosine: float = 0.9  # between an inlier's normal and the plane's
    slope_range_deg: tuple[float, float] = (10, 80)
    min_share: float = 0.12  # of the object's points
    min_half_size_m: float = 0.018
    max_faces: int = 3


SLOPE_THRESHOLDS = SlopeThresholds()


@dataclass(frozen=True, eq=False)
class SlopingFace:
    """A rectangle in space."""

    frame: Pose  # at its centre, with z along its upward normal
    half_size: Array  # m along x and y


def sloping_faces(points: Array, noise: float) -> list[SlopingFace]:
    """The largest first."""
    limits = SLOPE_THRESHOLDS
    points = subsampled(points, limits.max_points)
    min_points = max(limits.min_share * len(points), limits.normal_neighbours)
    if len(points) <= min_points:
        return []
    normals = _normals(points[KDTree(points).query(points, limits.normal_neighbours)[1]])
    faces = []
    for _ in range(limits.max_faces):
        on_plane = _largest_sloping_plane(points, normals, noise)
        if on_plane.sum() < min_points:
            break
        face = _face_through(points[on_plane], noise)
        if _is_sloping(face.frame.rotation[:, 2]) and face.half_size.min() > limits.min_half_size_m:
            faces.append(face)
        points, normals = points[~on_plane], normals[~on_plane]
    return faces


def _normals(patches: Array) -> Array:
    """Of the least-squares planes through patches (..., n, 3), pointing up."""
    offsets = patches - patches.mean(axis=-2, keepdims=True)
    normals = np.linalg.eigh(np.swapaxes(offsets, -1, -2) @ offsets)[1][..., 0]
    return np.asarray(np.where(normals[..., 2:] < 0, -normals, normals))


def _is_sloping(normals: Array) -> np.ndarray:
    gentlest, steepest = np.cos(np.radians(SLOPE_THRESHOLDS.slope_range_deg))
    return np.asarray((normals[..., 2] < gentlest) & (normals[..., 2] > steepest))


def _largest_sloping_plane(points: Array, normals: Array, noise: float) -> np.ndarray:
    """A mask of its points."""
    limits = SLOPE_THRESHOLDS

    def inliers(origins: Array, directions: Array) -> np.ndarray:
        distances = np.abs(directions @ points.T - np.sum(origins * directions, axis=-1, keepdims=True))
        aligned = np.abs(directions @ normals.T) > limits.min_normal_cosine
        return np.asarray(aligned & (distances < limits.inlier_distance_m + noise))

    seeds = np.flatnonzero(_is_sloping(normals))[: limits.hypotheses]
    if not len(seeds):
        return np.zeros(len(points), bool)
    best = max(inliers(points[seeds], normals[seeds]), key=np.count_nonzero)
    for _ in range(2):
        if best.sum() >= 3:
            best = inliers(points[best].mean(axis=0), _normals(points[best]))
    return np.asarray(best)


def _face_through(points: Array, noise: float) -> SlopingFace:
    """With two level sides: what leans rests on an edge."""
    normal = _normals(points)
    azimuth = np.arctan2(normal[1], normal[0])
    level = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    plane = Pose.of(points.mean(axis=0), np.column_stack([level, np.cross(normal, level), normal]))
    rectangle = rectangle_along(plane.local(points), 0.0, noise)
    return SlopingFace(plane @ rectangle.frame, rectangle.half_size)
