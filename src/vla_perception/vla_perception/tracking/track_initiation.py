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


def start_tracks(clouds: Sequence[PointCloud], surroundings: Surroundings) -> None:
    """From the lowest up. One whose support is known only later, as in a box whose foot is hidden, is fitted again."""
    support_heights = {}
    for measured in sorted(clouds, key=lambda each: lowest_height(each.points)):
        if len(surroundings.tracks) >= MAX_TRACKS:
            raise Fault(f"The cameras show more than {MAX_TRACKS} objects. Clear the table, or calibrate them again.")
        cloud = measured.downsampled()
        support_z = surroundings.support_height(cloud)
        fit = surroundings.fit(cloud)
        views = surroundings.foreground.views
        track = ObjectTrack(fit.item, fit.hollow, cloud, supported=support_z is not None, views=views)
        track.renew_crops(measured, views)
        surroundings.tracks.append(track)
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


def _is_wall_of(cloud: PointCloud, container: ObjectTrack) -> bool:
    """A segmenter may give a wall or the floor a mask of its own, since it is lit differently."""
    is_on_surface = container.shape_distances(cloud) < inlier_distances(cloud)
    return bool((is_on_surface & container.colours.matches(cloud.colours)).mean() >= MIN_WALL_SHARE)
