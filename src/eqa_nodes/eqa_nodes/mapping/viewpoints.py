"""Next-best-view planning: poses on the known floor, ranked by their information gain for each step of the way."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from eqa_nodes.mapping.floor_map import CELL_SIZE_M, VIEWPOINT_SPACING_CELLS, FloorMap, corner_of
from eqa_nodes.mapping.kernels import FREE, OCCUPIED, UNKNOWN, ray_gains
from vla_core.grid_search import Cell, GridSearch
from vla_core.sites import MAX_HOP_M, Pose2D

RAY_ANGLES_RAD = np.linspace(-np.pi, np.pi, 48, endpoint=False)
RAY_DIRECTIONS = np.column_stack([np.cos(RAY_ANGLES_RAD), np.sin(RAY_ANGLES_RAD)])
RAY_LENGTH_CELLS = 35
HOP_CELLS = MAX_HOP_M / CELL_SIZE_M - 1  # the longest step

MAX_VIEWPOINTS = 5
VIEWPOINT_SEPARATION_CELLS = 15
REVISIT_RADIUS_M = 0.5  # within it, the view from an earlier pose has no gain
REVISIT_MIN_COSINE = 0.5  # between a ray and that pose's heading
APPROACH_DETOUR_RATIO = 10  # metres of walking that are worth one metre of error in the stand-off distance

# The search widens until it finds enough. Its radii are lengths of path.
LOCAL_SEARCH_CELLS = 60
WIDE_SEARCH_CELLS = 150
GLOBAL_SEARCH_CELLS = 800
SMALL_MAP_VIEWPOINTS = 1000  # up to so many, a global search costs no more than a local one


@dataclass(frozen=True)
class ViewGainWeights:
    """What a view is worth. Each weight is relative to the same area of unknown floor."""

    close_range_cells: int = 22  # what has been seen only from further away deserves another look
    distant_floor: float = 0.12  # for such floor
    distant_object: float = 25.0  # for such an object
    cells_per_extra_step: int = 200  # so much walking costs as much as one more step
    ample_gain_m2: float = 4.0  # makes a wider search needless
    min_gain_m2: float = 0.15  # is worth a walk at all


VIEW_GAIN = ViewGainWeights()


@dataclass(frozen=True)
class Viewpoint:
    """A candidate for the next view."""

    goal: Pose2D
    first_step: Pose2D  # on the way there
    gain_m2: float  # the area that it should reveal
    path_length_m: float

    @property
    def utility(self) -> float:
        return float(_utility(self.gain_m2, self.path_length_m / CELL_SIZE_M))


def _utility(gain_m2: np.ndarray | float, path_cells: np.ndarray | float) -> np.ndarray:
    """The gain for each step that it takes, with a slight preference for short paths."""
    steps = np.maximum(np.ceil(path_cells / HOP_CELLS), 1)
    return np.asarray(gain_m2 / (steps + path_cells / VIEW_GAIN.cells_per_extra_step))


class ReachableFloor:
    """The floor within a path of `radius_cells` from a pose. Its cells are counted from the corner of its window."""

    def __init__(self, floor: FloorMap, pose: Pose2D, radius_cells: int) -> None:
        centre = floor.cell(pose[:2])
        window = floor.window(centre, radius_cells + RAY_LENGTH_CELLS + 1)
        self._floor = floor
        self._corner = corner_of(window)

        states = floor.states[window]
        start = tuple((centre - self._corner).tolist())
        traversable = _traversable(states, floor.unreachable[window], start, radius_cells, floor.blind_spot_cells)
        self._paths = GridSearch(traversable, start, radius_cells)

        self._opaque = ndimage.maximum_filter(floor.opaque(window), 2)
        is_distant = floor.closest_view[window] > VIEW_GAIN.close_range_cells
        is_distant_object = ndimage.maximum_filter(floor.objects(window) & is_distant, 2)
        object_interest = np.where(is_distant_object, VIEW_GAIN.distant_object, 0.0)
        floor_interest = np.where(is_distant, VIEW_GAIN.distant_floor, 0.0)
        floor_interest[states == UNKNOWN] = 1.0
        self._interest = np.where(self._opaque, object_interest, floor_interest)

    def viewpoints(self) -> list[Viewpoint]:
        """The best first, well apart from each other. The gains of all that were tried are noted in the map."""
        cells = self._candidate_cells()
        path_cells = self._paths.distances[tuple(cells.T)]
        gains, yaws = self._best_views(cells)
        is_elsewhere = path_cells > 0
        lattice_points = (cells[is_elsewhere] + self._corner) // VIEWPOINT_SPACING_CELLS
        self._floor.last_gains[tuple(lattice_points.T)] = gains[is_elsewhere]

        utilities = _utility(gains, path_cells)
        viewpoints: list[Viewpoint] = []
        while len(viewpoints) < MAX_VIEWPOINTS and utilities.max() > 0:
            best = utilities.argmax()
            goal = self._pose(cells[best], yaws[best])
            first_step = goal if path_cells[best] <= HOP_CELLS else self._first_step_towards(cells[best])
            viewpoints.append(Viewpoint(goal, first_step, float(gains[best]), float(path_cells[best] * CELL_SIZE_M)))
            utilities[np.hypot(*(cells - cells[best]).T) < VIEWPOINT_SEPARATION_CELLS] = 0
        return viewpoints

    def random_step(self, random: np.random.Generator) -> Pose2D:
        cell = random.choice(np.argwhere(self._paths.distances <= HOP_CELLS))
        return self._pose(cell, random.uniform(-np.pi, np.pi))

    def approach_step(self, point: np.ndarray, stand_off_m: float) -> Pose2D:
        """A step towards the nearest place that is `stand_off_m` from a point, ending with a turn to face it."""
        cells = np.argwhere(np.isfinite(self._paths.distances))
        errors_m = np.abs(np.hypot(*(self._points(cells) - point).T) - stand_off_m)
        costs = errors_m + self._paths.distances[tuple(cells.T)] * CELL_SIZE_M / APPROACH_DETOUR_RATIO
        cell = self._hop_towards(cells[costs.argmin()])
        dx, dy = point - self._points(cell)
        return self._pose(cell, np.arctan2(dy, dx))

    def _candidate_cells(self) -> np.ndarray:
        """The reachable cells on the lattice, and the start."""
        distances = self._paths.distances
        cells = np.argwhere(np.isfinite(distances))
        is_on_lattice = ~((cells + self._corner) % VIEWPOINT_SPACING_CELLS).any(axis=1)
        return np.asarray(cells[is_on_lattice | (distances[tuple(cells.T)] == 0)])

    def _first_step_towards(self, goal: np.ndarray) -> Pose2D:
        cell = self._hop_towards(goal)
        _, yaws = self._best_views(cell[None])
        return self._pose(cell, yaws[0])

    def _hop_towards(self, goal: np.ndarray) -> np.ndarray:
        return np.array(self._paths.towards(tuple(goal), HOP_CELLS))

    def _best_views(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cell, the greatest gain in m^2, and the yaw that has it."""
        gains = ray_gains(
            self._interest, self._opaque, cells, RAY_DIRECTIONS, RAY_LENGTH_CELLS, VIEW_GAIN.close_range_cells
        )
        visited = np.array(self._floor.visited)
        for index, visit in np.argwhere(cdist(self._points(cells), visited[:, :2]) < REVISIT_RADIUS_M):
            gains[index, np.cos(RAY_ANGLES_RAD - visited[visit, 2]) > REVISIT_MIN_COSINE] = 0
        rays_in_view = round(len(RAY_ANGLES_RAD) * self._floor.camera.hfov_deg / 360) - 1
        view_gains = ndimage.convolve1d(gains, np.ones(rays_in_view), axis=1, mode="wrap") * CELL_SIZE_M**2
        return view_gains.max(axis=1), RAY_ANGLES_RAD[view_gains.argmax(axis=1)]

    def _points(self, cells: np.ndarray) -> np.ndarray:
        return self._floor.point(cells + self._corner)

    def _pose(self, cell: np.ndarray, yaw: float) -> Pose2D:
        x, y = self._points(cell).tolist()
        return Pose2D(x, y, float(yaw))


