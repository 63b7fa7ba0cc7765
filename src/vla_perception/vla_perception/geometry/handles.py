"""Handles and spouts: a few boxes for each group of points that sticks out of a round body."""

from dataclasses import dataclass, replace

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_perception.geometry.fit_quality import FreeSpaceTest
from vla_perception.geometry.footprints import fit_rectangle, robust_extent
from vla_perception.segmentation.point_cloud import PointCloud


@dataclass(frozen=True)
class HandleThresholds:
    """Which points are a handle, and how it is divided into boxes."""

    min_distance_m: float = 0.004  # plus noise, from the body
    min_protrusion_m: float = 0.012  # plus noise, of its furthest points
    # Its top is this high at least; depth that is smeared round the body's foot is lower.
    min_height_m: float = 0.02
    min_height_share: float = 0.4  # of the body's
    max_root_gap_m: float = 0.025  # from the body to its nearest point
    max_seen_through_share: float = 0.5  # of its points; stray readings at an edge lie in free space
    max_width_ratio: float = 0.4  # to the body's width
    max_handles: int = 3
    max_splits: int = 2
    max_bar_half_thickness_m: float = 0.006  # a thicker piece is split, in case it is a loop
    min_split_points: int = 24
    min_half_size_m: float = 0.003


HANDLE_THRESHOLDS = HandleThresholds()


def with_handles(body: SceneObject, cloud: PointCloud, noise: float, is_free: FreeSpaceTest) -> SceneObject:
    """The body, which is round about its frame's z axis, with shapes for the points that stick out of its side."""
    limits = HANDLE_THRESHOLDS
    solids = Solids([body])
    distances = solids.distance(cloud.points)
    apart = cloud[distances > limits.min_distance_m + noise]
    from_axis = (apart.points - body.pose.position) * (1, 1, 0)
    from_axis /= np.maximum(np.linalg.norm(from_axis, axis=1, keepdims=True), 1e-9)
    wall_further_out = np.isfinite(solids.crossings(apart.points, from_axis, body.bounds.size[0])[:, 0, 0])
    shapes = list(body.shapes)
    for cluster in apart[~wall_further_out].clusters()[: limits.max_handles]:
        if _is_handle(cluster.points, body, noise, is_free):
            points = body.pose.local(cluster.points)
            plane = _radial_plane(points)
            shapes += [
                replace(box, pose=plane @ box.pose) for box in _bars(plane.local(points), noise, limits.max_splits)
            ]
    return replace(body, shapes=tuple(shapes))


def _is_handle(points: Array, body: SceneObject, noise: float, is_free: FreeSpaceTest) -> bool:
    limits = HANDLE_THRESHOLDS
    distances = Solids([body]).distance(points)
    local = body.pose.local(points)
    low, high = robust_extent(_radial_plane(local).local(local)[:, 2], noise)
    beside_body = np.median(np.hypot(local[:, 0], local[:, 1])) > body.bounds.size[0] / 3
    return bool(
        beside_body
        and np.quantile(local[:, 2], 0.9) > max(limits.min_height_m, limits.min_height_share * body.bounds.size[2])
        and np.quantile(distances, 0.9) > limits.min_protrusion_m + noise
        and distances.min() < limits.max_root_gap_m
        and high - low < limits.max_width_ratio * body.bounds.size[0]
        and is_free(points).mean() < limits.max_seen_through_share
    )


def _radial_plane(points: Array) -> Pose:
    """A frame whose x axis points from the body's axis to the points, and whose y axis points up."""
    x, y, _ = points.mean(axis=0)
    outward = np.array([x, y, 0]) / max(np.hypot(x, y), 1e-9)
    up = np.array([0, 0, 1.0])
    return Pose.of((0, 0, 0), np.column_stack([outward, up, np.cross(outward, up)]))


def _bars(points: Array, noise: float, splits: int) -> list[Shape]:
    """For points in a radial plane's frame."""
    limits = HANDLE_THRESHOLDS
    side = fit_rectangle(points, noise)
    if splits and side.half_size.min() > limits.max_bar_half_thickness_m and len(points) >= limits.min_split_points:
        beyond_middle = side.frame.local(points)[:, side.half_size.argmax()] > 0
        return [*_bars(points[beyond_middle], noise, splits - 1), *_bars(points[~beyond_middle], noise, splits - 1)]
    low, high = robust_extent(points[:, 2], noise)
    half_size = np.maximum(np.append(side.half_size, (high - low) / 2), limits.min_half_size_m)
    return [Shape("box", side.frame.moved((0, 0, float(low + high) / 2)), vector3(half_size))]
