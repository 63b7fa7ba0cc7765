"""Refitting: an object that has not moved gets new shapes only when much more of it shows, or shows more sharply."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from vla_perception.geometry.fit_quality import Candidate
from vla_perception.segmentation.depth_views import MIN_HEIGHT_OVER_TABLE_M
from vla_perception.segmentation.instances import grown_over
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud
from vla_perception.tracking.foreground import surface_area
from vla_perception.tracking.surroundings import Assignment, Surroundings
from vla_perception.tracking.tracks import INLIER_DISTANCE_M, ObjectTrack, evenly_sampled, inlier_distances

MAX_COMPARED_POINTS = 1500


@dataclass(frozen=True)
class RefitThresholds:
    """Shares are of the area of the points that the present shapes were fitted to."""

    min_new_share: float = 0.12  # of surface that those shapes leave out
    min_reach_share: float = 0.04  # of the object's length, by which points must lie beyond those shapes otherwise
    min_precise_share: float = 0.25  # of surface that a closer camera has measured again
    precise_sigma_ratio: float = 0.5  # of such a point's sigma to the median so far
    smear_m: float = 0.012  # by which a distant camera displaces thin things and edges
    min_error_m: float = 0.003  # of the shapes against the precise points, at this quantile:
    error_quantile: float = 0.8
    max_seen_through_share: float = 0.08  # of the shapes' surface
    max_cost_ratio: float = 0.9  # of the new shapes to the old, on all the points
    max_decomposed_cost_ratio: float = 0.4  # for a container: many boxes can follow two cameras that disagree


REFIT_THRESHOLDS = RefitThresholds()


def extend(
    track: ObjectTrack, more: PointCloud, assignment: Assignment, surroundings: Surroundings, is_certain: bool = False
) -> None:
    """With points that its shapes leave out. If it `is_certain` that they are its own, they are remembered anyway."""
    if not is_certain:
        more = surroundings.foreground.without_table_colours(more, track.colours)
    if not len(more) or not _may_be_refitted(track, surroundings):
        return
    is_much = surface_area(more.points) > REFIT_THRESHOLDS.min_new_share * surface_area(track.cloud.points)
    if is_much or _reaches_further(more, track):
        own = _own_points(track, assignment.of_tracks[track], assignment.unexplained, surroundings)
        _refit(track, PointCloud.join(track.sighting, own, more).downsampled(), surroundings)
    elif is_certain:
        track.sighting = PointCloud.join(track.sighting, more)


def refine(track: ObjectTrack, assignment: Assignment, surroundings: Surroundings) -> None:
    """With the points of a much closer camera, if they show the shapes to be wrong."""
    limits = REFIT_THRESHOLDS
    max_sigma = limits.precise_sigma_ratio * float(np.median(track.cloud.sigmas))
    explained = assignment.of_tracks[track]
    explained = explained[explained.sigmas < max_sigma]
    if surface_area(explained.points) < limits.min_precise_share * surface_area(track.cloud.points):
        return
    if track.evidence != "seen" or not _may_be_refitted(track, surroundings):
        return
    unexplained = assignment.unexplained[assignment.unexplained.sigmas < max_sigma]
    precise = _own_points(track, explained, unexplained, surroundings)
    if len(precise) < MIN_CLUSTER_POINTS:
        return
    is_wrong = np.quantile(track.distances_to(precise).clip(max=1.0), limits.error_quantile) > limits.min_error_m
    scored = Candidate.scored(track.item, precise.points, max_sigma, surroundings.free_space_test(track))
    is_too_large = scored.seen_through_share > limits.max_seen_through_share
    if is_wrong or is_too_large or _reaches_further(precise, track):
        distances, _ = KDTree(precise.points).query(track.sighting.points, distance_upper_bound=limits.smear_m)
        is_kept = np.isinf(distances) | (track.sighting.sigmas < max_sigma)
        _refit(track, PointCloud.join(precise, track.sighting[is_kept]).downsampled(), surroundings)


def refit_if_better(track: ObjectTrack, cloud: PointCloud, surroundings: Surroundings) -> bool:
    """A known shape is not given up for a part of it, nor a container for a view that does not see into it."""
    if not track.is_shown_whole_by(cloud):
        return False
    fit = surroundings.fit(cloud, track)
    sample = evenly_sampled(cloud, MAX_COMPARED_POINTS)
    noise = float(np.median(sample.sigmas))
    is_free = surroundings.free_space_test(track)
    old_cost, new_cost = (Candidate.scored(item, sample.points, noise, is_free).cost for item in (track.item, fit.item))
    is_sunk = fit.item.bounds.low[2] < surroundings.foreground.table.height - INLIER_DISTANCE_M
    limits = REFIT_THRESHOLDS
    max_ratio = limits.max_decomposed_cost_ratio if track.hollow and fit.is_decomposed else limits.max_cost_ratio
    is_better = new_cost < max_ratio * old_cost and not is_sunk
    if not is_better or (track.hollow and not fit.hollow) or not track.is_no_larger_than(fit.item):
        return False
    track.apply_fit(fit, cloud)
    return True


def _refit(track: ObjectTrack, cloud: PointCloud, surroundings: Surroundings) -> None:
    """The points are remembered even if the shapes stay, so that they are explained from now on."""
    if not refit_if_better(track, cloud, surroundings):
        track.sighting = cloud


def _may_be_refitted(track: ObjectTrack, surroundings: Surroundings) -> bool:
    """What has been put in or on something was seen better before, and its points mingle with its neighbours'."""
    if track is surroundings.load or track.is_falling:
        return False
    support_z = surroundings.supports_for(track).height_under(track.item.outline)
    return not track.was_grasped or support_z < surroundings.foreground.table.height + MIN_HEIGHT_OVER_TABLE_M


def _own_points(
    track: ObjectTrack, explained: PointCloud, unexplained: PointCloud, surroundings: Surroundings
) -> PointCloud:
    """Of the explained points and of those that adjoin them, the ones that have the object's colours."""

    def in_its_colours(cloud: PointCloud) -> PointCloud:
        cloud = surroundings.foreground.without_table_colours(cloud, track.colours)
        return cloud[track.colours.matches(cloud.colours)]

    own = in_its_colours(explained)
    nearby = in_its_colours(unexplained[np.isfinite(track.shape_distances(unexplained))])
    return PointCloud.join(own, *grown_over([own], nearby))


def _reaches_further(cloud: PointCloud, track: ObjectTrack) -> bool:
    """As the end of a pen does that was hidden: little surface, but it matters."""
    is_beyond = track.distances_to(cloud) > REFIT_THRESHOLDS.min_reach_share * track.length + inlier_distances(cloud)
    return bool(is_beyond.sum() >= MIN_CLUSTER_POINTS)
