"""Support surfaces: the tops, shelves and floors of an object, found by casting a grid of rays down through it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vla_core.geometry import Array, Bounds, Pose
from vla_core.scene import SceneObject, gravity_aligned_copy
from vla_core.shapes.signed_distance import Solids

CELL_SPACING_M = 0.01  # at least
MAX_CELLS_PER_SIDE = 60
SHAPE_INFLATION_M = 0.006  # added to every shape, so that no wall slips between two rays
MIN_HEADROOM_M = 0.02
MAX_SLOPE = 0.75  # rise over run
MIN_HALF_WIDTH_CELLS = 2  # a narrower surface is the top of a wall


@dataclass(frozen=True)
class WallProbe:
    """How a surface's walls are found: by rings of level rays from its middle, one ring above the other."""

    ray_spacing_deg: int = 45
    min_walls: int = 5  # rays of the lowest ring that must meet a wall
    lowest_m: float = 0.015  # the height of that ring over the surface
    ring_spacing_m: float = 0.005
    overshoot_m: float = 0.02  # of the rings, over the top of the grid of downward rays
    extra_length_m: float = 0.05  # of a ray, beyond the surface's size
    max_wall_gap_m: float = 0.035  # from the surface's edge to a wall
    max_flare: float = 0.25  # m that a wall may lean outwards per m of height
    rim_offset_m: float = 0.004  # from the first ring that clears a wall down to that wall's rim


WALL_PROBE = WallProbe()


@dataclass(frozen=True, eq=False)
class Surface:
    """A connected, roughly level patch on which something could stand."""

    cells: Array  # (n, 3)
    margins: Array  # m from each cell to the edge
    spacing: float  # m between cells
    headroom: float  # m; infinite in the open
    depth: float  # m up to where its walls end; 0 without any

    @property
    def covered(self) -> bool:
        return bool(np.isfinite(self.headroom))

    @property
    def walled(self) -> bool:
        return self.depth > 0

    @property
    def area(self) -> float:
        return len(self.cells) * self.spacing**2

    @cached_property
    def centre(self) -> Array:
        """The cells' mean, at the height of the cell that is nearest to it."""
        mean = self.cells.mean(axis=0)
        nearest = np.linalg.norm(self.cells - mean, axis=1).argmin()
        return np.append(mean[:2], self.cells[nearest, 2])

    @cached_property
    def normal(self) -> Array:
        """The upward unit normal of the least-squares plane."""
        terms = np.column_stack([self.cells[:, :2], np.ones(len(self.cells))])
        slopes, *_ = np.linalg.lstsq(terms, self.cells[:, 2], rcond=None)
        return np.append(-slopes[:2], 1) / np.hypot(np.linalg.norm(slopes[:2]), 1)


def surfaces(item: SceneObject) -> list[Surface]:
    """In the world frame."""
    copy, pose = gravity_aligned_copy(item)
    return [replace(surface, cells=pose.apply(surface.cells)) for surface in _find_surfaces(copy)]


@lru_cache(maxsize=64)
def _find_surfaces(item: SceneObject) -> list[Surface]:
    half_heading = item.heading / 2
    frame = Pose(xyzw=(0, 0, np.sin(half_heading), np.cos(half_heading)))  # of the grid, along the object's edges
    bounds = Bounds.around(frame.local(item.outline))
    spacing = max(CELL_SPACING_M, bounds.size[:2].max() / MAX_CELLS_PER_SIDE)
    top_z = bounds.high[2] + 2 * MIN_HEADROOM_M
    origins = frame.apply(_ray_grid(bounds, spacing, top_z))
    solids = Solids([item])
    floors, headrooms = _floors(solids, origins, top_z, bounds.low[2])

    patches = _connected_patches(floors, MAX_SLOPE * spacing)
    found = []
    for patch in np.unique(patches[np.isfinite(floors)]):
        in_patch = patches == patch
        x, y, level = np.nonzero(in_patch)
        cells_to_edge = distance_transform_edt(np.pad(in_patch.any(axis=2), 1))[x + 1, y + 1]
        if cells_to_edge.max() >= MIN_HALF_WIDTH_CELLS:
            cells = np.column_stack([origins[x, y, :2], floors[x, y, level]])
            depth = _wall_height(solids, frame, cells, cells[cells_to_edge.argmax()], top_z)
            headroom = float(np.quantile(headrooms[x, y, level], 0.5, method="higher"))
            found.append(Surface(cells, spacing * (cells_to_edge - 0.5), spacing, headroom, depth))
    return found


