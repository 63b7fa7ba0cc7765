"""Container fitting: a floor and walls, where the points show a rim and the cameras see into it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape
from vla_perception.geometry.footprints import (
    SLICE_M,
    Footprint,
    fit_rectangle,
    fit_vertical_axis,
    robust_radius,
    robust_top,
    yaw_pose,
)

FreeSpaceTest = Callable[[Array], np.ndarray]  # which of the points (n, 3) the cameras see through

WALL_THICKNESS_M = 0.007  # unless the rim shows it to be thicker
FLOOR_THICKNESS_M = 0.008
ROUND_WALL_SEGMENTS = 16


@dataclass(frozen=True)
class ContainerThresholds:
    """What the points must show for an object to count as a container."""

    # The rim is the highest slice that is about as broad as the whole object. Contents may stick out above it.
    min_slice_points: int = 10
    slice_quantiles: tuple[float, float] = (0.03, 0.97)  # between which a slice's breadth is measured
    min_breadth_ratio: float = 1.3  # of that breadth to the object's half size
    min_rim_points: int = 20
    min_rim_coverage: float = 0.6  # the share of the directions from its centre in which the rim was seen
    min_height_m: float = 3 * FLOOR_THICKNESS_M
    min_half_size_m: float = 3 * WALL_THICKNESS_M
    max_radius_ratio: float = 1.5  # of a round rim's radius to the longer half side of its bounding rectangle
    # A grid of probes in the opening must lie in free space.
    probe_depth_m: float = 1.5 * SLICE_M  # under the rim
    probe_spread: float = 0.45  # of the half size
    min_free_share: float = 0.4
    inner_edge_quantile: float = 0.15  # of the rim's points, which gives the wall's thickness
    max_wall_thickness_m: float = 3 * WALL_THICKNESS_M


CONTAINER_THRESHOLDS = ContainerThresholds()


def fit_container(
    points: Array, footprint: Footprint, base_z: float, noise: float, is_free: FreeSpaceTest
) -> SceneObject | None:
    """None if the points, whose bounding rectangle is `footprint`, do not show a container."""
    limits = CONTAINER_THRESHOLDS
    points = _up_to_rim(points, footprint, base_z, noise)
    top_z = robust_top(points, noise)
    rim = points[points[:, 2] > top_z - SLICE_M]
    if top_z - base_z < limits.min_height_m or len(rim) < limits.min_rim_points:
        return None
    outline = _rim_outline(rim, noise)
    if not _surrounds_centre(rim, outline) or not _is_open(outline, top_z, is_free):
        return None
    inner_edge = np.quantile(outline.signed_distance(rim), limits.inner_edge_quantile)
    thickness = float(np.clip(-inner_edge - noise, WALL_THICKNESS_M, limits.max_wall_thickness_m))
    shapes = _floor_and_walls(outline, top_z - base_z, thickness)
    return SceneObject("", "", False, outline.frame.moved((0, 0, base_z)), shapes)


def _up_to_rim(points: Array, footprint: Footprint, base_z: float, noise: float) -> Array:
    limits = CONTAINER_THRESHOLDS
    flat = footprint.frame.local(points)[:, :2]
    for top_z in np.arange(robust_top(points, noise), base_z, -SLICE_M / 2):
        in_slice = flat[(points[:, 2] > top_z - SLICE_M) & (points[:, 2] <= top_z)]
        if len(in_slice) < limits.min_slice_points:
            continue
        breadth = np.ptp(np.quantile(in_slice, limits.slice_quantiles, axis=0), axis=0)
        if (breadth > limits.min_breadth_ratio * footprint.half_size).all():
            return points[points[:, 2] <= top_z + noise]
    return points


def _rim_outline(rim: Array, noise: float) -> Footprint:
    """The rectangle or the circle, whichever has the rim's points nearer to the middle of its wall."""
    rectangle = fit_rectangle(rim, noise)
    centre = fit_vertical_axis(rim, np.zeros(len(rim), int), rectangle.frame.position[:2])
    radius = robust_radius(rim, centre, noise)
    outlines = [rectangle]
    if radius < CONTAINER_THRESHOLDS.max_radius_ratio * rectangle.half_size.max():
        outlines.append(Footprint(Pose(vector3((*centre, 0.0))), np.array([radius, radius]), is_circle=True))
    return min(outlines, key=lambda outline: float(np.abs(outline.signed_distance(rim) + WALL_THICKNESS_M / 2).mean()))


def _surrounds_centre(rim: Array, outline: Footprint) -> bool:
    x, y, _ = outline.frame.local(rim).T
    sectors = np.unique(np.arctan2(y, x) // (2 * np.pi / ROUND_WALL_SEGMENTS))
    return len(sectors) >= CONTAINER_THRESHOLDS.min_rim_coverage * ROUND_WALL_SEGMENTS


def _is_open(outline: Footprint, top_z: float, is_free: FreeSpaceTest) -> bool:
    limits = CONTAINER_THRESHOLDS
    if outline.half_size.min() < limits.min_half_size_m:
        return False
    xs, ys = np.outer(outline.half_size, np.linspace(-limits.probe_spread, limits.probe_spread, 5))
    probes = np.stack(np.meshgrid(xs, ys, [top_z - limits.probe_depth_m]), axis=-1).reshape(-1, 3)
    return bool(is_free(outline.frame.apply(probes)).mean() >= limits.min_free_share)


def _floor_and_walls(outline: Footprint, height: float, thickness: float) -> tuple[Shape, ...]:
    half_x, half_y = outline.half_size
    floor_size = vector3((half_x, half_y, FLOOR_THICKNESS_M / 2))
    shapes = [Shape("cylinder" if outline.is_circle else "box", Pose((0, 0, FLOOR_THICKNESS_M / 2)), floor_size)]
    walls = ROUND_WALL_SEGMENTS if outline.is_circle else 4
    for wall in range(walls):
        outward, across = (half_y, half_x) if wall % 2 else (half_x, half_y)
        pose = yaw_pose(2 * np.pi * wall / walls) @ Pose((outward - thickness / 2, 0, height / 2))
        shapes.append(Shape("box", pose, vector3((thickness / 2, across * np.tan(np.pi / walls), height / 2))))
    return tuple(shapes)
