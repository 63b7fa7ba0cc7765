"""Mission progress: the state of the latest mission, folded from its events."""

from dataclasses import dataclass, field, replace

from vla_interfaces.msg import MissionEvent, PlanStep


@dataclass(frozen=True)
class StepProgress:
    """The state of one step of the plan."""

    instruction: str
    state: str = "waiting"  # then running, and completed, failed or stopped
    verdict: str = ""  # the latest
    reason: str = ""
    retries: int = 0
    detail: str = ""  # its data and its program, for approval


@dataclass(frozen=True)
class PendingPrompt:
    """An approval, a clarification or a confirmation that a person is being asked for."""

    kind: str  # of the event that asked
    id: str  # an answer repeats it, so that a late one cannot answer the next question
    text: str

    @classmethod
    def of(cls, event: MissionEvent) -> "PendingPrompt | None":
        if event.kind == event.AWAITING_APPROVAL:
            return cls(event.kind, event.plan_id, "Run this plan?")
        if event.kind == event.AWAITING_CLARIFICATION:
            return cls(event.kind, event.plan_id, event.message)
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
    reading: str = ""  # who read the goal and as what, if a model did

    def after(self, event: MissionEvent) -> "MissionProgress":
        now = replace(self if self.running else MissionProgress(running=True), question=PendingPrompt.of(event))
        match event.kind:
            case event.PLANNED:
                steps = {number: step for number, step in now.steps.items() if number <= event.step}
                steps |= {
                    number: StepProgress(step.instruction, detail=step_detail(step))
                    for number, step in enumerate(event.plan, event.step + 1)
                }
                unmet_before = now.unmet if event.step else ()  # a corrected label may have made those possible
                unmet = tuple(dict.fromkeys((*unmet_before, *event.unmet)))
                now = replace(now, goal=event.message, author=event.author, plan_id=event.plan_id)
                return replace(now, steps=steps, unmet=unmet)
            case event.LOADING_MODEL | event.LABELLED:
                return replace(now, remark=event.message)
            case event.GOAL_READ:
                return replace(now, remark="", reading=reading_text(event))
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


def reading_text(event: MissionEvent) -> str:
    return f"Read by {event.author} as: {event.message}" if event.message else f"Read by {event.author}."


def step_detail(step: PlanStep) -> str:
    """What the skill will be given beside the sentence: the objects by their names, and any program."""
    parts = []
    for goal in step.grounded:
        takes_all = goal.every or step.completion_mode == "until_clear"
        place = goal.destination
        points = [f"({point.x:.2f}, {point.y:.2f}, {point.z:.2f}) m on" for point in place.point]
        targets = " and ".join(filter(None, (place.target, place.other)))
        section = f"({place.section})" if place.section else ""
        objects = (" and " if takes_all else " or ").join(goal.objects)
        words = (goal.action.replace("_", " "), objects, goal.state, place.relation, *points, targets, section)
        parts.append(" ".join(filter(None, words)))
        if goal.left_alone:
            parts.append(f"leave {', '.join(goal.left_alone)}")
    return "; ".join(filter(None, (*parts, step.program)))
