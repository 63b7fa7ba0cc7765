"""Visibility checks: whether new images show a track's remembered points, hide them, or show their place empty."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from vla_core.robot import Frame
from vla_perception.segmentation.depth_views import MIN_HEIGHT_OVER_TABLE_M
from vla_perception.segmentation.point_cloud import NEIGHBOUR_SEARCH_M, NOISE_SIGMAS, PointCloud
from vla_perception.tracking.foreground import Foreground
from vla_perception.tracking.tracks import INLIER_DISTANCE_M, ObjectTrack, evenly_sampled, inlier_distances

Visibility = Literal["seen", "shifted", "occluded", "missing"]  # `shifted`: most of it is there, but a part has gone


@dataclass(frozen=True)
class VisibilityThresholds:
    """How the samples of a track's points are counted."""

    max_samples: int = 200
    min_samples: int = 10  # that are confirmed, or vacated; with fewer of both, the object is occluded
    shifted_share: float = 0.12  # of those that are vacated
    min_colour_share: float = 0.2  # of the points at its place that have its colours; with less, they are another's
    min_raised_share: float = 0.25  # with fewer over the table, the object is flat, and is known by colour


VISIBILITY_THRESHOLDS = VisibilityThresholds()


def check_visibility(track: ObjectTrack, foreground: Foreground) -> Visibility:
    limits = VISIBILITY_THRESHOLDS
    sample = evenly_sampled(track.sighting, limits.max_samples)
    if is_flat(track, foreground):
        confirmed, vacated = _count_by_colour(track, sample, foreground)
    else:
        reliable = _is_raised(sample, foreground) & (track.shape_distances(sample) < inlier_distances(sample))
        confirmed, vacated = _count_by_depth(track, sample[reliable], foreground)
    if max(confirmed, vacated) < min(limits.min_samples, len(sample) / 2):
        return "occluded"
    if vacated > confirmed:
        return "missing"
    has_shifted = vacated > max(limits.min_samples, limits.shifted_share * (confirmed + vacated))
    return "shifted" if has_shifted else "seen"


def is_flat(track: ObjectTrack, foreground: Foreground) -> bool:
    """Whether depth cannot tell the object from the table."""
    return bool(_is_raised(track.sighting, foreground).mean() < VISIBILITY_THRESHOLDS.min_raised_share)


def _is_raised(cloud: PointCloud, foreground: Foreground) -> np.ndarray:
    """By enough that the point's place is in the foreground of every observation."""
    heights = cloud.points[:, 2] - foreground.table.height
    return np.asarray(heights > 2 * MIN_HEIGHT_OVER_TABLE_M + NOISE_SIGMAS * cloud.sigmas)


def _count_by_depth(track: ObjectTrack, sample: PointCloud, foreground: Foreground) -> tuple[int, int]:
    """How many points have a measured point at their place, and how many of the others a camera sees past."""
    distances, nearest = foreground.index.query(sample.points, distance_upper_bound=NEIGHBOUR_SEARCH_M)
    matched = distances < INLIER_DISTANCE_M + 2 * sample.sigmas
    there = foreground.cloud[nearest[matched]]
    is_own = track.colours.matches(there.colours) & (there.mask_ids == track.mask_id)
    past = [view.depth_beyond(sample.points, sample.sigmas) > INLIER_DISTANCE_M for view in foreground.views]
    vacated = int((np.any(past, axis=0) & ~matched & ~foreground.is_at_robot(sample)).sum())
    if is_own.sum() < VISIBILITY_THRESHOLDS.min_colour_share * len(there):
        return 0, vacated + len(there)
    return len(there), vacated


def _count_by_colour(track: ObjectTrack, sample: PointCloud, foreground: Foreground) -> tuple[int, int]:
    """How many unoccluded points show the object's colours, or its mask, and how many show the table instead."""
    confirmed = np.zeros(len(sample), bool)
    vacated = np.zeros(len(sample), bool)
    for view in foreground.views:
        in_view = np.flatnonzero(view.depth_beyond(sample.points) > -inlier_distances(sample))
        projected = view.pose.local(sample.points[in_view]) @ view.camera.intrinsics.T
        columns, rows = np.rint(projected[:, :2] / projected[:, 2:]).astype(int).T
        if isinstance(view.image, Frame):
            rgb = view.image.rgb[rows, columns]
            confirmed[in_view] |= track.colours.matches(rgb)
            vacated[in_view] |= foreground.table_colours.matches(rgb)
        else:
            confirmed[in_view] |= view.image.owners[rows, columns] == track.mask_id
            vacated[in_view] |= view.image.owners[rows, columns] == foreground.table.mask_id
    return int(confirmed.sum()), int((vacated & ~confirmed).sum())
