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
        lowest_z = max(lowest_height(points), self._table_z)
        middle = Bounds.around(points).centre
        origins = middle + RAY_SPREAD * (points[:: len(points) // MAX_RAYS + 1] - middle)
        origins[:, 2] = lowest_z + RAY_LIFT_M
        to_table = lowest_z + RAY_LIFT_M - self._table_z
        drops = np.nan_to_num(self._solids.crossings(origins, DOWN, to_table)[:, 0, 0], nan=to_table)
        return lowest_z - max(0.0, float(np.quantile(drops, 0.5, method="lower")) - RAY_LIFT_M)

    def gap_under(self, item: SceneObject) -> float:
        """How far the object would fall."""
        return max(0.0, item.bounds.low[2] - self.height_under(item.outline))


def lowest_height(points: Array) -> float:
    return float(np.quantile(points[:, 2], LOWEST_QUANTILE))
