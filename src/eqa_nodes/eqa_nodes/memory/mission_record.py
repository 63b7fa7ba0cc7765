"""The mission record: the goal, the steps with their verdicts, the scenes and the pictures in a mission's bag."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eqa_nodes.inquiry import Shot
from vla_core.answering.scene_facts import SceneFacts, listing
from vla_core.descriptions import count_of_objects, in_colour
from vla_core.images import decode_image
from vla_core.scene import Scene, SceneObject
from vla_ros.convert import scene_from, seconds
from vla_runs.bag_reader import Bag

MIN_MOVE_M = 0.03
MIN_LIFT_M = 0.03  # an object that hangs so high over all else is in the gripper
PICTURED_EVENTS = ("observed", "step_ended")


@dataclass
class StepRecord:
    """One step that was begun."""

    number: int
    instruction: str
    objects: tuple[str, ...]  # the names of those that it was to move
    verdict: str = "cut short"  # or completed, or failed
    reason: str = ""
    retries: list[str] = field(default_factory=list)  # why each try but the last failed
    faults: list[str] = field(default_factory=list)  # what a simulator did to it

    @property
    def line(self) -> str:
        troubles = [*self.faults, *(f"A try failed: {reason}" for reason in self.retries)]
        return " ".join(
            [f"Step {self.number}: {self.instruction}", *troubles, f"Verdict {self.verdict}: {self.reason}"]
        )


@dataclass(frozen=True, eq=False)
class MissionMoment:
    """The cameras' pictures at the start, after a step, or at the end."""

    step: int  # that has just ended; 0 for the mission's own looks
    jpegs: dict[str, bytes]  # by the name under which each is cited

    def shots(self) -> list[Shot]:
        return [Shot(name, decode_image(jpeg)) for name, jpeg in self.jpegs.items()]


@dataclass(frozen=True, eq=False)
class MissionRecord:
    """What a bag tells of its mission."""

    goal: str
    outcome: str
    remark: str
    duration_s: float
    steps: Sequence[StepRecord]
    replans: Sequence[str]  # the reason for each
    moments: Sequence[MissionMoment]
    scenes: Sequence[Scene]  # in order of time; none if nothing kept track of objects
    perceived: bool  # the scenes come from cameras, and not from a simulator

    def facts(self, at_start: bool = False) -> SceneFacts | None:
        if not self.scenes:
            return None
        if at_start:
            return SceneFacts(self.scenes[0], self.perceived)
        last = self.scenes[-1]
        gone = self.scenes[0].without(*last.names).objects
        held = [item.name for item in last.objects if _is_lifted(item, last)]
        never_moved = last.names - {item.name for item in self.moved()}
        return SceneFacts(
            Scene((*last.objects, *gone)), self.perceived, held, [item.name for item in gone], never_moved
        )

    def moved(self) -> list[SceneObject]:
        """In the order in which they were first moved."""
        planned = [name for step in self.steps for name in step.objects]
        orders = {}
        for item in self.scenes[0].objects if self.scenes else ():
            times = [index for index, scene in enumerate(self.scenes) if _has_moved(item, scene)]
            if item.movable and times:
                orders[item] = (times[0], planned.index(item.name) if item.name in planned else len(planned))
        return sorted(orders, key=orders.__getitem__)

    def troubled_objects(self, step: StepRecord) -> set[str]:
        """A fault may concern another object than the step's, as when one that was put away is put back."""
        named = set(" ".join(step.faults).replace(".", "").split()) & (self.scenes[0].names if self.scenes else set())
        has_failed = step.retries or step.verdict != "completed"
        return named | set(step.objects if has_failed or not named else ())

    def lines(self) -> list[str]:
        """For a model. What takes counting or comparing is spelt out."""
        retried = ", ".join(f"step {step.number}" for step in self.steps if step.retries)
        return [
            f"The robot's goal: {self.goal}",
            *(step.line for step in self.steps),
            *(f"It did not manage this: {step.instruction}" for step in self.steps[-1:] if step.verdict != "completed"),
            f"It tried {retried} again." if retried else "It did not try any step a second time.",
            *([f"It made a new plan. {reason}" for reason in self.replans] or ["It made no new plan."]),
            f"The outcome, after {self.duration_s:.0f} s: {self.outcome.replace('_', ' ')}. {self.remark}",
            *self._object_lines(),
        ]

    def _object_lines(self) -> Iterator[str]:
        first = self.facts(at_start=True)
        last = self.facts()
        if not (first and last):
            return
        yield f"At the start: {'; '.join(f'{place}, {listing(items)}' for place, items in _by_place(first).items())}."
        for place, items in _by_place(last).items():
            left = "still left out " if last.is_left_out(items[0]) else ""
            yield f"At the end, {left}{place}: {listing(items)} ({count_of_objects(len(items))})."
        occupied = [last.place_of(item) for item in last.loose]
        for item in last.scene.objects:
            if not (item.movable or item.is_furniture or item in occupied):
                yield f"At the end, the {in_colour(item)} is empty: nothing is in it or on it."
        if not any(map(last.is_left_out, last.loose)):
            yield "At the end, nothing is left out on the table."


