"""What an MCP client is told of a program: each step's result, and whether the verifier has seen it."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from vla_core.language.subgoals import GoHome, Wave
from vla_core.mission import PlanStep
from vla_core.status import Status
from vla_interfaces.msg import MissionEvent
from vla_ros.mission_progress import MissionProgress, StepProgress

ADVICE = {
    "running": "Call `wait` for the result, or `stop`.",
    MissionEvent.AWAITING_APPROVAL: (
        "Nothing has moved. Ask the person to approve these steps in the console, and then call `wait`."
    ),
    MissionEvent.AWAITING_CONFIRMATION: (
        "The arm is holding the object out. Ask the person to take hold of it. It lets go when they confirm in the "
        "console or, if this robot needs no approval, when you call `confirm`. Then call `wait`."
    ),
}


def step_entries(steps: Sequence[PlanStep]) -> list[dict[str, Any]]:
    return [{"step": n, "call": step.program, "does": step.instruction} for n, step in enumerate(steps, start=1)]


def program_report(
    steps: Sequence[PlanStep], events: Sequence[MissionEvent], state: str, status: Status | None
) -> dict[str, Any]:
    """`state` and `status` are the mission's."""
    progress = reduce(MissionProgress.after, events, MissionProgress())
    if status is None and progress.question:
        state = progress.question.kind
    entries = step_entries(steps)
    for entry, step in zip(entries, steps, strict=True):
        entry |= _result(step, progress.steps.get(entry["step"], StepProgress("")), has_ended=status is not None)
    unchecked = sum(entry["result"] != "verified" for entry in entries)
    if status is None:
        message = ADVICE[state]
    elif not status.ok:
        message = status.message
    elif unchecked:
        message = f"Every step ran to its end, but nothing checked {unchecked} of them. Judge those by the pictures."
    else:
        message = "The verifier passed every step, and the scene at the end."
    return {"state": state, "verified": state == "completed" and not unchecked, "message": message, "steps": entries}


def _result(step: PlanStep, progress: StepProgress, has_ended: bool) -> dict[str, str]:
    result = progress.state
    if result == "waiting" and has_ended:
        result = "not run"
    elif result == "running" and has_ended:  # the mission server died before its last event
        result = "stopped"
    elif result == "completed":
        leaves_a_trace = step.grounded and not isinstance(step.grounded.subgoal, Wave | GoHome)
        result = "verified" if leaves_a_trace else "ran, unchecked"
    return {"result": result, "reason": progress.reason}
