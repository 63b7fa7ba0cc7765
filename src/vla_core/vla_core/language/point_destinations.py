"""Point destinations: a point or an offset in the world, grounded to the surface under it."""

from collections.abc import Sequence

import numpy as np

from vla_core.geometry import Array, Vector3, vector3
from vla_core.language.spatial_relations import DIRECTIONS, RELATION_TOLERANCES, Destination, disc_points
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.status import Refused

MIN_OFFSET_M = 0.03  # a shorter move cannot be told from the scatter of a placement
MAX_ZONE_RADIUS_M = 0.3
# A point with too little room gives way to the nearest that has enough.
MIN_ROOM_M = 0.005  # between the object and its neighbours
MAX_SHIFT_M = 0.03
MAX_SHIFT_SHARE = 1 / 3  # of the way that the object is to go
SHIFT_STEP_M = 0.005
DECIMALS = 3  # of a coordinate in metres


def offset_point(item: SceneObject, right: float = 0.0, front: float = 0.0) -> Vector3:
    """The point that many metres from the centre of the object's base. Negative is to the left, or the back."""
    if np.hypot(right, front) < MIN_OFFSET_M:
        raise Refused(f"An offset is in metres, and must be at least {MIN_OFFSET_M} long.")
    return vector3((item.foot + right * DIRECTIONS["right"] + front * DIRECTIONS["front"]).round(DECIMALS))


def destination_at(point: Sequence[float], scene: Scene, moved: Sequence[str], radius: float = 0.0) -> Destination:
    """The place for the objects `moved` on the first surface under [x, y, z], or on the highest one at [x, y].

    With a radius, anywhere that near will do, and the place is on something fixed. Raises `Refused` if there is none.
    """
    if not 0 <= radius <= MAX_ZONE_RADIUS_M:
        raise Refused(f"The radius of a place must be from 0 to {MAX_ZONE_RADIUS_M} m.")
    height = point[2] if len(point) == 3 else max(item.bounds.high[2] for item in scene.objects)
    origin = np.array([point[0], point[1], height + RELATION_TOLERANCES.max_height_m])
    candidates = [item for item in scene.without(*moved).objects if not (radius and item.movable)]
    depths = {item.name: depth for item in candidates if np.isfinite(depth := _depth_to(item, origin))}
    if not depths:
        raise Refused(
            f"There is nothing under the point {_in_words(origin)} for an object to stand on. Points are in metres."
        )
    support = scene[min(depths, key=depths.__getitem__)]
    is_too_small = support.movable and any(_footprint_m2(support) < _footprint_m2(scene[name]) for name in moved)
    if depths[support.name] <= 0 or is_too_small:
        raise _taken(origin, support)
    on_surface = origin - (0, 0, depths[support.name])
    if not radius:
        on_surface = _nearest_with_room(on_surface, scene[moved[0]], scene.without(support.name, *moved))
    return Destination("at", support.name, point=vector3(on_surface.round(DECIMALS)), radius=radius)


def _nearest_with_room(point: Array, item: SceneObject, others: Scene) -> Array:
    neighbours = [other for other in others.objects if other.bounds.high[2] > point[2] + MIN_ROOM_M]
    max_shift = min(MAX_SHIFT_M, MAX_SHIFT_SHARE * float(np.linalg.norm(point - item.foot)))
    spots = disc_points(point, max_shift, SHIFT_STEP_M)
    gaps = np.array([_gaps(item, spots, other) for other in neighbours]).reshape(-1, len(spots))
    has_room = (gaps >= MIN_ROOM_M).all(axis=0)
    if has_room.any():
        return np.asarray(spots[has_room.argmax()])
    if gaps[:, 0].min() < 0:
        raise _taken(point, neighbours[gaps[:, 0].argmin()])
    return point


def _gaps(item: SceneObject, spots: Array, other: SceneObject) -> Array:
    """With the object's base at each spot. It is between the corners of each and the shapes of the other."""
    shifts = (spots - item.foot)[:, None]
    to_other = Solids([other]).distance(item.outline + shifts).min(axis=1)
    to_item = Solids([item]).distance(other.outline - shifts).min(axis=1)
    return np.asarray(np.minimum(to_other, to_item))


def _taken(point: Array, item: SceneObject) -> Refused:
    return Refused(f"There is no room at the point {_in_words(point)}: the {item.label} ({item.name}) is in the way.")


def _in_words(point: Array) -> str:
    return f"({point[0]:.2f}, {point[1]:.2f})"


def _depth_to(item: SceneObject, origin: Array) -> float:
    """Straight down: 0 from inside the object, and NaN if it is not under the origin."""
    length = origin[2] - item.bounds.low[2]
    if length <= 0:
        return np.nan
    return float(Solids([item]).crossings(origin, np.array([0, 0, -1.0]), length)[0, 0])


def _footprint_m2(item: SceneObject) -> float:
    return float(item.bounds.size[:2].prod())
