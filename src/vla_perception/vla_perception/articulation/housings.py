"""Housing detection: box-shaped bodies that may carry drawers, doors or knobs, found by their level tops.

A top shows from any camera over the table, whatever stands on it and whichever of its parts are open.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from vla_core.geometry import Array, Bounds, Pose, vector3
from vla_core.scene import Shape
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud

EDGE_QUANTILE = 0.01  # of the points on each side of an extent, that are taken for noise


@dataclass(frozen=True)
class TopThresholds:
    """How level tops are found: as broad patches in thin horizontal slabs of the cloud."""

    slab_step_m: float = 0.004
    slab_half_thickness_m: float = 0.006
    cell_m: float = 0.01
    min_breadth_cells: int = 4  # what is narrower is a rim, or the edge of a door
    min_area_m2: float = 0.005
    min_height_m: float = 0.01
    max_slope: float = 0.12
    same_top_within_m: float = 0.016  # in height, of two patches that overlap


@dataclass(frozen=True)
class FaceThresholds:
    """How the upright faces under a top are found."""

    wall_margin_cells: int = 3  # round the top, in which points under it give the heading
    heading_step_deg: float = 0.5
    wall_bin_m: float = 0.004
    max_wall_points: int = 2000
    edge_bin_m: float = 0.015  # along an edge of the top
    edge_tolerance_m: float = 0.006
    min_straight_share: float = 0.55  # of that edge
    max_overhang_m: float = 0.025  # of the top over the face
    min_panel_points: int = 100
    min_panel_share: float = 0.25  # of the points of the fullest plane; the outermost plane with so many is the face
    usual_depth_ratio: float = 0.75  # to its width, of a housing whose back is out of view


TOP_THRESHOLDS = TopThresholds()
FACE_THRESHOLDS = FaceThresholds()


@dataclass(frozen=True, eq=False)
class LevelTop:
    """A broad level patch."""

    height: float  # in the world
    core: Array  # its points, without narrow offshoots
    points: Array  # with them
    walls: Array  # the points under it and close round it


@dataclass(frozen=True)
class Face:
    """An upright face of a housing. Its frame is on the table under its middle, with x pointing out and z up."""

    frame: Pose
    width: float
    height: float
    depth: float  # of the housing behind it
    seen_depth: float  # the part of that which the cameras show


def level_tops(cloud: PointCloud, table_z: float) -> list[LevelTop]:
    """The highest first."""
    limits = TOP_THRESHOLDS
    points = cloud.points
    if not len(points):
        return []
    cells = ((points[:, :2] - points[:, :2].min(axis=0)) / limits.cell_m).astype(int)
    levels = np.arange(table_z + limits.min_height_m, points[:, 2].max(), limits.slab_step_m)
    patches = [patch for level in levels for patch in _patches_at(level, points, cells)]
    tops: list[tuple[LevelTop, np.ndarray]] = []
    for members, core, connected in sorted(patches, key=lambda patch: -len(patch[0])):
        height = float(np.median(points[members, 2]))
        if any(abs(top.height - height) < limits.same_top_within_m and (core & other).any() for top, other in tops):
            continue
        if _slope(points[members]) > limits.max_slope:
            continue
        at_height = np.abs(points[:, 2] - height) < limits.slab_half_thickness_m
        under = points[:, 2] < height - limits.slab_half_thickness_m
        around = ndimage.binary_dilation(core, iterations=FACE_THRESHOLDS.wall_margin_cells)
        whole = points[at_height & connected[tuple(cells.T)]]
        tops.append((LevelTop(height, points[members], whole, points[under & around[tuple(cells.T)]]), core))
    return sorted((top for top, _ in tops), key=lambda top: -top.height)


def upright_faces(top: LevelTop, table_z: float, views: Sequence[DepthView]) -> Iterator[Face]:
    """One under each straight edge of the top, so that a round thing has none."""
    if len(top.walls) < MIN_CLUSTER_POINTS:
        return
    heading = _wall_heading(top.walls)
    for quarter_turns in range(4):
        axes = turned(heading + quarter_turns * np.pi / 2).moved((0, 0, table_z))
        edge = _straight_edge(axes.local(top.core))
        if edge is None:
            continue
        front = _panel_plane(axes.local(top.walls), edge)
        on_top = axes.local(top.points)
        low, high = extent(on_top[on_top[:, 0] < edge - FACE_THRESHOLDS.edge_tolerance_m])
        frame = axes @ Pose((front, (low[1] + high[1]) / 2, 0.0))
        face = Face(frame, high[1] - low[1], top.height - table_z, front - low[0], front - low[0])
        yield _with_unseen_back(face, views)


def turned(angle: float) -> Pose:
    """A rotation about z."""
    return Pose(xyzw=(0.0, 0.0, float(np.sin(angle / 2)), float(np.cos(angle / 2))))


def extent(values: Array) -> tuple[Array, Array]:
    """The low and the high end of each column, without outliers."""
    low, high = np.quantile(values, (EDGE_QUANTILE, 1 - EDGE_QUANTILE), axis=0)
    return low, high


def box(x: Sequence[float], y: Sequence[float], z: Sequence[float]) -> Shape:
    """A box between two values along each axis, in either order."""
    bounds = Bounds.around(np.column_stack([x, y, z]))
    return Shape("box", Pose(vector3(bounds.centre)), vector3(bounds.size / 2))


def hollow_housing(face: Face, y: Sequence[float], z: Sequence[float], cavity_depth: float) -> tuple[Shape, ...]:
    """The five walls round a cavity that opens in the face between those values, which ascend."""
    through = (-face.depth, 0.0)
    side = face.width / 2
    return (
        box(through, (-side, side), (z[1], face.height)),
        box(through, (-side, side), (0.0, z[0])),
        box(through, (-side, y[0]), z),
        box(through, (y[1], side), z),
        box((-face.depth, -cavity_depth), y, z),
    )


def _patches_at(level: float, points: Array, cells: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each patch: its points' indices, its cells, and those with all that is connected to them in the slab."""
    limits = TOP_THRESHOLDS
    min_cells = limits.min_area_m2 / limits.cell_m**2
    in_slab = np.flatnonzero(np.abs(points[:, 2] - level) < limits.slab_half_thickness_m)
    if len(in_slab) < min_cells:
        return
    slab_cells = tuple(cells[in_slab].T)
    occupied = np.zeros(cells.max(axis=0) + 1, bool)
    occupied[slab_cells] = True
    broad = ndimage.grey_opening(occupied, size=limits.min_breadth_cells, mode="constant")
    labels, count = ndimage.label(broad)
    for label in range(1, count + 1):
        core = labels == label
        if core.sum() >= min_cells:
            components, _ = ndimage.label(occupied)
            yield in_slab[core[slab_cells]], core, components == components[core][0]


