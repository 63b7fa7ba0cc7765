"""Turns each sub-task of a program into motions, and tries again when one goes amiss."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from vla_core.language.grammar import Wave
from vla_core.language.spatial_relations import Destination, is_at
from vla_core.language.subgoals import Give, Hold, Operate, Put
from vla_core.status import Failed
from vla_voxposer.motion_executor import ExecutionFailed, MotionExecutor
from vla_voxposer.planning.value_maps import MotionConstraints
from vla_voxposer.primitives.articulation import ArticulationPrimitive
from vla_voxposer.primitives.handover import wave
from vla_voxposer.primitives.move_to_zone import Move, move
from vla_voxposer.primitives.pick_and_place import NoMotionFound, PickAndPlace
from vla_voxposer.primitives.pushing import can_push, push

SHUT, WIDE_OPEN = 0.6, 0.975  # the openness under which a drawer or door is in the way, and under which it may be


@dataclass(frozen=True)
class Subtask:
    chore: Put | Give | Hold | Operate | Wave | Move
    manner: MotionConstraints = field(default_factory=MotionConstraints)


class Composer:
    def __init__(self, pilot: MotionExecutor, attempts: int) -> None:
        self._pilot, self._attempts = pilot, attempts
        self._lifted_in_earlier_tries = set(pilot.carried)
        self.done: list[str] = []  # a sentence for each thing that was changed

    def run(self, subtask: Subtask) -> None:
        pilot, chore = self._pilot, subtask.chore
        pilot.manner = subtask.manner
        match chore:
            case Put() | Give() | Hold():
                self._move_things(chore)
            case Operate() if not chore.done(pilot.scene):
                self._operate(chore)
            case Move():
                self._persist(lambda: move(pilot, chore))
                self.done.append("Moved the hand.")
            case Wave():
                self._require_empty_hand()
                wave(pilot)
                self.done.append("Waved.")

    def _move_things(self, chore: Put | Give | Hold) -> None:
        pilot, every = self._pilot, not isinstance(chore, Hold) and chore.every
        if not every and (lifted := tuple(name for name in chore.things if name in self._lifted_in_earlier_tries)):
            chore = replace(chore, things=lifted)  # where any one will do, no second is taken for the first
        moved: set[str] = set()
        while waiting := [name for name in self._waiting(chore) if name not in moved]:
            self._require_empty_hand(*waiting)
            held = pilot.load()
            away = {name: np.linalg.norm(pilot.scene[name].centroid - pilot.tool.position) for name in waiting}
            choices = [held.name] if held else sorted(waiting, key=lambda name: away[name])
            for name in choices:
                try:
                    self._move_one(chore, name, [other for other in waiting if other != name and every])
                    moved.add(name)
                    break
                except NoMotionFound:  # another may be easier, and then be out of this one's way
                    if name == choices[-1] or (not every and name in pilot.carried):
                        raise
            if not every:
                return

    def _waiting(self, chore: Put | Give | Hold) -> list[str]:
        scene, held = self._pilot.scene, self._pilot.load()
        here = [item.name for item in scene.objects if item.name in chore.things]
        if isinstance(chore, Hold) and held and held.name in here:
            return []
        return chore.waiting(scene, self._pilot.in_hand()) if isinstance(chore, Put) else here

    def _move_one(self, chore: Put | Give | Hold, name: str, later: list[str]) -> None:
        pilot, destination = self._pilot, chore.destination if isinstance(chore, Put) else None
        self._open_the_way(name, destination)
        carry = PickAndPlace(pilot, name, destination, later)
        drawer = pilot.scene[destination.target].joint if destination and destination.relation == "in" else None
        if destination and drawer and drawer.openness < WIDE_OPEN and not (pilot.load() or carry.has_ample_room()):
            with suppress(ExecutionFailed, NoMotionFound):
                ArticulationPrimitive(pilot, Operate(destination.target, "open")).stroke()

        def attempt() -> None:
            if isinstance(chore, Put) and not pilot.holds(pilot.scene[name]):
                if is_at(pilot.scene[name], chore.destination, pilot.scene):  # it fell in, or had just been let go
                    return carry.withdraw() if name in pilot.in_hand() else None
                if chore.pushed and can_push(pilot, name, chore.destination):
                    return push(pilot, name, chore.destination)
            carry.pick()
            if not isinstance(chore, Hold):
                carry.place() if destination else carry.hand_over()

        self._persist(attempt)
        self.done.append(f"Picked up {name}." if isinstance(chore, Hold) else f"Put {name} {carry.where}.")

    def _open_the_way(self, name: str, destination: Destination | None) -> None:
        """A shut drawer or door is opened before anything goes in or comes out."""
        scene = self._pilot.scene
        for part in scene.objects:
            if part.joint and part.label != "knob" and part.joint.openness < SHUT:
                container = part if part.label == "drawer" else scene[part.parent]
                into = destination and (destination.relation, destination.target) == ("in", container.name)
                if into or scene[name].is_at("in", container):
                    self._operate(Operate(part.name, "open"))

    def _operate(self, chore: Operate) -> None:
        self._require_empty_hand()
        self._persist(ArticulationPrimitive(self._pilot, chore).run)
        self.done.append(f"Left {chore.part} {chore.state}.")

    def _persist(self, attempt: Callable[[], None]) -> None:
        for left in reversed(range(self._attempts)):
            try:
                return attempt()
            except ExecutionFailed:
                if not left:
                    raise

    def _require_empty_hand(self, *but: str) -> None:
        if (held := self._pilot.load()) and held.name not in but:
            raise Failed(f"The hand holds the {held.label}, and would drop it. Have it put on the table first.")
