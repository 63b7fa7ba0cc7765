"""Ties a sentence to a scene, or says which part of it cannot be."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from vla_core.language.grammar import (
    PRONOUNS,
    Clause,
    Handover,
    Instruction,
    Lift,
    Operation,
    Placement,
    Reach,
    Wave,
    parse,
)
from vla_core.language.spatial_relations import DIRECTIONS, Destination, is_container, locate
from vla_core.language.subgoals import STATES, Give, Hold, Hover, Operate, Put, Subgoal
from vla_core.phrases import POSITION, PhraseMatch, PhraseResolver, first_that_holds, matching, position_named
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused

SECTION = re.compile(
    rf"(?:(?P<position>{POSITION}) )?"
    r"(?P<kind>compartment|section|slot|partition|shelf|level|tier|side|half|part|surface)"
    rf"(?: (?:of|in|on) (?P<owner>.+))?|(?:cent(?:er|re)|middle) of (?P<whole>.+)"
)


@dataclass(frozen=True)
class GroundedGoal:
    chore: Subgoal
    avoiding: tuple[str, ...] = ()  # objects' names
    slowly: bool = False


def require_clauses(text: str) -> list[Clause]:
    if not (clauses := parse(text)):
        raise Refused(
            f"'{text}' is not an instruction such as 'put the can in the bin', 'open the top drawer' or 'wave'."
        )
    return clauses


def ground(text: str, scene: Scene) -> list[GroundedGoal]:
    """Every phrase is read against the scene as it is now, before any of it is done."""
    reader, errands = _Reader(scene), list[GroundedGoal]()
    for clause in require_clauses(text):
        earlier = [errand.chore for errand in errands]
        chores = first_that_holds(partial(reader.chores, reading, earlier) for reading in clause.readings)
        avoiding = tuple(item.name for phrase in clause.avoiding for item in reader.all_of(phrase))
        errands += [GroundedGoal(chore, avoiding, clause.slowly) for chore in chores]
    return _bases_first(errands)


def _bases_first(errands: list[GroundedGoal]) -> list[GroundedGoal]:
    """A stack that is to be moved is built where it is to stand: the arm carries one thing at a time."""
    for index, (stacking, moving) in enumerate(pairwise(errands)):
        first, then = stacking.chore, moving.chore
        if not (isinstance(first, Put) and isinstance(then, Put) and first.destination.relation in ("in", "on")):
            continue
        if (base := first.destination.target) in then.things and then.destination.target not in first.things:
            moved = replace(moving, chore=replace(then, things=(base,)))
            return [*errands[:index], moved, stacking, *_bases_first(errands[index + 2 :])]
    return errands


class _Reader:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._finder = scene, PhraseResolver(scene)

    def all_of(self, phrase: str) -> list[SceneObject]:
        return [item for found in self._finder.groups(phrase) for item in found.items]

    def chores(self, reading: Sequence[Instruction], earlier: list[Subgoal]) -> list[Subgoal]:
        chores = list(earlier)
        for instruction in reading:
            chores += list(self._ground(instruction, chores))
        return chores[len(earlier) :]

    def _ground(self, instruction: Instruction, earlier: list[Subgoal]) -> Iterator[Subgoal]:
        match instruction:
            case Wave():
                yield instruction
            case Reach(target, height):
                yield Hover(self._target(target, earlier, ()).name, height)
            case Operation(thing, state):
                yield from (Operate(part.name, state) for part in self._parts(thing, state, earlier))
            case Handover(thing):
                yield from (Give(_names(found), found.every) for found in self._things(thing, earlier))
            case Lift(thing):
                found, *more = self._things(thing, earlier)
                if more or (found.every and len(found.items) > 1):
                    raise Refused("The hand holds one thing at a time.")
                yield Hold(_names(found))
            case Placement():
                groups = self._things(instruction.thing, earlier)
                yield from self._puts(instruction, groups, earlier)

    def _puts(self, placement: Placement, groups: list[PhraseMatch], earlier: list[Subgoal]) -> Iterator[Put]:
        certain = [name for found in groups for name in _names(found) if found.every or len(found.items) == 1]
        destination = self._destination(placement, earlier, certain)
        if len(groups) > 1 and len(certain) == sum(len(found.items) for found in groups):
            groups = [PhraseMatch(tuple(self._scene[name] for name in dict.fromkeys(certain)), every=True)]
        for found in groups:
            things = tuple(name for name in _names(found) if name not in (destination.target, destination.other))
            if not things:
                raise Refused(f"The {found.items[0].label} cannot go {placement.relation} itself.")
            if destination.section or destination.relation == "under":
                locate(destination, self._scene, self._scene[things[0]])  # refuses a part that is not there
            yield Put(things, destination, found.every, placement.pushed)

    def _things(self, phrase: str, earlier: list[Subgoal]) -> list[PhraseMatch]:
        if phrase not in PRONOUNS:
            groups = self._finder.groups(phrase)
        elif phrase == "them":
            moved = [item for item in self._mentioned(earlier[-1:]) if item.movable]
            stacked = earlier and isinstance(earlier[-1], Put) and len(earlier[-1].things) == 1
            groups = [
                PhraseMatch(tuple(moved if stacked else [item for item in moved if _moves(earlier[-1], item)]), True)
            ]
        else:
            groups = [PhraseMatch(tuple(item for item in self._mentioned(earlier[-1:]) if _moves(earlier[-1], item)))]
        for found in groups:
            if not found.items:
                raise Refused(f"Nothing says what '{phrase}' is.")
            if fixed := next((item for item in found.items if not item.movable), None):
                raise Refused(f"The {fixed.label} is fixed in place.")
        return groups

    def _mentioned(self, earlier: list[Subgoal]) -> list[SceneObject]:
        """The latest first."""
        names: list[str] = []
        for chore in reversed(earlier):
            match chore:
                case Put(things, destination):
                    names += [*things, destination.target]
                case Give(things) | Hold(things):
                    names += things
                case Operate(name) | Hover(name):
                    names.append(name)
        return [self._scene[name] for name in names]

    def _target(self, phrase: str, earlier: list[Subgoal], moved: Sequence[str]) -> SceneObject:
        if phrase not in PRONOUNS:
            named = self._finder.candidates(phrase.removeprefix("other ")).items
            others = [item for item in named if item.name not in moved]
            return others[0] if len(others) == 1 else self._finder.one(phrase)
        for item in self._mentioned(earlier):
            if item.name not in moved:
                return self._scene[item.parent] if item.label in ("knob", "door") else item
        raise Refused(f"Nothing says what '{phrase}' is.")

    def _destination(self, placement: Placement, earlier: list[Subgoal], moved: Sequence[str]) -> Destination:
        relation, phrase, section = placement.relation, placement.target, "top" * placement.topmost
        if relation == "between":
            one, other = self._finder.pair(phrase)
            return Destination(relation, one.name, other=other.name)
        named = SECTION.fullmatch(phrase) if relation in ("in", "on", "to") else None
        if named and named["kind"] in ("level", "tier") and matching(self._scene, phrase):  # a cabinet's drawer
            named = None
        if named and (named["whole"] or named["owner"] or named["position"]):
            position, levels = position_named(named["position"] or ""), named["kind"] in ("shelf", "level", "tier")
            section = "middle" if named["whole"] else "shelf" if levels and position in ("", "middle") else position
            phrase = named["whole"] or named["owner"] or ("shelf" if levels else self._with_compartments(named["kind"]))
            relation = "on" if levels else "to" if named["whole"] else relation
        elif relation in ("on", "in", "to") and not section and phrase.endswith("shelf"):
            relation, section = "on", "shelf"
        if placement.topmost and re.fullmatch(r"drawers?", phrase):
            phrase = self._finder.one("top drawer").parent
        target = self._target(phrase, earlier, moved)
        if target.parent and (placement.topmost or target.label != "drawer"):
            target = self._scene[target.parent]
        if relation in DIRECTIONS and target.is_furniture:  # "to the left of the table" is on it
            relation, section = "on", relation
        elif relation == "to":
            relation = "in" if is_container(target) and not self._drawers(target) else "on"
        elif relation == "in" and section == "" and (drawers := self._drawers(target)):
            target = self._the_one(drawers, [part for part in drawers if part.ajar], "drawer")
        return Destination(relation, target.name, "" if section == "top" and target.movable else section)

    def _with_compartments(self, kind: str) -> str:
        owners = [item for item in self._scene.objects if not (item.movable or item.joint) and is_container(item)]
        if len(owners) != 1:
            raise Refused(f"Say whose {kind} is meant.")
        return owners[0].name

    def _drawers(self, item: SceneObject) -> list[SceneObject]:
        return [part for part in self._scene.parts(item.name) if part.label == "drawer"]

    def _parts(self, phrase: str, state: str, earlier: list[Subgoal]) -> Iterator[SceneObject]:
        def workable(items: Sequence[SceneObject]) -> list[SceneObject]:
            parts = [part for item in items for part in (item, *self._scene.parts(item.name))]
            switch = state in ("on", "off")
            return [p for p in parts if p.joint and (state, p.joint.kind) in STATES and (p.label == "knob") == switch]

        if phrase in PRONOUNS:
            latest = next((parts for item in self._mentioned(earlier) if (parts := workable([item]))), [])
            groups = [PhraseMatch(tuple(latest))]
        else:
            groups = self._finder.groups(phrase)
        for found in groups:
            if not (parts := workable(found.items)):
                raise Refused(
                    f"'{phrase}' has nothing that {'turns on or off' if state in ('on', 'off') else 'opens'}."
                )
            if found.every:
                yield from parts
                continue
            used = [part for part in parts if part in self._mentioned(earlier)]
            to_change = [part for part in parts if part.ajar == (state in ("closed", "off"))]
            yield self._the_one(parts, used or to_change, parts[0].label)

    def _the_one(self, parts: list[SceneObject], likely: list[SceneObject], kind: str) -> SceneObject:
        if len(parts) > 1 and len(likely) != 1:
            raise Refused(f"That could mean any of {len(parts)} {kind}s. Say which, as in 'the top {kind}'.")
        return parts[0] if len(parts) == 1 else likely[0]


def _names(found: PhraseMatch) -> tuple[str, ...]:
    return tuple(item.name for item in found.items)


def _moves(chore: Subgoal, item: SceneObject) -> bool:
    return item.name in getattr(chore, "things", (getattr(chore, "target", ""),))