def _slope(points: Array) -> float:
    """Of the least-squares plane."""
    offsets = points - points.mean(axis=0)
    return float(np.linalg.norm(np.linalg.lstsq(offsets[:, :2], offsets[:, 2], rcond=None)[0]))


def _wall_heading(walls: Array) -> float:
    """The heading, up to quarter turns, along which the points bunch most into planes."""
    limits = FACE_THRESHOLDS
    sample = walls[:: len(walls) // limits.max_wall_points + 1, :2]
    angles = np.radians(np.arange(0, 180, limits.heading_step_deg))
    offsets = np.column_stack([np.cos(angles), np.sin(angles)]) @ (sample - sample.mean(axis=0)).T
    bunching = np.array([np.sum(_plane_histogram(row)[0] ** 2) for row in offsets])
    return float(angles[bunching.reshape(2, -1).sum(axis=0).argmax()])


def _plane_histogram(offsets: Array) -> tuple[Array, Array]:
    """Smoothed counts of the offsets, and the offset of each bin."""
    bin_m = FACE_THRESHOLDS.wall_bin_m / 4
    counts = np.bincount(((offsets - offsets.min()) / bin_m).round().astype(int)).astype(float)
    return ndimage.gaussian_filter1d(counts, 2, mode="constant"), offsets.min() + bin_m * np.arange(len(counts))


def _straight_edge(points: Array) -> float | None:
    """The x at which the points end for most values of y, if there is one."""
    limits = FACE_THRESHOLDS
    strips = (points[:, 1] // limits.edge_bin_m).astype(int)
    ends = np.array([extent(points[strips == strip, 0])[1] for strip in np.unique(strips)])
    agreeing = np.abs(ends[:, None] - ends) < limits.edge_tolerance_m
    straight = agreeing[agreeing.sum(axis=1).argmax()]
    return float(np.median(ends[straight])) if straight.mean() >= limits.min_straight_share else None


def _panel_plane(walls: Array, edge: float) -> float:
    """The x of the face under the top's edge, or of the edge itself if the face does not show."""
    limits = FACE_THRESHOLDS
    offsets = walls[(walls[:, 0] > edge - limits.max_overhang_m) & (walls[:, 0] < edge + limits.edge_tolerance_m), 0]
    if len(offsets) < limits.min_panel_points:
        return edge
    counts, planes = _plane_histogram(offsets)
    padded = np.pad(counts, 1)
    is_peak = (counts >= padded[:-2]) & (counts >= padded[2:]) & (counts > limits.min_panel_share * counts.max())
    return float(planes[is_peak][-1])


def _with_unseen_back(face: Face, views: Sequence[DepthView]) -> Face:
    """If no camera sees past the back of the top, the housing goes on to a usual depth."""
    usual_depth = FACE_THRESHOLDS.usual_depth_ratio * face.width
    margin = TOP_THRESHOLDS.cell_m
    x, y = np.meshgrid(-np.arange(face.depth + margin, usual_depth, margin), face.width * np.linspace(-0.4, 0.4, 9))
    if not x.size:
        return face
    probes = face.frame.apply(np.column_stack([x.ravel(), y.ravel(), np.full(x.size, face.height - margin)]))
    seen_past = np.any([view.depth_beyond(probes) > margin for view in views], axis=0)
    first_free = float(np.min(-x.ravel()[seen_past], initial=usual_depth + margin))
    return replace(face, depth=first_free - margin)
