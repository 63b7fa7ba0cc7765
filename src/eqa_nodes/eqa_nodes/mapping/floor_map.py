"""The map: a TSDF volume, and the occupancy grid that it implies. An update touches only the camera's range."""

from math import ceil

import numpy as np

from eqa_nodes.mapping.kernels import FREE, KNEE_LAYER, OCCUPIED, UNKNOWN, fuse_depth
from vla_core.sites import Pose2D, SiteCamera
from vla_core.status import Fault

CELL_SIZE_M = 0.1
MAP_SIDE_CELLS = 1600  # the system gives the arrays memory only where they are written
MAP_LAYERS = 20
OVERHEAD_LAYER = 17  # just above a ladder
FUSION_RANGE_CELLS = 45
MAP_MARGIN_CELLS = 2 * FUSION_RANGE_CELLS
VIEWPOINT_SPACING_CELLS = 4  # of the lattice on which viewpoints are tried
UNREACHABLE_RADIUS_CELLS = 4
SEMANTIC_VALUE_RADIUS_M = 1.0

# The rays along which a view is expected to have shown the floor.
VIEW_RAY_COUNT = 160
VIEW_RAY_MARGIN_DEG = 3  # from the edges of the view
VIEW_RAY_START_CELLS = 2  # beyond the blind spot
VIEW_RAY_END_CELLS = FUSION_RANGE_CELLS - 3

Window = tuple[slice, slice]  # a rectangle of cells


def corner_of(window: Window) -> np.ndarray:
    """The window's first cell."""
    return np.array([side.start for side in window])


