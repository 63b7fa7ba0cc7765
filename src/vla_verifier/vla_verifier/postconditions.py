"""Postconditions: whether one subgoal holds, judged from the scene at a baseline and the scene now."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vla_core.language.grounding import ground
from vla_core.language.spatial_relations import RELATION_WORDS
from vla_core.language.subgoals import Give, GroundedGoal, Hold, Hover, Operate, Put, Subgoal, moved_objects
from vla_core.mission import PlanStep, Verdict, View
from vla_core.scene import Scene, SceneObject
from vla_core.status import BadSetup, Refused
from vla_verifier.hand import is_between_pads, is_touched, names_in_hand
from vla_verifier.joint_states import displacement_and_travel, is_in_state
from vla_verifier.relations import lies_at

FALLEN_M = 0.2  # below both the target and where it was, for an object to be out of reach
MIN_LIFT_M = 0.01
HOVER_TOLERANCE_M = 0.03
UNSEEN_WORDS = {"predicted": "since it was moved", "missing": "where it should be"}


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
        scene = scene_of(now)
        match self.subgoal:
            case Put() as put:
                return self._put_verdict(put, before, now)
            case Give(things):
                given = len(set(things) - scene.names)
                required = min(self.count or len(things), len(things))
                return completed_if(given >= required, f"{given} of {len(things)} handed over.")
            case Hold(things):
                return _hold_verdict(things, before, now)
            case Operate(name, state):
                return _joint_verdict(scene[name], state)
            case Hover(name, height) if now.state:
                if unseen := cannot_see([scene[name]]):
                    return Verdict("continue", unseen)
                bounds = scene[name].bounds
                from_top = now.state.tool_pose.position - (*bounds.centre[:2], bounds.high[2])
                distance = float(np.linalg.norm(from_top - (0, 0, height)))
                return completed_if(distance < HOVER_TOLERANCE_M, f"The hand is {100 * distance:.0f} cm from there.")
        return Verdict("continue", "A gesture leaves nothing to see.")

    def _put_verdict(self, put: Put, before: View, now: View) -> Verdict:
        baseline = scene_of(before)
        scene = scene_of(now)
        destination = put.destination
        target = scene[destination.target]
        if unseen := cannot_see(scene[name] for name in (destination.target, destination.other) if name):
            return Verdict("continue", unseen)

        held = names_in_hand(now)
        things = [item for item in scene.objects if item.name in put.things]
        at_destination = _names_at_destination(put, now)
        placed = {name for name in at_destination if is_observed(scene[name])}
        placed_before = _names_at_destination(put, before) & scene.names
        remaining = sorted(item.name for item in things if item.name not in placed)
        # One that was there at the baseline, and is now only believed to be, neither adds nor takes away.
        taken_out = placed_before - at_destination
        newly_placed = len(placed - placed_before) - len(taken_out)

        reason = f"{len(placed)} of {len(things)} {RELATION_WORDS[destination.relation]} the {target.label}"
        reason += f"; still to place: {', '.join(remaining)}." if remaining else "."
        if self.count is not None and newly_placed > self.count:
            excess = f"{newly_placed} objects were moved, and only {self.count} asked for"
            return Verdict("failed", f"{excess}: {reason}", final=True)
        if (not remaining and placed) or newly_placed == self.count:
            return Verdict("completed", reason)
        if not things:
            return Verdict("failed", f"{', '.join(put.things)} is no longer in the scene.")
        if unseen := cannot_see(item for item in things if item.name not in held):
            return Verdict("continue", f"{unseen} It sees {reason}")

        def has_fallen(name: str) -> bool:
            return bool(scene[name].bounds.high[2] < min(target.foot[2], baseline[name].foot[2]) - FALLEN_M)

        if all(map(has_fallen, remaining)):
            return Verdict("failed", f"{', '.join(remaining)} fell out of reach.")
        return Verdict("continue", reason)


def _names_at_destination(put: Put, view: View) -> set[str]:
    """By the scene's poses, whatever they rest on. One that the hand holds or touches has yet to be released."""
    scene = scene_of(view)
    things = [item for item in scene.without(*names_in_hand(view)).objects if item.name in put.things]
    released = [item for item in things if not (view.state and is_touched(item, view.state))]
    return {item.name for item in released if lies_at(item, put.destination, scene)}


def _hold_verdict(things: tuple[str, ...], before: View, now: View) -> Verdict:
    """A load's pose is predicted from the hand's, so this rests on the fingers: something keeps them apart."""
    baseline = scene_of(before)
    scene = scene_of(now)
    in_hand = [scene[name] for name in names_in_hand(now) if name in things]
    loads = [item for item in in_hand if now.state and is_between_pads(item, now.state)]
    lifted = any(item.foot[2] > baseline[item.name].foot[2] + MIN_LIFT_M for item in loads)
    done = lifted or any(item.name in names_in_hand(before) for item in loads)
    verb = "holds" if done else "has not lifted"
    return completed_if(done, f"The hand {verb} the {baseline[things[0]].label}.")


def _joint_verdict(part: SceneObject, state: str) -> Verdict:
    if not part.joint:
        raise Refused(f"The {part.label} has no joint.")
    if unseen := cannot_see([part]):
        return Verdict("continue", unseen)
    displacement, travel = displacement_and_travel(part.joint)
    reason = f"The {part.label} is at {max(0, displacement / travel):.0%} of its travel."
    return completed_if(is_in_state(part.joint, state), reason)


def is_observed(item: SceneObject) -> bool:
    """Whether images from after its last motion have shown it where the scene has it."""
    return item.evidence in ("seen", "occluded")


def cannot_see(items: Iterable[SceneObject]) -> str:
    """A sentence about those that are not observed; empty if all are."""
    unseen = [f"{item.name} {UNSEEN_WORDS[item.evidence]}" for item in items if not is_observed(item)]
    return f"The verifier cannot see {', or '.join(unseen)}." if unseen else ""


def completed_if(done: bool, reason: str) -> Verdict:
    return Verdict("completed" if done else "continue", reason)


def goals_of(step: PlanStep, baseline: Scene) -> list[GroundedGoal]:
    """Only a step that came without its data is read here. Raises `Refused` if that cannot be done."""
    return [step.grounded] if step.grounded else ground(step.instruction, baseline)


def required_count(step: PlanStep) -> int | None:
    """How many matching objects a step is for; None for all."""
    return 1 if step.completion_mode == "single" else None


def scene_of(view: View) -> Scene:
    if view.scene is None:
        raise BadSetup("The scene verifier needs object poses, which this robot does not give. Use --verifier vlm.")
    return view.scene
