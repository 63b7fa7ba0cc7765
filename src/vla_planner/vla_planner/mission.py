"""Sees a goal through: plan, approve, run and verify each step, retry, plan again, and check the whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Protocol

from vla_core.language.grammar import Wave, parse_instruction
from vla_core.mission import History, Moment, Plan, PlanStep, Verdict, View
from vla_core.status import Code, Ended, Status

ATTEMPTS = 3  # at one step, before the planner is asked again
REPLANS = 3
MAX_RUNS = 30  # of one step's skill
# A skill that ends so has had its try. Anything else ends the mission.
TRIED = (Code.OK, Code.FAILED, Code.TIMEOUT, Code.REFUSED)


class MissionOutcome(StrEnum):
    COMPLETED = "completed"
    ALREADY_MET = "already_met"
    PARTIAL = "partial"
    IMPOSSIBLE = "impossible"
    FAILED = "failed"
    STOPPED = "stopped"
    ERROR = "error"

    @classmethod
    def of(cls, code: Code) -> "MissionOutcome":
        """For a mission that was cut short."""
        if code in (Code.CANCELED, Code.STOPPED, Code.EPISODE_OVER):
            return cls.STOPPED
        return cls.FAILED if code in TRIED else cls.ERROR


@dataclass(frozen=True)
class SkillResult:
    """How one run of a skill ended. The arm holds."""

    status: Status
    idle: bool = False  # the skill found nothing to do
    verdict: Verdict | None = None  # that cut it short


class MissionClients(Protocol):
    """Everything that a mission asks of others. Each call raises `Ended` if the mission cannot go on."""

    def begin(self, goal: str, given: Sequence[PlanStep] = ()) -> None: ...

    def look(self) -> View: ...

    def plan(self, goal: str, view: View, history: History) -> Plan: ...

    def approve(self, steps: Sequence[PlanStep]) -> None: ...

    def execute(self, step: PlanStep, poll: Callable[[], Verdict], retry: bool) -> SkillResult:
        """A skill that does not end by itself runs until `poll` gives more than `continue`.

        With `retry`, it is another try at a step for one object.
        """

    def verify(self, moment: Moment, step: PlanStep, done: Sequence[PlanStep] = ()) -> Verdict: ...

    def settle(self) -> None:
        """Let a moment pass."""

    def tell(self, kind: str, message: str, **facts: Any) -> None:
        """An event, as in MissionEvent.msg."""


class Mission:
    def __init__(self, goal: str, crew: MissionClients, recovery: bool = True) -> None:
        self._goal, self._crew = goal, crew
        self._attempts, self._replans = (ATTEMPTS, REPLANS) if recovery else (1, 0)
        self._approved: set[PlanStep] = set()
        self._begun = self.planned = 0
        self._history = History(View())

    @property
    def completed(self) -> int:
        return len(self._history.done)

    def run(self) -> tuple[MissionOutcome, Status]:
        crew = self._crew
        crew.begin(self._goal)
        self._history = History(crew.look())
        plan = crew.plan(self._goal, self._history.first, self._history)
        unmet, replans = plan.unmet, 0
        while True:
            self._announce(plan)
            if unmet and not plan.steps and not self._begun:
                return MissionOutcome.IMPOSSIBLE, Status(Code.REFUSED, f"The goal is impossible. {' '.join(unmet)}")
            problem = self._carry_out(plan.steps) or ("" if unmet else self._last_check())
            if not problem and not self._begun:
                return MissionOutcome.ALREADY_MET, Status(message="The goal was already met, so nothing moved.")
            if problem and replans == self._replans:
                return self._failure(problem)
            tried, self._history = plan, replace(self._history, problem=problem)
            plan = crew.plan(self._goal, crew.look(), self._history)
            unmet = tuple(dict.fromkeys((*unmet, *plan.unmet)))
            if not plan.steps and not problem:
                return self._success(unmet)
            problem = problem or f"The last check found more to do: {' '.join(s.instruction for s in plan.steps)}"
            if replans == self._replans or not (plan.steps or (tried.steps and not unmet)):
                return self._failure(problem)
            replans += 1
            crew.tell("replanning", problem)

    def run_given(self, steps: Sequence[PlanStep]) -> tuple[MissionOutcome, Status]:
        """A plan that no planner wrote, and that none may change."""
        self._crew.begin(self._goal, steps)
        self._announce(Plan(tuple(steps)), author="the caller")
        problem = self._carry_out(steps) or self._last_check()
        return self._failure(problem) if problem else self._success(())

    def _success(self, unmet: Sequence[str]) -> tuple[MissionOutcome, Status]:
        done = f"{self.completed} of {self.planned} steps completed and verified."
        if unmet:
            return MissionOutcome.PARTIAL, Status(
                Code.FAILED, f"The goal is only partly possible. {' '.join(unmet)} {done}"
            )
        if self._history.failed:
            done = f"The goal is met: {self.completed} steps were verified, after {len(self._history.failed)} failed."
        return MissionOutcome.COMPLETED, Status(message=done)

    def _failure(self, problem: str) -> tuple[MissionOutcome, Status]:
        return MissionOutcome.FAILED, Status(Code.FAILED, problem)

    def _announce(self, plan: Plan, **facts: str) -> None:
        self.planned = self._begun + len(plan.steps)
        self._crew.tell("planned", self._goal, step=self._begun, plan=plan.steps, unmet=plan.unmet, **facts)
        if not self._approved.issuperset(plan.steps):
            self._crew.approve(plan.steps)
            self._approved |= {*plan.steps, *(replace(step, completion_mode="single") for step in plan.steps)}

    def _carry_out(self, steps: Sequence[PlanStep]) -> str:
        """Says why it stopped short, if it did."""
        for step in steps:
            self._begun += 1
            self._crew.tell("step_started", step.instruction, step=self._begun, plan=[step])
            try:
                verdict = self._see_through(step)
            except Ended as ended:
                raise Ended(f"Step {self._begun} ({step.instruction}): {ended}", ended.status.code) from None
            self._crew.tell("step_ended", verdict.reason, step=self._begun, plan=[step], verdict=verdict)
            if verdict.verdict != "completed":
                self._history = replace(self._history, failed=(*self._history.failed, step))
                return f"Step {self._begun} failed: {verdict.reason}"
            self._history = replace(self._history, done=(*self._history.done, step))
        return ""

    def _see_through(self, step: PlanStep) -> Verdict:
        crew, failures = self._crew, 0
        verdict = crew.verify("baseline", step)
        if verdict.verdict != "continue":
            return verdict
        for _ in range(MAX_RUNS):
            retry = failures > 0 and step.completion_mode == "single"
            run = crew.execute(step, lambda: crew.verify("running", step), retry)
            if run.status.code not in TRIED:
                run.status.check()
            verdict = self._judge(step, run)
            if verdict.verdict == "completed":
                return verdict
            moved_one = run.status.ok and not run.idle and not run.verdict and verdict.verdict == "continue"
            if moved_one and step.completion_mode == "until_clear":
                continue
            failures += 1
            reason = f"{'' if moved_one else run.status.message} {verdict.reason}".strip()
            # A skill that refused, or saw nothing to do, will do the same again.
            if failures == self._attempts or run.idle or run.status.code is Code.REFUSED:
                return Verdict("failed", reason)
            crew.tell("retrying", reason, step=self._begun)
            crew.settle()
        return Verdict("failed", f"The skill ran {MAX_RUNS} times. {verdict.reason}")

    def _judge(self, step: PlanStep, run: SkillResult) -> Verdict:
        if isinstance(parse_instruction(step.instruction), Wave) and (run.verdict or run.status.ok):
            return run.verdict or Verdict("completed", "The skill ran to its end; a gesture leaves nothing to see.")
        verdict = run.verdict or self._crew.verify("ended", step)
        if verdict.verdict != "completed":
            return verdict
        self._crew.settle()
        return self._crew.verify("confirming", step)

    def _last_check(self) -> str:
        verdict = self._crew.verify("goal", PlanStep(self._goal, "until_clear"), self._history.done)
        return "" if verdict.verdict == "completed" else f"The last check failed: {verdict.reason}"
