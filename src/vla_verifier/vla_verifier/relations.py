"""The verifier's spatial predicates: whether an object is in, on, under, beside or between others.

They follow from the meaning of the words: containment in a convex hull, contact from above, and bearings. None is
shared with a skill, so that one mistake cannot both misplace an object and pass it.
"""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.language.spatial_relations import DIRECTIONS, Destination
from vla_core.scene import Scene, SceneObject
from vla_verifier.polyhedra import UP, Polyhedra, footprint, hull_clearance, offsets_from_edges

CONTACT_GRID_SIDE = 9  # vertical lines along each side of an object's bounds
MAX_CONTACT_CORNERS = 200  # of each object, through which further lines go
DIVIDER_PROBE_OFFSETS = (-0.3, 0.0, 0.3)  # of a container's width, from its middle
WALLS_WITH_DIVIDER = 3  # that a level line meets, at least


@dataclass(frozen=True)
class Tolerances:
    """How far a scene may depart from the ideal of each word. They allow for shapes that cameras estimated."""

    shape_error_m: float = 0.004
    contact_gap_m: float = 0.012  # under an object that rests on another
    base_band_m: float = 0.005  # the height of what counts as an object's base
    min_depth_m: float = 0.015  # of a base under a rim, to be inside
    min_depth_share: float = 0.2  # of the container's height, if that is less
    max_tray_height_m: float = 0.03  # cameras may miss so low a rim, so what rests on it is in it
    same_level_m: float = 0.045  # between the bases of objects that stand side by side
    max_beside_gap_m: float = 0.1
    max_bearing_deg: float = 42  # from a named direction
    max_off_line_m: float = 0.06  # from the line between two objects
    max_off_midpoint_share: float = 1 / 6  # of that line: its middle third
    max_off_midpoint_m: float = 0.045  # along a short line
    max_off_middle_m: float = 0.06  # from the middle of a surface
    max_off_point_m: float = 0.02  # from a point, or from the zone round it, seen from above
    min_opening_m: float = 0.02  # between two boards or walls, for them to be two
    wall_probe_height_m: float = 0.015  # over an object's base, where the walls round it are looked for


TOLERANCES = Tolerances()


def lies_at(item: SceneObject, destination: Destination, scene: Scene) -> bool:
    target = scene[destination.target]
    match destination.relation:
        case "in":
            return is_inside(item, target) and _is_in_section(item, target, destination.section)
        case "on":
            others = scene.without(item.name).objects
            is_on_another = target.is_furniture and any(_is_held_up_by(item, other) for other in others)
            return rests_on(item, target) and not is_on_another and _is_on_section(item, target, destination.section)
        case "under":
            return _is_under(item, target)
        case "between":
            return _is_between(item, target, scene[destination.other])
        case "at":
            return _is_at_point(item, destination) and (rests_on(item, target) or is_inside(item, target))
        case side:
            return _is_beside(item, [target, *scene.parts(target.name)], DIRECTIONS.get(side))


def places_of(item: SceneObject, scene: Scene) -> list[Destination]:
    """What it is in or on, other than a table or the floor."""
    others = [other for other in scene.without(item.name).objects if not other.is_furniture]
    containers = [Destination("in", other.name) for other in others if is_inside(item, other)]
    return containers + [Destination("on", other.name) for other in others if rests_on(item, other)]


def is_inside(item: SceneObject, container: SceneObject) -> bool:
    """Its centre is over the container, and its base is within the container's convex hull, well under the rim."""
    limits = TOLERANCES
    if not _is_over(item, container):
        return False
    height = container.bounds.size[2]
    if height < limits.max_tray_height_m:
        return rests_on(item, container)
    base = _base(item)
    raised = base + UP * min(limits.min_depth_m, limits.min_depth_share * height)
    base_clearance, raised_clearance = hull_clearance(container.outline, np.array([base, raised]))
    return bool(base_clearance < limits.contact_gap_m and raised_clearance < 0)


def rests_on(item: SceneObject, support: SceneObject) -> bool:
    """Its centre is over the support, and somewhere its underside meets a top face of the support."""
    limits = TOLERANCES
    rise = item.bounds.low[2] - support.bounds.low[2]
    # Cameras see no undersides, so two stacked shapes may both reach down to the table.
    is_upper = rise > limits.shape_error_m or item.bounds.high[2] > support.bounds.high[2]
    if rise < -limits.contact_gap_m or not (is_upper and _is_over(item, support)):
        return False
    lines = _vertical_lines(item, support)
    undersides = Polyhedra(item).spans(lines, UP)[0].min(axis=1)
    _, tops = Polyhedra(support).spans(lines, UP)
    hit = np.isfinite(undersides)
    gaps = undersides[hit, None] - tops[hit]
    return bool(((gaps < limits.contact_gap_m) & (tops[hit] < item.bounds.high[2] - limits.shape_error_m / 2)).any())


def _is_held_up_by(item: SceneObject, other: SceneObject) -> bool:
    return not other.is_furniture and (is_inside(item, other) or rests_on(item, other))


def _is_over(item: SceneObject, other: SceneObject) -> bool:
    within_bounds = np.all(np.abs(item.centroid - other.bounds.centre)[:2] <= other.bounds.size[:2] / 2)
    return bool(within_bounds and hull_clearance(other.outline[:, :2], item.centroid[:2]) <= 0)


def _base(item: SceneObject) -> Array:
    """The middle of its lowest points."""
    bottom = item.bounds.low[2]
    lowest = item.outline[item.outline[:, 2] < bottom + TOLERANCES.base_band_m]
    return np.append(lowest[:, :2].mean(axis=0), bottom)


