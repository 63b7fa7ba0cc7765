"""Point clouds in the world frame: voxel down-sampling and Euclidean clustering."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from vla_core.geometry import Array

POINT_SPACING_M = 0.0025  # between the points that are kept
CLUSTER_TOLERANCE_M = 0.011  # the points of one object are at most this far from the next
MIN_CLUSTER_POINTS = 16  # fewer are noise
NOISY_SIGMA_RATIO = 3  # a point with this many times the least sigma gives way to a precise one at its place
NOISE_SIGMAS = 3  # how far noise is taken to displace a point, at most
NEIGHBOUR_SEARCH_M = 0.02  # the radius within which a point's nearest neighbour is sought


@dataclass(frozen=True, eq=False)
class PointCloud:
    """Measured points, each with its uncertainty, its colour and the pixel that it came from."""

    points: Array  # (n, 3)
    sigmas: Array  # m, the standard deviation of each
    colours: NDArray[np.uint8]  # (n, 3)
    mask_ids: NDArray[np.uint8]  # of the objects in the simulator's masks; 0 without masks
    pixels: NDArray[np.int_]  # (n, 3): the camera's index, the row and the column

    @classmethod
    def join(cls, *clouds: "PointCloud") -> "PointCloud":
        by_field = zip(*(vars(cloud).values() for cloud in clouds), strict=True)
        return cls(*map(np.concatenate, by_field))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray | slice) -> "PointCloud":
        return PointCloud(*(values[chosen] for values in vars(self).values()))

    def downsampled(self) -> "PointCloud":
        """The most precise point of each voxel, without the points whose place a much closer camera has measured."""
        cloud = self[np.argsort(self.sigmas, kind="stable")]
        first_in_voxel, _ = _voxelise(cloud.points, POINT_SPACING_M)
        cloud = cloud[np.sort(first_in_voxel)]
        noisy = cloud.sigmas > NOISY_SIGMA_RATIO * cloud.sigmas[0]
        redundant = np.zeros_like(noisy)
        if noisy.any():
            precise = KDTree(cloud.points[~noisy])
            distances, _ = precise.query(cloud.points[noisy], distance_upper_bound=NEIGHBOUR_SEARCH_M)
            redundant[noisy] = distances < NOISE_SIGMAS * cloud.sigmas[noisy]
        return cloud[~redundant]

    def clusters(self) -> list["PointCloud"]:
        """The connected parts, the largest first. Where there are masks, they give the parts."""
        if len(self) < MIN_CLUSTER_POINTS:
            return []
        cluster_ids = self.mask_ids if self.mask_ids.any() else _euclidean_cluster_ids(self.points)
        counts = np.bincount(cluster_ids)
        by_size = np.argsort(-counts, kind="stable")
        return [self[cluster_ids == index] for index in by_size if counts[index] >= MIN_CLUSTER_POINTS]


def _euclidean_cluster_ids(points: Array) -> np.ndarray:
    first_in_voxel, voxel_ids = _voxelise(points, 2 * POINT_SPACING_M)
    links = KDTree(points[first_in_voxel]).query_pairs(CLUSTER_TOLERANCE_M, output_type="ndarray").T
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(first_in_voxel),) * 2)
    _, components = connected_components(graph, directed=False)
    return np.asarray(components[voxel_ids])


def _voxelise(points: Array, voxel_size: float) -> tuple[np.ndarray, np.ndarray]:
    """The index of the first point in each occupied voxel, and each point's voxel."""
    keys = np.floor(points / voxel_size).astype(np.int64) @ (2**40, 2**20, 1)
    _, first_in_voxel, voxel_ids = np.unique(keys, return_index=True, return_inverse=True)
    return first_in_voxel, voxel_ids
