"""Antipodal grasp sampling: lines along which two pads hold an object, across its body, a rim, a handle or a neck."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array
from vla_core.scene import SceneObject, gravity_aligned_copy
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.planning.body_points import face_samples
from vla_voxposer.planning.poses import EVERY_15_DEG, HORIZONTAL, UP, angle_from_cosine, rotation_about, unit
from vla_voxposer.planning.ranking import first_occurrences


@dataclass(frozen=True)
class AntipodalSampling:
    """Which closing lines are tried, and which of them count as a grasp."""

    finger_clearance_m: float = 0.004  # at least, between an open finger and the object
    finger_thickness_m: float = 0.012  # no finger fits into a narrower gap
    min_width_m: float = 5e-4
    friction_cone_deg: float = 33.0  # at most, between the closing line and the normal at a contact
    max_seeds: int = 700  # points on the faces, each of which gives a line along its normal
    seed_depth_m: float = 5e-4  # under the surface, so that a line starts in the material
    rolls_deg: tuple[float, ...] = (12, -12, 29, -29)  # of the hand, from level
    min_vertical_cosine: float = 0.9  # for a line to count as vertical
    layer_step_m: float = 0.006  # between the level fans of lines from the centroid upwards
    top_margin_m: float = 0.008  # under the object's top, where those fans end
    line_reach: float = 1.2  # times the gripper's width, to each side of a line's origin
    origin_tolerance_m: float = 1e-3  # material this near the origin counts as lying at it
    contact_offset_m: float = 3e-4  # outside the surface, where its normal is measured
    duplicate_cell_m: float = 0.005  # lines whose points and axes fall into the same cells are one
    duplicate_axis_cell: float = 0.12


@dataclass(frozen=True)
class RimPinchSampling:
    """Closing lines through the shallow rim of a plate, which pivots between the fingers until the pads lie flat."""

    insets_m: tuple[float, ...] = (0.016, 0.019)  # from the edge; a shallower pinch creeps off it
    depth_m: float = 0.002  # under the rim's upper face
    rolls_deg: tuple[float, ...] = (8, 11)  # of the hand, outwards: further, and the palm would meet the table
    cone_deg: float = 66.0  # between the line and the normal at a contact; the level top of a board is beyond it


ANTIPODAL_SAMPLING = AntipodalSampling()
RIM_PINCH_SAMPLING = RimPinchSampling()
_HEMISPHERE_POLE = (0.81, 0.53, 0.25)  # oblique, so that no common axis is square to it


@dataclass(frozen=True, eq=False)
class AntipodalGrasps:
    """Pairs of opposed contacts, one to a row. They say nothing yet of the direction that the hand comes from."""

    centres: Array  # (n, 3), midway between the contacts
    axes: Array  # (n, 3), along which the fingers close
    widths: Array  # m
    contact_angles: Array  # rad between the axis and the surface's normal: the mean of both contacts


def sample_antipodal_grasps(item: SceneObject, max_width: float) -> AntipodalGrasps:
    """In the world frame, for a gripper that opens to `max_width` metres."""
    at_origin, pose = gravity_aligned_copy(item)
    local = _sample_at_origin(at_origin, max_width)
    return AntipodalGrasps(pose.apply(local.centres), local.axes @ pose.rotation.T, local.widths, local.contact_angles)


def sample_rim_pinches(item: SceneObject, max_width: float) -> AntipodalGrasps:
    """One finger on the rim's slope and one under its edge, for a dish that is too wide and too flat to grasp."""
    sampling = RIM_PINCH_SAMPLING
    solids = Solids([item])
    outward = rotation_about("z", item.heading + EVERY_15_DEG)[:, :, 0]
    to_edge = ((item.outline - item.foot) @ outward.T).max(axis=0)
    height = item.bounds.size[2] + sampling.depth_m
    origins = []
    axes = []
    for inset, roll in product(sampling.insets_m, np.radians(sampling.rolls_deg)):
        above = item.foot + (to_edge - inset)[:, None] * outward + height * UP
        drops = solids.crossings(above, -UP, height)[:, 0, 0]
        hit = np.isfinite(drops)
        origins.append(above[hit] - (drops[hit, None] + sampling.depth_m) * UP)
        axes.append(np.cos(roll) * outward[hit] - np.sin(roll) * UP)
    return _grasps_on_lines(solids, np.vstack(origins), np.vstack(axes), max_width, sampling.cone_deg)


@lru_cache(maxsize=64)
def _sample_at_origin(item: SceneObject, max_width: float) -> AntipodalGrasps:
    solids = Solids([item])
    square = _grasps_on_lines(solids, *_lines_through_faces(item), max_width)
    origins, axes = _lines_above_centroid(item)
    for variant in (square.axes, *_level_and_rolled(square.axes, item.heading)):
        origins.append(square.centres)
        axes.append(variant)
    return _grasps_on_lines(solids, np.vstack(origins), np.vstack(axes), max_width)


