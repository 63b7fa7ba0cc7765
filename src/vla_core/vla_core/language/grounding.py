"""Grounding: ties the phrases of a sentence to the objects of a scene, or says which phrase cannot be."""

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
    Reading,
    Wave,
    parse,
)
from vla_core.language.spatial_relations import DIRECTIONS, Destination, is_container, placement_region
from vla_core.language.subgoals import JOINT_GOALS, Give, Hold, Hover, Operate, Put, Subgoal
from vla_core.phrases import POSITION, PhraseMatch, PhraseResolver, first_not_refused, matching, position_named
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused

# A part of an object, such as "the left compartment of the caddy" or "the middle of the table".
SECTION_PHRASE = re.compile(
    rf"(?:(?P<position>{POSITION}) )?"
    r"(?P<kind>compartment|section|slot|partition|shelf|level|tier|side|half|part|surface)"
    rf"(?: (?:of|in|on) (?P<owner>.+))?|(?:cent(?:er|re)|middle) of (?P<whole>.+)"
)


@dataclass(frozen=True)
class GroundedGoal:
    """A subgoal, with the constraints that its sentence puts on the motion."""

    subgoal: Subgoal
    avoiding: tuple[str, ...] = ()  # objects' names
    slowly: bool = False


def require_clauses(text: str) -> list[Clause]:
    clauses = parse(text)
    if not clauses:
        raise Refused(
            f"'{text}' is not an instruction such as 'put the can in the bin', 'open the top drawer' or 'wave'."
        )
    return clauses


def ground(text: str, scene: Scene) -> list[GroundedGoal]:
    """Every phrase is resolved in the scene as it is now, before any of the sentence is carried out."""
    grounder = _Grounder(scene)
    goals: list[GroundedGoal] = []
    for clause in require_clauses(text):
        earlier = [goal.subgoal for goal in goals]
        subgoals = first_not_refused(partial(grounder.ground_reading, reading, earlier) for reading in clause.readings)
        avoiding = tuple(item.name for phrase in clause.avoiding for item in grounder.all_named(phrase))
        goals += [GroundedGoal(subgoal, avoiding, clause.slowly) for subgoal in subgoals]
    return _move_bases_first(goals)


def _move_bases_first(goals: list[GroundedGoal]) -> list[GroundedGoal]:
    """A stack that is to be moved is built where it is to stand: the arm carries one thing at a time."""
    for index, (stacking, moving) in enumerate(pairwise(goals)):
        stack = stacking.subgoal
        move = moving.subgoal
        if not (isinstance(stack, Put) and isinstance(move, Put) and stack.destination.relation in ("in", "on")):
            continue
        base = stack.destination.target
        if base in move.things and move.destination.target not in stack.things:
            moving_base = replace(moving, subgoal=replace(move, things=(base,)))
            return [*goals[:index], moving_base, stacking, *_move_bases_first(goals[index + 2 :])]
    return goals


