"""Command grounding: the subgoals that one parse of a clause asks for in a scene."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vla_core.language.destinations import ground_place, ground_target, only_part
from vla_core.language.homes import Homes
from vla_core.language.point_destinations import destination_at, offset_point
from vla_core.language.references import References
from vla_core.language.refusals import Ambiguous
from vla_core.language.spatial_relations import Destination, is_at, placement_region
from vla_core.language.subgoals import JOINT_GOALS, Give, GoHome, Hold, Hover, Operate, Put, Subgoal, Wave
from vla_core.language.syntax import Command, Handover, Lift, Operation, Placement, PutAway, Reach, Shift, TakeOut
from vla_core.phrases import PhraseMatch
from vla_core.scene import SceneObject
from vla_core.status import Refused

SHIFT_SIGNS = {"right": (1, 0), "left": (-1, 0), "front": (0, 1), "back": (0, -1)}  # to the right, and to the front


@dataclass(frozen=True)
class Homeless:
    """Objects of one kind that are to be put away or thrown away, while nothing says where."""

    things: tuple[str, ...]
    every: bool  # otherwise one of them
    discard: bool
    reason: str


class CommandGrounder:
    """Grounds the commands of one parse in turn. Asking for n of several objects gives the same subgoal n times."""

    def __init__(self, references: References, homes: Homes) -> None:
        self.homeless: list[Homeless] = []
        self._references = references
        self._resolver = references.resolver
        self._scene = references.resolver.scene
        self._homes = homes

    def ground(self, command: Command) -> list[Subgoal]:
        subgoals = list(self._subgoals(command))
        self._references.earlier += subgoals
        return subgoals

    def _subgoals(self, command: Command) -> Iterator[Subgoal]:
        match command:
            case Wave() | GoHome():
                yield command
            case Reach(target, height):
                yield Hover(ground_target(target, self._resolver, self._references.mentioned()).name, height)
            case Operation():
                yield from self._operate(command)
            case Handover():
                for group in self._references.objects_to_move(command):
                    yield from [Give(group.names, group.every)] * group.repeats
            case Lift():
                yield self._lift(command)
            case Placement():
                yield from self._place(command)
            case PutAway():
                for group in self._references.objects_to_move(command):
                    yield from self._put_away(group, command)
            case Shift():
                yield from self._shift(command)
            case TakeOut():
                for group in self._references.objects_to_move(command):
                    yield from self._put(group, self._beside_container(command))

    def _lift(self, lift: Lift) -> Hold:
        groups = self._references.objects_to_move(lift)
        if not groups:
            raise Refused("Nothing lies about to be picked up.")
        if len(groups) > 1 or (groups[0].count != 1 and len(groups[0].items) > 1):
            raise Refused("The hand holds one thing at a time.")
        return Hold(groups[0].names)

    def _place(self, placement: Placement) -> Iterator[Put]:
        groups = self._references.objects_to_move(placement)
        if not groups:
            return
        is_for_everything = any(phrase.is_everything for phrase in placement.things)
        definite = [] if is_for_everything else [item for group in groups if group.is_definite for item in group.items]
        moved = [item.name for item in definite]
        destination = ground_place(placement.place, self._resolver, self._references.mentioned(), moved)
        if is_for_everything:
            targets = (destination.target, destination.other)
            groups = _by_kind([item for group in groups for item in group.items if item.name not in targets])
        elif len(groups) > 1 and all(group.is_definite for group in groups):  # one subgoal leaves their order free
            groups = [PhraseMatch(tuple(self._scene[name] for name in dict.fromkeys(moved)), count=None)]
        for group in groups:
            yield from self._put(group, destination, placement.pushed)

    def _put(self, group: PhraseMatch, destination: Destination, pushed: bool = False) -> list[Put]:
        items = tuple(item for item in group.items if item.name not in (destination.target, destination.other))
        if not items:
            raise Refused(f"The {group.items[0].label} cannot go {destination.relation} itself.")
        if destination.section or destination.relation == "under":
            placement_region(destination, self._scene, items[0])  # refuses a part that is not there
        group = replace(group, items=items)
        return [Put(group.names, destination, group.every, pushed)] * group.repeats

    def _put_away(self, group: PhraseMatch, command: PutAway) -> Iterator[Put]:
        """Each kind of object in turn. The tallest go first: they stand in the hand's way."""
        is_for_everything = any(phrase.is_everything for phrase in command.things)
        for kind in _by_kind(group.items) if group.is_definite else [group]:
            by_home: dict[Destination | None, list[SceneObject]] = defaultdict(list)
            for item in kind.items:
                by_home[self._home(item, command.discard, any_will_do=is_for_everything)].append(item)
            if len(by_home) > 1 and not group.is_definite:
                raise Ambiguous("Those objects belong in different places. Say which is meant.")
            for home, items in by_home.items():
                part = replace(group, items=tuple(items))
                if home:
                    yield from self._put(part, home)
                else:
                    reason = self._homes.why_none(items[0], command.discard)
                    self.homeless += [Homeless(part.names, part.every, command.discard, reason)] * part.repeats

    def _home(self, item: SceneObject, discard: bool, any_will_do: bool) -> Destination | None:
        homes = self._homes.of(item, discard)
        if len(homes) < 2:
            return next(iter(homes), None)
        if not any_will_do:
            places = " or the ".join(self._scene[home.target].label for home in homes)
            raise Ambiguous(f"To put the {item.label} away could mean the {places}. Say which.")
        return next((home for home in homes if is_at(item, home, self._scene)), homes[0])

    def _shift(self, shift: Shift) -> Iterator[Put]:
        """The offset becomes a point, so that another try does not move the object twice."""
        right, front = (sign * shift.distance for sign in SHIFT_SIGNS[shift.direction])
        for group in self._references.objects_to_move(shift):
            if not group.is_definite:
                raise Ambiguous(
                    f"The scene holds {len(group.items)} of '{group.items[0].label}'. Say which is to move."
                )
            for item in group.items:
                if self._references.may_have_moved(item):
                    raise Refused(f"An offset is from where the {item.label} is now, so it must be its first move.")
                point = offset_point(item, right=right, front=front)
                yield Put((item.name,), destination_at(point, self._scene, [item.name]), pushed=shift.pushed)

    def _beside_container(self, command: TakeOut) -> Destination:
        (phrase,) = command.things[0].qualifiers[-1].landmarks
        container = self._resolver.one(phrase)
        if container.is_furniture:
            raise Refused(f"Say where things from the {container.label} are to go.")
        return Destination("beside", container.parent or container.name)

    def _operate(self, operation: Operation) -> Iterator[Operate]:
        state = operation.state
        mentioned = self._references.mentioned()
        for phrase in operation.things:
            if phrase.is_pronoun and not phrase.qualifiers:
                by_recency = (self._operable_parts([item], state) for item in mentioned)
                parts: list[SceneObject] = next(filter(None, by_recency), [])
            else:
                parts = self._operable_parts(self._resolver.group(self._resolver.as_drawer(phrase)).items, state)
            if not parts:
                action = "turns on or off" if state in ("on", "off") else "opens"
                raise Refused(f"'{phrase.text}' has nothing that {action}.")
            parts = self._references.without_kept(parts)
            if phrase.count == 1:
                not_yet_in_state = [part for part in parts if part.ajar == (state in ("closed", "off"))]
                parts = [only_part(parts, [part for part in parts if part in mentioned] or not_yet_in_state)]
            elif phrase.count not in (None, len(parts)):
                raise Ambiguous(f"The scene holds {len(parts)} of '{phrase.text}', not {phrase.count}.")
            yield from (Operate(part.name, state) for part in parts)

    def _operable_parts(self, items: Sequence[SceneObject], state: str) -> list[SceneObject]:
        """Among the objects and their parts. Knobs turn on and off, and all other joints open and close."""
        parts = [part for item in items for part in (item, *self._scene.parts(item.name))]
        needs_knob = state in ("on", "off")
        jointed = [part for part in parts if part.joint and (state, part.joint.kind) in JOINT_GOALS]
        return [part for part in jointed if (part.label == "knob") == needs_knob]


def _by_kind(items: Sequence[SceneObject]) -> list[PhraseMatch]:
    """All objects of each label, the tallest kind first."""
    labels = dict.fromkeys(item.label for item in sorted(items, key=lambda item: -item.bounds.size[2]))
    return [PhraseMatch(tuple(item for item in items if item.label == label), count=None) for label in labels]
