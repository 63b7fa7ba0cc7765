"""Spatial relations: the region that "in", "on" or "to the left of" means, and whether an object is there.

Both follow from the shapes alone. Directions are those of someone who faces the robot: the front is +x, and the right
is +y.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vla_core.geometry import Array, Vector3
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.shapes.support_surfaces import CELL_SPACING_M, Surface, surfaces
from vla_core.status import Refused

DIRECTIONS = {
    name: np.array(direction, float)
    for name, direction in {"front": (1, 0, 0), "back": (-1, 0, 0), "right": (0, 1, 0), "left": (0, -1, 0)}.items()
}
RELATION_WORDS = {
    "in": "in",
    "on": "on",
    "under": "under",
    "beside": "next to",
    "between": "between",
    "front": "in front of",
    "back": "behind",
    "left": "to the left of",
    "right": "to the right of",
    "at": "at a point on",
}
SECTIONS = ("", "top", "shelf", "bottom", "middle", *DIRECTIONS)


@dataclass(frozen=True)
class RelationTolerances:
    """How closely an object must lie at a destination to count as there."""

    max_height_m: float = 0.04  # of its base over the surface, or over the base of what it is beside
    max_sunk_m: float = 0.015  # of its base under a level surface; a slope adds to this
    max_over_furniture_m: float = 0.005  # higher over a table, it lies on something else
    max_cell_distance_m: float = 0.025  # from its centre to the nearest cell of a region
    max_point_distance_m: float = 0.04  # from its centre to a destination that is one point
    max_past_zone_m: float = 0.015  # from its base to the point or the zone of the relation `at`
    max_side_gap_m: float = 0.08  # between its outline and that of what it is beside
    max_side_overlap_m: float = 0.02  # of those outlines
    max_side_offset_m: float = 0.02  # by which its base may lie past either end of that side


@dataclass(frozen=True)
class RegionSizes:
    """The extent of the regions in which an object may be placed."""

    edge_margin_m: float = 0.015  # kept from a surface's edge, where the surface is wide enough
    furniture_radius_m: float = 0.25  # round the aim on a table
    furniture_spacing_m: float = 3 * CELL_SPACING_M
    point_slack_m: float = 0.01  # round the point of the relation `at`, where its zone is smaller
    between_radius_m: float = 0.03
    beside_radius_m: float = 0.035
    min_beside_gap_m: float = 0.015  # the gap is a quarter of the object's width, within these bounds
    max_beside_gap_m: float = 0.04
    min_support_drop_m: float = 0.002  # by which a support reaches lower than the base of what stands on it


@dataclass(frozen=True)
class SurfaceThresholds:
    """Which of an object's surfaces count as what."""

    max_tray_height_m: float = 0.03
    min_tray_rim_m: float = 0.004  # over the tray's floor
    max_compartment_area_ratio: float = 8  # of the largest walled surface to one that counts as a compartment
    max_shelf_area_ratio: float = 3  # of the largest surface to one that counts as a shelf or a top


RELATION_TOLERANCES = RelationTolerances()
REGION_SIZES = RegionSizes()
SURFACE_THRESHOLDS = SurfaceThresholds()


@dataclass(frozen=True)
class Destination:
    """A place, given as a relation to one or two objects, or as a point in the world."""

    relation: str  # a key of RELATION_WORDS
    target: str  # an object's name; for `at`, the support under the point
    section: str = ""  # of the target, one of SECTIONS: a compartment, a level or a side
    other: str = ""  # for `between`
    point: Vector3 | None = None  # for `at`: where the centre of the object's base is to be, in the world frame
    radius: float = 0.0  # m, for `at`: of the zone round the point, anywhere in which will do


@dataclass(frozen=True, eq=False)
class PlacementRegion:
    """The points of a support at which an object is at its destination."""

    cells: Array  # (n, 3) where an object may stand
    aim: Array  # the preferred point
    support: SceneObject
    inside: bool = False  # the object goes into the support, not onto it
    headroom: float = np.inf  # m
    normal: Array = field(default_factory=lambda: np.array([0, 0, 1.0]))
    depth: float = 0.0  # m from its floor to its rim

    @property
    def covered(self) -> bool:
        return bool(np.isfinite(self.headroom))


