"""The surfaces of an object on which something could stand, found by looking down through it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vla_core.distance import Solids
from vla_core.geometry import Array, Bounds, Pose
from vla_core.scene import SceneObject, levelled

SPACING, MOST_CELLS = 0.01, 60  # m, and the most along a side
GROWN = 0.006  # m added to every shape, so that no wall slips between two cells
HEADROOM = 0.02  # m at least
STEEPEST = 0.75  # rise over run


@dataclass(frozen=True, eq=False)
class Surface:
    cells: Array  # (n, 3)
    margins: Array  # m from each cell to the edge
    spacing: float
    covered: bool
    walled: bool

    @property
    def area(self) -> float:
        return len(self.cells) * self.spacing**2

    @cached_property
    def centre(self) -> Array:
        middle = self.cells.mean(axis=0)
        return np.append(middle[:2], self.cells[np.linalg.norm(self.cells - middle, axis=1).argmin(), 2])

    @cached_property
    def normal(self) -> Array:
        slopes, *_ = np.linalg.lstsq(np.column_stack([self.cells[:, :2], 0 * self.margins + 1]), self.cells[:, 2])
        return np.append(-slopes[:2], 1) / np.hypot(np.linalg.norm(slopes[:2]), 1)


def surfaces(item: SceneObject) -> list[Surface]:
    copy, pose = levelled(item)
    return [
        Surface(pose.apply(found.cells), found.margins, found.spacing, found.covered, found.walled)
        for found in _surfaces(copy)
    ]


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
    floors[..., 1:][~(spans[..., 1:, 0] - spans[..., :-1, 1] > HEADROOM)] = np.nan
    patches, found = _connect(floors, STEEPEST * spacing), []
    for patch in np.unique(patches[np.isfinite(floors)]):
        x, y, level = np.nonzero(patches == patch)
        margins = distance_transform_edt(np.pad((patches == patch).any(axis=2), 1))[x + 1, y + 1]
        if margins.max() >= 2:  # more than the top of a wall
            cells = np.column_stack([origins[x, y, :2], floors[x, y, level]])
            walled = _walled(solids, frame, cells[margins.argmax()], bounds.size.max())
            found.append(Surface(cells, spacing * (margins - 0.5), spacing, bool(np.mean(level > 0) > 0.5), walled))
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


def _walled(solids: Solids, frame: Pose, middle: Array, reach: float) -> bool:
    angles = np.radians(np.arange(0, 360, 45))
    around = frame.apply(np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    hits = solids.crossings(middle + np.array([0, 0, 0.015]), around, reach, GROWN / 3)
    return bool(np.isfinite(hits[:, 0, 0]).sum() >= 5)
