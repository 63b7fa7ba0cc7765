"""Relocation: finds the objects that have moved among the points that nothing else explains."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from vla_core.scene import RESTING_GAP_M
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud
from vla_perception.tracking.appearance import ColourModel
from vla_perception.tracking.foreground import Foreground
from vla_perception.tracking.refitting import refit_if_better
from vla_perception.tracking.registration import Registration, ShapeRegistration
from vla_perception.tracking.surroundings import Assignment, Surroundings
from vla_perception.tracking.tracks import ObjectTrack, diagonal_of, inlier_distances
from vla_perception.tracking.visibility import Visibility


@dataclass(frozen=True)
class AssociationGates:
    """Which clusters are tried for an object, and in which order. The cost has no unit."""

    min_area_m2: float = 0.8e-4  # of a cluster, facing a camera and away from the edges of other things
    touching_m: float = 0.02  # from the expected shapes to the clusters that are tried together, as parts of it
    nearby_m: float = 0.15  # that an object is taken to have rolled while its expected place is hidden
    min_colour_share: float = 0.5  # of a cluster's points that have the object's colours
    min_released_colour_share: float = 0.15  # near where it was let go, since it may show another side
    min_shown_colour_share: float = 0.35  # of the object's colours that the cluster has
    min_far_shown_colour_share: float = 0.55  # the same, further than nearby, since other things share some colours
    min_far_area_share: float = 0.2  # of its largest side that must show, for it to have moved further than nearby
    unmistakable_colour_share: float = 0.85  # there, in a cluster of this area, for no good pose to be needed:
    unmistakable_area_m2: float = 3e-4
    colour_weight: float = 3.0  # for no colour in common
    distance_weight: float = 1.0  # for a move of `max_distance_m` or more
    max_distance_m: float = 0.3


@dataclass(frozen=True)
class RegistrationGates:
    """When a registration is believed."""

    good_inlier_share: float = 0.8  # with so many, and so little in free space, no other pose is sought
    good_free_share: float = 0.08
    whole_inlier_share: float = 0.92  # with fewer, new shapes may fit better
    min_inlier_share: float = 0.4
    min_far_inlier_share: float = 0.6  # far from where it was expected
    max_free_share: float = 0.3
    min_improvement: float = 0.06  # in cost, over the expected pose, for the pose to change at all
    min_shift_m: float = 0.005  # likewise, unless the object has just been let go
    max_size_ratio: float = 1.5  # of a cluster to the object, for new shapes to be fitted to it


ASSOCIATION_GATES = AssociationGates()
REGISTRATION_GATES = RegistrationGates()


@dataclass(frozen=True)
class _Candidate:
    cost: float
    track: ObjectTrack
    cluster: PointCloud
    is_unmistakable: bool  # it is the object even if no pose fits well
    is_near: bool  # to where the object was expected


def relocate(sought: Mapping[ObjectTrack, Visibility], surroundings: Surroundings) -> None:
    """Moves each track that is found, and adds it to the surroundings. `sought` tells what its expected place shows."""
    sought = dict(sought)
    rejected: set[tuple[ObjectTrack, int]] = set()  # with the size of the cluster, which stands for it
    foreground = surroundings.foreground
    flat = [track.colours for track in sought if _may_lie_flat(track, surroundings)]
    with_flat = None
    if flat and not foreground.has_masks:
        with_flat = PointCloud.join(foreground.cloud, foreground.flat_points_like(flat))
    while sought:
        clusters = _clusters(surroundings.assign_points(with_flat), foreground)
        candidates = [each for track in sought for each in _candidates(track, sought[track], clusters, surroundings)]
        for candidate in sorted(candidates, key=lambda each: each.cost):
            track = candidate.track
            key = (track, len(candidate.cluster))
            if key not in rejected and _move_onto(candidate, surroundings):
                del sought[track]
                if track not in surroundings.tracks:
                    surroundings.tracks.append(track)
                break
            rejected.add(key)
        else:
            return


def _may_lie_flat(track: ObjectTrack, surroundings: Surroundings) -> bool:
    """Whether it is worth the time to seek it by colour at the table's level."""
    is_undisturbed = track.evidence == "occluded" and not track.was_touched
    return track.is_flat and track is not surroundings.load and not is_undisturbed


