"""The composer: turns each sub-task of a program into manipulation primitives, and retries those that fail."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from vla_core.geometry import Array
from vla_core.language.spatial_relations import Destination, is_at, is_container, placement_region
from vla_core.language.subgoals import Give, GoHome, Hold, Operate, Put, Wave
from vla_core.scene import Scene
from vla_core.status import Failed
from vla_voxposer.motion_executor import ExecutionFailed, MotionExecutor, NoMotionFound
from vla_voxposer.obstacle_removal import FeasibilityTest, find_obstacle, place_aside
from vla_voxposer.planning.value_maps import MotionConstraints
from vla_voxposer.primitives.articulation import ArticulationPrimitive
from vla_voxposer.primitives.homing import go_home
from vla_voxposer.primitives.move_to_zone import MoveToZone, move_to_zone
from vla_voxposer.primitives.nudging import nudge
from vla_voxposer.primitives.pick_and_place import PickAndPlace
from vla_voxposer.primitives.push_paths import has_direct_way
from vla_voxposer.primitives.pushing import can_push, push
from vla_voxposer.primitives.wave import wave

BLOCKING_OPENNESS = 0.6  # under which a drawer or door is in the way
FULL_OPENNESS = 0.975  # under which a drawer is opened further, if that may give a load more room
MAX_FITTING_SHARE = 0.9  # of a container's width, for an object's length

TransportGoal = Put | Give | Hold
ProgramGoal = TransportGoal | Operate | Wave | GoHome | MoveToZone


@dataclass(frozen=True)
class Subtask:
    """One call of a program: what is to be achieved, and the zones that its motions keep to."""

    subgoal: ProgramGoal
    constraints: MotionConstraints = field(default_factory=MotionConstraints)
    may_move_aside: frozenset[str] = frozenset()  # the names of objects, of which one that is in the way may be moved


class Composer:
    """Carries out sub-tasks in turn, with up to `attempts` attempts at each primitive."""

    def __init__(self, executor: MotionExecutor, attempts: int) -> None:
        self._executor = executor
        self._attempts = attempts
        self._lifted_in_earlier_tries = set(executor.carried)
        self._may_move_aside: frozenset[str] = frozenset()
        self.changes: list[str] = []  # a sentence for each thing that was changed
        self.unasked_changes: list[str] = []  # those of them that the program did not ask for

    def run(self, subtask: Subtask) -> None:
        executor = self._executor
        executor.constraints = subtask.constraints
        self._may_move_aside = subtask.may_move_aside
        subgoal = subtask.subgoal
        match subgoal:
            case Put() | Give() | Hold():
                self._transport(subgoal)
            case Operate() if not subgoal.done(executor.scene):
                self._operate(subgoal)
            case MoveToZone():
                self._with_retries(partial(move_to_zone, executor, subgoal))
                self.changes.append("Moved the hand.")
            case Wave():
                self._require_empty_hand()
                wave(executor)
                self.changes.append("Waved.")
            case GoHome():
                self._require_empty_hand()
                self._with_retries(partial(go_home, executor))
                self.changes.append("Went home.")

    def _transport(self, subgoal: TransportGoal) -> None:
        """Move all of the subgoal's objects, or one of them."""
        if isinstance(subgoal, Hold) or not subgoal.every:
            self._transport_any_one(subgoal)
            return
        moved: set[str] = set()
        while pending := [name for name in self._pending(subgoal) if name not in moved]:
            moved.add(self._transport_nearest(subgoal, pending, others_follow=True))

    def _transport_any_one(self, subgoal: TransportGoal) -> None:
        # Once an earlier try has lifted one, no second is taken in its place.
        if lifted := tuple(name for name in subgoal.things if name in self._lifted_in_earlier_tries):
            subgoal = replace(subgoal, things=lifted)
        if pending := self._pending(subgoal):
            self._transport_nearest(subgoal, pending, others_follow=False)

    def _pending(self, subgoal: TransportGoal) -> list[str]:
        """The names of the objects that are not yet where they should be."""
        executor = self._executor
        if isinstance(subgoal, Put):
            return subgoal.waiting(executor.scene, executor.names_in_hand())
        present = [item.name for item in executor.scene.objects if item.name in subgoal.things]
        held = executor.held_object()
        if isinstance(subgoal, Hold) and held and held.name in present:
            return []
        return present

    def _transport_nearest(self, subgoal: TransportGoal, pending: list[str], others_follow: bool) -> str:
        """Move the object in the hand, or else the nearest that a motion is found for. Returns its name."""
        executor = self._executor
        self._require_empty_hand(*pending)
        held = executor.held_object()
        *nearer, last = [held.name] if held else sorted(pending, key=self._distance_to_tool)

        def transport(name: str) -> str:
            later = [other for other in pending if other != name] if others_follow else []
            self._transport_object(subgoal, name, later)
            return name

        for name in nearer:
            try:
                return transport(name)
            except NoMotionFound:  # another may be easier, and then be out of this one's way
                if not others_follow and name in executor.carried:
                    raise
        try:
            return transport(last)
        except NoMotionFound as failure:
            self._clear_way_for_transport(subgoal, last, failure)
        return transport(last)

    def _clear_way_for_transport(self, subgoal: TransportGoal, name: str, failure: NoMotionFound) -> None:
        scene = self._executor.scene
        destination = subgoal.destination if isinstance(subgoal, Put) else None
        sites = [scene[name].foot]
        involved = [name]
        if destination:
            sites.append(placement_region(destination, scene, scene[name]).aim)
            involved += [destination.target, destination.other]
        self._clear_way(
            np.array(sites), involved, lambda executor: PickAndPlace(executor, name, destination).is_feasible(), failure
        )

    def _clear_way(
        self, sites: Array, involved: list[str], is_feasible: FeasibilityTest, failure: NoMotionFound
    ) -> None:
        """Move aside the one object that is in the way, or raise the failure again, with that object's name."""
        executor = self._executor
        if executor.held_object():
            raise failure
        obstacle = find_obstacle(executor, sites, involved, is_feasible)
        if obstacle is None:
            raise failure
        destination = obstacle.name in self._may_move_aside and place_aside(executor, obstacle, sites, is_feasible)
        if not destination:
            raise NoMotionFound(f"{failure} The {obstacle.label} ({obstacle.name}) is in the way.")
        executor.begin_phase(f"moving {obstacle.name} aside")
        change = f"Moved {obstacle.name} aside, because it was in the way."
        self.unasked_changes.append(change)
        self.changes.append(change)
        primitive = PickAndPlace(executor, obstacle.name, destination)
        self._with_retries(
            partial(self._attempt_transport, Put((obstacle.name,), destination), obstacle.name, primitive)
        )

    def _distance_to_tool(self, name: str) -> float:
        return float(np.linalg.norm(self._executor.scene[name].centroid - self._executor.tool.position))

    def _transport_object(self, subgoal: TransportGoal, name: str, later: list[str]) -> None:
        if isinstance(subgoal, Put):
            subgoal = replace(subgoal, destination=_into_if_it_fits(subgoal.destination, self._executor.scene, name))
        destination = subgoal.destination if isinstance(subgoal, Put) else None
        self._open_containers(name, destination)
        primitive = PickAndPlace(self._executor, name, destination, later)
        if destination and destination.relation == "in":
            self._open_further_if_cramped(destination.target, primitive)
        self._with_retries(partial(self._attempt_transport, subgoal, name, primitive))
        if destination and not later:  # otherwise it has been put to one side on purpose
            self._nudge(name, destination)
        if isinstance(subgoal, Hold):
            self.changes.append(f"Picked up {name}.")
        elif isinstance(subgoal, Give):
            self.changes.append(f"Handed {name} to the person, who confirmed that they had hold of it.")
        else:
            self.changes.append(f"Put {name} {primitive.destination_phrase}.")

    def _attempt_transport(self, subgoal: TransportGoal, name: str, primitive: PickAndPlace) -> None:
        executor = self._executor
        if isinstance(subgoal, Put) and not executor.holds(executor.scene[name]):
            if is_at(executor.scene[name], subgoal.destination, executor.scene):  # it fell in, or was just let go
                if name in executor.names_in_hand():
                    primitive.release_and_withdraw()
                return
            if subgoal.pushed and self._push(name, subgoal.destination, primitive):
                return
        primitive.pick()
        if isinstance(subgoal, Put):
            primitive.place()
        elif isinstance(subgoal, Give):
            primitive.hand_over()

    def _push(self, name: str, destination: Destination, carrying: PickAndPlace) -> bool:
        """Whether the object was pushed there. One that has no room to slide is to be carried, if it can be."""
        executor = self._executor
        if not can_push(executor.scene, name, destination):
            return False
        if not has_direct_way(executor, name, destination) and carrying.is_feasible():
            return False
        try:
            push(executor, name, destination)
        except NoMotionFound:
            if not carrying.is_feasible():
                raise
            return False
        return True

    def _nudge(self, name: str, destination: Destination) -> None:
        executor = self._executor
        if nudge(executor, name, destination) and not is_at(executor.scene[name], destination, executor.scene):
            raise Failed(f"The {executor.scene[name].label} was nudged out of its place.")

    def _open_containers(self, name: str, destination: Destination | None) -> None:
        """A shut drawer or door is opened before anything goes in or comes out."""
        scene = self._executor.scene
        for part in scene.objects:
            if part.joint and part.label != "knob" and part.joint.openness < BLOCKING_OPENNESS:
                container = part if part.label == "drawer" else scene[part.parent]
                goes_in = destination and destination.relation == "in" and destination.target == container.name
                if goes_in or scene[name].is_at("in", container):
                    self._operate(Operate(part.name, "open"))

    def _open_further_if_cramped(self, target: str, primitive: PickAndPlace) -> None:
        """Strokes at a drawer that is partly open, until one gains room. The placement is tried in any case."""
        executor = self._executor
        joint = executor.scene[target].joint
        if not joint or joint.openness >= FULL_OPENNESS:
            return
        if executor.held_object() or primitive.has_ample_room():
            return
        opening = ArticulationPrimitive(executor, Operate(target, "open"))
        with suppress(ExecutionFailed, NoMotionFound):
            for _ in range(self._attempts):
                opening.stroke()
                pulled = executor.scene[target].joint
                if pulled and pulled.openness > joint.openness:  # a hand that misses its contact may push it in
                    return

    def _operate(self, subgoal: Operate) -> None:
        self._require_empty_hand()
        primitive = ArticulationPrimitive(self._executor, subgoal)
        try:
            self._with_retries(primitive.run)
        except NoMotionFound as failure:
            outline = self._executor.scene[subgoal.part].outline
            self._clear_way(
                outline, [], lambda executor: ArticulationPrimitive(executor, subgoal).is_feasible(), failure
            )
            self._with_retries(primitive.run)
        self.changes.append(f"Left {subgoal.part} {subgoal.state}.")

    def _with_retries(self, attempt: Callable[[], None]) -> None:
        for attempts_left in reversed(range(self._attempts)):
            try:
                attempt()
                return
            except ExecutionFailed:
                if not attempts_left:
                    raise

    def _require_empty_hand(self, *allowed: str) -> None:
        held = self._executor.held_object()
        if held and held.name not in allowed:
            raise Failed(f"The hand holds the {held.label}, and would drop it. Have it put on the table first.")


def _into_if_it_fits(destination: Destination, scene: Scene, name: str) -> Destination:
    """What is to go on a bowl, and is smaller than its mouth, goes into it."""
    target = scene[destination.target]
    if destination.relation != "on" or destination.section or not (target.movable and is_container(target)):
        return destination
    fits = scene[name].extents.max() < MAX_FITTING_SHARE * target.bounds.size[:2].min()
    return replace(destination, relation="in") if fits else destination
