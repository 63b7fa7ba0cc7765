"""The contracts of planners and verifiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from vla_core.robot import RobotState
from vla_core.scene import Scene


@dataclass(frozen=True)
class PlanStep:
    instruction: str  # an entry of the mission's vocabulary
    completion_mode: Literal["single", "until_clear"]  # one matching object, or all of them
    rationale: str = ""


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["completed", "continue", "failed"]  # `continue`: progress, with more to do
    reason: str


class Planner(Protocol):
    """Registers under `vla.planners`, and is built from the mission's vocabulary."""

    author: str  # who writes its plans: a model's name, or the built-in rules

    def __init__(self, vocabulary: Sequence[str]) -> None: ...

    def check(self, goal: str) -> None:
        """Raise `Refused` for a goal that no scene could make acceptable."""

    def plan(self, goal: str, scene: Scene) -> list[PlanStep]:
        """Empty if the goal is already met."""


class Verifier(Protocol):
    """Registers under `vla.verifiers`, and is built with no arguments."""

    def begin(self, step: PlanStep, state: RobotState, scene: Scene) -> Verdict:
        """Remember the world before a skill runs. `completed` means that there is nothing to do."""

    def judge(self, step: PlanStep, state: RobotState, scene: Scene) -> Verdict:
        """Compare the world now with the one remembered."""
