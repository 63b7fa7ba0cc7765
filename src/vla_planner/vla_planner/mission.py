"""The mission executive: plan, approve, run and verify each step, retry, plan again, and check the whole goal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Protocol

from vla_core.language.parser import sole_command
from vla_core.language.subgoals import Give, GoHome, Put, Wave, moved_objects
from vla_core.language.syntax import Handover
from vla_core.mission import CALLER_AUTHOR, History, Moment, Plan, PlanStep, Verdict, View
from vla_core.status import Code, Ended, Failed, Status

MAX_STEP_ATTEMPTS = 3  # before the planner is asked again
MAX_REPLANS = 3
MAX_SKILL_RUNS = 30  # for one step
# A skill that ends with one of these has had its try. Any other code ends the mission.
RECOVERABLE_CODES = (Code.OK, Code.FAILED, Code.TIMEOUT, Code.REFUSED)
NOT_CHECKED = Verdict("continue", "")


class MissionOutcome(StrEnum):
    """How a mission ended, as in RunMission.action."""

    COMPLETED = "completed"
    ALREADY_MET = "already_met"
    PARTIAL = "partial"
    IMPOSSIBLE = "impossible"
    NO_ACTION = "no_action"
    FAILED = "failed"
    STOPPED = "stopped"
    ERROR = "error"

    @classmethod
    def of(cls, code: Code) -> "MissionOutcome":
        """For a mission that was cut short."""
        if code in (Code.CANCELED, Code.STOPPED, Code.EPISODE_OVER):
            return cls.STOPPED
        return cls.FAILED if code in RECOVERABLE_CODES else cls.ERROR


@dataclass(frozen=True)
class SkillResult:
    """How one run of a skill ended. The arm holds."""

    status: Status
    idle: bool = False  # the skill found nothing to do
    verdict: Verdict | None = None  # that cut it short


class MissionClients(Protocol):
    """Everything that a mission asks of other nodes. Each call raises `Ended` if the mission cannot go on."""

    def begin(self, goal: str, given: Sequence[PlanStep] = ()) -> None:
        """Reads the goal, unless steps are given, and has the verifier take its baseline."""

    def observe(self) -> View: ...

    def plan(self, goal: str, view: View, history: History) -> Plan: ...

    def approve(self, steps: Sequence[PlanStep]) -> None: ...

    def execute(self, step: PlanStep, poll: Callable[[], Verdict], retry: bool) -> SkillResult:
        """A skill that does not end by itself runs until `poll` gives more than `continue`.

        With `retry`, it is another try at a step for one object.
        """

    def verify(self, moment: Moment, step: PlanStep, done: Sequence[PlanStep] = ()) -> Verdict: ...

    def settle(self) -> None:
        """Lets a moment pass."""

    def report(self, kind: str, message: str, **fields: Any) -> None:
        """Publishes an event, as in MissionEvent.msg."""


class Mission:
    """One goal, from its first plan to its outcome."""

    def __init__(self, goal: str, clients: MissionClients, recovery: bool = True) -> None:
        self.steps_planned = 0
        self._goal = goal
        self._clients = clients
        self._max_attempts = MAX_STEP_ATTEMPTS if recovery else 1
        self._max_replans = MAX_REPLANS if recovery else 0
        self._approved: list[PlanStep] = []
        self._steps_begun = 0
        self._replans = 0
        self._history = History(View())

    @property
    def steps_completed(self) -> int:
        return len(self._history.done)

    def run(self) -> tuple[MissionOutcome, Status]:
        clients = self._clients
        clients.begin(self._goal)
        self._history = History(clients.observe())
        plan = clients.plan(self._goal, self._history.first, self._history)
        unmet = plan.unmet
        while True:
            self._announce(plan)
            if unmet and not plan.steps and not self._steps_begun:
                return MissionOutcome.IMPOSSIBLE, Status(Code.REFUSED, f"The goal is impossible. {' '.join(unmet)}")
            problem = self._run_steps(plan.steps)
            if not problem and not unmet:
                problem = self._check_goal()
            goal_verified = not problem and not unmet
            if not problem and not self._steps_begun:
                return MissionOutcome.ALREADY_MET, Status(message="The goal was already met, so nothing moved.")
            if problem and self._replans == self._max_replans:
                return _failure(problem, unmet)

            # After a failure this gives the next plan. After a success it must find nothing left to do.
            tried = plan
            self._history = replace(self._history, problem=problem, goal_verified=goal_verified)
            plan = clients.plan(self._goal, clients.observe(), self._history)
            unmet = tuple(dict.fromkeys((*unmet, *plan.unmet)))
            if not plan.steps and not problem:
                return self._success(unmet, plan.remark)
            if not problem:
                problem = f"The last check found more to do: {' '.join(step.instruction for step in plan.steps)}"
            worth_checking_again = bool(tried.steps) and not unmet
            if self._replans == self._max_replans or not (plan.steps or worth_checking_again):
                return _failure(problem, unmet)
            self._replans += 1
            clients.report("replanning", problem)

    def run_given(self, steps: Sequence[PlanStep]) -> tuple[MissionOutcome, Status]:
        """A plan that no planner wrote, and that none may change."""
        self._clients.begin(self._goal, steps)
        self._announce(Plan(tuple(steps)), author=CALLER_AUTHOR)
        problem = self._run_steps(steps)
        if not problem and any(map(is_checkable, steps)):
            problem = self._check_goal()
        return _failure(problem) if problem else self._success(())

    def _success(self, unmet: Sequence[str], remark: str = "") -> tuple[MissionOutcome, Status]:
        summary = f"{self.steps_completed} of {self.steps_planned} steps completed and verified."
        if unchecked := sum(not is_checkable(step) for step in self._history.done):
            summary = f"{self.steps_completed} of {self.steps_planned} steps completed; nothing checked {unchecked}."
        if unmet:
            message = f"The goal is only partly possible. {' '.join(unmet)} {summary} {remark}"
            return MissionOutcome.PARTIAL, Status(Code.FAILED, message.strip())
        if failed := len(self._history.failed):
            summary = f"The goal is met: {self.steps_completed} steps were verified, after {failed} failed."
        return MissionOutcome.COMPLETED, Status(message=f"{summary} {remark}".strip())

    def _announce(self, plan: Plan, **fields: str) -> None:
        """And has it approved, unless all of its steps were."""
        self.steps_planned = self._steps_begun + len(plan.steps)
        self._clients.report("planned", self._goal, step=self._steps_begun, plan=plan.steps, unmet=plan.unmet, **fields)
        if not all(any(_covers(approved, step) for approved in self._approved) for step in plan.steps):
            self._clients.approve(plan.steps)
            self._approved += plan.steps

    def _run_steps(self, steps: Sequence[PlanStep]) -> str:
        """Returns why it stopped short, if it did."""
        for step in steps:
            self._steps_begun += 1
            number = self._steps_begun
            self._clients.report("step_started", step.instruction, step=number, plan=[step])
            try:
                verdict = self._run_step(step)
            except Ended as ended:
                raise Ended(f"Step {number} ({step.instruction}): {ended}", ended.status.code) from None
            self._clients.report("step_ended", verdict.reason, step=number, plan=[step], verdict=verdict)
            if verdict.verdict != "completed":
                self._history = replace(self._history, failed=(*self._history.failed, step))
                return f"Step {number} failed: {verdict.reason}"
            self._history = replace(self._history, done=(*self._history.done, step))
        return ""

    def _run_step(self, step: PlanStep) -> Verdict:
        clients = self._clients
        verdict = self._verify("baseline", step) if is_checkable(step) else NOT_CHECKED
        # A planner that asks again for what the verifier has passed holds a stricter view, so the skill runs.
        is_asked_again = self._replans > 0 and step in self._history.done
        if verdict.verdict == "failed" or (verdict.verdict == "completed" and not is_asked_again):
            return verdict
        failures = 0
        for _ in range(MAX_SKILL_RUNS):
            retry = failures > 0 and step.completion_mode == "single"
            result = clients.execute(step, lambda: self._verify("running", step), retry)
            if result.status.code not in RECOVERABLE_CODES:
                result.status.check()
            verdict = self._judge(step, result)
            if verdict.verdict == "completed":
                return verdict
            moved_one = result.status.ok and not result.idle and not result.verdict and verdict.verdict == "continue"
            if moved_one and step.completion_mode == "until_clear":
                continue
            failures += 1
            from_skill = "The skill found nothing to do." if result.idle else result.status.message
            reason = verdict.reason.strip() if moved_one else f"{from_skill} {verdict.reason}".strip()
            # A skill that refused, or saw nothing to do, will do the same again.
            if failures == self._max_attempts or result.idle or result.status.code is Code.REFUSED:
                return Verdict("failed", reason)
            clients.report("retrying", reason, step=self._steps_begun)
            clients.settle()
        return Verdict("failed", f"The skill ran {MAX_SKILL_RUNS} times. {verdict.reason}")

    def _judge(self, step: PlanStep, result: SkillResult) -> Verdict:
        if not is_checkable(step):
            ran = Verdict("completed", "The skill ran to its end; nothing checked it.")
            return ran if result.status.ok else NOT_CHECKED
        action = step.grounded.subgoal if step.grounded else sole_command(step.instruction)
        if isinstance(action, GoHome) and result.status.ok and not result.verdict:
            return Verdict("completed", "The robot followed its path home to the end.")
        if isinstance(action, Wave) and (result.verdict or result.status.ok):
            return result.verdict or Verdict("completed", "The skill ran to its end; a gesture leaves nothing to see.")
        verdict = result.verdict or self._verify("ended", step)
        if verdict.verdict != "completed":
            return verdict
        if isinstance(action, Give | Handover) and not result.status.ok:  # what falls out of view is gone too
            raise Failed(f"The object is gone, but the hand-over did not finish. {result.status.message}")
        self._clients.settle()
        return self._verify("confirming", step)

    def _verify(self, moment: Moment, step: PlanStep) -> Verdict:
        return self._clients.verify(moment, step, tuple(filter(is_checkable, self._history.done)))

    def _check_goal(self) -> str:
        """Returns why the whole goal is not met, if it is not."""
        verdict = self._verify("goal", PlanStep(self._goal, "until_clear"))
        return "" if verdict.verdict == "completed" else f"The last check failed: {verdict.reason}"


def is_checkable(step: PlanStep) -> bool:
    """A program that comes without a grounded goal has no postcondition."""
    return bool(step.grounded or not step.program)


def _covers(approved: PlanStep, step: PlanStep) -> bool:
    """Whether the step asks for the same as one that was approved, or for that with fewer of its objects."""
    if step.completion_mode == "single":
        approved = replace(approved, completion_mode="single")
    if approved.grounded and step.grounded and isinstance(approved.grounded.subgoal, Put | Give):
        things = tuple(
            name for name in moved_objects(step.grounded.subgoal) if name in approved.grounded.subgoal.things
        )
        fewer = replace(approved.grounded, subgoal=replace(approved.grounded.subgoal, things=things))
        approved = replace(approved, grounded=fewer)
    return approved == step


def _failure(problem: str, unmet: Sequence[str] = ()) -> tuple[MissionOutcome, Status]:
    left_out = f" Left out: {' '.join(unmet)}" if unmet else ""
    return MissionOutcome.FAILED, Status(Code.FAILED, f"{problem}{left_out}")