def _lines_through_faces(item: SceneObject) -> tuple[Array, Array]:
    """Origins just under the surface, and the normals there."""
    points, normals = face_samples(item.shapes)
    seeds = np.linspace(0, len(points) - 1, min(len(points), ANTIPODAL_SAMPLING.max_seeds)).astype(int)
    normals = normals[seeds] @ item.pose.rotation.T
    return item.pose.apply(points[seeds]) - ANTIPODAL_SAMPLING.seed_depth_m * normals, normals


def _lines_above_centroid(item: SceneObject) -> tuple[list[Array], list[Array]]:
    """Origins and axes of level fans of lines, in layers from under the top down to the centroid."""
    half_turn = EVERY_15_DEG[: len(EVERY_15_DEG) // 2]
    fan = rotation_about("z", item.heading + half_turn)[:, :, 1]
    height = max(item.bounds.high[2] - item.centroid[2] - ANTIPODAL_SAMPLING.top_margin_m, 1e-3)
    rises = np.arange(0, height, ANTIPODAL_SAMPLING.layer_step_m)[::-1]
    return [np.tile(item.centroid + rise * UP, (len(fan), 1)) for rise in rises], [fan] * len(rises)


def _level_and_rolled(axes: Array, heading: float) -> list[Array]:
    """The axes with the hand level, or rolled a little, for where it has no room to be square to the surface."""
    vertical = (np.abs(axes[:, 2]) > ANTIPODAL_SAMPLING.min_vertical_cosine)[:, None]
    level = unit(np.where(vertical, UP, axes * HORIZONTAL))
    variants = [level]
    for edge in rotation_about("z", heading).T[:2]:
        pivots = np.where(vertical, edge, np.cross(level, UP))
        for roll in np.radians(ANTIPODAL_SAMPLING.rolls_deg):
            variants.append(Rotation.from_rotvec(roll * pivots).apply(level))
    return variants


def _grasps_on_lines(
    solids: Solids,
    origins: Array,
    axes: Array,
    max_width: float,
    cone_deg: float = ANTIPODAL_SAMPLING.friction_cone_deg,
) -> AntipodalGrasps:
    """Up to two grasps on each line: of the part that lies at its origin, and of all that it passes through."""
    sampling = ANTIPODAL_SAMPLING
    distinct = _distinct_lines(origins, axes)
    spans = _spans_to_grasp(solids, origins[distinct], axes[distinct], max_width)
    origins = np.vstack([origins[distinct]] * 2)
    axes = np.vstack([axes[distinct]] * 2)
    widths = spans[:, 1] - spans[:, 0]

    fits = (widths > sampling.min_width_m) & (widths < max_width - 2 * sampling.finger_clearance_m)
    origins, axes, spans, widths = origins[fits], axes[fits], spans[fits], widths[fits]
    contact_distances = spans + np.array([-sampling.contact_offset_m, sampling.contact_offset_m])
    contacts = origins[:, None] + contact_distances[..., None] * axes[:, None]
    angles = angle_from_cosine(np.einsum("nci,ni,c->nc", solids.normal(contacts), axes, [-1, 1]))
    centres = contacts.mean(axis=1)

    firm = np.flatnonzero(angles.max(axis=1) < np.radians(cone_deg))
    kept = firm[_distinct_lines(centres[firm], axes[firm])]
    return AntipodalGrasps(centres[kept], axes[kept], widths[kept], angles.mean(axis=1)[kept])


def _spans_to_grasp(solids: Solids, origins: Array, axes: Array, max_width: float) -> Array:
    """Distances (2n, 2) along the lines at which the pads would land: first on the parts, then on the wholes.

    A part ends at the nearest gap on each side that a finger fits into. A line that misses gives NaN.
    """
    sampling = ANTIPODAL_SAMPLING
    reach = sampling.line_reach * max_width
    crossings = solids.crossings(origins - reach * axes, axes, 2 * reach) - reach
    entries, exits = crossings[..., 0], crossings[..., 1]
    whole_start = entries[:, 0]
    whole_end = np.fmax.reduce(exits, axis=1)

    gap_starts, gap_ends = exits[:, :-1], entries[:, 1:]
    finger_fits = gap_ends - gap_starts > sampling.finger_thickness_m
    ends_behind = np.where(finger_fits & (gap_ends < sampling.origin_tolerance_m), gap_ends, np.nan)
    starts_ahead = np.where(finger_fits & (gap_starts > -sampling.origin_tolerance_m), gap_starts, np.nan)
    part_start = np.fmax(whole_start, np.fmax.reduce(ends_behind, axis=1))
    part_end = np.fmin(whole_end, np.fmin.reduce(starts_ahead, axis=1))
    return np.vstack([np.column_stack([part_start, part_end]), np.column_stack([whole_start, whole_end])])


def _distinct_lines(points: Array, axes: Array) -> np.ndarray:
    """The index of the first of each set of lines that are nearly the same, whichever way their axes point."""
    unsigned = axes * np.sign(axes @ _HEMISPHERE_POLE)[:, None]
    cells = np.hstack([points / ANTIPODAL_SAMPLING.duplicate_cell_m, unsigned / ANTIPODAL_SAMPLING.duplicate_axis_cell])
    return first_occurrences(np.round(cells))
