"""Carries a plan out: each step's skill runs until the verifier is satisfied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from vla_core.mission import PlanStep, Verdict
from vla_core.status import Ended, Failed

MAX_RUNS = 50  # of one step's skill


class Crew(Protocol):
    def execute(self, instruction: str) -> None:
        """Raises `Ended` unless the skill ran to its end."""

    def verify(self, step: PlanStep, baseline: bool) -> Verdict: ...


@dataclass
class Mission:
    plan: Sequence[PlanStep]
    crew: Crew
    started: Callable[[int, PlanStep], None]
    judged: Callable[[int, Verdict], None]
    completed: int = 0

    def run(self) -> str:
        """Says what was done, or raises `Ended`."""
        for number, step in enumerate(self.plan, start=1):
            self.started(number, step)
            try:
                self._run_step(number, step)
            except Ended as ended:
                raise Ended(f"Step {number} ({step.instruction}): {ended}", ended.status.code) from None
            self.completed = number
        for number, step in enumerate(self.plan, start=1):
            if step.completion_mode == "until_clear":
                verdict = self.crew.verify(step, baseline=True)
                if verdict.verdict != "completed":
                    self.judged(number, Verdict("failed", verdict.reason))
                    raise Failed(f"Step {number} ({step.instruction}) was undone later: {verdict.reason}")
        if not self.plan:
            return "The goal was already met, so nothing moved."
        return f"{self.completed} of {len(self.plan)} steps completed and verified."

    def _run_step(self, number: int, step: PlanStep) -> None:
        verdict = self.crew.verify(step, baseline=True)
        if verdict.verdict != "continue":
            self.judged(number, verdict)
        for _ in range(MAX_RUNS):
            if verdict.verdict != "continue":
                break
            self.crew.execute(step.instruction)
            verdict = self.crew.verify(step, baseline=False)
            self.judged(number, verdict)
        if verdict.verdict != "completed":
            raise Failed(verdict.reason)
