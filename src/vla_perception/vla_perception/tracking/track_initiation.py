"""Track initiation: shapes for each new object, standing on whatever supports it."""

from collections.abc import Sequence

import numpy as np

from vla_core.status import Fault
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.tracking.refitting import refit_if_better
from vla_perception.tracking.supports import lowest_height
from vla_perception.tracking.surroundings import Surroundings
from vla_perception.tracking.tracks import ObjectTrack, inlier_distances

MAX_TRACKS = 64
MAX_BASE_ERROR_M = 0.003  # of a new object, once the others that it may rest on are known
MIN_WALL_SHARE = 0.75  # of an instance's points that lie on a container and have its colours, for it to be a wall
MAX_VESSEL_OFFSET_M = 0.015  # between the sides, and the tops, of two fits of one vessel
MIN_VESSEL_DEPTH_RATIO = 0.7  # of its height to its width. Plates and bowls, which are shallower, may be stacked


def start_tracks(clouds: Sequence[PointCloud], surroundings: Surroundings) -> None:
    """From the lowest up. One whose support is known only later, as in a box whose foot is hidden, is fitted again."""
    support_heights: dict[ObjectTrack, float] = {}
    measured_by_track: dict[ObjectTrack, PointCloud] = {}
    for measured in sorted(clouds, key=lambda each: lowest_height(each.points)):
        if len(surroundings.tracks) >= MAX_TRACKS:
            raise Fault(f"The cameras show more than {MAX_TRACKS} objects. Clear the table, or calibrate them again.")
        track, support_z = _new_track(measured, surroundings)
        if other_side := next((each for each in measured_by_track if _are_one_vessel(each, track)), None):
            surroundings.tracks.remove(other_side)
            del support_heights[other_side]
            measured = PointCloud.join(measured_by_track.pop(other_side), measured)
            track, support_z = _new_track(measured, surroundings)
        surroundings.tracks.append(track)
        measured_by_track[track] = measured
        support_heights[track] = -np.inf if support_z is None else support_z

    for track, earlier_z in support_heights.items():
        containers = [other for other in surroundings.tracks if other.hollow and other.diagonal > track.diagonal]
        if container := next((each for each in containers if _is_wall_of(track.cloud, each)), None):
            surroundings.tracks.remove(track)
            container.sighting = PointCloud.join(container.sighting, track.cloud)
            refit_if_better(container, container.sighting, surroundings)
        elif any(each.item.covers(track.item.centroid) for each in containers):
            support_z = surroundings.support_height(track.cloud, track)
            if support_z is not None and support_z - earlier_z > MAX_BASE_ERROR_M:
                track.apply_fit(surroundings.fit(track.cloud, track), track.cloud)
                track.supported = True


def _new_track(measured: PointCloud, surroundings: Surroundings) -> tuple[ObjectTrack, float | None]:
    """With the height of its support, if it has one."""
    cloud = measured.downsampled()
    support_z = surroundings.support_height(cloud)
    fit = surroundings.fit(cloud)
    views = surroundings.foreground.views
    track = ObjectTrack(fit.item, fit.hollow, cloud, supported=support_z is not None, views=views)
    track.renew_crops(measured, views)
    return track, support_z


def _are_one_vessel(one: ObjectTrack, other: ObjectTrack) -> bool:
    """A cup that is white inside and red outside gets two masks. Both fits have its axis, its width and its rim."""
    if one.mask_id != other.mask_id or not (one.hollow or other.hollow):
        return False
    first, second = one.item.bounds, other.item.bounds
    offsets = np.append(np.subtract(first.high, second.high), np.subtract(first.low, second.low)[:2])
    is_deep = max(first.size[2], second.size[2]) > MIN_VESSEL_DEPTH_RATIO * first.size[:2].min()
    return bool(is_deep and np.abs(offsets).max() < MAX_VESSEL_OFFSET_M)


def _is_wall_of(cloud: PointCloud, container: ObjectTrack) -> bool:
    """A segmenter may give a wall or the floor a mask of its own, since it is lit differently."""
    is_on_surface = container.shape_distances(cloud) < inlier_distances(cloud)
    return bool((is_on_surface & container.colours.matches(cloud.colours)).mean() >= MIN_WALL_SHARE)