def _ray_grid(bounds: Bounds, spacing: float, height: float) -> Array:
    """Points (x, y, 3), centred over the bounds."""
    counts = (bounds.size[:2] // spacing).astype(int) + 1
    indices = np.moveaxis(np.indices(tuple(counts)), 0, -1)
    xy = bounds.centre[:2] + spacing * (indices - (counts - 1) / 2)
    return np.dstack([xy, np.full(counts, height)])


def _floors(solids: Solids, origins: Array, top_z: float, bottom_z: float) -> tuple[Array, Array]:
    """The heights (x, y, level) at which the rays enter a shape, NaN with too little headroom, and that headroom."""
    spans = solids.crossings(origins, np.array([0, 0, -1.0]), top_z - bottom_z, SHAPE_INFLATION_M)
    entries, exits = spans[..., 0], spans[..., 1]
    floors = top_z - entries - SHAPE_INFLATION_M
    gaps = entries[..., 1:] - exits[..., :-1] + 2 * SHAPE_INFLATION_M
    headrooms = np.dstack([np.full(origins.shape[:2], np.inf), gaps])
    floors[~(headrooms > MIN_HEADROOM_M + 2 * SHAPE_INFLATION_M)] = np.nan
    return floors, headrooms


def _connected_patches(floors: Array, max_rise: float) -> np.ndarray:
    """Numbers the floors (x, y, level), so that neighbours at about one height share a number."""
    node_ids = np.arange(floors.size).reshape(floors.shape)
    links = []
    for heights, nodes in ((floors, node_ids), (np.swapaxes(floors, 0, 1), np.swapaxes(node_ids, 0, 1))):
        rises = np.abs(heights[:-1, :, :, None] - heights[1:, :, None, :])
        row, column, level, next_level = np.nonzero(rises < max_rise)
        links.append([nodes[row, column, level], nodes[row + 1, column, next_level]])
    sources, targets = np.hstack(links)
    graph = coo_array((np.ones(len(sources)), (sources, targets)), shape=(floors.size,) * 2)
    _, components = connected_components(graph, directed=False)
    return np.asarray(components).reshape(floors.shape)


def _wall_height(solids: Solids, frame: Pose, cells: Array, middle: Array, top_z: float) -> float:
    """The height at which the lowest wall ends; 0 unless there are walls on most sides."""
    probe = WALL_PROBE
    angles = np.radians(np.arange(0, 360, probe.ray_spacing_deg))
    directions = frame.apply(np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)]))
    heights = np.arange(probe.lowest_m, top_z - middle[2] + probe.overshoot_m, probe.ring_spacing_m)
    origins = middle + np.outer(heights, (0, 0, 1))[:, None]
    length = float(np.ptp(cells, axis=0).max()) + probe.extra_length_m
    first_hits = solids.crossings(origins, directions, length, SHAPE_INFLATION_M / 3)[..., 0, 0]
    to_edge = ((cells - middle) @ directions.T).max(axis=0)
    is_wall = first_hits < to_edge + probe.max_wall_gap_m + probe.max_flare * heights[:, None]
    walls_per_ring = is_wall.sum(axis=1)
    if walls_per_ring[0] < probe.min_walls:
        return 0.0
    return float(heights[np.argmax(walls_per_ring < walls_per_ring[0])] - probe.rim_offset_m)