def _clusters(assignment: Assignment, foreground: Foreground) -> list[PointCloud]:
    clusters = assignment.unexplained[~assignment.at_edge].clusters()
    return [cluster for cluster in clusters if foreground.facing_area(cluster) >= ASSOCIATION_GATES.min_area_m2]


def _candidates(
    track: ObjectTrack, visibility: Visibility, clusters: list[PointCloud], surroundings: Surroundings
) -> Iterator[_Candidate]:
    gates = ASSOCIATION_GATES
    is_load = track is surroundings.load
    own = (surroundings.foreground.without_table_colours(cluster, track.colours) for cluster in clusters)
    clusters = [each for each in own if len(each) >= MIN_CLUSTER_POINTS and each.mask_ids[0] == track.mask_id]
    touching = [each for each in clusters if track.shape_distances(each).min() < gates.touching_m]
    if len(touching) > 1:
        clusters.insert(0, PointCloud.join(*touching))
        touching.append(clusters[0])
    may_be_far = _may_be_far(track, visibility, surroundings)
    for cluster in clusters:
        distance = float(np.linalg.norm(cluster.points.mean(axis=0) - track.item.centroid))
        is_near = cluster in touching or (distance < gates.nearby_m and not is_load)
        colour_share = float(track.colours.matches(cluster.colours).mean())
        is_expected = is_near and (track.is_falling or is_load or (track.was_grasped and visibility == "missing"))
        min_colour_share = gates.min_released_colour_share if is_expected else gates.min_colour_share
        if colour_share < min_colour_share or not (is_near or may_be_far):
            continue
        if not is_expected and not _has_its_look(cluster, track):
            continue
        if not is_near and not _shows_enough(cluster, track, surroundings.foreground):
            continue
        cost = gates.colour_weight * (1 - colour_share)
        cost += gates.distance_weight * min(distance / gates.max_distance_m, 1.0)
        is_all_parts = len(touching) > 1 and cluster is clusters[0]
        if is_all_parts:
            cost -= gates.distance_weight
        is_alike = colour_share >= gates.unmistakable_colour_share and _has_its_look(cluster, track)
        is_no_larger = diagonal_of(cluster) < track.diagonal
        is_new_object_otherwise = surroundings.foreground.facing_area(cluster) >= gates.unmistakable_area_m2
        is_unmistakable = is_expected and is_alike and is_no_larger and is_new_object_otherwise
        yield _Candidate(cost, track, cluster, is_unmistakable or bool(track.mask_id), is_near)


def _may_be_far(track: ObjectTrack, visibility: Visibility, surroundings: Surroundings) -> bool:
    """What was let go inside a container is there, even if the walls hide it."""
    if track.mask_id:
        return True
    containers = (other.item for other in surroundings.tracks if other.hollow and other is not track)
    if track.is_falling and visibility != "missing" and any(track.item.is_at("in", each) for each in containers):
        return False
    may_have_rolled = (track.evidence == "predicted" or track.was_touched) and track is not surroundings.load
    return visibility == "missing" or may_have_rolled


def _has_its_look(
    cluster: PointCloud, track: ObjectTrack, min_share: float = ASSOCIATION_GATES.min_shown_colour_share
) -> bool:
    """A white patch has only colours of a blue pen with a white cap, but is not that pen."""
    shown_share = ColourModel(cluster.colours).matches(track.colours.rgb).mean()
    return bool(track.mask_id or shown_share >= min_share)


def _shows_enough(cluster: PointCloud, track: ObjectTrack, foreground: Foreground) -> bool:
    """For the object to be recognised far from where it was."""
    gates = ASSOCIATION_GATES
    is_large = foreground.facing_area(cluster) >= gates.min_far_area_share * track.width * track.length
    return bool(track.mask_id) or (is_large and _has_its_look(cluster, track, gates.min_far_shown_colour_share))


