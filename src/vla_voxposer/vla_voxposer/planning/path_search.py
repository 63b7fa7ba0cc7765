"""The cheapest way through value maps."""

import heapq

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d

from vla_core.geometry import Array
from vla_voxposer.planning.value_maps import ValueMaps, avoidance_at

GREED = 1.6  # on the affordance: a little length is given away for a far smaller search
MOST_VOXELS = 12_000  # that one search opens


def cheapest_path(maps: ValueMaps, caution: float) -> Array | None:
    """Smoothed positions from start to goal. A metre at avoidance 1 costs as much as `1 + caution` free ones."""
    # The grid passes through the goal, which is often in the tightest spot.
    below = np.maximum(np.floor((maps.goal - maps.bounds.low) / maps.voxel), 0)
    origin = maps.goal - maps.voxel * below
    shape = np.maximum((maps.bounds.high - origin) // maps.voxel, below).astype(np.int64) + 1
    first = np.clip(np.round((maps.start - origin) / maps.voxel), 0, shape - 1).astype(np.int64)
    voxels = _search(maps.terms, origin, maps.voxel, shape, below.astype(np.int64), first, caution)
    if not len(voxels):
        return None
    points = np.vstack([maps.start, origin + maps.voxel * voxels[1:-1], maps.goal])
    # Mirroring the path through its ends keeps them in place.
    padded = np.pad(points, ((4, 4), (0, 0)), mode="reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, 1.0, axis=0)[4:-4])


@njit(cache=True, nogil=True)
def _search(
    terms: tuple[Array, ...],
    origin: Array,
    voxel: float,
    shape: np.ndarray,
    goal: np.ndarray,
    start: np.ndarray,
    caution: float,
) -> np.ndarray:
    """A* from the goal back to the start. Returns the voxels from the start on, or none."""
    rows, columns, pose = shape[1], shape[2], np.eye(4)
    prices, spent = np.zeros(shape.prod(), np.float32), np.zeros(shape.prod(), np.float32)  # 0 until they are needed
    onward, closed = np.zeros(shape.prod(), np.int32), np.zeros(shape.prod(), np.bool_)
    last, first = ((goal[0] * rows + goal[1]) * columns + goal[2], (start[0] * rows + start[1]) * columns + start[2])
    frontier, opened, spent[last] = [(0.0, last)], 0, 1.0
    while frontier and not closed[first] and opened < MOST_VOXELS:
        _, here = heapq.heappop(frontier)
        if closed[here]:
            continue
        closed[here], opened = True, opened + 1
        for move in range(27):
            u, v, w = move // 9 - 1, move // 3 % 3 - 1, move % 3 - 1
            i, j, k = here // (rows * columns) + u, here // columns % rows + v, here % columns + w
            there = (i * rows + j) * columns + k
            if not (0 <= i < shape[0] and 0 <= j < rows and 0 <= k < columns) or closed[there]:
                continue
            if not prices[there]:
                x, y, z = origin[0] + voxel * i, origin[1] + voxel * j, origin[2] + voxel * k
                prices[there] = 1 + (caution * avoidance_at(terms, pose, x, y, z) if there != first else 0.0)
            total = spent[here] + np.sqrt(u * u + v * v + w * w) * prices[there]
            if not spent[there] or total < spent[there]:
                spent[there], onward[there] = total, here
                to_go = np.sqrt((i - start[0]) ** 2 + (j - start[1]) ** 2 + (k - start[2]) ** 2)
                heapq.heappush(frontier, (total + GREED * to_go, there))
    length, here = int(closed[first]), first
    while length and here != last:
        length, here = length + 1, onward[here]
    route, here = np.empty((length, 3), np.int64), first
    for n in range(length):
        route[n, 0], route[n, 1], route[n, 2] = here // (rows * columns), here // columns % rows, here % columns
        here = onward[here]
    return route
