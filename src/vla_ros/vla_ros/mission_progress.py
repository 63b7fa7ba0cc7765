"""Mission progress: the state of the latest mission, folded from its events."""

from dataclasses import dataclass, field, replace

from vla_interfaces.msg import MissionEvent


@dataclass(frozen=True)
class StepProgress:
    """The state of one step of the plan."""

    instruction: str
    state: str = "waiting"  # then running, and completed, failed or stopped
    verdict: str = ""  # the latest
    reason: str = ""
    retries: int = 0


@dataclass(frozen=True)
class PendingPrompt:
    """An approval or a confirmation that a person is being asked for."""

    kind: str  # of the event that asked
    id: str  # an answer repeats it, so that a late one cannot answer the next question
    text: str

    @classmethod
    def of(cls, event: MissionEvent) -> "PendingPrompt | None":
        if event.kind == event.AWAITING_APPROVAL:
            return cls(event.kind, event.plan_id, "Run this plan?")
        if event.kind == event.AWAITING_CONFIRMATION:
            return cls(event.kind, f"{event.plan_id}@{event.stamp.sec}.{event.stamp.nanosec}", event.message)
        return None


@dataclass(frozen=True)
class MissionProgress:
    """The plan, the state of each step, and the outcome once there is one."""

    goal: str = ""
    author: str = ""
    steps: dict[int, StepProgress] = field(default_factory=dict)  # by their numbers
    unmet: tuple[str, ...] = ()
    question: PendingPrompt | None = None
    remark: str = ""  # on the mission as a whole
    running: bool = False
    outcome: str = ""  # as in RunMission, once it has ended
    plan_id: str = ""

    def after(self, event: MissionEvent) -> "MissionProgress":
        now = replace(self if self.running else MissionProgress(running=True), question=PendingPrompt.of(event))
        match event.kind:
            case event.PLANNED:
                steps = {number: step for number, step in now.steps.items() if number <= event.step}
                steps |= {
                    number: StepProgress(step.instruction) for number, step in enumerate(event.plan, event.step + 1)
                }
                unmet_before = now.unmet if event.step else ()  # a corrected label may have made those possible
                unmet = tuple(dict.fromkeys((*unmet_before, *event.unmet)))
                now = replace(now, goal=event.message, author=event.author, plan_id=event.plan_id)
                return replace(now, steps=steps, unmet=unmet)
            case event.REPLANNING:
                return replace(now, remark=f"Planning again: {event.message}")
            case event.VERDICT if not event.step:
                return replace(now, remark=f"Whole goal {event.verdict.verdict}: {event.message}")
            case event.FINISHED:
                return now.ended(event.outcome, event.message)
        step = now.steps.get(event.step, StepProgress(""))
        match event.kind:
            case event.STEP_STARTED:
                step = StepProgress(event.message, "running")
            case event.VERDICT:
                step = replace(step, verdict=event.verdict.verdict, reason=event.message)
            case event.RETRYING:
                step = replace(step, retries=step.retries + 1, reason=event.message)
            case event.STEP_ENDED:
                verdict = event.verdict.verdict
                step = StepProgress(event.plan[0].instruction, verdict, verdict, event.message, step.retries)
            case _:
                return now
        return replace(now, steps=now.steps | {event.step: step})

    def ended(self, outcome: str, reason: str) -> "MissionProgress":
        steps = {
            n: replace(step, state="stopped") if step.state == "running" else step for n, step in self.steps.items()
        }
        return replace(self, steps=steps, question=None, remark=reason, running=False, outcome=outcome)