def _move_onto(candidate: _Candidate, surroundings: Surroundings) -> bool:
    """Keeps the object's shapes if they fit the cluster, or if it shows only a part. False if it is not the object."""
    gates = REGISTRATION_GATES
    track = candidate.track
    is_load = track is surroundings.load
    cluster = candidate.cluster.downsampled()
    best = _register(_registration(track, cluster, surroundings), is_load)
    # An object that may well be where it was is moved only to a convincing pose.
    if is_load and track.evidence == "seen" and not _is_good(best):
        return False
    if track.evidence == "occluded" and not track.mask_id:
        is_convincing = _is_good(best) and _would_rest(track, best, surroundings)
        if not is_convincing:
            return False
    min_inlier_share = gates.min_inlier_share if candidate.is_near or track.mask_id else gates.min_far_inlier_share
    is_plausible = best.inlier_share >= min_inlier_share and best.free_share <= gates.max_free_share
    may_fit_better = not is_load and best.inlier_share < gates.whole_inlier_share and _may_be_all_of(track, cluster)
    if is_plausible:
        _adopt(track, best, cluster)
        if may_fit_better and not track.was_grasped:  # a part of it may have been hidden
            refit_if_better(track, cluster, surroundings)
    elif not (may_fit_better and _fit_afresh(track, cluster, surroundings)):
        if is_load or not candidate.is_unmistakable:
            return False
        _adopt(track, best, cluster)
    if track.is_falling:
        track.is_falling = surroundings.supports_for(track).gap_under(track.item) > RESTING_GAP_M
    return True


def _registration(track: ObjectTrack, cluster: PointCloud, surroundings: Surroundings) -> ShapeRegistration:
    if track is surroundings.load:
        return ShapeRegistration(track, cluster, surroundings.foreground, None, surroundings.pads)
    support_z = surroundings.support_height(cluster, track)
    if support_z is not None and not track.is_shown_whole_by(cluster):
        support_z = surroundings.supports_for(track).deepest_under(cluster.points)
    return ShapeRegistration(track, cluster, surroundings.foreground, support_z)


def _would_rest(track: ObjectTrack, registration: Registration, surroundings: Surroundings) -> bool:
    return surroundings.supports_for(track).gap_under(replace(track.item, pose=registration.pose)) < RESTING_GAP_M


def _adopt(track: ObjectTrack, registration: Registration, cluster: PointCloud) -> None:
    shifts = replace(track.item, pose=registration.pose).outline - track.item.outline
    min_shift = 0.0 if track.is_falling else REGISTRATION_GATES.min_shift_m
    if np.linalg.norm(shifts, axis=1).max() > min_shift:
        track.move_to(registration.pose)
    is_own = track.distances_to(cluster) < 2 * inlier_distances(cluster)
    track.sighting = cluster[is_own] if is_own.any() else cluster
    track.evidence = "seen"


def _may_be_all_of(track: ObjectTrack, cluster: PointCloud) -> bool:
    is_too_large = diagonal_of(cluster) > REGISTRATION_GATES.max_size_ratio * track.diagonal
    return bool(track.mask_id) or (
        track.is_shown_whole_by(cluster) and not is_too_large and _has_its_look(cluster, track)
    )


def _fit_afresh(track: ObjectTrack, cluster: PointCloud, surroundings: Surroundings) -> bool:
    """For an object that has tipped, and shows sides that its shapes had only guessed."""
    track.views = ()
    fit = surroundings.fit(cluster, track)
    if not track.is_no_larger_than(fit.item) and not (track.mask_id and track.is_shown_whole_by(cluster)):
        return False
    track.apply_fit(fit, cluster)
    return True


def _register(registration: ShapeRegistration, is_load: bool) -> Registration:
    """A load is where the grasp put it, unless the images say otherwise."""
    expected = registration.as_expected()
    if is_load and _is_good(expected):
        return expected
    best = registration.near_expected()
    if not _is_good(best):
        best = min(best, registration.anywhere(), key=lambda each: each.cost)
    return best if best.cost < expected.cost - REGISTRATION_GATES.min_improvement else expected


def _is_good(registration: Registration) -> bool:
    gates = REGISTRATION_GATES
    return registration.inlier_share >= gates.good_inlier_share and registration.free_share <= gates.good_free_share
