"""Numba kernels for TSDF fusion and ray casting. Lengths are in cells, and layer k is at the height k + 0.5."""

import numpy as np
from numba import njit

UNKNOWN, FREE, OCCUPIED = range(3)  # the states of a cell

TRUNCATION_CELLS = 2.0  # of the signed distance in front of a surface
BEHIND_SURFACE_CELLS = 1.5  # voxels that are further behind a surface are not updated
MAX_VOXEL_WEIGHT = 32
FIRST_OBSTACLE_LAYER = 2
END_OBSTACLE_LAYER = 16  # the first layer that is too high to be in the way
KNEE_LAYER = 6  # free space that is seen below it shows that the floor is free
MAX_UNKNOWN_CELLS_PER_RAY = 20  # beyond so many, a ray has probably met something


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def fuse_depth(
    distances: np.ndarray,
    weights: np.ndarray,
    states: np.ndarray,
    closest_view: np.ndarray,
    depth_m: np.ndarray,
    cells_per_metre: float,
    projection: np.ndarray,
    camera: np.ndarray,
    reach: int,
) -> None:
    """Integrates a depth frame into the TSDF, and updates `states` and `closest_view` for the columns that it shows.

    `projection` takes an offset from the `camera` position to homogeneous pixel coordinates.
    """
    for i in range(int(camera[0]) - reach, int(camera[0]) + reach + 1):
        for j in range(int(camera[1]) - reach, int(camera[1]) + reach + 1):
            x = i - camera[0]
            y = j - camera[1]
            range_squared = x * x + y * y
            if range_squared > reach * reach:
                continue
            is_observed = False
            for k in range(distances.shape[2]):
                z = k + 0.5 - camera[2]
                voxel_depth = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z
                u = projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z + 0.5 * voxel_depth
                v = projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z + 0.5 * voxel_depth
                if voxel_depth < 1 or u < 0 or v < 0 or u >= (depth_m.shape[1] - 1e-3) * voxel_depth:
                    break  # the camera has no roll and does not look up, so the voxels above are out of view too
                if v >= (depth_m.shape[0] - 1e-3) * voxel_depth:
                    continue
                measured = depth_m[np.uint32(v / voxel_depth), np.uint32(u / voxel_depth)] * cells_per_metre
                # Along the optical axis. The distance along the ray is larger, which matters only near a surface.
                distance = measured - voxel_depth
                if -BEHIND_SURFACE_CELLS < distance < TRUNCATION_CELLS:
                    distance = (measured / voxel_depth - 1) * np.sqrt(range_squared + z * z)
                if measured > 0 and distance > -BEHIND_SURFACE_CELLS:
                    weight = weights[i, j, k]
                    distances[i, j, k] = (distances[i, j, k] * weight + min(distance, TRUNCATION_CELLS)) / (weight + 1)
                    weights[i, j, k] = min(weight + 1, MAX_VOXEL_WEIGHT)
                    is_observed = is_observed or k < KNEE_LAYER or distance < 0
            if is_observed:
                state = UNKNOWN
                for k in range(FIRST_OBSTACLE_LAYER, END_OBSTACLE_LAYER):
                    if weights[i, j, k] and distances[i, j, k] < 0:
                        state = OCCUPIED
                    elif weights[i, j, k] and k < KNEE_LAYER:
                        state = max(state, FREE)
                states[i, j] = state
                view_range = max(np.sqrt(range_squared), 1.0)
                closest_view[i, j] = min(closest_view[i, j], view_range) if closest_view[i, j] else view_range


@njit(cache=True, nogil=True)
def ray_gains(
    interest: np.ndarray, opaque: np.ndarray, cells: np.ndarray, rays: np.ndarray, reach: int, close_range: int
) -> np.ndarray:
    """The information gain, as an area in cells, of the sector round each ray from each cell.

    `interest` is 1 for an unknown cell. The obstacle that stops a ray counts only within `close_range`.
    Every one of `cells` must be at least `reach` from the edges of the arrays.
    """
    gains = np.zeros((len(cells), len(rays)))
    for index in range(len(cells)):
        for ray in range(len(rays)):
            unknown_crossed = 0
            for step in range(1, reach):
                i = int(cells[index, 0] + step * rays[ray, 0] + 0.5)
                j = int(cells[index, 1] + step * rays[ray, 1] + 0.5)
                if interest[i, j] == 1:
                    unknown_crossed += 1
                if step < close_range or not opaque[i, j]:
                    gains[index, ray] += interest[i, j] * step
                if opaque[i, j] or unknown_crossed > MAX_UNKNOWN_CELLS_PER_RAY:
                    break
    return gains * (2 * np.pi / len(rays))
