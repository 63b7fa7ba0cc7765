"""The loops behind `vla_core.shapes.signed_distance`, on the arrays of its `Solids`."""

import numpy as np
from numba import njit

from vla_core.geometry import Array

FAR = 0.1  # m; larger distances are reported as this
RUN = 16  # points of a cloud that are culled together, so neighbours in its array should be close in space
MAX_CROSSINGS = 12


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _to_shape(shapes: Array, i: int, x: float, y: float, z: float) -> float:
    x, y, z = x - shapes[i, 13], y - shapes[i, 14], z - shapes[i, 15]
    u = abs(x * shapes[i, 4] + y * shapes[i, 5] + z * shapes[i, 6])
    v = abs(x * shapes[i, 7] + y * shapes[i, 8] + z * shapes[i, 9])
    w = abs(x * shapes[i, 10] + y * shapes[i, 11] + z * shapes[i, 12]) - shapes[i, 3]
    if shapes[i, 0] == 2.0:
        return float(np.sqrt(u * u + v * v + max(w + shapes[i, 1], 0.0) ** 2) - shapes[i, 1])
    if shapes[i, 0] == 1.0:
        u, v = np.sqrt(u * u + v * v) - shapes[i, 1], -FAR
    else:
        u, v = u - shapes[i, 1], v - shapes[i, 2]
    return float(np.sqrt(max(u, 0.0) ** 2 + max(v, 0.0) ** 2 + max(w, 0.0) ** 2) + min(max(u, v, w), 0.0))


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _beyond(groups: Array, g: int, x: float, y: float, z: float, reach: float) -> bool:
    u = max(groups[g, 0] - x, x - groups[g, 3], 0.0)
    v = max(groups[g, 1] - y, y - groups[g, 4], 0.0)
    w = max(groups[g, 2] - z, z - groups[g, 5], 0.0)
    return bool(u * u + v * v + w * w > max(reach, 0.0) ** 2)


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _moved(pose: Array, points: Array, p: int) -> tuple[float, float, float]:
    x, y, z = points[p, 0], points[p, 1], points[p, 2]
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@njit(cache=True, fastmath=True, nogil=True)
def _distance(shapes: Array, groups: Array, x: float, y: float, z: float) -> float:
    least = FAR
    for g in range(len(groups)):
        if not _beyond(groups, g, x, y, z, least):
            for i in range(int(groups[g, 6]), int(groups[g, 7])):
                least = min(least, _to_shape(shapes, i, x, y, z))
    return least


@njit(cache=True, nogil=True)
def distances(shapes: Array, groups: Array, points: Array) -> Array:
    out = np.empty(len(points))
    for p in range(len(points)):
        out[p] = _distance(shapes, groups, points[p, 0], points[p, 1], points[p, 2])
    return out


@njit(cache=True, fastmath=True, nogil=True)
def bounding_balls(cloud: Array) -> Array:
    """Centre and radius for each run of the cloud, and last for the whole."""
    runs = (len(cloud) + RUN - 1) // RUN
    balls = np.zeros((runs + 1, 4))
    for b in range(runs + 1):
        start, stop = (b * RUN, min(b * RUN + RUN, len(cloud))) if b < runs else (0, len(cloud))
        for p in range(start, stop):
            for a in range(3):
                balls[b, a] += cloud[p, a] / (stop - start)
        for p in range(start, stop):
            u, v, w = cloud[p, 0] - balls[b, 0], cloud[p, 1] - balls[b, 1], cloud[p, 2] - balls[b, 2]
            balls[b, 3] = max(balls[b, 3], np.sqrt(u * u + v * v + w * w))
    return balls


@njit(cache=True, fastmath=True, nogil=True)
def clearance_at(
    shapes: Array, groups: Array, cloud: Array, balls: Array, pose: Array, low: float, high: float
) -> float:
    """`Solids.clearance` at one pose, for other kernels."""
    least, whole = high, len(balls) - 1
    cx, cy, cz = _moved(pose, balls, whole)
    for g in range(len(groups)):
        if _beyond(groups, g, cx, cy, cz, least + balls[whole, 3]):
            continue
        for b in range(whole):
            bx, by, bz = _moved(pose, balls, b)
            if _beyond(groups, g, bx, by, bz, least + balls[b, 3]):
                continue
            for i in range(int(groups[g, 6]), int(groups[g, 7])):
                if _to_shape(shapes, i, bx, by, bz) < least + balls[b, 3]:
                    for p in range(b * RUN, min(b * RUN + RUN, len(cloud))):
                        x, y, z = _moved(pose, cloud, p)
                        least = min(least, _to_shape(shapes, i, x, y, z))
                    if least <= low:
                        return low
    return least


@njit(cache=True, nogil=True)
def clearances(shapes: Array, groups: Array, cloud: Array, paths: Array, low: float, high: float) -> Array:
    out, balls = np.full((paths.shape[0], paths.shape[1]), low), bounding_balls(cloud)
    for n in range(paths.shape[0]):
        for k in range(paths.shape[1]):
            out[n, k] = clearance_at(shapes, groups, cloud, balls, paths[n, k], low, high)
            if out[n, k] <= low:
                break
    return out


@njit(cache=True, nogil=True)
def crossings(shapes: Array, groups: Array, origins: Array, directions: Array, length: float, margin: float) -> Array:
    out = np.full((len(origins), MAX_CROSSINGS), np.nan)
    for n in range(len(origins)):
        o, d = origins[n], directions[n]
        count, before, earlier, t = 0, 1.0, 0.0, 0.0
        while count < MAX_CROSSINGS:
            now = _distance(shapes, groups, o[0] + t * d[0], o[1] + t * d[1], o[2] + t * d[2]) - margin
            if (now < 0) != (before < 0):
                out[n, count] = earlier + (t - earlier) * before / (before - now)
                count += 1
            if t >= length:
                if now < 0 and count < MAX_CROSSINGS:
                    out[n, count] = length
                break
            before, earlier, t = now, t, min(length, t + max(abs(now), 8e-4))
    return out
