"""Uncovering: flat things that come into view when something is taken away, and that only their colour shows."""

import numpy as np

from vla_core.geometry import Array, Bounds
from vla_core.shapes.signed_distance import Solids
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.tracking.foreground import TABLE_BAND_M
from vla_perception.tracking.surroundings import Surroundings

TABLE_CELL_M = 0.01
MIN_UNCOVERED_AREA_M2 = 2e-4  # of a patch, facing the camera
MIN_CLEARANCE_M = 0.015  # from known objects, whose feet and outlines are smeared into the table


class UncoveredPatches:
    """Remembers the cells of the table that the main camera has shown, so that each is searched only once."""

    def __init__(self, region: Bounds) -> None:
        self._origin = np.array(region.low[:2])
        self._has_been_seen = np.zeros((region.size[:2] // TABLE_CELL_M + 1).astype(int), bool)

    def find(self, surroundings: Surroundings) -> list[PointCloud]:
        """Patches at the table's level that have another colour, and show for the first time."""
        foreground = surroundings.foreground
        level = foreground.table_level_cloud(0)
        level = level[level.points[:, 2] < foreground.table.height + TABLE_BAND_M]
        is_first = not self._has_been_seen.any()
        fresh = level[~self._has_been_seen[self._cells_of(level.points)]]
        fresh = fresh[~foreground.is_at_edge(fresh, foreground.cloud)]
        self._has_been_seen[self._cells_of(fresh.points)] = True
        if is_first or not len(fresh):
            return []
        fresh = fresh[foreground.contrasts_with_table(fresh)]
        fresh = fresh[~foreground.table_colours.matches(fresh.colours)]
        known = Solids([*surroundings.fixtures, *(track.item for track in surroundings.tracks)])
        fresh = fresh[known.distance(fresh.points) > MIN_CLEARANCE_M]
        return [patch for patch in fresh.clusters() if foreground.facing_area(patch) >= MIN_UNCOVERED_AREA_M2]

    def _cells_of(self, points: Array) -> tuple[np.ndarray, ...]:
        return tuple(((points[:, :2] - self._origin) // TABLE_CELL_M).astype(int).T)
