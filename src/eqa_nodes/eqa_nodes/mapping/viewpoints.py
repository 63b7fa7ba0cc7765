"""Where to look from next: places on the known floor, by how much of the unknown lies in view of them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from eqa_nodes.mapping.floor_map import CELL, LATTICE, FloorMap, corner_of
from eqa_nodes.mapping.kernels import FREE, OCCUPIED, UNKNOWN, ray_gains
from vla_core.grid_search import GridSearch
from vla_core.sites import MAX_HOP, Pose2D

ANGLES = np.linspace(-np.pi, np.pi, 48, endpoint=False)
RAYS, IN_VIEW = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]), 15
SIGHT, APART = 35, 15  # cells: that a ray goes, and between the places offered
WELL_SEEN, ANOTHER_LOOK = 22, 0.12  # floor seen only from further than this keeps that share of its interest
THINGS = 25.0  # the interest of a thing that has been seen only from there
NEAR, WIDE, EVERYWHERE = 60, 150, 800  # cells of walking that a search covers
PLENTY, SOMETHING = 4.0, 0.15  # m^2 that make a wider search needless, and that are worth a walk at all
SMALL = 1000  # places on the lattice, up to which searching them all costs no more than searching near by
HOP = MAX_HOP / CELL - 1
MOST = 5
BEEN = 0.5  # m from an earlier stand within which its view is not tried again


@dataclass(frozen=True)
class Viewpoint:
    goal: Pose2D
    step: Pose2D  # the first on the way there
    gain: float  # m^2 that it should show
    distance: float  # m of walking

    @property
    def worth(self) -> float:
        return float(_worth(self.gain, self.distance / CELL))


def _worth(gains: np.ndarray | float, cells: np.ndarray | float) -> np.ndarray:
    """For each step that it takes, and a little more if it is near."""
    return np.asarray(gains / (np.maximum(np.ceil(cells / HOP), 1) + cells / 200))


class Surroundings:
    """The floor within a walk of `radius` cells."""

    def __init__(self, floor: FloorMap, stand: Pose2D, radius: int) -> None:
        window = floor.window(floor.cell(stand[:2]), radius + SIGHT + 1)
        self._floor, self._corner = floor, corner_of(window)
        states, (row, column) = floor.states[window], (floor.cell(stand[:2]) - self._corner).tolist()
        walkable = (states == FREE) & ~ndimage.maximum_filter(states == OCCUPIED, 3) & ~floor.barred[window]
        underfoot = slice(row - 2, row + 3), slice(column - 2, column + 3)  # which the camera cannot see
        walkable[underfoot], walkable[row, column] = states[underfoot] != OCCUPIED, True
        rows, columns = np.ogrid[: len(states), : states.shape[1]]
        walkable &= (rows - row) ** 2 <= radius**2 - (columns - column) ** 2
        self._routes = GridSearch(walkable, (row, column), radius)
        self._opaque = ndimage.maximum_filter(floor.opaque(window), 2)
        afar = floor.nearest[window] > WELL_SEEN
        things = THINGS * ndimage.maximum_filter(floor.things(window) & afar, 2)
        self._interest = np.where(self._opaque, things, np.where(states == UNKNOWN, 1.0, ANOTHER_LOOK * afar))

    def viewpoints(self) -> list[Viewpoint]:
        distances = self._routes.distances
        cells = np.argwhere(np.isfinite(distances))
        cells = cells[~((cells + self._corner) % LATTICE).any(axis=1) | (distances[tuple(cells.T)] == 0)]
        (gains, yaws), lengths = self._best_views(cells), distances[tuple(cells.T)]
        self._floor.promises[tuple(((cells + self._corner) // LATTICE)[lengths > 0].T)] = gains[lengths > 0]
        worths, found = _worth(gains, lengths), list[Viewpoint]()
        while len(found) < MOST and worths.max() > 0:
            best = worths.argmax()
            goal = self._stand(cells[best], yaws[best])
            step = goal if lengths[best] <= HOP else self._on_the_way(cells[best])
            found.append(Viewpoint(goal, step, float(gains[best]), float(lengths[best] * CELL)))
            worths[np.hypot(*(cells - cells[best]).T) < APART] = 0
        return found

    def anywhere(self, random: np.random.Generator) -> Pose2D:
        return self._stand(random.choice(np.argwhere(self._routes.distances <= HOP)), random.uniform(-np.pi, np.pi))

    def facing(self, point: np.ndarray, apart: float) -> Pose2D:
        """A step towards the nearest place that is so many metres from a point."""
        cells = np.argwhere(np.isfinite(self._routes.distances))
        off = np.abs(np.hypot(*(self._floor.point(cells + self._corner) - point).T) - apart)
        goal = cells[(off + self._routes.distances[tuple(cells.T)] * CELL / 10).argmin()]
        cell = np.array(self._routes.towards(tuple(goal), HOP))
        return self._stand(cell, np.arctan2(*(point - self._floor.point(cell + self._corner))[::-1]))

    def _on_the_way(self, goal: np.ndarray) -> Pose2D:
        cell = np.array(self._routes.towards(tuple(goal), HOP))
        return self._stand(cell, self._best_views(cell[None])[1][0])

    def _best_views(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gains = ray_gains(self._interest, self._opaque, cells, RAYS, SIGHT, WELL_SEEN)
        stands = np.array(self._floor.stands)
        for index, stand in np.argwhere(cdist(self._floor.point(cells + self._corner), stands[:, :2]) < BEEN):
            gains[index, np.cos(ANGLES - stands[stand, 2]) > 0.5] = 0
        sectors = ndimage.convolve1d(gains, np.ones(IN_VIEW), axis=1, mode="wrap") * CELL**2
        return sectors.max(axis=1), ANGLES[sectors.argmax(axis=1)]

    def _stand(self, cell: np.ndarray, yaw: float) -> Pose2D:
        x, y = self._floor.point(cell + self._corner).tolist()
        return Pose2D(x, y, float(yaw))


def viewpoints(floor: FloorMap, stand: Pose2D) -> list[Viewpoint]:
    """The best first. None when all that can be reached has been seen from near."""
    found = Surroundings(floor, stand, NEAR).viewpoints()
    if found and found[0].gain >= PLENTY:
        return found
    for radius in (min(_rivalled_within(floor, stand, found), WIDE), EVERYWHERE):
        found = Surroundings(floor, stand, radius).viewpoints() if radius > NEAR else found
        if found and found[0].gain >= SOMETHING:
            return found
    return []


def _rivalled_within(floor: FloorMap, stand: Pose2D, found: list[Viewpoint]) -> int:
    """How far a walk could go and still beat the best that is near, by what each place last offered."""
    if not found or np.count_nonzero(floor.promises) <= SMALL:
        return EVERYWHERE
    places, worth = np.flatnonzero(floor.promises > found[0].worth), found[0].worth
    away = np.hypot(*(LATTICE * np.column_stack(np.divmod(places, len(floor.promises))) - floor.cell(stand[:2])).T)
    gains = floor.promises.flat[places]
    rivals = gains[_worth(gains, np.maximum(away, NEAR)) > worth]
    return int(HOP * (rivals.max(initial=0) // worth))
