"""Bar joining: a pen whose middle was hidden starts two tracks, which become one once they are seen to meet."""

from itertools import combinations

import numpy as np

from vla_core.geometry import Array
from vla_core.shapes.signed_distance import Solids
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.tracking.surroundings import Surroundings
from vla_perception.tracking.tracks import ObjectTrack

MAX_GAP_M = 0.02  # between the shapes of one piece and the points of the other
MAX_OFF_AXIS_M = 0.009  # from above, of the points of both from one line, at this quantile:
OFF_AXIS_QUANTILE = 0.9
MIN_BAR_LENGTH_M = 0.07
MAX_BAR_LENGTH_M = 0.2  # two whole ones that lie end to end are longer


def join_bars(surroundings: Surroundings) -> list[ObjectTrack]:
    """Returns the tracks that have become part of another, and are no longer in the surroundings."""
    pieces = [track for track in surroundings.tracks if track.is_flat and not (track.was_grasped or track.hollow)]
    pieces.sort(key=lambda track: (not track.label, -track.length))
    absorbed: list[ObjectTrack] = []
    for kept, other in combinations(pieces, 2):
        if kept in absorbed or other in absorbed or not _are_one_bar(kept, other):
            continue
        absorbed.append(other)
        surroundings.tracks.remove(other)
        whole = PointCloud.join(kept.sighting, other.sighting).downsampled()
        kept.apply_fit(surroundings.fit(whole, kept), whole)
    return absorbed


def _are_one_bar(one: ObjectTrack, other: ObjectTrack) -> bool:
    if one.mask_id != other.mask_id or Solids([one.item]).distance(other.sighting.points).min() > MAX_GAP_M:
        return False
    across, along = _principal_coordinates(np.vstack([one.sighting.points, other.sighting.points])[:, :2]).T
    is_straight = np.quantile(np.abs(across), OFF_AXIS_QUANTILE) < MAX_OFF_AXIS_M
    return bool(is_straight and MIN_BAR_LENGTH_M < np.ptp(along) < MAX_BAR_LENGTH_M)


def _principal_coordinates(points: Array) -> Array:
    """Along the axis of least spread, and then that of most."""
    centred = points - points.mean(axis=0)
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred).eigenvectors)
