"""Postconditions: whether one thing that was asked for holds, from the scenes before and now."""

from dataclasses import dataclass

import numpy as np

from vla_core.language.spatial_relations import WORDS
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put, Subgoal
from vla_core.mission import Verdict, View
from vla_core.scene import Scene
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import BadSetup

FALLEN_M = 0.2  # below both the target and where it was
LIFTED_M = 0.01
HOVER_TOLERANCE_M = 0.03


@dataclass(frozen=True)
class Postcondition:
    chore: Subgoal
    count: int | None  # how many more of its objects; None for all

    @classmethod
    def of(cls, chore: Subgoal, count: int | None) -> "Postcondition":
        """Words that name all of the objects overrule the count."""
        return cls(chore, None if getattr(chore, "every", False) else count)

    @property
    def objects(self) -> tuple[str, ...]:
        """Those that it may move."""
        return (self.chore.part,) if isinstance(self.chore, Operate) else getattr(self.chore, "things", ())

    def verdict(self, before: View, now: View) -> Verdict:
        first, scene = scene_of(before), scene_of(now)
        match chore := self.chore:
            case Put():
                return self._placed(chore, before, now)
            case Give(things):
                given = len(set(things) - {item.name for item in scene.objects})
                done = given >= min(self.count or len(things), len(things))
                reason = f"{given} of {len(things)} handed over."
            case Hold(things):
                loads = [name for name in held(now) if name in things]
                lifted = any(scene[name].foot[2] > first[name].foot[2] + LIFTED_M for name in loads)
                done = lifted or any(name in held(before) for name in loads)
                reason = f"The hand {'holds' if done else 'has not lifted'} the {first[things[0]].label}."
            case Operate(part) if joint := scene[part].joint:
                done = chore.done(scene)
                reason = f"The {scene[part].label} is at {max(0, joint.openness):.0%} of its travel."
            case Hover() if now.state:
                away = float(np.linalg.norm(now.state.tool_pose.position - chore.spot(scene)))
                done = away < HOVER_TOLERANCE_M
                reason = f"The hand is {100 * away:.0f} cm from there."
            case _:
                return Verdict("continue", "A gesture leaves nothing to see.")
        return Verdict("completed" if done else "continue", reason)

    def _placed(self, put: Put, before: View, now: View) -> Verdict:
        first, scene = scene_of(before), scene_of(now)
        left = sorted(put.waiting(scene, held(now)))
        still_here = {item.name for item in scene.objects}
        newly_placed = len(still_here.intersection(put.waiting(first, held(before)))) - len(left)
        target = scene[put.destination.target]
        where = f"{WORDS[put.destination.relation]} the {target.label}"
        reason = f"{len(put.things) - len(left)} of {len(put.things)} {where}"
        reason += f"; still to place: {', '.join(left)}." if left else "."
        if self.count is not None and newly_placed > self.count:
            excess = f"{newly_placed} objects were moved, and only {self.count} asked for"
            return Verdict("failed", f"{excess}: {reason}", final=True)
        if not left or newly_placed == self.count:
            return Verdict("completed", reason)
        if all(scene[name].bounds.high[2] < min(target.foot[2], first[name].foot[2]) - FALLEN_M for name in left):
            return Verdict("failed", f"{', '.join(left)} fell out of reach.")
        return Verdict("continue", reason)


def held(view: View) -> list[str]:
    return [item.name for item in in_hand(view.scene, view.state)]


def scene_of(view: View) -> Scene:
    if view.scene is None:
        raise BadSetup("The scene verifier needs object poses, which this robot does not give. Use --verifier vlm.")
    return view.scene
