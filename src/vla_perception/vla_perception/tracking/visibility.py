"""Visibility checks: whether new images show a track's remembered points, hide them, or show their place empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vla_core.geometry import Array
from vla_core.robot import Frame
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import NEIGHBOUR_SEARCH_M, PointCloud
from vla_perception.tracking.foreground import EDGE_WIDTH_RAD, MAX_SMEAR_M, Foreground
from vla_perception.tracking.tracks import (
    INLIER_DISTANCE_M,
    MAX_SMEARED_SIZE_M,
    ObjectTrack,
    evenly_sampled,
    inlier_distances,
)

Visibility = Literal["seen", "shifted", "occluded", "missing"]  # `shifted`: most of it is there, but a part has gone


@dataclass(frozen=True)
class VisibilityThresholds:
    """How the samples of a track's points are counted."""

    max_samples: int = 200
    min_samples: int = 10  # that are confirmed; with fewer, the object is occluded
    min_vacated_share: float = 0.15  # of all samples, for it to be missing
    shifted_share: float = 0.12  # of the samples in view that are vacated
    min_colour_share: float = 0.2  # of the points at its place that have its colours; with less, they are another's


VISIBILITY_THRESHOLDS = VisibilityThresholds()


def check_visibility(track: ObjectTrack, foreground: Foreground, others: Sequence[SceneObject]) -> Visibility:
    """`others` are the known objects that it may touch."""
    limits = VISIBILITY_THRESHOLDS
    sample = evenly_sampled(track.sighting, limits.max_samples)
    sample = sample[track.shape_distances(sample) < inlier_distances(sample)]
    confirmed, vacated = _count(track, sample, foreground, others)
    if vacated > max(confirmed, limits.min_vacated_share * len(sample)):
        return "missing"
    if confirmed <= min(limits.min_samples, len(sample) / 2):
        return "occluded"
    has_shifted = vacated > max(limits.min_samples, limits.shifted_share * (confirmed + vacated))
    return "shifted" if has_shifted else "seen"


def is_over_bare_table(track: ObjectTrack, points: Array, foreground: Foreground) -> np.ndarray:
    """Whether each point is low, and a camera shows the table there and none the object. Depth could not tell."""
    low = np.flatnonzero(_is_low(points, foreground))
    any_object = np.zeros(len(points), bool)
    any_table = np.zeros(len(points), bool)
    for view in foreground.views:
        in_view = low[view.depth_beyond(points[low]) > -MAX_SMEARED_SIZE_M]
        shows_object, shows_table = _pixels_show(track, points[in_view], view, foreground)
        any_object[in_view] |= shows_object
        any_table[in_view] |= shows_table
    return any_table & ~any_object


def _is_low(points: Array, foreground: Foreground) -> np.ndarray:
    """Whether depth alone may fail to tell each point from the table."""
    return np.asarray(points[:, 2] - foreground.table.height < MAX_SMEARED_SIZE_M)


def _count(
    track: ObjectTrack, sample: PointCloud, foreground: Foreground, others: Sequence[SceneObject]
) -> tuple[int, int]:
    """How many of the points some camera confirms, and how many of the others some camera shows to have gone."""
    distances, nearest = foreground.index.query(sample.points, distance_upper_bound=NEIGHBOUR_SEARCH_M)
    matched = np.flatnonzero(distances < INLIER_DISTANCE_M + 2 * sample.sigmas)
    there = foreground.cloud[nearest[matched]]
    is_own = track.colours.matches(there.colours) & (there.mask_ids == track.mask_id)
    counts = is_own | (Solids(others).distance(there.points) > inlier_distances(there))
    confirmed = np.zeros(len(sample), bool)
    vacated = np.zeros(len(sample), bool)
    is_replaced = is_own.sum() < VISIBILITY_THRESHOLDS.min_colour_share * counts.sum()
    (vacated if is_replaced else confirmed)[matched[counts]] = True

    low = _is_low(sample.points, foreground)
    by_colour = low | track.is_thin
    for index, view in enumerate(foreground.views):
        tolerances = INLIER_DISTANCE_M + 2 * np.hypot(sample.sigmas, foreground.sigmas_in(index, sample.points))
        ranges = np.linalg.norm(sample.points - view.pose.position, axis=1)
        outline_errors = 0.0 if foreground.has_masks else EDGE_WIDTH_RAD / 2 * ranges
        vacated |= ~low & (view.depth_beyond(sample.points, outline_errors) > tolerances)
        beyond = view.depth_beyond(sample.points)
        in_view = by_colour & (beyond > -tolerances)
        shows_object, shows_table = _pixels_show(track, sample.points[in_view], view, foreground)
        confirmed[in_view] |= shows_object & (beyond[in_view] < MAX_SMEAR_M)
        vacated[in_view] |= shows_table & low[in_view]
    return int(confirmed.sum()), int((vacated & ~confirmed & ~foreground.is_at_robot(sample)).sum())


def _pixels_show(
    track: ObjectTrack, points: Array, view: DepthView, foreground: Foreground
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each point's pixel shows the object, by its colour or mask, and whether it shows the table."""
    rows, columns = view.pixels_of(points).T
    if isinstance(view.image, Frame):
        rgb = view.image.rgb[rows, columns]
        table_colours = foreground.table_colours
        return track.colours.is_likelier(table_colours, rgb), table_colours.is_likelier(track.colours, rgb)
    owners = view.image.owners[rows, columns]
    return owners == track.mask_id, owners == foreground.table.mask_id