class FloorMap:
    """What an exploration knows of one floor, on a grid that is centred on where it began."""

    def __init__(self, start: Pose2D, camera: SiteCamera) -> None:
        self.camera = camera
        # Round its own position, the camera sees nothing low enough to show that the floor is free.
        self.blind_spot_cells = ceil(camera.nearest_in_view_m(KNEE_LAYER * CELL_SIZE_M) / CELL_SIZE_M)
        grid = (MAP_SIDE_CELLS, MAP_SIDE_CELLS)
        lattice_side = MAP_SIDE_CELLS // VIEWPOINT_SPACING_CELLS
        self.origin = np.round(np.divide(start[:2], CELL_SIZE_M) - MAP_SIDE_CELLS // 2) * CELL_SIZE_M
        self.states = np.zeros(grid, np.uint8)  # UNKNOWN, FREE or OCCUPIED
        self.unobservable = np.zeros(grid, bool)
        self.unreachable = np.zeros(grid, bool)
        self.closest_view = np.zeros(grid, np.float32)  # the least range in cells at which a cell was seen, or 0
        self.last_gains = np.zeros((lattice_side, lattice_side), np.float32)  # m^2, when a viewpoint was last tried
        self.visited: list[Pose2D] = []
        self._distances = np.zeros((*grid, MAP_LAYERS), np.float32)
        self._weights = np.zeros((*grid, MAP_LAYERS), np.uint8)
        self._value_sums = np.zeros(grid, np.float32)
        self._value_counts = np.zeros(grid, np.float32)
        self._visited_low = self._visited_high = self.cell(start[:2])

    def cell(self, points: np.typing.ArrayLike) -> np.ndarray:
        return np.asarray(np.round((points - self.origin) / CELL_SIZE_M).astype(int))

    def point(self, cells: np.typing.ArrayLike) -> np.ndarray:
        return np.asarray(self.origin + np.multiply(cells, CELL_SIZE_M))

    def window(self, centre: np.ndarray | None = None, radius_cells: int = MAP_SIDE_CELLS) -> Window:
        """A square round a cell, cut to the part of the map that is in use. By default, all of that part."""
        if centre is None:
            centre = self._visited_low
        low = np.maximum(centre - radius_cells, self._visited_low - MAP_MARGIN_CELLS)
        high = np.minimum(centre + radius_cells, self._visited_high + MAP_MARGIN_CELLS)
        return slice(low[0], high[0] + 1), slice(low[1], high[1] + 1)

    def fuse(self, pose: Pose2D, depth_m: np.ndarray) -> None:
        cell = self.cell(pose[:2])
        if not np.all((cell > MAP_MARGIN_CELLS) & (cell < MAP_SIDE_CELLS - MAP_MARGIN_CELLS - 1)):
            extent_m = (MAP_SIDE_CELLS // 2 - MAP_MARGIN_CELLS) * CELL_SIZE_M
            raise Fault(f"The map ends {extent_m:.0f} m from where the walk began.")
        self.visited.append(pose)
        self._visited_low = np.minimum(self._visited_low, cell)
        self._visited_high = np.maximum(self._visited_high, cell)
        camera = self.camera.pose_at(pose)
        fuse_depth(
            self._distances,
            self._weights,
            self.states,
            self.closest_view,
            np.array(depth_m, np.float32, order="C"),  # a copy fills the cache sooner than scattered reads would
            1 / CELL_SIZE_M,
            self.camera.intrinsics @ camera.rotation.T,
            (camera.position - (*self.origin, 0)) / CELL_SIZE_M,
            FUSION_RANGE_CELLS,
        )

    def mark_unobservable(self, pose: Pose2D) -> None:
        """Marks the cells that were in plain view and stayed unknown, such as a hole in a scan, as no frontier."""
        half_angle = np.radians(self.camera.hfov_deg / 2 - VIEW_RAY_MARGIN_DEG)
        angles = pose.yaw + np.linspace(-half_angle, half_angle, VIEW_RAY_COUNT)
        ranges_m = np.arange(self.blind_spot_cells + VIEW_RAY_START_CELLS, VIEW_RAY_END_CELLS) * CELL_SIZE_M
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        cells = self.cell(pose[:2] + ranges_m[:, None] * directions[:, None])
        states = self.states[cells[..., 0], cells[..., 1]]
        ray_ends = (np.arange(len(angles)), (states != FREE).argmax(axis=1))
        unknown_ends = cells[ray_ends][states[ray_ends] == UNKNOWN]
        self.unobservable[tuple(unknown_ends.T)] = True

    def mark_unreachable(self, goal: Pose2D) -> None:
        """For a goal that a step did not reach: the map is wrong about the way there, or about the place."""
        self.unreachable[self.window(self.cell(goal[:2]), UNREACHABLE_RADIUS_CELLS)] = True

    def opaque(self, window: Window) -> np.ndarray:
        """The cells that stop a ray."""
        states = self.states[window]
        return np.asarray((states == OCCUPIED) | ((states == UNKNOWN) & self.unobservable[window]))

    def objects(self, window: Window) -> np.ndarray:
        """The occupied cells with free space above them, which tells objects from walls."""
        return np.asarray((self.states[window] == OCCUPIED) & (self._distances[(*window, OVERHEAD_LAYER)] > 1))

    def add_semantic_value(self, point: np.ndarray, value: float) -> None:
        """Notes how promising the floor round a point is for the question."""
        window = self.window(self.cell(point), round(SEMANTIC_VALUE_RADIUS_M / CELL_SIZE_M))
        self._value_sums[window] += value
        self._value_counts[window] += 1

    def semantic_value(self, points: np.ndarray) -> np.ndarray:
        """The mean of the values that were added at each point, or 0."""
        cells = tuple(self.cell(points).T)
        return np.asarray(self._value_sums[cells] / np.maximum(self._value_counts[cells], 1))

    def frontiers(self) -> np.ndarray:
        """The points of free floor that border on the unknown."""
        window = self.window()
        states = self.states[window]
        unknown = (states == UNKNOWN) & ~self.unobservable[window]
        beside_unknown = np.any([np.roll(unknown, shift, axis) for shift in (-1, 1) for axis in (0, 1)], axis=0)
        return self.point(np.argwhere(beside_unknown & (states == FREE)) + corner_of(window))