def _traversable(
    states: np.ndarray, unreachable: np.ndarray, start: Cell, radius_cells: int, blind_spot_cells: int
) -> np.ndarray:
    """The free cells within a radius of `start` that do not touch an obstacle."""
    row, column = start
    traversable = (states == FREE) & ~ndimage.maximum_filter(states == OCCUPIED, 3) & ~unreachable
    blind_spot = (
        slice(row - blind_spot_cells, row + blind_spot_cells + 1),
        slice(column - blind_spot_cells, column + blind_spot_cells + 1),
    )
    traversable[blind_spot] = states[blind_spot] != OCCUPIED
    traversable[row, column] = True
    rows, columns = np.ogrid[: len(states), : states.shape[1]]
    traversable &= (rows - row) ** 2 <= radius_cells**2 - (columns - column) ** 2
    return np.asarray(traversable)


def next_best_views(floor: FloorMap, pose: Pose2D) -> list[Viewpoint]:
    """The best first. The list is empty when all that can be reached has been seen from close by."""
    viewpoints = ReachableFloor(floor, pose, LOCAL_SEARCH_CELLS).viewpoints()
    if viewpoints and viewpoints[0].gain_m2 >= VIEW_GAIN.ample_gain_m2:
        return viewpoints
    wide_radius = min(_useful_search_radius(floor, pose, viewpoints), WIDE_SEARCH_CELLS)
    for radius in (wide_radius, GLOBAL_SEARCH_CELLS):
        if radius > LOCAL_SEARCH_CELLS:
            viewpoints = ReachableFloor(floor, pose, radius).viewpoints()
        if viewpoints and viewpoints[0].gain_m2 >= VIEW_GAIN.min_gain_m2:
            return viewpoints
    return []


def _useful_search_radius(floor: FloorMap, pose: Pose2D, local: list[Viewpoint]) -> int:
    """The longest path, in cells, at whose end a viewpoint could beat the best local one, judged by its last gain."""
    if not local or np.count_nonzero(floor.last_gains) <= SMALL_MAP_VIEWPOINTS:
        return GLOBAL_SEARCH_CELLS
    best_utility = local[0].utility
    indices = np.flatnonzero(floor.last_gains > best_utility)
    cells = VIEWPOINT_SPACING_CELLS * np.column_stack(np.divmod(indices, len(floor.last_gains)))
    least_path_cells = np.maximum(np.hypot(*(cells - floor.cell(pose[:2])).T), LOCAL_SEARCH_CELLS)
    gains = floor.last_gains.flat[indices]
    better_gains = gains[_utility(gains, least_path_cells) > best_utility]
    return int(HOP_CELLS * (better_gains.max(initial=0) // best_utility))
