"""Instances in a point cloud: the masks of one camera's image split the points of all cameras into objects."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import CLUSTER_TOLERANCE_M, PointCloud
from vla_perception.segmentation.table_plane import TablePlane

# Given a view, its table and the points of that view that no known object explains, an instance id for each pixel.
# The id 0 is for pixels of no new object. It runs a model, and takes seconds.
InstanceFinder = Callable[[DepthView, TablePlane, PointCloud], NDArray[np.uint8]]

# A part of a mask that is apart from the rest in depth is of the object if it is large or near, and no mere edge.
MIN_PART_SHARE = 0.1  # of the mask's points
MAX_PART_GAP_M = 0.08
MIN_INTERIOR_RATIO = 0.4  # of its share of points away from the mask's edge, to the main part's
MASK_EDGE_SHARE = 0.004  # of the image's height: by how much a mask may overshoot its object
GROWTH_STEPS = 5  # each of the cluster tolerance, by which an instance spreads over another camera's points


def ids_at(cloud: PointCloud, camera_index: int, instance_ids: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The instance of each point's pixel; 0 for the points of other cameras."""
    cameras, rows, columns = cloud.pixels.T
    in_view = cameras == camera_index
    ids = np.zeros(len(cloud), np.uint8)
    ids[in_view] = instance_ids[rows[in_view], columns[in_view]]
    return ids


def split_off_strays(instance: PointCloud, instance_ids: NDArray[np.uint8]) -> tuple[PointCloud, PointCloud]:
    """The object's points, and the stray ones that its mask takes in at its edge, from things behind or before it."""
    parts = sorted(instance.clusters(), key=lambda part: -is_interior(part, instance_ids).sum())
    if not parts:
        return instance[:0], instance
    main_part = KDTree(parts[0].points)
    min_interior_share = MIN_INTERIOR_RATIO * is_interior(parts[0], instance_ids).mean()
    own = [parts[0]]
    strays = [instance[:0]]
    for part in parts[1:]:
        is_large = len(part) >= MIN_PART_SHARE * len(instance)
        is_near = main_part.query(part.points, distance_upper_bound=MAX_PART_GAP_M)[0].min() < MAX_PART_GAP_M
        is_mere_edge = is_interior(part, instance_ids).mean() < min_interior_share
        (own if (is_large or is_near) and not is_mere_edge else strays).append(part)
    return PointCloud.join(*own), PointCloud.join(*strays)


def is_interior(cloud: PointCloud, instance_ids: NDArray[np.uint8]) -> np.ndarray:
    """Whether each point's pixel is away from the edge of its mask."""
    reach = max(1, round(MASK_EDGE_SHARE * len(instance_ids)))
    pixels = cloud.pixels[:, None, 1:] + reach * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    rows, columns = pixels.clip(0, np.subtract(instance_ids.shape, 1)).T
    ids = instance_ids[rows, columns]
    return np.asarray((ids == ids[0]).all(axis=0))


def grown_over(instances: Sequence[PointCloud], others: PointCloud) -> list[PointCloud]:
    """For each instance, the points among `others` that it reaches first by region growing."""
    if not instances:
        return []
    front = np.vstack([instance.points for instance in instances])
    front_owners = np.repeat(np.arange(len(instances)), [len(instance) for instance in instances])
    owners = np.full(len(others), -1)
    for _ in range(GROWTH_STEPS):
        waiting = np.flatnonzero(owners < 0)
        distances, nearest = KDTree(front).query(others.points[waiting], distance_upper_bound=CLUSTER_TOLERANCE_M)
        is_reached = np.isfinite(distances)
        front_owners = front_owners[nearest[is_reached]]
        front = others.points[waiting[is_reached]]
        owners[waiting[is_reached]] = front_owners
    return [others[owners == index] for index in range(len(instances))]
