"""Objects that perception could not name, and what they mean for a goal that is about everything on the desk."""

import numpy as np

from vla_core.descriptions import count_of_objects
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.scene import Scene, SceneObject

MAX_CLUTTER_WIDTH_M = 0.075  # of its second longest side; a wider thing is equipment, such as a tray or a keyboard
MIN_CLUTTER_GAP_M = 0.005  # to any other object; what is nearer may be a part of that


def unnamed_remark(scene: Scene) -> str:
    count = len(_left_alone(scene))
    return f"The arm left {count_of_objects(count)} alone that could not be named." if count else ""


def possible_clutter(scene: Scene) -> list[str]:
    """The names of small things that lie by themselves. While there are any, the desk is not known to be clean."""
    small = [item for item in _left_alone(scene) if np.median(item.extents) < MAX_CLUTTER_WIDTH_M]
    # Two small things that touch may be the halves of one, so only other objects count as its owner.
    owners = [other for other in scene.without(*(item.name for item in small)).objects if not other.is_furniture]
    return [item.name for item in small if not any(_is_near(item, owner) for owner in owners)]


def _left_alone(scene: Scene) -> list[SceneObject]:
    """Unnamed objects, other than what is put away or serves as a place."""
    unnamed = [item for item in scene.objects if item.label == UNKNOWN_LABEL and not scene.is_put_away(item)]
    loose = [item for item in scene.objects if item.movable]
    return [place for place in unnamed if not any(item.is_at("in", place) for item in loose)]


def _is_near(item: SceneObject, other: SceneObject) -> bool:
    gaps = np.abs(item.bounds.centre - other.bounds.centre) - (item.bounds.size + other.bounds.size) / 2
    return bool(gaps.max() < MIN_CLUTTER_GAP_M)
