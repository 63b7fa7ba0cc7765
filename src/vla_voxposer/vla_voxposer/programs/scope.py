"""A program's scope: the objects that the approved step lets it move, and where to. It is checked before any motion."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from vla_core.language.subgoals import Give, GroundedGoal, Hold, Operate, Put, Subgoal, moved_objects
from vla_core.scene import Scene
from vla_voxposer.composer import Subtask
from vla_voxposer.programs.sandbox import BadProgram


@dataclass(frozen=True)
class ProgramScope:
    """For a step that is only a sentence, the first program says which objects are meant."""

    step: GroundedGoal | None = None
    chosen: frozenset[str] | None = None  # once an earlier program has chosen the objects, no others are moved

    def check(self, subtasks: Sequence[Subtask], scene: Scene) -> None:
        """Raises `BadProgram` for sub-tasks that go beyond the scope."""
        names = _objects_of(subtasks)
        allowed = self._allowed(scene)
        if allowed is None:
            return
        if others := names - allowed:
            raise BadProgram(f"This step may not move {_listing(others)}. It may move: {_listing(allowed)}.")
        if any(opening == 0 for subtask in subtasks for _, opening in subtask.constraints.gripper):
            raise BadProgram("In this step `move` may not close the gripper. To take hold of an object, use `pick`.")
        if self.step is None:
            return
        if _is_for_one(self.step.subgoal) and len(names & set(moved_objects(self.step.subgoal))) > 1:
            raise BadProgram("This step is for one object. Choose it, and name no other.")
        for name in names:
            _require_no_protected_load(name, self.step.left_alone, scene)
        for subtask in subtasks:
            _require_approved_destination(subtask, self.step.subgoal, scene)

    def after(self, subtasks: Sequence[Subtask]) -> "ProgramScope":
        """The scope of the programs that follow one with these sub-tasks."""
        if self.step is None:
            return self if self.chosen is not None else replace(self, chosen=_objects_of(subtasks))
        return self.having_moved(_objects_of(subtasks))

    def having_moved(self, names: Collection[str]) -> "ProgramScope":
        """In a step for any one of several objects, no second is taken in the place of the first."""
        if self.step is None or not _is_for_one(self.step.subgoal):
            return self
        chosen = frozenset(names) & set(moved_objects(self.step.subgoal))
        return replace(self, chosen=chosen) if chosen else self

    def _allowed(self, scene: Scene) -> frozenset[str] | None:
        """None for any object. The drawers and doors of the step's destination may be worked too."""
        if self.step is None:
            return self.chosen
        subgoal = self.step.subgoal
        names = set(self.chosen or moved_objects(subgoal))
        if isinstance(subgoal, Put) and subgoal.destination.relation == "in":
            target = subgoal.destination.target
            parts = [item for item in scene.objects if item.joint and target in (item.name, item.parent)]
            names |= {part.name for part in parts if part.label != "knob"}
        return frozenset(names.difference(self.step.left_alone))


def _objects_of(subtasks: Sequence[Subtask]) -> frozenset[str]:
    subgoals = [subtask.subgoal for subtask in subtasks if isinstance(subtask.subgoal, Put | Give | Hold | Operate)]
    return frozenset(name for subgoal in subgoals for name in moved_objects(subgoal))


def _is_for_one(subgoal: Subgoal) -> bool:
    return isinstance(subgoal, Hold) or (isinstance(subgoal, Put | Give) and not subgoal.every)


def _require_no_protected_load(name: str, left_alone: Collection[str], scene: Scene) -> None:
    for item in scene.objects:
        if item.name in left_alone and any(item.is_at(relation, scene[name]) for relation in ("in", "on")):
            raise BadProgram(f"{item.name} must be left alone, and would move with {name}.")


def _require_approved_destination(subtask: Subtask, approved: Subgoal, scene: Scene) -> None:
    """On its way to where the step sends it, an object may only be set down on the table."""
    subgoal = subtask.subgoal
    if isinstance(subgoal, Give) and not isinstance(approved, Give):
        raise BadProgram("This step asks for no hand-over.")
    if not isinstance(subgoal, Put) or scene[subgoal.destination.target].is_furniture:
        return
    place = subgoal.destination
    if not isinstance(approved, Put):
        raise BadProgram(f"This step puts nothing at {place.target}.")
    if place.target not in (approved.destination.target, approved.destination.other):
        raise BadProgram(f"This step's destination is {approved.destination.target}, not {place.target}.")


def _listing(names: Collection[str]) -> str:
    return ", ".join(sorted(names)) or "nothing"
