"""The cheapest way through value maps."""

import heapq

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d

from vla_core.geometry import Array
from vla_voxposer.maps import VOXEL, ValueMaps


def cheapest_path(maps: ValueMaps, start: Array, goal: Array, caution: float) -> Array:
    """Smoothed positions from start to goal. A metre at avoidance 1 costs as much as `1 + caution` free ones."""
    shape = maps.affordance.shape
    # A border that costs too much to enter spares the search its bounds checks.
    cost = np.pad(1 + caution * maps.avoidance, 1, constant_values=np.inf)
    moves = np.delete(np.indices((3, 3, 3)).reshape(3, -1).T - 1, 13, axis=0)
    first, last = (int(np.ravel_multi_index(tuple(maps.voxel(end) + 1), cost.shape)) for end in (start, goal))
    strides = moves @ ((shape[1] + 2) * (shape[2] + 2), shape[2] + 2, 1)
    lengths = VOXEL * np.linalg.norm(moves, axis=1)
    parents = _search(cost.ravel(), np.pad(maps.affordance, 1).ravel(), strides, lengths, first, last)
    route = [last]
    while route[-1] != first:
        route.append(parents[route[-1]])
    voxels = np.column_stack(np.unravel_index(route[::-1], cost.shape)) - 1
    points = np.vstack([start, maps.origin + VOXEL * voxels[1:-1], goal])
    # Mirroring the path through its ends keeps them in place.
    padded = np.pad(points, ((4, 4), (0, 0)), mode="reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, 1.0, axis=0)[4:-4])


@njit(cache=True, nogil=True)
def _search(cost: Array, to_go: Array, strides: np.ndarray, lengths: Array, first: int, last: int) -> np.ndarray:
    """A*, guided by the affordance map. Returns each voxel's predecessor."""
    spent, parents = np.full(len(cost), np.inf), np.full(len(cost), first)
    spent[first] = 0.0
    frontier = [(0.0, first)]
    while frontier:
        estimate, here = heapq.heappop(frontier)
        if here == last:
            break
        if estimate > spent[here] + to_go[here]:
            continue
        for move in range(len(strides)):
            there = here + strides[move]
            total = spent[here] + lengths[move] * cost[there]
            if total < spent[there]:
                spent[there], parents[there] = total, here
                heapq.heappush(frontier, (total + to_go[there], there))
    return parents