def _by_place(facts: SceneFacts) -> dict[str, list[SceneObject]]:
    groups = defaultdict(list)
    for item in facts.loose:
        groups[facts.whereabouts(item)].append(item)
    return groups


def read_mission(bag: Bag) -> MissionRecord | None:
    """None for a bag without a mission's events."""
    events = list(bag.messages("/mission_events"))
    if not events:
        return None
    start_s = seconds(events[0].stamp)
    last = events[-1]
    true_scenes = list(bag.messages("/scene"))
    scenes = true_scenes or sorted(bag.messages("/perceived_scene"), key=lambda scene: seconds(scene.header.stamp))
    return MissionRecord(
        goal=bag.first("/episode_start").instruction,
        outcome=last.outcome or "cut short",
        remark=last.message if last.kind == "finished" else "",
        duration_s=seconds(last.stamp) - start_s,
        steps=_steps(events, list(bag.messages("/injected_faults"))),
        replans=[event.message for event in events if event.kind == "replanning"],
        moments=list(_moments(bag, events, start_s)),
        scenes=list(map(scene_from, scenes)),
        perceived=not true_scenes,
    )


def _steps(events: Sequence[Any], faults: Sequence[Any]) -> list[StepRecord]:
    steps: list[StepRecord] = []
    for event in sorted([*events, *faults], key=lambda each: seconds(each.stamp)):
        if event.kind == "step_started":
            grounded = [goal for step in event.plan for goal in getattr(step, "grounded", ())]  # not in old bags
            steps.append(
                StepRecord(event.step, event.message, tuple(name for goal in grounded for name in goal.objects))
            )
        elif steps and event.kind == "step_ended":
            steps[-1].verdict = event.verdict.verdict
            steps[-1].reason = event.message
        elif steps and event.kind == "retrying":
            steps[-1].retries.append(event.message)
        elif steps and any(event is fault for fault in faults):
            steps[-1].faults.append(event.message)
    return steps


def _moments(bag: Bag, events: Sequence[Any], start_s: float) -> Iterator[MissionMoment]:
    pictures = {picture.header.frame_id: bytes(picture.data) for picture in bag.messages("/mission_frames")}
    last_step = 0
    for event in events:
        has_moved_since = event.kind == "step_ended" or not last_step
        if event.kind in PICTURED_EVENTS and has_moved_since:
            last_step = event.step
            occasion = f"after step {event.step}" if event.step else "before the first step"
            heading = f"{seconds(event.stamp) - start_s:.1f} s, {occasion}"
            names = [name for name in event.frames if name in pictures]
            yield MissionMoment(event.step, {f"{heading}, {_camera_of(name)} camera": pictures[name] for name in names})


def _camera_of(frame_name: str) -> str:
    """The name of a mission's frame ends as in `-wrist.jpg`."""
    return frame_name.removesuffix(".jpg").rpartition("-")[2]


def _has_moved(item: SceneObject, scene: Scene) -> bool:
    return item.name not in scene.names or bool(np.linalg.norm(scene[item.name].centroid - item.centroid) > MIN_MOVE_M)


def _is_lifted(item: SceneObject, scene: Scene) -> bool:
    below = [other for other in scene.without(item.name).objects if other.covers(item.bounds.centre)]
    gaps = [item.bounds.low[2] - other.bounds.high[2] for other in below]
    return item.movable and bool(gaps) and min(gaps) > MIN_LIFT_M
