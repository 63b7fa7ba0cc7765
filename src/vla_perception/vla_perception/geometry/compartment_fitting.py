"""Compartment fitting: a rectangular container with dividers, whose walls may differ in height.

Walls lie in upright planes along the container's axes. Each runs from one crossing plane to the next, or not at all,
so a wall of which little was seen is completed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vla_core.geometry import Array, Pose
from vla_core.scene import SceneObject, Shape
from vla_perception.geometry.container_fitting import FLOOR_THICKNESS_M, is_open
from vla_perception.geometry.fit_quality import FreeSpaceTest, inlier_distance
from vla_perception.geometry.footprints import Footprint, box_between, robust_top, subsampled, unnamed_object
from vla_perception.geometry.planar_faces import find_planes

WALL_THICKNESS_M = 0.005


@dataclass(frozen=True)
class CompartmentThresholds:
    """What the points must show of walls and dividers."""

    max_points: int = 8000
    min_plane_share: float = 0.004  # of the points; a divider that is seen edge on has few
    min_width_m: float = 0.03  # of a compartment
    min_height_m: float = 0.02  # of a wall
    span_cells: int = 8  # into which a wall's length is divided
    min_seen_cells: int = 3  # of a divider
    top_quantile: float = 0.95
    max_seen_through_share: float = 0.7  # of a divider; stereo matching loses much of one that is seen edge on
    min_wall_share: float = 0.7  # of the points above the floor, which must lie in the planes
    min_points: int = 20  # of a floor or a divider
    end_quantile: float = 0.97  # of a divider's points, along it


COMPARTMENT_THRESHOLDS = CompartmentThresholds()

Positions = list[list[float]]  # of upright planes: along x, and along y


def fit_compartments(
    points: Array, footprint: Footprint, base_z: float, noise: float, is_free: FreeSpaceTest
) -> SceneObject | None:
    """None unless the points show thin walls along the footprint's sides, and a divider between them."""
    limits = COMPARTMENT_THRESHOLDS
    top_z = robust_top(points, noise)
    if not is_open(footprint, top_z, top_z - base_z, is_free):
        return None
    frame = footprint.frame.moved((0, 0, base_z))
    local = frame.local(subsampled(points, limits.max_points))
    is_low = local[:, 2] < max(limits.min_height_m, (top_z - base_z) / 4)
    upper = local[~is_low]
    if len(upper) < limits.min_points:
        return None
    planes = find_planes(upper[:, :2], noise, limits.min_plane_share)
    seen = [_wall_positions([at for axis, at in planes if axis == each], footprint.half_size[each]) for each in (0, 1)]
    ends = [_divider_ends(upper, seen, 1 - each, noise) for each in (0, 1)]
    grid = [_wall_positions(seen[each] + ends[each], footprint.half_size[each]) for each in (0, 1)]
    on_wall = _near_walls(local, grid, noise)
    if on_wall[~is_low].mean() < limits.min_wall_share:
        return None
    walls = list(_walls(upper, grid, ends, frame, noise, is_free))
    if not any(is_divider for _, is_divider in walls):
        return None
    floor_points = local[is_low & ~on_wall, 2]
    floor_z = np.median(floor_points) if len(floor_points) >= limits.min_points else FLOOR_THICKNESS_M
    xs, ys = grid
    floor = box_between(np.array([xs[0], ys[0], 0]), np.array([xs[-1], ys[-1], floor_z]))
    return unnamed_object(frame, [floor, *(wall for wall, _ in walls)])


def _wall_positions(planes: list[float], half_size: float) -> list[float]:
    """In ascending order, from planes with the strongest first. An outer wall that has none is at the outline."""
    min_width = COMPARTMENT_THRESHOLDS.min_width_m
    outer = half_size - WALL_THICKNESS_M / 2
    positions: list[float] = []
    for position in (*planes, -outer, outer):
        if all(abs(position - other) >= min_width for other in positions):
            positions.append(position)
    return sorted(positions)


def _divider_ends(points: Array, grid: Positions, axis: int, noise: float) -> list[float]:
    """Of the dividers that are square to `axis`. A divider ends at a wall, although little of that may be seen."""
    limits = COMPARTMENT_THRESHOLDS
    along = 1 - axis
    margin = inlier_distance(noise)
    on_crossing_wall = np.abs(points[:, along, None] - np.array(grid[along])).min(axis=1) < margin
    unexplained = points[~_near_walls(points, grid, noise), along]
    ends = []
    for position in grid[axis][1:-1]:
        in_plane = points[~on_crossing_wall & (np.abs(points[:, axis] - position) < margin), along]
        if len(in_plane) < limits.min_points:
            continue
        for outward in (-1, 1):
            end = np.quantile(outward * in_plane, limits.end_quantile)
            beyond = outward * unexplained - end  # a corner gives no depth, so the wall may be a little further
            beyond = beyond[(beyond > 0) & (beyond < limits.min_width_m)]
            ends.append(outward * float(end + (np.median(beyond) if len(beyond) >= limits.min_points else margin)))
    return ends


def _near_walls(points: Array, grid: Positions, noise: float) -> np.ndarray:
    distances = np.hstack([np.abs(points[:, axis, None] - np.array(grid[axis])) for axis in (0, 1)])
    return np.asarray(distances.min(axis=1) < inlier_distance(noise))


def _walls(
    points: Array, grid: Positions, ends: Positions, frame: Pose, noise: float, is_free: FreeSpaceTest
) -> Iterator[tuple[Shape, bool]]:
    """Each wall from one crossing plane to the next, and whether it is a divider."""
    limits = COMPARTMENT_THRESHOLDS
    margin = inlier_distance(noise)
    for axis, along in ((0, 1), (1, 0)):
        for position in grid[axis]:
            is_divider = grid[axis][0] < position < grid[axis][-1]
            in_plane = points[np.abs(points[:, axis] - position) < margin]
            for start, end in pairwise(grid[along]):
                in_span = in_plane[(in_plane[:, along] > start + margin) & (in_plane[:, along] < end - margin)]
                cells = np.histogram(in_span[:, along], limits.span_cells, (start, end))[0]
                is_seen = np.count_nonzero(cells) >= limits.min_seen_cells
                is_implied = any(abs(position - each) < limits.min_width_m for each in ends[axis])
                if is_divider and not (is_seen or is_implied):
                    continue
                top_z = np.quantile(in_span[:, 2], limits.top_quantile) if is_seen else np.median(points[:, 2])
                low, high = np.zeros(3), np.full(3, top_z)
                low[[axis, along]] = np.array([position, start]) - WALL_THICKNESS_M / 2
                high[[axis, along]] = np.array([position, end]) + WALL_THICKNESS_M / 2
                if not is_divider or _seen_through_share(low, high, frame, is_free) < limits.max_seen_through_share:
                    yield box_between(low, high), is_divider


def _seen_through_share(low: Array, high: Array, frame: Pose, is_free: FreeSpaceTest) -> float:
    """Of the upper half of a box: the lower is hidden anyway."""
    shares = np.random.default_rng(0).uniform((0, 0, 0.5), 1, (60, 3))
    return float(is_free(frame.apply(low + shares * (high - low))).mean())
