"""Failure modes: how far the robot got with the part of the goal that it did not meet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

import numpy as np

from vla_core.geometry import Array
from vla_core.ground_truth import GoalCondition, ObjectTrace
from vla_core.scene import SceneObject

REACH_M = 0.05  # from the tool to an object's bounding box
MIN_CARRY_M = 0.02  # that an object moves in a grip, for that to be a grasp
MIN_FALL_M = 0.05  # after a release, for that to be a drop
MAX_GRIP_GAP_STEPS = 2  # for which a finger's contact may flicker
MIN_OPENING = 0.1  # of the gripper's range, by which a command has to widen it to be a release
BOTH_FINGERS = 2


class FailureMode(StrEnum):
    """Of several unmet conditions, the one whose mode comes first here is the episode's: the others often follow."""

    DROPPED = "dropped"
    MISPLACED = "misplaced"
    NOT_RELEASED = "not_released"
    WRONG_OBJECT = "wrong_object"
    NEVER_GRASPED = "never_grasped"
    NOT_ACTUATED = "not_actuated"
    NEVER_REACHED = "never_reached"


MEANINGS = {
    FailureMode.DROPPED: "the object slipped from the hand, or was let go in the air",
    FailureMode.MISPLACED: "the object was put down, but not where the goal asks",
    FailureMode.NOT_RELEASED: "the object was still in the hand, and not in its place",
    FailureMode.WRONG_OBJECT: "the hand moved something else",
    FailureMode.NEVER_GRASPED: "the hand reached the object, but never carried it",
    FailureMode.NOT_ACTUATED: "the hand reached the drawer, door or knob, but did not leave it as asked",
    FailureMode.NEVER_REACHED: "the hand never came near the object",
}


@dataclass(frozen=True)
class Failure:
    """A failure mode, and a sentence on this episode's case of it."""

    mode: FailureMode
    detail: str


class EpisodeEvidence(Protocol):
    """What else a bag holds. Each is read only if the traces leave the mode open."""

    @property
    def objects(self) -> Mapping[str, SceneObject]:
        """At the start."""

    @property
    def tool_positions(self) -> Mapping[int, Array]:
        """By step."""

    @property
    def gripper_commands(self) -> Mapping[int, float]:
        """By the step that each was applied in, from 0 for closed to 1 for open."""


@dataclass(frozen=True)
class Carry:
    """The first and the last step of a grip in which the object moved."""

    first: int
    last: int


def in_hand(conditions: Sequence[GoalCondition], traces: Mapping[str, ObjectTrace]) -> list[str]:
    """The goal's objects that both fingers touch at the end."""
    names = dict.fromkeys(name for condition in conditions for name in condition.objects)
    return [name for name in names if name in traces and traces[name].fingers[-1] == BOTH_FINGERS]


def classify(
    conditions: Sequence[GoalCondition], traces: Mapping[str, ObjectTrace], evidence: EpisodeEvidence
) -> Failure | None:
    """None if no condition that is unmet says anything of an object."""
    wanted = {name for condition in conditions for name in condition.objects}
    others = [trace for name, trace in traces.items() if name not in wanted]
    failures = []
    for condition in conditions:
        if not condition.met and not condition.objects:
            failures.append(Failure(FailureMode.WRONG_OBJECT, f"The goal asks that {condition.text}."))
        elif not condition.met:
            candidates = [name for name in condition.objects if name in traces and name in evidence.objects]
            failures += [_failure_of(traces[name], others, evidence) for name in candidates]
    return min(failures, key=lambda failure: list(FailureMode).index(failure.mode), default=None)