class _Grounder:
    """Grounds instructions in one scene. `earlier` holds the sentence's subgoals so far, which pronouns refer to."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._resolver = PhraseResolver(scene)

    def all_named(self, phrase: str) -> list[SceneObject]:
        return [item for match in self._resolver.groups(phrase) for item in match.items]

    def ground_reading(self, reading: Reading, earlier: list[Subgoal]) -> list[Subgoal]:
        subgoals: list[Subgoal] = []
        for instruction in reading:
            subgoals += self._ground_instruction(instruction, [*earlier, *subgoals])
        return subgoals

    def _ground_instruction(self, instruction: Instruction, earlier: list[Subgoal]) -> Iterator[Subgoal]:
        match instruction:
            case Wave():
                yield instruction
            case Reach(target, height):
                yield Hover(self._target(target, earlier, moved=()).name, height)
            case Operation(thing, state):
                yield from (Operate(part.name, state) for part in self._parts_to_operate(thing, state, earlier))
            case Handover(thing):
                yield from (Give(_names(group), group.every) for group in self._objects_to_move(thing, earlier))
            case Lift(thing):
                group, *more = self._objects_to_move(thing, earlier)
                if more or (group.every and len(group.items) > 1):
                    raise Refused("The hand holds one thing at a time.")
                yield Hold(_names(group))
            case Placement():
                yield from self._ground_placement(instruction, earlier)

    def _ground_placement(self, placement: Placement, earlier: list[Subgoal]) -> Iterator[Put]:
        groups = self._objects_to_move(placement.thing, earlier)
        definite_groups = [group for group in groups if group.every or len(group.items) == 1]
        definite = [name for group in definite_groups for name in _names(group)]
        destination = self._destination(placement, earlier, moved=definite)
        if len(groups) > 1 and len(definite_groups) == len(groups):  # one subgoal leaves their order free
            groups = [PhraseMatch(tuple(self._scene[name] for name in dict.fromkeys(definite)), every=True)]
        for group in groups:
            things = tuple(name for name in _names(group) if name not in (destination.target, destination.other))
            if not things:
                raise Refused(f"The {group.items[0].label} cannot go {placement.relation} itself.")
            if destination.section or destination.relation == "under":
                placement_region(destination, self._scene, self._scene[things[0]])  # refuses a part that is not there
            yield Put(things, destination, group.every, placement.pushed)

    def _objects_to_move(self, phrase: str, earlier: list[Subgoal]) -> list[PhraseMatch]:
        groups = [self._antecedent(phrase, earlier)] if phrase in PRONOUNS else self._resolver.groups(phrase)
        for group in groups:
            if not group.items:
                raise Refused(f"Nothing says what '{phrase}' is.")
            for item in group.items:
                if not item.movable:
                    raise Refused(f"The {item.label} is fixed in place.")
        return groups

    def _antecedent(self, pronoun: str, earlier: list[Subgoal]) -> PhraseMatch:
        """What the last subgoal was about. After one object is put on another, "them" is both."""
        if not earlier:
            return PhraseMatch(())
        last = earlier[-1]
        mentioned = self._mentioned([last])
        if pronoun != "them":
            return PhraseMatch(tuple(item for item in mentioned if _is_about(last, item)))
        is_stack = isinstance(last, Put) and len(last.things) == 1
        items = tuple(item for item in mentioned if item.movable and (is_stack or _is_about(last, item)))
        return PhraseMatch(items, every=True)

    def _mentioned(self, earlier: list[Subgoal]) -> list[SceneObject]:
        """The objects that the subgoals name, those of the latest first."""
        names: list[str] = []
        for subgoal in reversed(earlier):
            match subgoal:
                case Put(things, destination):
                    names += [*things, destination.target]
                case Give(things) | Hold(things):
                    names += things
                case Operate(name) | Hover(name):
                    names.append(name)
        return [self._scene[name] for name in names]

    def _target(self, phrase: str, earlier: list[Subgoal], moved: Sequence[str]) -> SceneObject:
        """The one object that the phrase names, preferably none of those that are to be `moved`."""
        if phrase not in PRONOUNS:
            named = self._resolver.candidates(phrase.removeprefix("other ")).items
            others = [item for item in named if item.name not in moved]
            return others[0] if len(others) == 1 else self._resolver.one(phrase)
        for item in self._mentioned(earlier):
            if item.name not in moved:
                return self._scene[item.parent] if item.label in ("knob", "door") else item
        raise Refused(f"Nothing says what '{phrase}' is.")

    def _destination(self, placement: Placement, earlier: list[Subgoal], moved: Sequence[str]) -> Destination:
        if placement.relation == "between":
            one, other = self._resolver.pair(placement.target)
            return Destination("between", one.name, other=other.name)
        relation, phrase, section = self._split_off_section(placement)
        if placement.topmost and re.fullmatch(r"drawers?", phrase):
            phrase = self._resolver.one("top drawer").parent
        target = self._target(phrase, earlier, moved)
        if target.parent and (placement.topmost or target.label != "drawer"):
            target = self._scene[target.parent]

        drawers = self._drawers(target)
        if relation in DIRECTIONS and target.is_furniture:  # "to the left of the table" is on it
            return Destination("on", target.name, section=relation)
        if relation == "to":
            relation = "in" if is_container(target) and not drawers else "on"
        elif relation == "in" and not section and drawers:
            target = _only_one(drawers, [drawer for drawer in drawers if drawer.ajar], "drawer")
        if section == "top" and target.movable:
            section = ""
        return Destination(relation, target.name, section)

    def _split_off_section(self, placement: Placement) -> tuple[str, str, str]:
        """The relation, the phrase for the whole target, and the section of it that is meant."""
        relation = placement.relation
        phrase = placement.target
        if relation not in ("in", "on", "to"):
            return relation, phrase, ""
        part = SECTION_PHRASE.fullmatch(phrase)
        if part and part["kind"] in ("level", "tier") and matching(self._scene, phrase):  # a cabinet's drawer
            part = None
        if part and part["whole"]:
            return "to", part["whole"], "middle"
        if part and (part["owner"] or part["position"]):
            position = position_named(part["position"] or "")
            if part["kind"] in ("shelf", "level", "tier"):
                return "on", part["owner"] or "shelf", "shelf" if position in ("", "middle") else position
            return relation, part["owner"] or self._only_fixed_container(part["kind"]), position
        if placement.topmost:
            return relation, phrase, "top"
        if phrase.endswith("shelf"):
            return "on", phrase, "shelf"
        return relation, phrase, ""

    def _only_fixed_container(self, section_word: str) -> str:
        """The name of the object that is meant where a sentence says just "the left compartment"."""
        containers = [item for item in self._scene.objects if not (item.movable or item.joint) and is_container(item)]
        if len(containers) != 1:
            raise Refused(f"Say whose {section_word} is meant.")
        return containers[0].name

    def _drawers(self, item: SceneObject) -> list[SceneObject]:
        return [part for part in self._scene.parts(item.name) if part.label == "drawer"]

    def _parts_to_operate(self, phrase: str, state: str, earlier: list[Subgoal]) -> Iterator[SceneObject]:
        if phrase in PRONOUNS:
            by_recency = (self._operable_parts([item], state) for item in self._mentioned(earlier))
            groups = [PhraseMatch(tuple(next(filter(None, by_recency), [])))]
        else:
            groups = self._resolver.groups(phrase)
        for group in groups:
            parts = self._operable_parts(group.items, state)
            if not parts:
                action = "turns on or off" if state in ("on", "off") else "opens"
                raise Refused(f"'{phrase}' has nothing that {action}.")
            if group.every:
                yield from parts
                continue
            mentioned = [part for part in parts if part in self._mentioned(earlier)]
            closing = state in ("closed", "off")
            not_yet_in_state = [part for part in parts if part.ajar == closing]
            yield _only_one(parts, mentioned or not_yet_in_state, parts[0].label)

    def _operable_parts(self, items: Sequence[SceneObject], state: str) -> list[SceneObject]:
        """Among the objects and their parts. Knobs turn on and off, and all other joints open and close."""
        parts = [part for item in items for part in (item, *self._scene.parts(item.name))]
        needs_knob = state in ("on", "off")
        jointed = [part for part in parts if part.joint and (state, part.joint.kind) in JOINT_GOALS]
        return [part for part in jointed if (part.label == "knob") == needs_knob]


def _only_one(parts: list[SceneObject], likely: list[SceneObject], kind: str) -> SceneObject:
    """The only part, or else the only likely one."""
    if len(parts) == 1:
        return parts[0]
    if len(likely) != 1:
        raise Refused(f"That could mean any of {len(parts)} {kind}s. Say which, as in 'the top {kind}'.")
    return likely[0]


def _names(group: PhraseMatch) -> tuple[str, ...]:
    return tuple(item.name for item in group.items)


def _is_about(subgoal: Subgoal, item: SceneObject) -> bool:
    """Whether the subgoal moves the object, or hovers over it."""
    if isinstance(subgoal, Hover):
        return item.name == subgoal.target
    return isinstance(subgoal, Put | Give | Hold) and item.name in subgoal.things
