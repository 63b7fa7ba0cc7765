"""A verifier for the `state` track: it counts the objects that are where the step wants them."""

from vla_core.language import require_placement
from vla_core.mission import PlanStep, Verdict
from vla_core.robot import RobotState
from vla_core.scene import Scene

IN_HAND = 0.005  # m from an object's bounds to the point between the fingers


class SceneVerifier:
    def __init__(self) -> None:
        self._left_before = 0

    def begin(self, step: PlanStep, state: RobotState, scene: Scene) -> Verdict:
        left, reason = _survey(step, state, scene)
        self._left_before = left
        return Verdict("continue" if left else "completed", reason)

    def judge(self, step: PlanStep, state: RobotState, scene: Scene) -> Verdict:
        left, reason = _survey(step, state, scene)
        progress, self._left_before = left < self._left_before, left
        if not left or (progress and step.completion_mode == "single"):
            return Verdict("completed", reason)
        return (
            Verdict("continue", reason) if progress else Verdict("failed", f"Nothing more was put in place. {reason}")
        )


def _survey(step: PlanStep, state: RobotState, scene: Scene) -> tuple[int, str]:
    """How many of the step's objects are still to be placed, and the same in words."""
    placement = require_placement(step.instruction)
    things, waiting = scene.find(placement.thing), scene.waiting(placement)
    held = [item for item in things if item.bounds.contains(state.tool_pose.position, IN_HAND)]
    left = sorted({item.name for item in (*waiting, *held)})
    reason = f"{len(things) - len(left)} of {len(things)} {placement.relation} the {scene.target_of(placement).label}"
    return len(left), reason + (f"; still to place: {', '.join(left)}." if left else ".")