def placement_region(destination: Destination, scene: Scene, item: SceneObject) -> PlacementRegion:
    """The region in which to place `item`. Raises `Refused` if the target has no such place."""
    target = scene[destination.target]
    if destination.point is not None:
        aim = np.array(destination.point)
        return _region_on([target], disc_points(aim, max(destination.radius, REGION_SIZES.point_slack_m)), aim)
    if destination.relation == "between":
        aim = (target.foot + scene[destination.other].foot) / 2
        spots = disc_points(aim, REGION_SIZES.between_radius_m)
        return _region_on(_supports_of(target, scene.without(item.name)), spots, aim)
    if destination.relation not in ("in", "on", "under"):
        return _region_beside(destination, scene, item)
    surface = _select_surface(destination, target)
    if surface is not None:
        return _region_on_surface(surface, destination, target, item)
    if destination.relation == "under":
        spots = disc_points(target.foot, target.bounds.size[:2].min() / 4)
        region = _region_on(_supports_of(target, scene.without(item.name)), spots, spots[0])
        return replace(region, headroom=_headroom_under(target))
    where = f"{destination.section} part" if destination.section else "surface"
    raise Refused(f"The {target.label} has no {where} that anything can be put {destination.relation}.")


def is_at(item: SceneObject, destination: Destination, scene: Scene) -> bool:
    limits = RELATION_TOLERANCES
    target = scene[destination.target]
    relation = destination.relation
    if destination.point is not None:
        offset = item.foot - destination.point
        is_near = np.linalg.norm(offset[:2]) < destination.radius + limits.max_past_zone_m
        return bool(is_near and -limits.max_sunk_m < offset[2] < limits.max_height_m)
    if relation in ("in", "on") and not destination.section and not (relation == "on" and _has_shelves(target)):
        on_another = target.is_furniture and item.foot[2] > target.bounds.high[2] + limits.max_over_furniture_m
        return item.is_at(relation, target) and not on_another
    if relation in DIRECTIONS or relation == "beside":
        same_level = abs(item.foot[2] - target.foot[2]) < limits.max_height_m
        if not same_level or target.covers(item.foot):
            return False
        outline = _outline_with_parts(target, scene)
        return any(_is_to_side(item, target.foot, outline, side) for side in _sides(relation))

    region = placement_region(destination, scene, item)
    is_one_point = relation == "between" or (target.is_furniture and destination.section)
    cells = region.aim[None] if is_one_point else region.cells
    distances = np.linalg.norm(cells[:, :2] - item.bounds.centre[:2], axis=1)
    max_distance = limits.max_point_distance_m if len(cells) == 1 else limits.max_cell_distance_m
    height = item.foot[2] - cells[distances.argmin(), 2]
    max_sunk = limits.max_sunk_m + np.linalg.norm(region.normal[:2]) * item.bounds.size.max()
    return bool(distances.min() < max_distance and -max_sunk < height < limits.max_height_m)


def is_container(item: SceneObject) -> bool:
    return bool(_compartments(item))


def is_tray(item: SceneObject) -> bool:
    """A fixed, shallow container, whose rim is too low to count as walls."""
    limits = SURFACE_THRESHOLDS
    if item.movable or item.is_furniture or item.bounds.size[2] > limits.max_tray_height_m:
        return False
    return any(floor.centre[2] < item.bounds.high[2] - limits.min_tray_rim_m for floor in surfaces(item))


# In, on and under


def _large_surfaces(candidates: list[Surface], max_area_ratio: float) -> list[Surface]:
    largest = max((surface.area for surface in candidates), default=0.0)
    return [surface for surface in candidates if surface.area > largest / max_area_ratio]


def _compartments(item: SceneObject) -> list[Surface]:
    walled = [surface for surface in surfaces(item) if surface.walled]
    return _large_surfaces(walled, SURFACE_THRESHOLDS.max_compartment_area_ratio)


def _has_shelves(item: SceneObject) -> bool:
    return not (item.movable or item.is_furniture) and any(surface.covered for surface in surfaces(item))


def _select_surface(destination: Destination, target: SceneObject) -> Surface | None:
    section = destination.section
    large = _large_surfaces(surfaces(target), SURFACE_THRESHOLDS.max_shelf_area_ratio)
    shelves = sorted((surface for surface in large if surface.covered), key=lambda surface: surface.centre[2])
    if destination.relation == "under":
        has_ground_shelf = shelves and shelves[0].centre[2] < target.foot[2] + RELATION_TOLERANCES.max_height_m
        return shelves[0] if has_ground_shelf else None
    if section == "shelf" and shelves:
        return shelves[-1]
    if section == "bottom" and shelves:
        return shelves[0]
    compartments = _compartments(target) if destination.relation == "in" else []
    if not compartments:
        tops = (surface for surface in large if not surface.covered)
        return max(tops, key=lambda surface: surface.centre[2], default=None)
    if section in DIRECTIONS:
        return max(compartments, key=lambda surface: surface.centre @ DIRECTIONS[section])
    if section == "middle":
        return min(compartments, key=lambda surface: np.linalg.norm(surface.centre - target.foot))
    return max(compartments, key=lambda surface: round(surface.area, 3))


