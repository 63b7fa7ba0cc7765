"""Drawer detection: a column of drawers in a housing's face, one for each row of level handles, shut or pulled out.

Points are in the face's frame. The box of a shut drawer is inferred from the housing's depth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import Articulation, SceneObject
from vla_perception.articulation.handles import Handle, find_handles, in_frame
from vla_perception.articulation.housings import Face, box, extent, hollow_housing
from vla_perception.articulation.parts import FurnitureModel, PartModel
from vla_perception.segmentation.depth_views import DepthView, in_free_space
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud

POSITION_UNCERTAINTY_M = 0.008


@dataclass(frozen=True)
class DrawerPriors:
    """What is assumed of the parts of a drawer that do not show."""

    board_m: float = 0.006  # the least thickness of the housing's boards
    frame_m: float = 0.008  # of its face, over and under the drawers
    side_board_m: float = 0.016
    front_m: float = 0.014
    wall_m: float = 0.008
    floor_m: float = 0.01
    clearance_m: float = 0.001  # over and under it
    box_depth_share: float = 0.9  # of the housing's depth
    travel_share: float = 0.85  # of the same


@dataclass(frozen=True)
class DrawerThresholds:
    """How drawers are told from other things before a face."""

    side_band_m: float = 0.035  # inside each side of the housing, in which an open drawer's walls lie
    slice_m: float = 0.006
    min_extension_m: float = 0.02
    max_wall_gap_m: float = 0.04  # of a wall's points, on the way out from the face
    same_extension_m: float = 0.015
    min_width_share: float = 0.6  # of the housing's
    min_height_m: float = 0.03
    same_row_m: float = 0.02  # in height, of two handles
    max_offset_share: float = 0.2  # of the housing's width, by which a row of handles is off its middle


DRAWER_PRIORS = DrawerPriors()
DRAWER_THRESHOLDS = DrawerThresholds()


@dataclass(frozen=True)
class _Row:
    """One drawer's handles, and what else shows of it."""

    z: float  # of the handles
    handles: tuple[Handle, ...]  # none if they are hidden
    extension: float = 0.0
    top: float | None = None  # of its walls
    sides: tuple[float, float] | None = None


def fit_drawers(face: Face, cloud: PointCloud, views: Sequence[DepthView]) -> FurnitureModel | None:
    """None unless a handle shows."""
    cloud = in_frame(cloud, face.frame)
    rows = _open_rows(face, cloud)
    for row in rows:
        assert row.top
        cloud = cloud[np.abs(cloud.points[:, 2] - row.z) > row.top - row.z + DRAWER_PRIORS.board_m]
    over_handle = DRAWER_THRESHOLDS.same_row_m  # where a drawer has its front, and a shelf has nothing
    shut = _rows_of(find_handles(cloud, (-face.width / 2, face.width / 2), (0.0, face.height)))
    rows += [row for row in shut if not _is_empty(face, views, 0.0, (0.0, face.width), row.z + over_handle)]
    if not rows:
        return None
    handles = max((row.handles for row in rows), key=lambda each: sum(handle.length for handle in each))
    if abs(np.mean([handle.y for handle in handles])) > DRAWER_THRESHOLDS.max_offset_share * face.width:
        return None
    rows = sorted([*rows, *_hidden_rows(face, rows, handles[0], views)], key=lambda row: row.z)

    half_width = face.width / 2 - DRAWER_PRIORS.side_board_m
    sides = next((row.sides for row in rows if row.sides), (-half_width, half_width))
    sides = (
        max(sides[0], DRAWER_PRIORS.board_m - face.width / 2),
        min(sides[1], face.width / 2 - DRAWER_PRIORS.board_m),
    )
    deepest = max(row.extension for row in rows) / DRAWER_PRIORS.box_depth_share
    face = replace(face, depth=max(face.depth, deepest))
    levels = _levels(face, rows)
    shapes = hollow_housing(face, sides, (levels[0], levels[-1]), face.depth - DRAWER_PRIORS.board_m)
    parts = [_drawer(face, row, handles, sides, z) for row, z in zip(rows, pairwise(levels), strict=True)]
    return FurnitureModel(SceneObject("", "", False, face.frame, shapes), tuple(reversed(parts)))


def _rows_of(handles: Sequence[Handle]) -> list[_Row]:
    rows: list[list[Handle]] = []
    for handle in handles:
        if handle.upright:
            continue
        row = next((row for row in rows if abs(row[0].z - handle.z) < DRAWER_THRESHOLDS.same_row_m), None)
        if row is None:
            rows.append([handle])
        else:
            row.append(handle)
    return [_Row(row[0].z, tuple(row)) for row in rows]


def _open_rows(face: Face, cloud: PointCloud) -> list[_Row]:
    """From the top down: where walls run out from the face's sides to a front with a handle."""
    limits = DRAWER_THRESHOLDS
    points = cloud.points
    before = points[(points[:, 0] > 0) & (np.abs(points[:, 1]) < face.width / 2)]
    at_sides = before[np.abs(before[:, 1]) > face.width / 2 - limits.side_band_m]
    rows: list[_Row] = []
    ceiling = face.height
    for level in np.arange(face.height, limits.min_height_m, -limits.slice_m):
        if level > ceiling:
            continue
        extension = _unbroken_run(at_sides[np.abs(at_sides[:, 2] - level) < limits.slice_m, 0])
        if extension > limits.min_extension_m and (row := _open_row(face, cloud, extension, float(level))):
            assert row.top
            rows.append(row)
            ceiling = 2 * row.z - row.top - 2 * limits.slice_m
    return rows


