"""From a model's steps to a plain command, with objects by id. Geometry decides which objects a reference means."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vla_core.language.reading import english
from vla_core.language.reading.proposal import (
    BARE_ACTIONS,
    EVERYTHING,
    MISSING,
    OPERATING_ACTIONS,
    PLACING_ACTIONS,
    Name,
    Reference,
    Step,
)
from vla_core.language.reading.tokens import contains
from vla_core.language.reading.wording import Wording
from vla_core.language.spatial_relations import is_container, is_tray
from vla_core.phrases import matching
from vla_core.scene import Scene
from vla_core.status import Refused

UNITS = {"millimet": "mm", "centimet": "cm", "met": "m"}
PART = rf"(?:{english.SECTION}|area|space|part|portion)"  # of a container
SIDES = ("left", "right", "front", "back", "middle")


class CommandWriter:
    """Writes the command of one proposal, and collects the doubts that arise on the way."""

    def __init__(self, wording: Wording, scene: Scene) -> None:
        self.doubts: list[str] = []
        self._wording = wording
        self._scene = scene
        self._places: set[str] = set()
        self._meant: dict[Name, list[str]] = {}  # so that a name means the same objects in a later step

    def command(self, steps: Sequence[Step]) -> str:
        """Raises `Refused` if a step is for nothing in the scene, or only for what must be left alone."""
        return ", then ".join(dict.fromkeys(self._clause(step) for step in _without_lifts(steps)))

    def _clause(self, step: Step) -> str:
        if step.action in BARE_ACTIONS:
            return step.action
        protected = self._wording.prohibitions.protected
        if any(thing.name == EVERYTHING for thing in step.things):
            things = "everything"
            loose = sorted(name for name in protected if self._scene[name].movable)
            exception = f" except {' and '.join(loose)}" if loose else ""
        else:
            things = " and ".join(dict.fromkeys(name for thing in step.things for name in self._to_move(thing)))
            exception = ""
        if step.action in PLACING_ACTIONS:
            return f"{step.action} {things} {self._place(step)}{exception}"
        if step.action == "shift":
            return f"move {things} {self._distance()} to the {step.relation}"
        if step.action in ("put away", "throw away"):
            return f"{step.action.split()[0]} {things} away{exception}"
        if step.action in OPERATING_ACTIONS:
            things = self._drawer_of(things)
        return f"{step.action} {things}"

    def _to_move(self, thing: Reference) -> list[str]:
        meant = self._objects(thing)
        allowed = [name for name in meant if name not in self._wording.prohibitions.protected]
        if not allowed:
            raise Refused(f"The words say to leave the {self._scene[meant[0]].label} alone.")
        count = thing.name.count
        if count and len(allowed) < count:
            raise Refused(f"The scene holds {len(allowed)} of the {count} that were asked for.")
        if count == 0 and len(allowed) > 1:
            self.doubts.append(f"'{thing.name.text}' could be any of {len(allowed)}.")
        lying_about_first = sorted(allowed, key=lambda name: self._scene.is_put_away(self._scene[name]))
        return allowed if count is None else lying_about_first[: count or 1]

    def _objects(self, reference: Reference) -> list[str]:
        name = reference.name
        if not all(each.ids for each in (name, *reference.landmarks)):
            raise Refused("It names something that is not in the scene.")
        if not reference.relation:
            just_used = [each for each in name.ids if each in self._places and self._scene[each].parent]
            return self._meant.get(name, just_used or list(name.ids))  # "the top drawer … close the drawer"
        fitting = self._in_relation(reference)
        where = f"{reference.relation} {' and '.join(landmark.text for landmark in reference.landmarks)}"
        if not fitting and len(name.ids) > 1:
            raise Refused(f"No {self._scene[name.ids[0]].label} is {where}.")
        if not fitting:
            self.doubts.append(f"The {self._scene[name.ids[0]].label} is not {where}.")
        self._meant[name] = fitting or list(name.ids)
        return self._meant[name]

    def _in_relation(self, reference: Reference) -> list[str]:
        label = self._scene[reference.name.ids[0]].label
        determiner = "all the" if reference.name.count is None else "the"
        landmarks = " and ".join(self._phrase(landmark) for landmark in reference.landmarks)
        relations = [reference.relation]
        if reference.relation in ("in", "on", "on top of"):
            is_central = section_of(reference.landmarks[0], self._scene) == "middle"
            relations = ["in the middle of"] if is_central else [reference.relation, "on", "in"]
        for relation in relations:
            fits = matching(self._scene, f"{determiner} {label} {relation} {landmarks}")
            if fitting := [item.name for item in fits if item.name in reference.name.ids]:
                return fitting
        return []

    def _phrase(self, landmark: Name) -> str:
        return landmark.ids[0] if len(landmark.ids) == 1 else f"the {self._scene[landmark.ids[0]].label}"

    def _place(self, step: Step) -> str:
        targets = [self._only(place) for place in step.places]
        target = targets[0]
        item = self._scene[target]
        section = section_of(step.places[0].name, self._scene)
        if section == "middle" and item.is_furniture:
            return f"in the middle of {target}"
        if section:
            return f"in the {section} compartment of {target}"
        if step.relation not in ("in", "on", "on top of"):
            return f"{step.relation} {' and '.join(targets)}"
        said = {mention.chunk.relation for mention in step.places[0].name.mentions}
        relation = "in" if said == {"in"} else step.relation
        has_inside = (
            is_container(item) or is_tray(item) or any(part.label != "knob" for part in self._scene.parts(target))
        )
        return f"{relation if has_inside or relation != 'in' else 'on'} {target}"

    def _only(self, place: Reference) -> str:
        ids = self._objects(place)
        if len(ids) > 1:
            self.doubts.append(f"'{place.name.text}' could be any of {len(ids)}.")
        self._places.add(ids[0])
        return ids[0]

    def _drawer_of(self, name: str) -> str:
        """The part that the words mention, where a step gives only what it is part of."""
        parts = {mention.ids for mention in self._wording.mentions if len(mention.ids) == 1}
        own = [part for (part,) in parts if self._scene[part].parent == name]
        return own[0] if len(own) == 1 else name

    def _distance(self) -> str:
        distances = re.findall(rf"\b{english.DISTANCE}\b", self._wording.affirmed)
        if len(distances) != 1:
            raise Refused("Say how far, as in '10 cm to the left'.")
        amount, unit = distances[0]
        return f"{amount} {UNITS.get(unit, unit)}"


def section_of(name: Name, scene: Scene) -> str:
    """The compartment, or the middle, that the words give for a place."""
    item = scene[name.ids[0]]
    for chunk in (mention.chunk for mention in name.mentions):
        words = f"{chunk.lead} {chunk.text} {chunk.trail}"
        if item.is_furniture:
            return "middle" if contains(f"{chunk.lead} {chunk.text}", english.POSITION_CUES["middle"]) else ""
        for side in SIDES:
            cue = english.POSITION_CUES[side]
            if contains(words, rf"(?:{cue})(?: \w+)? {PART}|(?:in|into|inside) the (?:{cue})(?: \w+)? of"):
                return side if not item.parent and not item.movable and is_container(item) else ""
    return ""


def _without_lifts(steps: Sequence[Step]) -> Iterator[Step]:
    """To pick a thing up and then to put it somewhere is one step."""
    lifted: dict[Name, Reference] = {}
    for step, following in zip(steps, [*steps[1:], Step("wave")], strict=True):
        moved_next = {thing.name for thing in following.things} - {MISSING}
        if step.action == "pick up" and {thing.name for thing in step.things} <= moved_next:
            lifted = {thing.name: thing for thing in step.things if thing.relation}
            continue
        yield replace(step, things=tuple(lifted.get(thing.name, thing) for thing in step.things))
        lifted = {}