def _failure_of(target: ObjectTrace, others: Sequence[ObjectTrace], evidence: EpisodeEvidence) -> Failure:
    is_part = not evidence.objects[target.name].movable
    if not is_part and (carried := carries(target)):
        return _failure_after_grasp(target, carried[-1], evidence)
    touches = np.flatnonzero(target.fingers)
    last_touch = touches[-1] if len(touches) else -1
    for other in others:  # one that was moved before the hand turned to the target may have been in the way
        is_same_kind = other.name in evidence.objects and evidence.objects[other.name].movable != is_part
        if is_same_kind and _last_handled_step(other, is_part) > last_touch:
            return Failure(FailureMode.WRONG_OBJECT, f"The hand moved {other.name}, and not {target.name}.")
    if not len(touches) and not _came_near(target, evidence):
        return Failure(FailureMode.NEVER_REACHED, f"The hand never came within {_cm(REACH_M)} of {target.name}.")
    if is_part:
        return Failure(FailureMode.NOT_ACTUATED, f"The hand reached {target.name}, but did not leave it as asked.")
    shift = float(np.linalg.norm(target.positions[-1] - target.positions[0]))
    pushed = f" It ended {_cm(shift)} from where it began." if shift > MIN_CARRY_M else ""
    return Failure(FailureMode.NEVER_GRASPED, f"The hand reached {target.name}, but never carried it.{pushed}")


def _failure_after_grasp(target: ObjectTrace, carry: Carry, evidence: EpisodeEvidence) -> Failure:
    name = target.name
    if carry.last >= len(target.fingers) - 1 - MAX_GRIP_GAP_STEPS:
        return Failure(FailureMode.NOT_RELEASED, f"{name} was still in the hand at the end.")
    if not _was_told_to_open(carry, evidence.gripper_commands):
        return Failure(FailureMode.DROPPED, f"{name} slipped from the closed hand at step {carry.last}.")
    fall = float(target.positions[carry.last, 2] - target.positions[carry.last :, 2].min())
    containers = (item for item in evidence.objects.values() if item.name != name and not item.is_furniture)
    if fall > MIN_FALL_M and not any(item.bounds.contains(target.positions[-1]) for item in containers):
        return Failure(FailureMode.DROPPED, f"{name} was let go at step {carry.last}, and fell {_cm(fall)}.")
    return Failure(FailureMode.MISPLACED, f"{name} was put down at step {carry.last}, but did not end in its place.")


def carries(trace: ObjectTrace) -> list[Carry]:
    gripped = np.flatnonzero(trace.fingers == BOTH_FINGERS)
    grips = np.split(gripped, np.flatnonzero(np.diff(gripped) > MAX_GRIP_GAP_STEPS + 1) + 1)
    moving = (steps for steps in grips if len(steps) and _furthest(trace.positions[steps]) > MIN_CARRY_M)
    return [Carry(int(steps[0]), int(steps[-1])) for steps in moving]


def _last_handled_step(trace: ObjectTrace, is_part: bool) -> int:
    """-1 for never. One finger can move a drawer or a door."""
    if not is_part:
        return max((carry.last for carry in carries(trace)), default=-1)
    touches = np.flatnonzero(trace.fingers)
    return int(touches[-1]) if len(touches) and _furthest(trace.positions[touches]) > MIN_CARRY_M else -1


def _furthest(positions: Array) -> float:
    """From the first."""
    return float(np.linalg.norm(positions - positions[0], axis=1).max())


def _was_told_to_open(carry: Carry, commands: Mapping[int, float]) -> bool:
    """Whether the command under which the grip ended is wider than the tightest one of the grip."""
    during = [commands[step] for step in range(carry.first, carry.last + 1) if step in commands]
    return bool(during) and during[-1] > min(during) + MIN_OPENING


def _came_near(target: ObjectTrace, evidence: EpisodeEvidence) -> bool:
    steps = [step for step in evidence.tool_positions if step < len(target.positions)]
    tool = np.reshape([evidence.tool_positions[step] for step in steps], (-1, 3))
    as_if_unmoved = tool - (target.positions[steps] - target.positions[0])
    bounds = evidence.objects[target.name].bounds
    gaps = np.linalg.norm(as_if_unmoved - np.clip(as_if_unmoved, bounds.low, bounds.high), axis=1)
    return bool((gaps < REACH_M).any())


def _cm(metres: float) -> str:
    return f"{100 * metres:.0f} cm"
