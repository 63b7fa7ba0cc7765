"""Path search: weighted A* over the voxels of value maps."""

import heapq

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d

from vla_core.geometry import Array
from vla_voxposer.planning.value_maps import ValueMaps, avoidance_at

HEURISTIC_WEIGHT = 1.6  # on the affordance: a little length is given away for a far smaller search
MAX_EXPANDED_VOXELS = 12_000
SMOOTHING_SIGMA_VOXELS = 1.0
SMOOTHING_RADIUS_VOXELS = 4


def cheapest_path(maps: ValueMaps, avoidance_weight: float) -> Array | None:
    """Smoothed positions from start to goal. A metre at avoidance 1 costs `1 + avoidance_weight` free metres."""
    # The grid passes through the goal, which is often in the tightest spot.
    goal = np.maximum(np.floor((maps.goal - maps.bounds.low) / maps.voxel), 0)
    origin = maps.goal - maps.voxel * goal
    shape = np.maximum((maps.bounds.high - origin) // maps.voxel, goal).astype(np.int64) + 1
    start = np.clip(np.round((maps.start - origin) / maps.voxel), 0, shape - 1).astype(np.int64)
    voxels = _a_star(maps.kernel_arguments, origin, maps.voxel, shape, goal.astype(np.int64), start, avoidance_weight)
    if not len(voxels):
        return None
    return _smooth(np.vstack([maps.start, origin + maps.voxel * voxels[1:-1], maps.goal]))


def _smooth(points: Array) -> Array:
    # Mirroring the path through its ends keeps them in place.
    radius = SMOOTHING_RADIUS_VOXELS
    padded = np.pad(points, ((radius, radius), (0, 0)), mode="reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, SMOOTHING_SIGMA_VOXELS, axis=0)[radius:-radius])


@njit(cache=True, nogil=True, inline="always")
def _flat_index(i: int, j: int, k: int, rows: int, columns: int) -> int:
    return (i * rows + j) * columns + k


@njit(cache=True, nogil=True, inline="always")
def _voxel_of(index: int, rows: int, columns: int) -> tuple[int, int, int]:
    return index // (rows * columns), index // columns % rows, index % columns


@njit(cache=True, nogil=True)
def _a_star(
    map_arguments: tuple[Array, ...],
    origin: Array,
    voxel: float,
    shape: np.ndarray,
    goal: np.ndarray,
    start: np.ndarray,
    avoidance_weight: float,
) -> np.ndarray:
    """Search from the goal back to the start, with 26 neighbours. Returns the voxels from the start on, or none."""
    rows, columns = shape[1], shape[2]
    start_index = _flat_index(start[0], start[1], start[2], rows, columns)
    goal_index = _flat_index(goal[0], goal[1], goal[2], rows, columns)
    scratch_pose = np.eye(4)
    # In both arrays of costs, 0 means not yet computed, so the goal's own cost is 1.
    step_costs = np.zeros(shape.prod(), np.float32)
    costs_to_goal = np.zeros(shape.prod(), np.float32)
    costs_to_goal[goal_index] = 1.0
    successors = np.zeros(shape.prod(), np.int32)
    closed = np.zeros(shape.prod(), np.bool_)
    frontier = [(0.0, goal_index)]
    expanded = 0
    while frontier and not closed[start_index] and expanded < MAX_EXPANDED_VOXELS:
        _, current = heapq.heappop(frontier)
        if closed[current]:
            continue
        closed[current] = True
        expanded += 1
        current_i, current_j, current_k = _voxel_of(current, rows, columns)
        for move in range(27):
            di, dj, dk = move // 9 - 1, move // 3 % 3 - 1, move % 3 - 1
            i, j, k = current_i + di, current_j + dj, current_k + dk
            neighbour = _flat_index(i, j, k, rows, columns)
            if not (0 <= i < shape[0] and 0 <= j < rows and 0 <= k < columns) or closed[neighbour]:
                continue
            if neighbour == start_index:  # the tool is there already, however tight it is
                step_costs[neighbour] = 1.0
            elif not step_costs[neighbour]:
                x, y, z = origin[0] + voxel * i, origin[1] + voxel * j, origin[2] + voxel * k
                step_costs[neighbour] = 1 + avoidance_weight * avoidance_at(map_arguments, scratch_pose, x, y, z)
            cost = costs_to_goal[current] + np.sqrt(di * di + dj * dj + dk * dk) * step_costs[neighbour]
            if not costs_to_goal[neighbour] or cost < costs_to_goal[neighbour]:
                costs_to_goal[neighbour] = cost
                successors[neighbour] = current
                to_start = np.sqrt((i - start[0]) ** 2 + (j - start[1]) ** 2 + (k - start[2]) ** 2)
                heapq.heappush(frontier, (cost + HEURISTIC_WEIGHT * to_start, neighbour))
    if not closed[start_index]:
        return np.empty((0, 3), np.int64)
    return _backtrack(successors, start_index, goal_index, rows, columns)


@njit(cache=True, nogil=True)
def _backtrack(successors: np.ndarray, start_index: int, goal_index: int, rows: int, columns: int) -> np.ndarray:
    indices = [start_index]
    while indices[-1] != goal_index:
        indices.append(successors[indices[-1]])
    voxels = np.empty((len(indices), 3), np.int64)
    for n, index in enumerate(indices):
        voxels[n, 0], voxels[n, 1], voxels[n, 2] = _voxel_of(index, rows, columns)
    return voxels
