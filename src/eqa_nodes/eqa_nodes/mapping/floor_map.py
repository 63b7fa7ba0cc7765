"""A TSDF volume, and the floor plan that it implies. Each update touches only what is within the camera's reach."""

import numpy as np

from eqa_nodes.mapping import kernels
from eqa_nodes.mapping.kernels import FREE, OCCUPIED, UNKNOWN
from vla_core.sites import CAMERA, Pose2D
from vla_core.status import Fault

CELL = 0.1  # m
SIDE, LAYERS = 1600, 20  # cells; the system gives these arrays memory only where they are written
REACH = 45  # cells from the camera
OVERHEAD = 17  # the voxel just above a ladder
MARGIN = 2 * REACH
HALF_VIEW = np.radians(57)
LATTICE = 4  # cells between the places that are tried as viewpoints
Window = tuple[slice, slice]


def corner_of(window: Window) -> np.ndarray:
    return np.array([side.start for side in window])


class FloorMap:
    def __init__(self, start: Pose2D) -> None:
        self.origin = np.round(np.divide(start[:2], CELL) - SIDE // 2) * CELL
        self._distances, self._weights = (np.zeros((SIDE, SIDE, LAYERS), kind) for kind in (np.float32, np.uint8))
        self.states, self.doubted = np.zeros((SIDE, SIDE), np.uint8), np.zeros((SIDE, SIDE), bool)
        self.nearest, self._values, self._votes = (np.zeros((SIDE, SIDE), np.float32) for _ in range(3))
        self.barred = np.zeros((SIDE, SIDE), bool)
        self.promises = np.zeros((SIDE // LATTICE,) * 2, np.float32)  # m^2 that each place offered when last tried
        self.stands: list[Pose2D] = []
        self._low = self._high = self.cell(start[:2])

    def cell(self, points: np.typing.ArrayLike) -> np.ndarray:
        return np.asarray(np.round((points - self.origin) / CELL).astype(int))

    def point(self, cells: np.typing.ArrayLike) -> np.ndarray:
        return np.asarray(self.origin + np.multiply(cells, CELL))

    def window(self, centre: np.ndarray | None = None, radius: int = SIDE) -> Window:
        """Round a cell, and no larger than all that has been in reach."""
        centre = self._low if centre is None else centre
        low, high = np.maximum(centre - radius, self._low - MARGIN), np.minimum(centre + radius, self._high + MARGIN)
        return slice(low[0], high[0] + 1), slice(low[1], high[1] + 1)

    def fuse(self, stand: Pose2D, depth: np.ndarray) -> None:
        cell, pose = self.cell(stand[:2]), stand.camera
        if not np.all((cell > MARGIN) & (cell < SIDE - MARGIN - 1)):
            raise Fault(f"The map ends {(SIDE // 2 - MARGIN) * CELL:.0f} m from where the walk began.")
        self.stands.append(stand)
        self._low, self._high = np.minimum(self._low, cell), np.maximum(self._high, cell)
        eye, lens = (pose.position - (*self.origin, 0)) / CELL, CAMERA.intrinsics @ pose.rotation.T
        volume = self._distances, self._weights, self.states, self.nearest
        # Copying the frame brings it into the cache far sooner than the kernel's scattered reads would.
        kernels.fuse(*volume, np.array(depth, np.float32, order="C"), 1 / CELL, lens, eye, REACH)

    def doubt(self, stand: Pose2D) -> None:
        """What should have shown from here, and did not, is no use looking for again: a gap in a wall, say."""
        angles, steps = stand.yaw + np.linspace(-HALF_VIEW, HALF_VIEW, 160), np.arange(4, REACH - 3) * CELL
        cells = self.cell(stand[:2] + steps[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)[:, None])
        states = self.states[cells[..., 0], cells[..., 1]]
        ends = np.arange(len(angles)), (states != FREE).argmax(axis=1)
        self.doubted[tuple(cells[ends][states[ends] == UNKNOWN].T)] = True

    def missed(self, goal: Pose2D) -> None:
        """A step did not get there, so the map is wrong about the way, or about the place."""
        self.barred[self.window(self.cell(goal[:2]), 4)] = True

    def opaque(self, window: Window) -> np.ndarray:
        states = self.states[window]
        return np.asarray((states == OCCUPIED) | ((states == UNKNOWN) & self.doubted[window]))

    def things(self, window: Window) -> np.ndarray:
        """Obstacles with air above them, which walls have not."""
        return np.asarray((self.states[window] == OCCUPIED) & (self._distances[(*window, OVERHEAD)] > 1))

    def vote(self, point: np.ndarray, value: float, radius: float = 1.0) -> None:
        """A semantic value, for the floor round a point."""
        window = self.window(self.cell(point), round(radius / CELL))
        self._values[window] += value
        self._votes[window] += 1

    def value(self, points: np.ndarray) -> np.ndarray:
        cells = tuple(self.cell(points).T)
        return np.asarray(self._values[cells] / np.maximum(self._votes[cells], 1))

    def frontiers(self) -> np.ndarray:
        """Points of the known floor that border on the unknown."""
        window = self.window()
        states = self.states[window]
        unseen = (states == UNKNOWN) & ~self.doubted[window]
        beside = np.any([np.roll(unseen, shift, axis) for shift in (-1, 1) for axis in (0, 1)], axis=0)
        return self.point(np.argwhere(beside & (states == FREE)) + corner_of(window))
