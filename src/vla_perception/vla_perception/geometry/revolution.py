"""Surfaces of revolution: the vertical axis about which points are symmetric, and their radius at each height.

A part of the surface is enough, so an object that is partly hidden, or cut by the image's edge, is completed.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

from vla_core.geometry import Array
from vla_perception.geometry.footprints import robust_radius, subsampled

SECTORS = 24  # into which the directions from the axis are divided
RING_HALF_WIDTH_M = 0.004  # plus noise, within which points lie on a ring


@dataclass(frozen=True)
class AxisSearch:
    """RANSAC over circles through three points of one height, and then a pattern search."""

    circles: int = 80
    circle_points: int = 400  # on which they are compared
    height_neighbours: int = 15  # in the order of height, among which a circle's points are drawn
    max_radius_ratio: float = 0.75  # of a circle's radius to the diagonal of the points' bounds, seen from above
    refinement_points: int = 1200
    steps_m: tuple[float, ...] = (0.006, 0.004, 0.003, 0.002, 0.001, 0.0005)
    coarse_cell_m: float = 0.004  # of the histogram of radius and height
    fine_cell_m: float = 0.002
    max_cells: int = 60  # along a side of that histogram


AXIS_SEARCH = AxisSearch()
_PATTERN = np.array(list(product((0, -1, 1), repeat=2)))


@dataclass(frozen=True, eq=False)
class CylindricalPoints:
    """Points in cylindrical coordinates about the z axis."""

    radii: Array
    heights: Array
    sectors: np.ndarray

    @classmethod
    def of(cls, points: Array) -> "CylindricalPoints":
        x, y, z = points.T
        return cls(np.hypot(x, y), z, (np.arctan2(y, x) // (2 * np.pi / SECTORS)).astype(int) % SECTORS)

    def __len__(self) -> int:
        return len(self.radii)

    def __getitem__(self, chosen: np.ndarray) -> "CylindricalPoints":
        return CylindricalPoints(self.radii[chosen], self.heights[chosen], self.sectors[chosen])

    def between(self, bottom_z: float, top_z: float) -> "CylindricalPoints":
        return self[(self.heights > bottom_z) & (self.heights <= top_z)]

    def outer_ring(self, noise: float) -> tuple[float, int]:
        """The radius at which most sectors end, which a handle does not change, and how many sectors end there."""
        if not len(self):
            return 0.0, 0
        reaches: Array = np.zeros(SECTORS)
        np.maximum.at(reaches, self.sectors, self.radii)
        reaches = reaches[reaches > 0]
        typical = np.quantile(reaches, 0.5, method="higher") if len(reaches) else 0.0
        tolerance = RING_HALF_WIDTH_M + noise
        radius = robust_radius(self.radii[self.radii <= typical + tolerance], noise)
        return radius, int(np.sum(np.abs(reaches - typical) < tolerance))


def find_vertical_axis(points: Array) -> Array:
    """The x and y of the axis about which the points' radii and heights fall most nearly on one curve."""
    search = AXIS_SEARCH
    sample = subsampled(points, search.circle_points)
    middle = (sample[:, :2].min(axis=0) + sample[:, :2].max(axis=0)) / 2
    centres = np.vstack([middle, _circle_centres(sample)])
    centre = centres[_profile_entropies(sample, centres, search.coarse_cell_m).argmin()]
    sample = subsampled(points, search.refinement_points)
    for step in search.steps_m:
        centres = centre + step * _PATTERN
        centre = centres[_profile_entropies(sample, centres, search.fine_cell_m).argmin()]
    return np.asarray(centre)


def _circle_centres(points: Array) -> Array:
    search = AXIS_SEARCH
    random = np.random.default_rng(0)
    by_height = points[np.argsort(points[:, 2]), :2]
    draws = 3 * search.circles  # many triples are nearly in line
    spread = random.integers(-search.height_neighbours, search.height_neighbours + 1, (3, draws))
    first, second, third = by_height[(random.integers(len(points), size=draws) + spread).clip(0, len(points) - 1)]
    chords = np.stack([second - first, third - first], axis=1)
    solvable = np.abs(np.linalg.det(chords)) > 1e-6
    chords = chords[solvable]
    offsets = np.linalg.solve(chords, np.square(chords).sum(axis=2, keepdims=True) / 2)[..., 0]
    max_radius = search.max_radius_ratio * np.linalg.norm(np.ptp(by_height, axis=0))
    return np.asarray((first[solvable] + offsets)[np.linalg.norm(offsets, axis=1) < max_radius][: search.circles])


def _profile_entropies(points: Array, centres: Array, min_cell: float) -> Array:
    """For each centre (n, 2), the entropy of a smoothed histogram of the points' radii and heights."""
    radii = np.hypot(points[:, 0] - centres[:, :1], points[:, 1] - centres[:, 1:])
    heights = points[:, 2] - points[:, 2].min()
    cell = max(min_cell, max(radii.max(), heights.max()) / AXIS_SEARCH.max_cells)
    columns, fractions = np.divmod(radii / cell, 1)
    rows = (heights / cell).astype(int)
    shape = (len(centres), rows.max() + 1, int(columns.max()) + 4)
    cells = np.ravel_multi_index((np.arange(len(centres))[:, None], rows, columns.astype(int)), shape).ravel()
    # Each point is shared between two cells, so that the entropy varies smoothly with the centre.
    counts = np.bincount(cells, 1 - fractions.ravel(), np.prod(shape))
    counts += np.bincount(cells + 1, fractions.ravel(), np.prod(shape))
    density = gaussian_filter(counts.reshape(shape), (0, 0.6, 0.8), truncate=2.5) / len(points)
    return np.asarray(-np.sum(density * np.log(density + 1e-9), axis=(1, 2)))
