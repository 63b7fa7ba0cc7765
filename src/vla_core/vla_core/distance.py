"""Signed distances from points, and from rigid clouds of points, to objects' shapes."""

from collections.abc import Iterable

import numpy as np
from numba import njit

from vla_core.geometry import Array
from vla_core.scene import SceneObject

KINDS = {"box": 0.0, "cylinder": 1.0, "capsule": 2.0, "sphere": 2.0}  # a sphere is a capsule of no length
FAR = 0.1  # m; larger distances are reported as this


class Solids:
    def __init__(self, objects: Iterable[SceneObject]) -> None:
        rows = [
            [KINDS[shape.kind], *shape.half_size, *(item.pose.matrix @ shape.pose.matrix)[:3].T.ravel()]
            for item in objects
            for shape in item.shapes
        ]
        # A row: kind, half size, the x, y and z axes, centre.
        self._shapes = np.array(rows, float).reshape(-1, 16)

    def distance(self, points: Array) -> Array:
        """For points (..., 3); negative inside."""
        flat = np.array(points, float, order="C").reshape(-1, 3)
        return np.asarray(_distances(self._shapes, flat)).reshape(points.shape[:-1])

    def normal(self, points: Array) -> Array:
        steps = 1e-3 * np.eye(3)
        slope = self.distance(points[..., None, :] + steps) - self.distance(points[..., None, :] - steps)
        return np.asarray(slope / np.maximum(np.linalg.norm(slope, axis=-1, keepdims=True), 1e-9))

    def clearance(self, cloud: Array, poses: Array) -> Array:
        """The least distance of a cloud (m, 3) at each of the poses (..., 4, 4); any negative value is a hit."""
        flat = np.array(poses, float, order="C").reshape(-1, 4, 4)
        return np.asarray(_clearances(self._shapes, np.array(cloud, float, order="C"), flat)).reshape(poses.shape[:-2])


@njit(cache=True, fastmath=True, nogil=True)
def _distance(shapes: Array, i: int, x: float, y: float, z: float) -> float:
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


@njit(cache=True, fastmath=True, nogil=True)
def _least(shapes: Array, points: Array, start: int, out: Array) -> None:
    """Fills a run of points. Neighbours in the array are close in space, so one test skips a far shape for all."""
    stop = min(start + 32, len(points))
    middle = (start + stop) // 2
    x, y, z = points[middle, 0], points[middle, 1], points[middle, 2]
    reach = 0.0
    for p in range(start, stop):
        out[p] = FAR
        reach = max(reach, (points[p, 0] - x) ** 2 + (points[p, 1] - y) ** 2 + (points[p, 2] - z) ** 2)
    for i in range(len(shapes)):
        if _distance(shapes, i, x, y, z) < np.sqrt(reach) + FAR:
            for p in range(start, stop):
                out[p] = min(out[p], _distance(shapes, i, points[p, 0], points[p, 1], points[p, 2]))


@njit(cache=True, nogil=True)
def _distances(shapes: Array, points: Array) -> Array:
    out = np.empty(len(points))
    for start in range(0, len(points), 32):
        _least(shapes, points, start, out)
    return out


@njit(cache=True, fastmath=True, nogil=True)
def _clearances(shapes: Array, cloud: Array, poses: Array) -> Array:
    out, points = np.empty(len(poses)), np.empty((len(cloud), 3))
    for n in range(len(poses)):
        for p in range(len(cloud)):
            for a in range(3):
                points[p, a] = poses[n, a, 3]
                for b in range(3):
                    points[p, a] += poses[n, a, b] * cloud[p, b]
        out[n] = FAR
        for distance in _distances(shapes, points):
            out[n] = min(out[n], distance)
    return out
