"""Refitting: an object that has not moved gets new shapes only when much more of it shows, or shows more sharply."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from vla_perception.geometry.fit_quality import Candidate
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud
from vla_perception.tracking.foreground import surface_area
from vla_perception.tracking.surroundings import Assignment, Surroundings
from vla_perception.tracking.tracks import ObjectTrack, evenly_sampled

MAX_COMPARED_POINTS = 1500


@dataclass(frozen=True)
class RefitThresholds:
    """Shares are of the area of the points that the present shapes were fitted to."""

    min_new_share: float = 0.12  # of surface that those shapes leave out
    min_precise_share: float = 0.3  # of surface that a closer camera has measured again
    precise_sigma_ratio: float = 0.4  # of such a point's sigma to the median so far
    smear_m: float = 0.012  # by which a distant camera displaces thin things and edges
    min_error_m: float = 0.003  # of the shapes against the precise points, at this quantile:
    error_quantile: float = 0.8
    max_cost_ratio: float = 0.9  # of the new shapes to the old, on all the points


REFIT_THRESHOLDS = RefitThresholds()


def extend(
    track: ObjectTrack, more: PointCloud, assignment: Assignment, surroundings: Surroundings, is_certain: bool = False
) -> None:
    """With points that its shapes leave out. If it `is_certain` that they are its own, they are remembered anyway."""
    foreground = surroundings.foreground
    if not is_certain:
        more = foreground.without_table_colours(more, track.colours)
    if track is surroundings.load or not len(more):
        return
    is_much = surface_area(more.points) > REFIT_THRESHOLDS.min_new_share * surface_area(track.cloud.points)
    if is_much or is_certain:
        explained = foreground.without_table_colours(assignment.of_tracks[track], track.colours)
        track.sighting = PointCloud.join(track.sighting, explained, more).downsampled()
    if is_much:
        _refit(track, track.sighting, surroundings)


def refine(track: ObjectTrack, assignment: Assignment, surroundings: Surroundings) -> None:
    """With the points of a much closer camera, if they show the shapes to be wrong."""
    limits = REFIT_THRESHOLDS
    if track is surroundings.load or track.evidence != "seen" or track.is_falling:
        return
    max_sigma = limits.precise_sigma_ratio * np.median(track.cloud.sigmas)
    explained = assignment.of_tracks[track]
    explained = explained[explained.sigmas < max_sigma]
    if len(explained) < MIN_CLUSTER_POINTS:
        return
    nearby = assignment.unexplained[assignment.unexplained.sigmas < max_sigma]
    nearby = nearby[track.shape_distances(nearby) < limits.smear_m]
    precise = surroundings.foreground.without_table_colours(PointCloud.join(explained, nearby), track.colours)
    precise = precise[track.colours.matches(precise.colours)]
    if surface_area(precise.points) < limits.min_precise_share * surface_area(track.cloud.points):
        return
    if np.quantile(track.distances_to(precise), limits.error_quantile) < limits.min_error_m:
        return
    distances, _ = KDTree(precise.points).query(track.sighting.points, distance_upper_bound=limits.smear_m)
    is_kept = np.isinf(distances) | (track.sighting.sigmas < max_sigma)
    _refit(track, PointCloud.join(precise, track.sighting[is_kept]).downsampled(), surroundings)


def _refit(track: ObjectTrack, cloud: PointCloud, surroundings: Surroundings) -> None:
    """A known shape is not given up for a part of it, nor a container for a view that does not see into it."""
    if not track.is_shown_whole_by(cloud):
        return
    fit = surroundings.fit(cloud, track)
    sample = evenly_sampled(cloud, MAX_COMPARED_POINTS)
    noise = float(np.median(sample.sigmas))
    is_free = surroundings.free_space_test(track)
    old_cost, new_cost = (Candidate.scored(item, sample.points, noise, is_free).cost for item in (track.item, fit.item))
    if new_cost < REFIT_THRESHOLDS.max_cost_ratio * old_cost and (fit.hollow or not track.hollow):
        track.apply_fit(fit, cloud)
    else:
        track.sighting = cloud
