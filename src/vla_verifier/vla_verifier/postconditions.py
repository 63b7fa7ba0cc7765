"""Postconditions: whether one subgoal holds, judged from the scene at a baseline and the scene now."""

from dataclasses import dataclass

import numpy as np

from vla_core.language.spatial_relations import RELATION_WORDS
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put, Subgoal, moved_objects
from vla_core.mission import PlanStep, Verdict, View
from vla_core.scene import Scene
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import BadSetup

FALLEN_M = 0.2  # below both the target and where it was, for an object to be out of reach
MIN_LIFT_M = 0.01
HOVER_TOLERANCE_M = 0.03


@dataclass(frozen=True)
class Postcondition:
    """A subgoal, and for how many of its objects it must have come true since the baseline."""

    subgoal: Subgoal
    count: int | None  # None for all of them

    @classmethod
    def of(cls, subgoal: Subgoal, count: int | None) -> "Postcondition":
        """Words that name all of the objects overrule the count."""
        names_all = isinstance(subgoal, Put | Give) and subgoal.every
        return cls(subgoal, None if names_all else count)

    @property
    def objects(self) -> tuple[str, ...]:
        """The names of those that it may move."""
        return moved_objects(self.subgoal)

    def verdict(self, before: View, now: View) -> Verdict:
        baseline = scene_of(before)
        scene = scene_of(now)
        match self.subgoal:
            case Put() as put:
                return self._put_verdict(put, before, now)
            case Give(things):
                given = len(set(things) - scene.names)
                required = min(self.count or len(things), len(things))
                return completed_if(given >= required, f"{given} of {len(things)} handed over.")
            case Hold(things):
                loads = [name for name in held_names(now) if name in things]
                lifted = any(scene[name].foot[2] > baseline[name].foot[2] + MIN_LIFT_M for name in loads)
                done = lifted or any(name in held_names(before) for name in loads)
                verb = "holds" if done else "has not lifted"
                return completed_if(done, f"The hand {verb} the {baseline[things[0]].label}.")
            case Operate(name) as operate:
                part = scene[name]
                if part.joint:
                    reason = f"The {part.label} is at {max(0, part.joint.openness):.0%} of its travel."
                    return completed_if(operate.done(scene), reason)
            case Hover() as hover if now.state:
                distance = float(np.linalg.norm(now.state.tool_pose.position - hover.spot(scene)))
                return completed_if(distance < HOVER_TOLERANCE_M, f"The hand is {100 * distance:.0f} cm from there.")
        return Verdict("continue", "A gesture leaves nothing to see.")

    def _put_verdict(self, put: Put, before: View, now: View) -> Verdict:
        baseline = scene_of(before)
        scene = scene_of(now)
        remaining = sorted(put.waiting(scene, held_names(now)))
        remaining_before = scene.names.intersection(put.waiting(baseline, held_names(before)))
        newly_placed = len(remaining_before) - len(remaining)

        target = scene[put.destination.target]
        placed = len(put.things) - len(remaining)
        reason = f"{placed} of {len(put.things)} {RELATION_WORDS[put.destination.relation]} the {target.label}"
        reason += f"; still to place: {', '.join(remaining)}." if remaining else "."
        if self.count is not None and newly_placed > self.count:
            excess = f"{newly_placed} objects were moved, and only {self.count} asked for"
            return Verdict("failed", f"{excess}: {reason}", final=True)
        if not remaining or newly_placed == self.count:
            return Verdict("completed", reason)

        def has_fallen(name: str) -> bool:
            return bool(scene[name].bounds.high[2] < min(target.foot[2], baseline[name].foot[2]) - FALLEN_M)

        if all(map(has_fallen, remaining)):
            return Verdict("failed", f"{', '.join(remaining)} fell out of reach.")
        return Verdict("continue", reason)


def completed_if(done: bool, reason: str) -> Verdict:
    return Verdict("completed" if done else "continue", reason)


def required_count(step: PlanStep) -> int | None:
    """How many matching objects a step is for; None for all."""
    return 1 if step.completion_mode == "single" else None


def held_names(view: View) -> list[str]:
    return [item.name for item in in_hand(view.scene, view.state)]


def scene_of(view: View) -> Scene:
    if view.scene is None:
        raise BadSetup("The scene verifier needs object poses, which this robot does not give. Use --verifier vlm.")
    return view.scene
