"""The surfaces of an object on which something could stand, found by looking down through it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vla_core.geometry import Array, Bounds, Pose
from vla_core.scene import SceneObject, levelled
from vla_core.shapes.signed_distance import Solids

SPACING, MOST_CELLS = 0.01, 60  # m, and the most along a side
GROWN = 0.006  # m added to every shape, so that no wall slips between two cells
HEADROOM = 0.02  # m at least
STEEPEST = 0.75  # rise over run


@dataclass(frozen=True, eq=False)
class Surface:
    cells: Array  # (n, 3)
    margins: Array  # m from each cell to the edge
    spacing: float
    headroom: float  # m; infinite in the open
    depth: float  # m up to where its walls end; 0 without any

    @property
    def covered(self) -> bool:
        return bool(np.isfinite(self.headroom))

    @property
    def walled(self) -> bool:
        return self.depth > 0

    @property
    def area(self) -> float:
        return len(self.cells) * self.spacing**2

    @cached_property
    def centre(self) -> Array:
        middle = self.cells.mean(axis=0)
        return np.append(middle[:2], self.cells[np.linalg.norm(self.cells - middle, axis=1).argmin(), 2])

    @cached_property
    def normal(self) -> Array:
        terms = np.column_stack([self.cells[:, :2], 0 * self.margins + 1])
        slopes, *_ = np.linalg.lstsq(terms, self.cells[:, 2], rcond=None)
        return np.append(-slopes[:2], 1) / np.hypot(np.linalg.norm(slopes[:2]), 1)


def surfaces(item: SceneObject) -> list[Surface]:
    copy, pose = levelled(item)
    return [replace(found, cells=pose.apply(found.cells)) for found in _surfaces(copy)]


@lru_cache(maxsize=64)
def _surfaces(item: SceneObject) -> list[Surface]:
    half = item.heading / 2
    frame, solids = Pose(xyzw=(0, 0, np.sin(half), np.cos(half))), Solids([item])
    bounds = Bounds.around(frame.local(item.outline))
    spacing, top = max(SPACING, bounds.size[:2].max() / MOST_CELLS), bounds.high[2] + 2 * HEADROOM
    counts = (bounds.size[:2] // spacing).astype(int) + 1
    plan = bounds.centre[:2] + spacing * (np.moveaxis(np.indices(tuple(counts)), 0, -1) - (counts - 1) / 2)
    origins = frame.apply(np.dstack([plan, np.full(counts, top)]))
    spans = solids.crossings(origins, np.array([0, 0, -1.0]), top - bounds.low[2], GROWN)
    floors = top - spans[..., 0] - GROWN
    headrooms = np.dstack([np.full(counts, np.inf), spans[..., 1:, 0] - spans[..., :-1, 1] + 2 * GROWN])
    floors[~(headrooms > HEADROOM + 2 * GROWN)] = np.nan
    patches, found = _connect(floors, STEEPEST * spacing), []
    for patch in np.unique(patches[np.isfinite(floors)]):
        x, y, level = np.nonzero(patches == patch)
        margins = distance_transform_edt(np.pad((patches == patch).any(axis=2), 1))[x + 1, y + 1]
        if margins.max() >= 2:  # more than the top of a wall
            cells = np.column_stack([origins[x, y, :2], floors[x, y, level]])
            depth = _depth(solids, frame, cells, cells[margins.argmax()], top)
            headroom = float(np.quantile(headrooms[x, y, level], 0.5, method="higher"))
            found.append(Surface(cells, spacing * (margins - 0.5), spacing, headroom, depth))
    return found


def _connect(floors: Array, rise: float) -> np.ndarray:
    """Numbers the floors (x, y, level), so that neighbours at about one height share a number."""
    ids, links = np.arange(floors.size).reshape(floors.shape), []
    for heights, names in ((floors, ids), (np.swapaxes(floors, 0, 1), np.swapaxes(ids, 0, 1))):
        a, b, here, there = np.nonzero(np.abs(heights[:-1, :, :, None] - heights[1:, :, None, :]) < rise)
        links.append([names[a, b, here], names[a + 1, b, there]])
    rows, columns = np.hstack(links)
    graph = coo_array((np.ones(len(rows)), (rows, columns)), shape=(floors.size,) * 2)
    return np.asarray(connected_components(graph, directed=False)[1]).reshape(floors.shape)


def _depth(solids: Solids, frame: Pose, cells: Array, middle: Array, top: float) -> float:
    """Level rays meet walls on most sides, up to the height at which the lowest wall ends."""
    angles, heights = np.radians(np.arange(0, 360, 45)), np.arange(0.015, top - middle[2] + 0.02, 0.005)
    around = frame.apply(np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    starts = middle + np.outer(heights, (0, 0, 1))[:, None]
    hits = solids.crossings(starts, around, float(np.ptp(cells, axis=0).max()) + 0.05, GROWN / 3)[..., 0, 0]
    near = hits < ((cells - middle) @ around.T).max(axis=0) + 0.035 + heights[:, None] / 4
    walls = near.sum(axis=1)
    return float(heights[np.argmax(walls < walls[0])] - 0.004) if walls[0] >= 5 else 0.0
