"""Measured points in the world, and how they fall into groups."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from vla_core.geometry import Array

SPACING = 0.0025  # m between the points that are kept
LINKED = 0.011  # m; points of one object are at most this far from the next
FEWEST = 16  # points in a group; fewer are noise


@dataclass(frozen=True, eq=False)
class PointCloud:
    points: Array  # (n, 3)
    errors: Array  # m, the standard deviation of each
    colours: NDArray[np.uint8]  # (n, 3)
    owners: NDArray[np.uint8]  # as in the simulator's masks; 0 without them
    pixels: NDArray[np.int_]  # (n, 3): which camera, the row and the column

    @classmethod
    def join(cls, *clouds: "PointCloud") -> "PointCloud":
        return cls(*map(np.concatenate, zip(*(vars(cloud).values() for cloud in clouds), strict=True)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray | slice) -> "PointCloud":
        return PointCloud(*(values[chosen] for values in vars(self).values()))

    def sharpest(self) -> "PointCloud":
        """Evenly spaced, and without the points whose place a much closer camera has measured."""
        cloud = self[np.argsort(self.errors, kind="stable")]
        cloud = cloud[np.sort(_cells(cloud.points, SPACING)[0])]
        rough = cloud.errors > 3 * cloud.errors[0]
        if rough.any():
            away, _ = KDTree(cloud.points[~rough]).query(cloud.points[rough], distance_upper_bound=0.02)
            rough[rough] = away < 3 * cloud.errors[rough]
        return cloud[~rough]

    def groups(self) -> list["PointCloud"]:
        """The parts that hang together, the largest first. Where there are masks, they say which those are."""
        if len(self) < FEWEST:
            return []
        numbers: np.ndarray = self.owners
        if not numbers.any():
            firsts, cell = _cells(self.points, 2 * SPACING)
            links = KDTree(self.points[firsts]).query_pairs(LINKED, output_type="ndarray").T
            graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(firsts),) * 2)
            numbers = connected_components(graph, directed=False)[1][cell]
        counts = np.bincount(numbers)
        return [self[numbers == number] for number in np.argsort(-counts, kind="stable") if counts[number] >= FEWEST]


def _cells(points: Array, size: float) -> tuple[np.ndarray, np.ndarray]:
    """The first point in each cube of a grid, and each point's cube."""
    keys = np.floor(points / size).astype(np.int64) @ (2**40, 2**20, 1)
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