def _vertical_lines(item: SceneObject, support: SceneObject) -> Array:
    """Points at height 0, on a grid over the object and under the corners of both, where contacts are."""
    grid = np.meshgrid(*np.linspace(item.bounds.low[:2], item.bounds.high[:2], CONTACT_GRID_SIDE).T)
    corners = [each.outline[:: len(each.outline) // MAX_CONTACT_CORNERS + 1, :2] for each in (item, support)]
    points = np.vstack([np.reshape(grid, (2, -1)).T, item.centroid[None, :2], *corners])
    return np.column_stack([points, np.zeros(len(points))])


# Sections and levels


def _is_on_section(item: SceneObject, support: SceneObject, section: str) -> bool:
    boards = Polyhedra(support).layers(item.centroid, UP, TOLERANCES.min_opening_m)
    boards_above = int((boards[:, 0] > 0).sum())
    boards_below = len(boards) - boards_above
    if section == "shelf":  # the highest that has another over it
        return boards_above == 1 or len(boards) < 2
    if section == "bottom":
        return boards_below <= 1
    return (support.movable or not boards_above) and _is_in_section(item, support, section)


def _is_in_section(item: SceneObject, whole: SceneObject, section: str) -> bool:
    """A side is the last compartment that way; where there are no dividers, it is that half."""
    from_middle = (item.centroid - whole.bounds.centre) * (1, 1, 0)
    if section == "middle":
        has_divider_each_side = any(min(_walls_round(item, whole, axis)) > 1 for axis in np.eye(3)[:2])
        return has_divider_each_side or bool(np.linalg.norm(from_middle) < TOLERANCES.max_off_middle_m)
    if section not in DIRECTIONS:
        return True
    direction = DIRECTIONS[section]
    if not _has_divider(whole, direction, _wall_probe(item)[2]):
        return bool(from_middle @ direction > 0)
    behind, ahead = _walls_round(item, whole, direction)
    return behind > 1 and ahead <= 1


def _wall_probe(item: SceneObject) -> Array:
    return _base(item) + UP * TOLERANCES.wall_probe_height_m


def _walls_round(item: SceneObject, container: SceneObject, direction: Array) -> tuple[int, int]:
    """How many walls there are behind the object, and how many ahead of it."""
    walls = Polyhedra(container).layers(_wall_probe(item), direction, TOLERANCES.min_opening_m).mean(axis=1)
    return int((walls < 0).sum()), int((walls > 0).sum())


def _has_divider(container: SceneObject, direction: Array, height: float) -> bool:
    middle = np.append(container.bounds.centre[:2], height)
    across = np.cross(direction, UP) * container.bounds.size
    shapes = Polyhedra(container)
    lines = (middle + offset * across for offset in DIVIDER_PROBE_OFFSETS)
    return any(len(shapes.layers(line, direction, TOLERANCES.min_opening_m)) >= WALLS_WITH_DIVIDER for line in lines)


# On the same level


def _is_level_with(item: SceneObject, other: SceneObject) -> bool:
    return bool(abs(item.bounds.low[2] - other.bounds.low[2]) < TOLERANCES.same_level_m)


def _is_under(item: SceneObject, cover: SceneObject) -> bool:
    """Part of the cover is over it, and it stands no higher than the cover does."""
    (entries,), _ = Polyhedra(cover).spans(item.centroid[None], UP)
    is_low = item.bounds.low[2] < cover.bounds.low[2] + TOLERANCES.same_level_m
    return bool(is_low and (np.isfinite(entries) & (entries > 0)).any())


def _is_at_point(item: SceneObject, destination: Destination) -> bool:
    """The middle of its base is there. So may its centre be, if it has come to lie another way up."""
    assert destination.point is not None
    offsets = np.array([_base(item), item.bounds.centre])[:, :2] - destination.point[:2]
    return bool(np.linalg.norm(offsets, axis=1).min() < destination.radius + TOLERANCES.max_off_point_m)


def _is_between(item: SceneObject, one: SceneObject, other: SceneObject) -> bool:
    limits = TOLERANCES
    start, end = _base(one)[:2], _base(other)[:2]
    length = max(float(np.linalg.norm(end - start)), limits.shape_error_m)
    x, y = (end - start) / length
    along, across = np.abs(np.array([[x, y], [-y, x]]) @ (item.centroid[:2] - (start + end) / 2))
    max_along = max(limits.max_off_midpoint_share * length, limits.max_off_midpoint_m)
    is_level = _is_level_with(item, one) or _is_level_with(item, other)
    is_clear = not (_is_over(item, one) or _is_over(item, other))
    return bool(along < max_along and across < limits.max_off_line_m and is_level and is_clear)


def _is_beside(item: SceneObject, whole: list[SceneObject], direction: Array | None) -> bool:
    """`whole` is an object with its parts. With a direction, the bearing from its middle or its edge must agree."""
    limits = TOLERANCES
    landmark = whole[0]
    if not _is_level_with(item, landmark) or _is_over(item, landmark):
        return False
    own = footprint(item.outline)
    theirs = footprint(np.vstack([part.outline for part in whole]))
    offsets = np.vstack([offsets_from_edges(theirs, own), offsets_from_edges(own, theirs)])
    if np.linalg.norm(offsets, axis=1).min() > limits.max_beside_gap_m:
        return False
    if direction is None:
        return True
    centre = item.centroid[:2]
    bearings = np.array([centre - _base(landmark)[:2], offsets_from_edges(theirs, centre[None])[0]])
    min_cosine = np.cos(np.radians(limits.max_bearing_deg))
    return bool((bearings @ direction[:2] > min_cosine * np.linalg.norm(bearings, axis=1)).any())
