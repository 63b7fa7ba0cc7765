"""Signed distances from points, rays and rigid point clouds to objects' shapes.

The kernels are imported on first use, because importing numba is slow.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import SceneObject, Shape

SHAPE_CODES = {"box": 0.0, "cylinder": 1.0, "capsule": 2.0, "sphere": 2.0}  # a sphere is a capsule of no length
GRADIENT_STEP_M = 5e-4  # of the central differences that give normals
MAX_CLEARANCE_M = 0.04  # by default; a larger clearance is reported as this


class Solids:
    """The signed distance field of some objects' shapes, packed into arrays for the compiled kernels."""

    def __init__(self, objects: Iterable[SceneObject], min_thickness: float = 0.0) -> None:
        """A box that is thinner than `min_thickness` is taken to be that thick."""
        rows: list[Array] = [np.empty((0, 16))]
        groups = []
        first_row = 0
        box_minima = (0, min_thickness / 2, min_thickness / 2, min_thickness / 2)
        for item in objects:
            sizes, local_frames = _packed(item.shapes)
            sizes = np.where(sizes[:, :1] == SHAPE_CODES["box"], np.maximum(sizes, box_minima), sizes)
            frames = np.swapaxes((item.pose.matrix @ local_frames)[:, :3], 1, 2)  # the x, y and z axes, and the centre
            centres = frames[:, 3]
            half_extents = np.einsum("nai,na->ni", np.abs(frames[:, :3]), sizes[:, 1:])
            low = (centres - half_extents).min(axis=0)
            high = (centres + half_extents).max(axis=0)
            rows.append(np.hstack([sizes, frames.reshape(-1, 12)]))
            groups.append((*low, *high, first_row, first_row + len(sizes)))
            first_row += len(sizes)
        self.shapes = np.vstack(rows)  # a row for each shape: its code, half size, x, y and z axes, and centre
        self.groups = np.array(groups, float).reshape(-1, 8)  # for each object: its box's corners, and its span of rows

    def distance(self, points: Array) -> Array:
        """For points (..., 3); negative inside, and 0.1 m at most."""
        from vla_core.shapes.kernels import distances

        return np.asarray(distances(self.shapes, self.groups, _flat(points, 3))).reshape(points.shape[:-1])

    def normal(self, points: Array) -> Array:
        """The outward unit normal of the surface that is nearest to each of the points (..., 3)."""
        steps = GRADIENT_STEP_M * np.eye(3)
        gradient = self.distance(points[..., None, :] + steps) - self.distance(points[..., None, :] - steps)
        return np.asarray(gradient / np.maximum(np.linalg.norm(gradient, axis=-1, keepdims=True), 1e-9))

    def clearance(self, cloud: Array, poses: Array, low: float = 0.0, high: float = MAX_CLEARANCE_M) -> Array:
        """The least distance of a cloud (m, 3) at each of the poses (..., 4, 4), clipped to `low` and `high`."""
        return self.along(cloud, poses[..., None, :, :], low, high)[..., 0]

    def along(self, cloud: Array, paths: Array, low: float = 0.0, high: float = MAX_CLEARANCE_M) -> Array:
        """The clearance along paths (..., n, 4, 4). Once a path is at or under `low`, it stays there."""
        from vla_core.shapes.kernels import clearances

        flat_paths = _flat(paths, paths.shape[-3], 4, 4)
        found = clearances(self.shapes, self.groups, _flat(cloud, 3), flat_paths, float(low), float(high))
        return np.asarray(found).reshape(paths.shape[:-2])

    def crossings(self, origins: Array, directions: Array, length: float, margin: float = 0.0) -> Array:
        """Where rays (..., 3) enter and leave the shapes, grown by `margin`: (..., pairs, 2), NaN past the last."""
        from vla_core.shapes.kernels import MAX_CROSSINGS, crossings

        origins, directions = np.broadcast_arrays(origins, directions)
        found = crossings(self.shapes, self.groups, _flat(origins, 3), _flat(directions, 3), float(length), margin)
        return np.asarray(found).reshape(*origins.shape[:-1], MAX_CROSSINGS // 2, 2)


def _flat(values: Array, *shape: int) -> Array:
    """A contiguous float array with one batch axis, so that each kernel is compiled only once."""
    return np.array(values, float, order="C").reshape(-1, *shape)


@lru_cache(maxsize=256)
def _packed(shapes: tuple[Shape, ...]) -> tuple[Array, Array]:
    """Each shape's code and half size (n, 4), and its pose (n, 4, 4)."""
    sizes = np.array([[SHAPE_CODES[shape.kind], *shape.half_size] for shape in shapes])
    return sizes, np.array([shape.pose.matrix for shape in shapes])
