"""Scene facts: where each object is, in the words of an answer."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.descriptions import in_colour
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.scene import Scene, SceneObject

CM_PER_M = 100
EVIDENCE_REMARKS = {
    "occluded": " It is hidden now, and was last seen there.",
    "predicted": " No camera has seen it since the hand moved it.",
}


@dataclass(frozen=True)
class RuleAnswer:
    """An answer that was read from a scene or a record."""

    text: str
    gist: str  # its few words that tell it from other answers, for `matching_choice`
    objects: tuple[str, ...] = ()  # the names of those that it is about
    seen: bool = True


@dataclass(frozen=True)
class SceneFacts:
    """A scene, with what it cannot tell by itself."""

    scene: Scene
    perceived: bool  # it comes from cameras, which may miss an object or fail to name it
    held: Collection[str] = ()
    handed_over: Collection[str] = ()  # these stand in the scene where they were before
    never_moved: Collection[str] = ()  # by a mission

    @property
    def loose(self) -> list[SceneObject]:
        """The named objects that can be moved, other than containers with something in them."""
        supports = filter(None, map(self._support, self.scene.objects))
        holders = {holder.name for relation, holder in supports if relation == "in"}
        return [item for item in self.scene.objects if item.movable and item.name not in holders]

    @property
    def unnamed_count(self) -> int:
        return sum(item.label == UNKNOWN_LABEL for item in self.scene.objects)

    def place_of(self, item: SceneObject) -> SceneObject | None:
        """What it is in or on, which may be the table. None if it is in a hand, or nowhere in view."""
        if item.name in (*self.held, *self.handed_over) or item.evidence == "missing":
            return None
        if support := self._support(item):
            return support[1]
        tables = [other for other in self.scene.objects if other.is_furniture and item.is_at("on", other)]
        return max(tables, key=lambda table: table.bounds.high[2], default=None)

    def is_left_out(self, item: SceneObject) -> bool:
        place = self.place_of(item)
        return bool(place and place.is_furniture)

    def whereabouts(self, item: SceneObject) -> str:
        if item.name in self.handed_over:
            return "handed over to the person"
        if item.name in self.held:
            return "in the robot's gripper"
        if item.evidence == "missing":
            return "no longer where it was seen"
        if support := self._support(item):
            return f"{support[0]} the {self._label(support[1])}"
        table = self.place_of(item)
        return f"on the {table.label}" if table else "off the table, on the floor"

    def sentence(self, item: SceneObject) -> str:
        """An object on the table is placed by its nearest neighbour."""
        neighbours = [other for other in self.scene.without(item.name).objects if self._is_landmark(other)]
        nearby = ""
        if self.is_left_out(item) and neighbours:
            nearest = min(neighbours, key=lambda other: _distance_m(item, other))
            nearby = f", {CM_PER_M * _distance_m(item, nearest):.0f} cm from the {in_colour(nearest)}"
        return f"The {in_colour(item)} is {self.whereabouts(item)}{nearby}.{EVIDENCE_REMARKS.get(item.evidence, '')}"

    def answer(self, text: str, gist: str, items: Sequence[SceneObject]) -> RuleAnswer:
        """It is a guess if cameras have not seen one of the objects where it is taken to be."""
        seen = all(item.evidence in ("seen", "occluded") for item in items)
        return RuleAnswer(text, gist, tuple(item.name for item in items), seen)

    def _support(self, item: SceneObject) -> tuple[str, SceneObject] | None:
        """What lies on another object in a bin is in that bin."""
        present = self.scene.without(*self.handed_over)
        support = present.support_of(item) if item.movable and item.name not in self.handed_over else None
        outer = present.support_of(support[1]) if support and support[1].movable else None
        return outer if outer and outer[0] == "in" and outer[1] is not item else support

    def _label(self, item: SceneObject) -> str:
        return f"{self.scene[item.parent].label}'s {item.label}" if item.parent else item.label

    def _is_landmark(self, item: SceneObject) -> bool:
        is_there = item.name not in self.handed_over and item.evidence != "missing"
        return is_there and not (item.is_furniture or item.label == UNKNOWN_LABEL or self._support(item))


def listing(items: Sequence[SceneObject]) -> str:
    """As "the red can and 2 white paper balls"."""
    labels = [in_colour(item) for item in items]
    parts = [
        f"{labels.count(each)} {each}s" if labels.count(each) > 1 else f"the {each}" for each in dict.fromkeys(labels)
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "nothing"


def _distance_m(item: SceneObject, other: SceneObject) -> float:
    return float(np.linalg.norm((item.foot - other.foot)[:2]))
