"""Container fitting: a rectangular floor and four walls, where the points show a rim and the cameras see into it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape
from vla_perception.geometry.fit_quality import FreeSpaceTest
from vla_perception.geometry.footprints import (
    SLICE_M,
    Footprint,
    box_between,
    fit_rectangle,
    robust_top,
    unnamed_object,
    yaw_pose,
)

WALL_THICKNESS_M = 0.007  # unless the rim shows it to be thicker
FLOOR_THICKNESS_M = 0.008
RIM_SECTORS = 16


@dataclass(frozen=True)
class ContainerThresholds:
    """What the points must show for an object to count as a container."""

    # The rim is the highest slice that is about as broad as the whole object. Contents may stick out above it.
    min_slice_points: int = 10
    slice_quantiles: tuple[float, float] = (0.03, 0.97)  # between which a slice's breadth is measured
    min_breadth_ratio: float = 1.3  # of that breadth to the object's half size
    min_rim_points: int = 20
    min_rim_coverage: float = 0.6  # the share of the directions from its centre in which the rim was seen
    outline_share: float = 0.15  # of the height, under the rim, in which points give the outline
    min_height_m: float = 3 * FLOOR_THICKNESS_M
    min_half_size_m: float = 3 * WALL_THICKNESS_M
    # A grid of probes in the opening must lie in free space.
    probe_depth_m: float = 1.5 * SLICE_M  # under the rim
    max_probe_depth_share: float = 0.2  # of the height
    probe_spread: float = 0.45  # of the half size
    min_free_share: float = 0.4
    # Each wall is fitted to the points along its middle.
    wall_middle_share: float = 0.6  # of its width
    min_wall_height_share: float = 0.25  # lower points may be of the floor
    max_flare: float = 0.25  # m that it leans outwards per m of height
    min_flare_span_share: float = 0.3  # of its height, which must be seen to tell that
    wall_quantile: float = 0.15  # of the points on each side, which gives its thickness
    max_unseen_offset_m: float = 0.02  # of a wall that is out of view, beyond where it makes the outline square
    max_unseen_free_share: float = 0.1
    max_wall_thickness_m: float = 3 * WALL_THICKNESS_M


CONTAINER_THRESHOLDS = ContainerThresholds()


class _Wall(NamedTuple):
    """The distances of a wall's outer face from the container's middle, and its thickness, in metres."""

    bottom: float
    top: float
    thickness: float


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
    # A rim is rarely level to a slice, and the near wall's top is smeared, so the wall under it counts too.
    upper_wall = points[points[:, 2] > top_z - limits.outline_share * (top_z - base_z) - SLICE_M]
    outline = fit_rectangle(upper_wall, noise)
    if not _surrounds_centre(upper_wall, outline) or not is_open(outline, top_z, top_z - base_z, is_free):
        return None
    frame = outline.frame.moved((0, 0, base_z))
    height = top_z - base_z
    walls = [_fit_wall(points, frame, side, outline.half_size, height, noise, is_free) for side in range(4)]
    return unnamed_object(frame, _floor_and_walls(walls, height))


def _fit_wall(
    points: Array, frame: Pose, side: int, half_size: Array, height: float, noise: float, is_free: FreeSpaceTest
) -> _Wall:
    """The wall that faces `side` quarter turns from the frame's x axis."""
    limits = CONTAINER_THRESHOLDS
    facing = frame @ yaw_pose(side * np.pi / 2)
    reach, half_width = np.roll(half_size, side)
    out, across, up = facing.local(points).T
    in_band = (np.abs(across) < limits.wall_middle_share * half_width) & (up > limits.min_wall_height_share * height)
    in_band &= out > reach - limits.max_wall_thickness_m - limits.max_flare * (height - up)
    out, up = out[in_band], up[in_band]
    if len(out) < limits.min_rim_points:  # it is out of view, and no nearer than the cameras see through
        offsets = np.arange(0, max(2 * half_width - 2 * reach, 0) + limits.max_unseen_offset_m, SLICE_M / 2)
        grid = np.meshgrid(reach + offsets, half_width * np.linspace(-0.8, 0.8, 7), height * np.array([0.7, 0.9]))
        probes = facing.apply(np.stack(grid, axis=-1))
        seen_through = is_free(probes.reshape(-1, 3)).reshape(probes.shape[:3]).mean(axis=(0, 2))
        reach += offsets[np.argmin(np.maximum(seen_through, limits.max_unseen_free_share))]
        return _Wall(reach, reach, WALL_THICKNESS_M)
    flare = 0.0
    if np.ptp(np.quantile(up, (0.1, 0.9))) > limits.min_flare_span_share * height:
        flare = float(np.clip(_robust_slope(up, out), 0, limits.max_flare))
    if flare * height < 2 * noise:
        flare = 0.0
    at_top = out + flare * (height - up)
    inner, middle, outer = np.quantile(at_top, (limits.wall_quantile, 0.5, 1 - limits.wall_quantile))
    thickness = float(np.clip(outer - inner - 2 * noise, WALL_THICKNESS_M, limits.max_wall_thickness_m))
    top = float(middle) + thickness / 2
    return _Wall(top - flare * height, top, thickness)


def _robust_slope(x: Array, y: Array) -> float:
    """Of the line through the medians of the lower and the upper third in x."""
    lower, _, upper = np.array_split(np.argsort(x), 3)
    run = np.median(x[upper]) - np.median(x[lower])
    return float((np.median(y[upper]) - np.median(y[lower])) / np.maximum(run, 1e-3))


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


def _surrounds_centre(rim: Array, outline: Footprint) -> bool:
    x, y, _ = outline.frame.local(rim).T
    sectors = np.unique(np.arctan2(y, x) // (2 * np.pi / RIM_SECTORS))
    return len(sectors) >= CONTAINER_THRESHOLDS.min_rim_coverage * RIM_SECTORS


def is_open(outline: Footprint, top_z: float, height: float, is_free: FreeSpaceTest) -> bool:
    """Whether the cameras see into the outline, under a rim at `top_z` in its frame."""
    limits = CONTAINER_THRESHOLDS
    if outline.half_size.min() < limits.min_half_size_m:
        return False
    depth = min(limits.probe_depth_m, limits.max_probe_depth_share * height)
    xs, ys = np.outer(outline.half_size, np.linspace(-limits.probe_spread, limits.probe_spread, 5))
    probes = np.stack(np.meshgrid(xs, ys, [top_z - depth]), axis=-1).reshape(-1, 3)
    return bool(is_free(outline.frame.apply(probes)).mean() >= limits.min_free_share)


def _floor_and_walls(walls: list[_Wall], height: float) -> list[Shape]:
    front, left, back, right = (wall.bottom for wall in walls)
    shapes = [box_between(np.array([-back, -right, 0]), np.array([front, left, FLOOR_THICKNESS_M]))]
    for side, wall in enumerate(walls):
        to_left = walls[(side + 1) % 4].top
        to_right = walls[side - 1].top
        centre = ((wall.bottom + wall.top - wall.thickness) / 2, (to_left - to_right) / 2, height / 2)
        lean = Rotation.from_euler("y", np.arctan2(wall.top - wall.bottom, height)).as_matrix()
        half_size = vector3((wall.thickness / 2, (to_left + to_right) / 2, height / 2))
        shapes.append(Shape("box", yaw_pose(side * np.pi / 2) @ Pose.of(centre, lean), half_size))
    return shapes
