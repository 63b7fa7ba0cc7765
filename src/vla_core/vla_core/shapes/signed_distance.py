"""Signed distances from points, lines and rigid clouds of points to objects' shapes."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import SceneObject, Shape

KINDS = {"box": 0.0, "cylinder": 1.0, "capsule": 2.0, "sphere": 2.0}  # a sphere is a capsule of no length


class Solids:
    def __init__(self, objects: Iterable[SceneObject], thinnest: float = 0.0) -> None:
        """A box that is thinner than `thinnest` is taken to be that thick."""
        rows: list[Array] = [np.empty((0, 16))]
        groups, count = [], 0
        for item in objects:
            sizes, frames = _table(item.shapes)
            sizes = np.where(sizes[:, :1] == KINDS["box"], np.maximum(sizes, (0, *[thinnest / 2] * 3)), sizes)
            placed = np.swapaxes((item.pose.matrix @ frames)[:, :3], 1, 2)
            reach = np.einsum("nai,na->ni", np.abs(placed[:, :3]), sizes[:, 1:])
            box = (*(placed[:, 3] - reach).min(axis=0), *(placed[:, 3] + reach).max(axis=0))
            rows.append(np.hstack([sizes, placed.reshape(-1, 12)]))
            groups.append((*box, count, count := count + len(sizes)))
        self.shapes = np.vstack(rows)  # a row: kind, half size, the x, y and z axes, centre
        self.groups = np.array(groups, float).reshape(-1, 8)  # an object: its box's corners, and its span of rows

    def distance(self, points: Array) -> Array:
        """For points (..., 3); negative inside, and 0.1 m at most."""
        from vla_core.shapes.kernels import distances

        return np.asarray(distances(self.shapes, self.groups, _flat(points, 3))).reshape(points.shape[:-1])

    def normal(self, points: Array) -> Array:
        steps = 5e-4 * np.eye(3)
        slope = self.distance(points[..., None, :] + steps) - self.distance(points[..., None, :] - steps)
        return np.asarray(slope / np.maximum(np.linalg.norm(slope, axis=-1, keepdims=True), 1e-9))

    def clearance(self, cloud: Array, poses: Array, low: float = 0.0, high: float = 0.04) -> Array:
        """The least distance of a cloud (m, 3) at each of the poses (..., 4, 4); exact only from `low` to `high`."""
        return self.along(cloud, poses[..., None, :, :], low, high)[..., 0]

    def along(self, cloud: Array, paths: Array, low: float = 0.0, high: float = 0.04) -> Array:
        """The clearance along paths (..., n, 4, 4). Once a path is at or under `low`, it stays there."""
        from vla_core.shapes.kernels import clearances

        flat = _flat(paths, paths.shape[-3], 4, 4)
        return np.asarray(clearances(self.shapes, self.groups, _flat(cloud, 3), flat, float(low), float(high))).reshape(
            paths.shape[:-2]
        )

    def crossings(self, origins: Array, directions: Array, length: float, margin: float = 0.0) -> Array:
        """Where lines (..., 3) enter and leave the shapes, grown by `margin`: (..., pairs, 2), NaN past the last."""
        from vla_core.shapes.kernels import MAX_CROSSINGS, crossings

        origins, directions = np.broadcast_arrays(origins, directions)
        found = crossings(self.shapes, self.groups, _flat(origins, 3), _flat(directions, 3), float(length), margin)
        return np.asarray(found).reshape(*origins.shape[:-1], MAX_CROSSINGS // 2, 2)


def _flat(values: Array, *shape: int) -> Array:
    return np.array(values, float, order="C").reshape(-1, *shape)


@lru_cache(maxsize=256)
def _table(shapes: tuple[Shape, ...]) -> tuple[Array, Array]:
    sizes = np.array([[KINDS[shape.kind], *shape.half_size] for shape in shapes])
    return sizes, np.array([shape.pose.matrix for shape in shapes])
