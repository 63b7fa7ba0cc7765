"""Supports: the height at which an object rests, from rays cast down on the shapes under it."""

from collections.abc import Iterable

import numpy as np

from vla_core.geometry import Array, Bounds
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids

MAX_RAYS = 40
RAY_SPREAD = 0.6  # of the way from an object's middle to its points, since its edge may overhang its support
RAY_LIFT_M = 0.006  # over its lowest point, where the rays start, since fitted shapes may overlap a little
LOWEST_QUANTILE = 0.02  # of the heights of measured points
DOWN = np.array([0.0, 0.0, -1.0])


class Supports:
    """The table, and the objects that something else may rest on or in."""

    def __init__(self, table_z: float, objects: Iterable[SceneObject]) -> None:
        self._table_z = table_z
        self._solids = Solids(objects)

    def height_under(self, points: Array) -> float:
        """For an object's points: the height of the table, a container's floor or another object's top."""
        return float(np.quantile(self._heights_under(points), 0.5, method="higher"))

    def deepest_under(self, points: Array) -> float:
        """For the points of an object's top, whose foot may reach down between other things."""
        return float(self._heights_under(points).min())

    def gap_under(self, item: SceneObject) -> float:
        """How far the object would fall."""
        return max(0.0, item.bounds.low[2] - self.height_under(item.outline))

    def _heights_under(self, points: Array) -> Array:
        lowest_z = max(lowest_height(points), self._table_z)
        middle = Bounds.around(points).centre
        origins = middle + RAY_SPREAD * (points[:: len(points) // MAX_RAYS + 1] - middle)
        origins[:, 2] = lowest_z + RAY_LIFT_M
        to_table = lowest_z + RAY_LIFT_M - self._table_z
        drops = np.nan_to_num(self._solids.crossings(origins, DOWN, to_table)[:, 0, 0], nan=to_table)
        return np.asarray(lowest_z - np.maximum(drops - RAY_LIFT_M, 0.0))


def lowest_height(points: Array) -> float:
    return float(np.quantile(points[:, 2], LOWEST_QUANTILE))
