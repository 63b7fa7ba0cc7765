"""The rim plane of a tipped vessel: the largest upward face of its points' convex hull spans its opening."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Pose


@dataclass(frozen=True)
class RimPlaneThresholds:
    """Which facets of the hull form the rim's plane, and which tilts are tried."""

    same_plane_deg: float = 10.0  # between the normals of its facets
    min_tilt_deg: float = 6.0  # less may be an error of the depth
    max_tilt_deg: float = 50.0
    min_points: int = 100


RIM_PLANE_THRESHOLDS = RimPlaneThresholds()


def tipped_orientation(points: Array) -> Pose | None:
    """A rotation whose z axis is square to the rim; None if the rim is about level."""
    limits = RIM_PLANE_THRESHOLDS
    if len(points) < limits.min_points:
        return None
    hull = ConvexHull(points, qhull_options="QJ")
    first, second, third = np.moveaxis(points[hull.simplices], 1, 0)
    areas = np.linalg.norm(np.cross(second - first, third - first), axis=1)
    normals = hull.equations[:, :3]
    upward = normals[:, 2] > np.cos(np.radians(limits.max_tilt_deg))
    if not upward.any():
        return None
    normals, areas = normals[upward], areas[upward]
    weights = np.where(normals @ normals.T > np.cos(np.radians(limits.same_plane_deg)), areas, 0)
    normal = weights[weights.sum(axis=1).argmax()] @ normals
    if normal[2] >= np.linalg.norm(normal) * np.cos(np.radians(limits.min_tilt_deg)):
        return None
    return Pose.of((0, 0, 0), Rotation.align_vectors([normal], [(0, 0, 1)])[0].as_matrix())
