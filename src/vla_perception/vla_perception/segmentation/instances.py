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

MIN_PART_SHARE = 0.1  # of an instance's points; a smaller part that is not joined to the rest is background
GROWTH_STEPS = 5  # each of the cluster tolerance, by which an instance spreads over another camera's points


def ids_at(cloud: PointCloud, camera_index: int, instance_ids: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The instance of each point's pixel; 0 for the points of other cameras."""
    cameras, rows, columns = cloud.pixels.T
    in_view = cameras == camera_index
    ids = np.zeros(len(cloud), np.uint8)
    ids[in_view] = instance_ids[rows[in_view], columns[in_view]]
    return ids


def main_parts(instance: PointCloud) -> PointCloud:
    """Without the stray points that a mask takes in at its edge, from what is behind the object or before it."""
    parts = [part for part in instance.clusters() if len(part) >= MIN_PART_SHARE * len(instance)]
    return PointCloud.join(instance[:0], *parts)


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
