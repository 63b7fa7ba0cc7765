"""The loops behind the floor map. Lengths are in cells, and voxel k of a column is at the height k + 0.5."""

import numpy as np
from numba import njit

UNKNOWN, FREE, OCCUPIED = 0, 1, 2
TRUNCATION, BEHIND = 2.0, 1.5  # of the signed distance, and how far behind a surface it is kept
LOWEST, KNEE, HIGHEST = 2, 6, 16  # voxels between which something is an obstacle; seeing below the knee shows floor
MAX_WEIGHT = 32
BLIND = 20  # cells of the unknown that a ray is trusted to cross


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def fuse(
    distances: np.ndarray,
    weights: np.ndarray,
    states: np.ndarray,
    nearest: np.ndarray,
    depth: np.ndarray,
    per_metre: float,
    lens: np.ndarray,
    eye: np.ndarray,
    reach: int,
) -> None:
    """Adds a depth frame to the volume, and reads off the columns it touches. `lens` projects from `eye`."""
    for i in range(int(eye[0]) - reach, int(eye[0]) + reach + 1):
        for j in range(int(eye[1]) - reach, int(eye[1]) + reach + 1):
            x, y = i - eye[0], j - eye[1]
            level, touched = x * x + y * y, False
            if level > reach * reach:
                continue
            for k in range(distances.shape[2]):
                z = k + 0.5 - eye[2]
                ahead = lens[2, 0] * x + lens[2, 1] * y + lens[2, 2] * z
                u = lens[0, 0] * x + lens[0, 1] * y + lens[0, 2] * z + 0.5 * ahead
                v = lens[1, 0] * x + lens[1, 1] * y + lens[1, 2] * z + 0.5 * ahead
                if ahead < 1 or u < 0 or v < 0 or u >= (depth.shape[1] - 1e-3) * ahead:
                    break  # the camera is level and looks down, so the voxels above are out of view too
                if v >= (depth.shape[0] - 1e-3) * ahead:
                    continue
                measured = depth[np.uint32(v / ahead), np.uint32(u / ahead)] * per_metre
                gap = measured - ahead  # along the axis; along the ray it is larger, which matters only near a surface
                if -BEHIND < gap < TRUNCATION:
                    gap = (measured / ahead - 1) * np.sqrt(level + z * z)
                if measured > 0 and gap > -BEHIND:
                    weight = weights[i, j, k]
                    distances[i, j, k] = (distances[i, j, k] * weight + min(gap, TRUNCATION)) / (weight + 1)
                    weights[i, j, k], touched = min(weight + 1, MAX_WEIGHT), touched or k < KNEE or gap < 0
            if touched:
                state = UNKNOWN
                for k in range(LOWEST, HIGHEST):
                    if weights[i, j, k] and distances[i, j, k] < 0:
                        state = OCCUPIED
                    elif weights[i, j, k] and k < KNEE:
                        state = max(state, FREE)
                states[i, j], away = state, max(np.sqrt(level), 1.0)
                nearest[i, j] = min(nearest[i, j], away) if nearest[i, j] else away


@njit(cache=True, nogil=True)
def ray_gains(
    interest: np.ndarray, opaque: np.ndarray, cells: np.ndarray, rays: np.ndarray, reach: int, near: int
) -> np.ndarray:
    """The area of interest along each ray from each cell, with that of what stops the ray if it is `near`.

    Every cell is `reach` inside the arrays.
    """
    gains = np.zeros((len(cells), len(rays)))
    for index in range(len(cells)):
        for ray in range(len(rays)):
            blind = 0
            for step in range(1, reach):
                i, j = (
                    int(cells[index, 0] + step * rays[ray, 0] + 0.5),
                    int(cells[index, 1] + step * rays[ray, 1] + 0.5),
                )
                blind += interest[i, j] == 1
                if step < near or not opaque[i, j]:
                    gains[index, ray] += interest[i, j] * step
                if opaque[i, j] or blind > BLIND:
                    break
    return gains * (2 * np.pi / len(rays))
