"""Where "in", "on" or "to the left of" is, from the shapes alone.

Directions are those of someone who faces the robot: the front is +x, and the right is +y.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.shapes.support_surfaces import SPACING, Surface, surfaces
from vla_core.status import Refused

DIRECTIONS = {
    name: np.array(direction, float)
    for name, direction in {"front": (1, 0, 0), "back": (-1, 0, 0), "right": (0, 1, 0), "left": (0, -1, 0)}.items()
}
WORDS = {
    "in": "in",
    "on": "on",
    "under": "under",
    "beside": "next to",
    "between": "between",
    "front": "in front of",
    "back": "behind",
    "left": "to the left of",
    "right": "to the right of",
}
SECTIONS = ("", "top", "shelf", "bottom", "middle", *DIRECTIONS)
NEAR = 0.08  # m between an object and another that it is beside
STANDING = 0.04  # m above a surface, at most
TRAY_HEIGHT_M = 0.03  # at most
TRAY_RIM_M = 0.004  # over its floor, at least


@dataclass(frozen=True)
class Destination:
    relation: str  # a key of WORDS
    target: str  # an object's name
    section: str = ""  # of the target, one of SECTIONS: a compartment, a level or a side
    other: str = ""  # for `between`


@dataclass(frozen=True, eq=False)
class PlacementRegion:
    cells: Array  # (n, 3) where an object may stand
    aim: Array
    support: SceneObject
    inside: bool = False
    headroom: float = np.inf
    normal: Array = field(default_factory=lambda: np.array([0, 0, 1.0]))
    depth: float = 0.0  # m from its floor to its rim

    @property
    def covered(self) -> bool:
        return bool(np.isfinite(self.headroom))


def locate(destination: Destination, scene: Scene, item: SceneObject) -> PlacementRegion:
    target = scene[destination.target]
    if destination.relation not in ("in", "on", "under"):
        return _beside(destination, scene, item)
    surface = _surface(destination, target)
    if surface is None and destination.relation == "under":
        spots = _around(target.foot, target.bounds.size[:2].min() / 4)
        return replace(_on_the_ground(spots, spots[0], target, scene.without(item.name)), headroom=_headroom(target))
    if surface is None:
        where = f"{destination.section} part".strip() if destination.section else "surface"
        raise Refused(f"The {target.label} has no {where} that anything can be put {destination.relation}.")
    cells = surface.cells[surface.margins >= min(0.015, surface.margins.max())]
    aim, side = surface.centre, DIRECTIONS.get(destination.section)
    if side is not None and len(_compartments(target)) < 2:
        cells = cells[(cells - aim) @ side > 0]
        aim = cells.mean(axis=0)
    elif target.is_furniture and not destination.section:
        aim = np.append(item.foot[:2], aim[2])
    if target.is_furniture:  # whose cells are far apart
        return _on_the_ground(_around(aim, 0.25, 3 * SPACING), aim, None, Scene((target,)))
    inside = (surface.walled or is_tray(target)) and destination.relation == "in"
    return PlacementRegion(cells, aim, target, inside, surface.headroom, surface.normal, surface.depth)


def is_at(item: SceneObject, destination: Destination, scene: Scene) -> bool:
    target, relation, section = scene[destination.target], destination.relation, destination.section
    if relation in ("in", "on") and not (section or (relation == "on" and _has_shelves(target))):
        on_another = target.is_furniture and item.foot[2] > target.bounds.high[2] + 0.005
        return item.is_at(relation, target) and not on_another
    if relation in DIRECTIONS or relation == "beside":
        sides = DIRECTIONS.values() if relation == "beside" else [DIRECTIONS[relation]]
        level = abs(item.foot[2] - target.foot[2]) < STANDING and not target.covers(item.foot)
        return bool(level and any(_to_one_side(item, _whole(target, scene), side) for side in sides))
    place = locate(destination, scene, item)
    cells = place.aim[None] if relation == "between" or (target.is_furniture and section) else place.cells
    away = np.linalg.norm(cells[:, :2] - item.bounds.centre[:2], axis=1)
    height = item.foot[2] - cells[away.argmin(), 2]
    sunk = 0.015 + np.linalg.norm(place.normal[:2]) * item.bounds.size.max()
    return bool(away.min() < (NEAR / 2 if len(cells) == 1 else 0.025) and -sunk < height < STANDING)


def is_container(item: SceneObject) -> bool:
    return bool(_compartments(item))


def is_tray(item: SceneObject) -> bool:
    """A fixed, shallow container, whose rim is too low to count as walls."""
    if item.movable or item.is_furniture or item.bounds.size[2] > TRAY_HEIGHT_M:
        return False
    return any(floor.centre[2] < item.bounds.high[2] - TRAY_RIM_M for floor in surfaces(item))


def _headroom(item: SceneObject) -> float:
    """Under its middle; all of its height, if it is open there."""
    return float(np.fmin(Solids([item]).crossings(item.foot, np.array([0, 0, 1.0]), 1.0)[0, 0], item.bounds.size[2]))


def _compartments(item: SceneObject) -> list[Surface]:
    walled = [surface for surface in surfaces(item) if surface.walled]
    return [surface for surface in walled if surface.area > max(other.area for other in walled) / 8]


def _has_shelves(item: SceneObject) -> bool:
    return not (item.movable or item.is_furniture) and any(surface.covered for surface in surfaces(item))


def _surface(destination: Destination, target: SceneObject) -> Surface | None:
    every, section = surfaces(target), destination.section
    large = [surface for surface in every if surface.area > max(other.area for other in every) / 3]
    shelves = sorted((surface for surface in large if surface.covered), key=lambda surface: surface.centre[2])
    if destination.relation == "under":
        return shelves[0] if shelves and shelves[0].centre[2] < target.foot[2] + STANDING else None
    if section in ("shelf", "bottom") and shelves:
        return shelves[-1 if section == "shelf" else 0]
    if destination.relation == "in" and (compartments := _compartments(target)):
        if section in DIRECTIONS:
            return max(compartments, key=lambda surface: surface.centre @ DIRECTIONS[section])
        if section == "middle":
            return min(compartments, key=lambda surface: np.linalg.norm(surface.centre - target.foot))
        return max(compartments, key=lambda surface: round(surface.area, 3))
    return max((surface for surface in large if not surface.covered), key=lambda s: s.centre[2], default=None)


def _whole(target: SceneObject, scene: Scene) -> tuple[Array, Array]:
    """The middle and the outline of an object with its parts."""
    return target.foot, np.vstack([each.outline for each in (target, *scene.parts(target.name))])


def _to_one_side(item: SceneObject, whole: tuple[Array, Array], side: Array) -> bool:
    (middle, outline), across = whole, np.cross(side, (0, 0, 1))
    gap = (item.outline @ side).min() - (outline @ side).max()
    return bool(-0.02 < gap < NEAR and abs((item.foot - middle) @ across) < np.ptp(outline @ across) / 2 + 0.02)


def _beside(destination: Destination, scene: Scene, item: SceneObject) -> PlacementRegion:
    target, others = scene[destination.target], scene.without(item.name)
    if destination.relation == "between":
        aim = (target.foot + scene[destination.other].foot) / 2
        return _on_the_ground(_around(aim, 0.03), aim, target, others)
    (middle, outline), aims = _whole(target, scene), []
    for side in DIRECTIONS.values() if destination.relation == "beside" else [DIRECTIONS[destination.relation]]:
        half = item.bounds.size[:2].min() / 2
        gap = np.clip(half / 2, 0.015, NEAR / 2)  # in proportion, as a person would leave it
        aims.append(middle + side * (((outline - middle) @ side).max() + gap + half))
    nearest = min(aims, key=lambda aim: float(np.linalg.norm(aim - item.foot)))
    return _on_the_ground(np.vstack([_around(aim, 0.035) for aim in aims]), nearest, target, others)


def _around(middle: Array, reach: float, spacing: float = SPACING) -> Array:
    """A level disc of spots, the middle first."""
    steps = spacing * np.arange(-int(reach / spacing), int(reach / spacing) + 1)
    offsets = np.stack(np.meshgrid(steps, steps, [0.0]), axis=-1).reshape(-1, 3)
    away = np.linalg.norm(offsets, axis=1)
    return np.asarray(middle + offsets[np.argsort(away, kind="stable")[: np.sum(away <= reach + 1e-9)]])


def _on_the_ground(spots: Array, aim: Array, standing: SceneObject | None, scene: Scene) -> PlacementRegion:
    """Those of the spots that lie on what an object stands on, or else on the scene's one object."""
    below = list(scene.objects)
    if standing:
        below = [other for other in below if other is not standing and other.covers(standing.foot)]
        below = [other for other in below if other.bounds.low[2] < standing.foot[2] - 0.002]
    starts = spots + np.array([0, 0, STANDING])
    depths = Solids(below).crossings(starts, np.array([0, 0, -1.0]), 2 * STANDING)[:, 0, 0]
    cells = (starts - np.outer(depths, (0, 0, 1)))[depths > 0]
    if not len(cells):
        raise Refused("There is nothing there for it to stand on.")
    support = min(below, key=lambda other: float(Solids([other]).distance(cells[0])))
    return PlacementRegion(cells, np.append(aim[:2], np.median(cells[:, 2])), support)
