"""Instances in a point cloud: the masks of one camera's image split the points of all cameras into objects."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import CLUSTER_TOLERANCE_M, MIN_CLUSTER_POINTS, PointCloud
from vla_perception.segmentation.table_plane import TablePlane

# Given a view, its table and the points of that view that no known object explains, an instance id for each pixel.
# The id 0 is for pixels of no new object. It runs a model, and takes seconds.
InstanceFinder = Callable[[DepthView, TablePlane, PointCloud], NDArray[np.uint8]]


def split_by_instances(cloud: PointCloud, camera_index: int, instance_ids: NDArray[np.uint8]) -> list[PointCloud]:
    """A point that the image gives to no instance joins the nearest, or else a cluster of such points."""
    cameras, rows, columns = cloud.pixels.T
    in_view = cameras == camera_index
    ids = np.zeros(len(cloud), np.uint8)
    ids[in_view] = instance_ids[rows[in_view], columns[in_view]]
    assigned = ids > 0
    if assigned.any():
        others = np.flatnonzero(~assigned)
        tree = KDTree(cloud.points[assigned])
        distances, nearest = tree.query(cloud.points[others], distance_upper_bound=CLUSTER_TOLERANCE_M)
        near = np.isfinite(distances)
        ids[others[near]] = ids[assigned][nearest[near]]
    instances = [cloud[ids == index] for index in np.unique(ids[ids > 0])]
    return [*(each for each in instances if len(each) >= MIN_CLUSTER_POINTS), *cloud[ids == 0].clusters()]
