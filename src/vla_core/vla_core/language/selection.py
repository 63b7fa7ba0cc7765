"""Selection by geometry: which of several objects is the left one, the largest, or the one next to another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.language.spatial_relations import DIRECTIONS, Destination, is_at
from vla_core.scene import Scene, SceneObject

POSITION_AXES = {**DIRECTIONS, "top": np.array([0, 0, 1.0]), "bottom": np.array([0, 0, -1.0])}
Objects = Sequence[SceneObject]


@dataclass(frozen=True)
class ReferenceThresholds:
    """How clearly a description must fit an object to pick it out. They are looser than those for placing."""

    min_position_lead_m: float = 0.02  # by which the leftmost or the nearest object must beat the next
    min_size_lead_m: float = 0.005  # the same for the diagonal of the largest or the smallest
    max_beside_gap_m: float = 0.2  # between two outlines
    max_beside_height_m: float = 0.08  # between their bases
    min_direction_offset_m: float = 0.02  # in the direction that is named, such as to the left
    min_direction_cosine: float = 0.3  # between that direction and the whole offset


REFERENCE_THRESHOLDS = ReferenceThresholds()


def by_position(items: Objects, position: str) -> Objects:
    parents = {item.parent for item in items}
    if len(parents) != 1:  # each cabinet has a top drawer of its own
        siblings = ([item for item in items if item.parent == parent] for parent in sorted(parents))
        return [item for group in siblings for item in by_position(group, position)]
    if position != "middle":
        return _clear_winner(items, lambda item: float(_closed_centroid(item) @ POSITION_AXES[position]))
    widest_axis = np.ptp([_closed_centroid(item) for item in items], axis=0).argmax()
    if len(items) % 2:
        ranked = sorted(items, key=lambda item: _closed_centroid(item)[widest_axis])
        return [ranked[len(items) // 2]]
    if items[0].joint:
        return []
    return _clear_winner(items, lambda item: -abs(item.centroid[1]))  # the one straight ahead of the robot


def by_ordinal(items: Objects, index: int) -> Objects:
    """Only moving parts are counted, from the top."""
    if not all(item.joint for item in items):
        return []
    return sorted(items, key=lambda item: -item.centroid[2])[index : index + 1]


def by_size(items: Objects, largest: bool) -> Objects:
    sign = 1 if largest else -1
    min_lead = REFERENCE_THRESHOLDS.min_size_lead_m
    return _clear_winner(items, lambda item: sign * float(np.linalg.norm(item.bounds.size)), min_lead)


def by_distance(items: Objects, landmark: SceneObject, nearest: bool) -> Objects:
    sign = -1 if nearest else 1
    return _clear_winner([item for item in items if item is not landmark], lambda item: sign * _gap(item, landmark))


def at_centre_of(items: Objects, landmark: SceneObject) -> Objects:
    return _clear_winner(items, lambda item: -float(np.linalg.norm((item.foot - landmark.bounds.centre)[:2])))


def by_support(items: Objects, relations: tuple[str, ...], places: Objects, scene: Scene) -> Objects:
    """Those in or on one of the places. A drawer, and what lies in the drawer, are in their cabinet."""
    parts = [part for place in places for part in scene.parts(place.name)] if "in" in relations else []

    def is_supported(item: SceneObject) -> bool:
        others = (place for place in (*places, *parts) if place is not item)
        return any(item.is_at(relation, place) for place in others for relation in relations)

    supported = [item for item in items if item in parts or is_supported(item)]
    if supported or "on" not in relations:
        return supported
    # Of a small support, cameras may see only a strip beside what stands on it.
    return [item for item in items if any(item.hides_from_above(place) for place in places if place is not item)]


def by_relation(items: Objects, relation: str, landmarks: Objects, scene: Scene) -> Objects:
    """Those under, beside or to one side of any landmark, the nearest first."""
    return _ranked(items, lambda item: max(_relation_score(item, relation, other, scene) for other in landmarks))


def between(items: Objects, one: SceneObject, other: SceneObject) -> Objects:
    """Those in the circle that has the two as its diameter, the nearest to its centre first."""
    radius = np.linalg.norm((one.foot - other.foot)[:2]) / 2

    def score(item: SceneObject) -> float:
        from_midpoint = float(np.linalg.norm((item.foot - (one.foot + other.foot) / 2)[:2]))
        return -from_midpoint if from_midpoint < radius and item not in (one, other) else -np.inf

    return _ranked(items, score)


def _ranked(items: Objects, score: Callable[[SceneObject], float]) -> Objects:
    """The highest score first, and without those that score minus infinity."""
    scores = {item.name: score(item) for item in items}
    return sorted((item for item in items if scores[item.name] > -np.inf), key=lambda item: -scores[item.name])


def _clear_winner(
    items: Objects, score: Callable[[SceneObject], float], min_lead: float = REFERENCE_THRESHOLDS.min_position_lead_m
) -> Objects:
    """The object with the highest score; none if it is too close to call."""
    ranked = _ranked(items, score)
    return ranked[:1] if len(ranked) < 2 or score(ranked[0]) - score(ranked[1]) > min_lead else []


def _relation_score(item: SceneObject, relation: str, other: SceneObject, scene: Scene) -> float:
    """Higher for a nearer object; minus infinity if the relation does not hold."""
    limits = REFERENCE_THRESHOLDS
    if item is other:
        holds = False
    elif relation == "under":
        holds = other.is_at("on", item) or is_at(item, Destination("under", other.name), scene)
    elif relation == "beside":
        same_level = abs(item.foot[2] - other.foot[2]) < limits.max_beside_height_m
        holds = same_level and _gap(item, other) < limits.max_beside_gap_m and not other.covers(item.foot)
    else:
        offset = (item.foot - other.foot) * (1, 1, 0)
        min_offset = max(limits.min_direction_offset_m, limits.min_direction_cosine * np.linalg.norm(offset))
        holds = offset @ DIRECTIONS[relation] > min_offset
    return -_gap(item, other) if holds else -np.inf


def _closed_centroid(item: SceneObject) -> Array:
    """A drawer is the left or the middle one by where it is when closed."""
    if item.joint is None:
        return item.centroid
    (closing,) = item.joint.motions(np.array([item.joint.at(0)]))
    return np.asarray(closing[:3, :3] @ item.centroid + closing[:3, 3])


def _gap(item: SceneObject, other: SceneObject) -> float:
    """Between two outlines, along the level line through their bases."""
    direction = (other.foot - item.foot) * (1, 1, 0)
    direction /= max(float(np.linalg.norm(direction)), 1e-9)
    return float((other.outline @ direction).min() - (item.outline @ direction).max())
