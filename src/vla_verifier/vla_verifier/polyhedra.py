"""The verifier's own geometry: an object as convex polyhedra. Skills use signed distance fields instead."""

from functools import lru_cache

import numpy as np
from scipy.spatial import ConvexHull

from vla_core.geometry import Array
from vla_core.scene import SceneObject, Shape

UP = np.array([0.0, 0.0, 1.0])
PARALLEL_BELOW = 1e-9  # the cosine between a line and a facet's normal
GRAZING_M = 1e-6  # a line along an edge meets the shape
MIN_HALF_SIZE_M = 1e-4  # a flat shape has no hull


class Polyhedra:
    """The convex hull of each of an object's shapes, as half-spaces."""

    def __init__(self, item: SceneObject) -> None:
        self._pose = item.pose
        self._facets, self._first_facets = _facets(item.shapes)

    def clearance(self, points: Array) -> Array:
        """For points (n, 3), a lower bound of the distance to the object. It is negative inside."""
        return np.asarray(np.maximum.reduceat(self._heights(points), self._first_facets, axis=1).min(axis=1))

    def spans(self, points: Array, direction: Array) -> tuple[Array, Array]:
        """Where the lines through points (n, 3) enter and leave each shape (n, shapes), measured from those points.

        A line that misses a shape enters it at infinity, and leaves it at minus infinity.
        """
        heights = self._heights(points) - GRAZING_M
        slopes = self._facets[:, :3] @ (direction @ self._pose.rotation)
        crossings = -heights / np.where(np.abs(slopes) < PARALLEL_BELOW, PARALLEL_BELOW, slopes)
        is_entry = slopes <= -PARALLEL_BELOW
        entries = np.maximum.reduceat(np.where(is_entry, crossings, -np.inf), self._first_facets, axis=1)
        exits = np.minimum.reduceat(np.where(is_entry, np.inf, crossings), self._first_facets, axis=1)
        hit = entries <= exits
        return np.where(hit, entries, np.inf), np.where(hit, exits, -np.inf)

    def layers(self, point: Array, direction: Array, min_gap: float) -> Array:
        """The spans (n, 2) along one line, in order. Those with less than `min_gap` between them are merged."""
        (entries,), (exits,) = self.spans(point[None], direction)
        merged: list[list[float]] = []
        for entry, leaving in sorted(zip(entries[entries <= exits], exits[entries <= exits], strict=True)):
            if merged and entry < merged[-1][1] + min_gap:
                merged[-1][1] = max(merged[-1][1], leaving)
            else:
                merged.append([entry, leaving])
        return np.reshape(merged, (-1, 2))

    def _heights(self, points: Array) -> Array:
        """Of points (n, 3) over each facet."""
        return np.asarray(self._pose.local(points) @ self._facets[:, :3].T + self._facets[:, 3])


def hull_clearance(corners: Array, points: Array) -> Array:
    """For points (..., d), a lower bound of the distance to the convex hull of corners (m, d); negative inside."""
    facets = ConvexHull(corners, qhull_options="QJ").equations
    return np.asarray((points @ facets[:, :-1].T + facets[:, -1]).max(axis=-1))


def footprint(corners: Array) -> Array:
    """The polygon (n, 2) that corners (m, 3) cover, seen from above."""
    return np.asarray(corners[ConvexHull(corners[:, :2], qhull_options="QJ").vertices, :2])


def offsets_from_edges(polygon: Array, points: Array) -> Array:
    """For points (n, 2), the vector to each from the nearest point of the polygon's edges."""
    edges = np.roll(polygon, -1, axis=0) - polygon
    from_corners = points[:, None] - polygon
    along = np.clip((from_corners * edges).sum(axis=-1) / np.maximum((edges**2).sum(axis=-1), 1e-12), 0, 1)
    offsets = from_corners - along[..., None] * edges
    return np.asarray(offsets[np.arange(len(points)), np.linalg.norm(offsets, axis=-1).argmin(axis=1)])


@lru_cache(maxsize=128)
def _facets(shapes: tuple[Shape, ...]) -> tuple[Array, np.ndarray]:
    """The plane equations (n, 4) of all the shapes' hulls, and the row at which each shape's begin."""
    thickened = (Shape(shape.kind, shape.pose, _with_thickness(shape)) for shape in shapes)
    planes = [np.unique(ConvexHull(shape.outline()).equations.round(9), axis=0) for shape in thickened]
    return np.vstack(planes), np.cumsum([0, *map(len, planes[:-1])])


def _with_thickness(shape: Shape) -> tuple[float, float, float]:
    x, y, z = (max(half, MIN_HALF_SIZE_M) for half in shape.half_size)
    return x, y, z