def _unbroken_run(distances: Array) -> float:
    """How far the values go on from 0 without a gap."""
    ordered = np.append(0.0, np.sort(distances))
    gaps = np.flatnonzero(np.diff(ordered) > DRAWER_THRESHOLDS.max_wall_gap_m)
    return float(ordered[gaps[0] if len(gaps) else -1])


def _open_row(face: Face, cloud: PointCloud, extension: float, level: float) -> _Row | None:
    """The drawer whose front has its top edge about there."""
    limits = DRAWER_THRESHOLDS
    x, y, z = cloud.points.T
    near_front = (np.abs(x - extension) < limits.same_extension_m) & (np.abs(y) < face.width / 2)
    rim = cloud[near_front & (np.abs(z - level) < 2 * limits.slice_m)]
    if len(rim) < MIN_CLUSTER_POINTS:
        return None
    low, high = extent(rim.points)
    if high[1] - low[1] < limits.min_width_share * face.width:
        return None
    noise = float(np.median(rim.sigmas))
    front = float(high[0]) - noise
    top = float(high[2]) - noise
    sides = (float(low[1]), float(high[1]))
    under_rim = in_frame(cloud[z < top + limits.slice_m], Pose((front, 0.0, 0.0)))
    rows = _rows_of(find_handles(under_rim, sides, (0.0, top)))
    if not rows:
        return None
    return replace(max(rows, key=lambda row: row.z), extension=front, top=top, sides=sides)


def _hidden_rows(face: Face, rows: Sequence[_Row], handle: Handle, views: Sequence[DepthView]) -> list[_Row]:
    """Where the face has room for more drawers of the same height, and no camera shows that there is no handle."""
    heights = sorted(row.z for row in rows)
    frame = DRAWER_PRIORS.frame_m
    pitch = min(
        2 * (heights[0] - frame),
        2 * (face.height - frame - heights[-1]),
        *np.diff(heights),
    )
    pitch = max(pitch, DRAWER_THRESHOLDS.min_height_m, *(2 * (row.top - row.z) for row in rows if row.top))
    hidden = []
    for lower, upper in pairwise([frame - pitch / 2, *heights, face.height - frame + pitch / 2]):
        for z in np.linspace(lower, upper, max(1, round((upper - lower) / pitch)) + 1)[1:-1]:
            if not _is_empty(face, views, handle.reach - handle.thickness / 2, (handle.y, handle.length), z):
                hidden.append(_Row(float(z), ()))
    return hidden


def _is_empty(face: Face, views: Sequence[DepthView], x: float, span: tuple[float, float], z: float) -> bool:
    """Whether the cameras see through most of a level line along the face. `span` is its middle and its length."""
    line = np.column_stack(np.broadcast_arrays(x, span[0] + span[1] * np.linspace(-0.4, 0.4, 9), z))
    return bool(in_free_space(views, face.frame.apply(line), 0.0).mean() > 0.5)


def _levels(face: Face, rows: Sequence[_Row]) -> list[float]:
    """The heights between which the drawers lie, from the bottom up. A handle is in the middle of its front."""
    board = DRAWER_PRIORS.board_m
    between = [lower.top or (lower.z + upper.z) / 2 for lower, upper in pairwise(rows)]
    highest = rows[-1].top or (2 * rows[-1].z - between[-1] if between else face.height)
    levels = [*between, min(highest, face.height - board)]
    return [max(2 * rows[0].z - levels[0], board), *levels]


def _drawer(
    face: Face, row: _Row, handles: Sequence[Handle], y: tuple[float, float], z: tuple[float, float]
) -> PartModel:
    """All drawers of a housing are given the handles that show best."""
    priors = DRAWER_PRIORS
    z = (z[0] + priors.clearance_m, z[1] - priors.clearance_m)
    back = -priors.box_depth_share * face.depth
    inside = (back, -priors.front_m)
    grips = [shape for handle in handles for shape in replace(handle, z=row.z).shapes()]
    visible = (box((-priors.front_m, 0.0), y, z), *grips)
    hidden = (
        box(inside, y, (z[0], z[0] + priors.floor_m)),
        box(inside, (y[0], y[0] + priors.wall_m), z),
        box(inside, (y[1] - priors.wall_m, y[1]), z),
        box((back, back + priors.wall_m), y, z),
    )
    travel = max(priors.travel_share * face.depth, row.extension)
    axis = vector3(face.frame.rotation[:, 0])
    joint = Articulation("slide", axis, face.frame.xyz, row.extension, 0.0, travel, POSITION_UNCERTAINTY_M)
    pose = face.frame @ Pose((row.extension, 0.0, 0.0))
    item = SceneObject("", "drawer", False, pose, (*visible, *hidden), joint=joint)
    item = replace(item, evidence="seen" if row.handles else "predicted")
    return PartModel(item, visible)