def _region_on_surface(
    surface: Surface, destination: Destination, target: SceneObject, item: SceneObject
) -> PlacementRegion:
    cells = surface.cells[surface.margins >= min(REGION_SIZES.edge_margin_m, surface.margins.max())]
    aim = surface.centre
    if destination.section in DIRECTIONS and len(_compartments(target)) < 2:  # that half of the one surface
        cells = cells[(cells - aim) @ DIRECTIONS[destination.section] > 0]
        aim = cells.mean(axis=0)
    elif target.is_furniture and not destination.section:
        aim = np.append(item.foot[:2], aim[2])
    if target.is_furniture:  # whose own cells are far apart
        spots = disc_points(aim, REGION_SIZES.furniture_radius_m, REGION_SIZES.furniture_spacing_m)
        return _region_on([target], spots, aim)
    inside = (surface.walled or is_tray(target)) and destination.relation == "in"
    return PlacementRegion(cells, aim, target, inside, surface.headroom, surface.normal, surface.depth)


def _headroom_under(item: SceneObject) -> float:
    """Under its middle; all of its height, if it is open there."""
    first_hit = Solids([item]).crossings(item.foot, np.array([0, 0, 1.0]), 1.0)[0, 0]
    return float(np.fmin(first_hit, item.bounds.size[2]))


# Beside and between


def _sides(relation: str) -> list[Array]:
    return list(DIRECTIONS.values()) if relation == "beside" else [DIRECTIONS[relation]]


def _outline_with_parts(target: SceneObject, scene: Scene) -> Array:
    return np.vstack([each.outline for each in (target, *scene.parts(target.name))])


def _is_to_side(item: SceneObject, target_foot: Array, target_outline: Array, side: Array) -> bool:
    limits = RELATION_TOLERANCES
    across = np.cross(side, (0, 0, 1))
    gap = (item.outline @ side).min() - (target_outline @ side).max()
    offset = abs((item.foot - target_foot) @ across)
    max_offset = np.ptp(target_outline @ across) / 2 + limits.max_side_offset_m
    return bool(-limits.max_side_overlap_m < gap < limits.max_side_gap_m and offset < max_offset)


def _region_beside(destination: Destination, scene: Scene, item: SceneObject) -> PlacementRegion:
    """A disc on each side that the relation allows. The aim is the one that is nearest to the object."""
    target = scene[destination.target]
    outline = _outline_with_parts(target, scene)
    half_width = item.bounds.size[:2].min() / 2
    gap = np.clip(half_width / 2, REGION_SIZES.min_beside_gap_m, REGION_SIZES.max_beside_gap_m)
    aims = []
    for side in _sides(destination.relation):
        to_edge = ((outline - target.foot) @ side).max()
        aims.append(target.foot + side * (to_edge + gap + half_width))
    nearest = min(aims, key=lambda aim: float(np.linalg.norm(aim - item.foot)))
    spots = np.vstack([disc_points(aim, REGION_SIZES.beside_radius_m) for aim in aims])
    return _region_on(_supports_of(target, scene.without(item.name)), spots, nearest)


def disc_points(centre: Array, radius: float, spacing: float = CELL_SPACING_M) -> Array:
    """The points of a level grid within a radius, from the centre outwards."""
    steps = spacing * np.arange(-int(radius / spacing), int(radius / spacing) + 1)
    offsets = np.stack(np.meshgrid(steps, steps, [0.0]), axis=-1).reshape(-1, 3)
    distances = np.linalg.norm(offsets, axis=1)
    count = np.sum(distances <= radius + 1e-9)
    return np.asarray(centre + offsets[np.argsort(distances, kind="stable")[:count]])


def _supports_of(item: SceneObject, scene: Scene) -> list[SceneObject]:
    """The objects that lie under its base."""
    covering = [other for other in scene.objects if other is not item and other.covers(item.foot)]
    return [other for other in covering if other.bounds.low[2] < item.foot[2] - REGION_SIZES.min_support_drop_m]


def _region_on(supports: Sequence[SceneObject], spots: Array, aim: Array) -> PlacementRegion:
    """The spots, projected onto the supports. Those with no support at about their height are left out."""
    max_height = RELATION_TOLERANCES.max_height_m
    origins = spots + np.array([0, 0, max_height])
    depths = Solids(supports).crossings(origins, np.array([0, 0, -1.0]), 2 * max_height)[:, 0, 0]
    cells = (origins - np.outer(depths, (0, 0, 1)))[depths > 0]
    if not len(cells):
        raise Refused("There is nothing there for it to stand on.")
    support = min(supports, key=lambda other: float(Solids([other]).distance(cells[0])))
    return PlacementRegion(cells, np.append(aim[:2], np.median(cells[:, 2])), support)
