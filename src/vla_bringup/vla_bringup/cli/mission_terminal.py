"""The operator's terminal during a mission: it prints the mission's events, and asks for confirmations."""

import sys
from typing import Any


def print_event(event: Any) -> None:
    match event.kind:
        case event.PLANNED if event.plan:
            text = _plan_text(event)
        case event.STEP_STARTED:
            text = f"Step {event.step}: {event.message}"
        case event.VERDICT if not event.step:
            text = f"Whole goal {event.verdict.verdict}: {event.message}"
        case event.VERDICT if (event.moment, event.verdict.verdict) == ("confirming", "completed"):
            text = "  confirmed"
        case event.VERDICT:
            text = f"  {event.verdict.verdict}: {event.message}"
        case event.MODEL_CALLED if event.calls[0].problem and event.calls[0].reply:
            text = f"  sent back to the model: {event.message}"
        case event.RETRYING:
            text = f"  trying again: {event.message}"
        case event.REPLANNING:
            text = f"Planning again: {event.message}"
        case _:
            return
    print(text, flush=True)


def ask_confirmation(event: Any) -> bool:
    """For a plan, or for the release in a handover. The end of the input counts as no."""
    if event.kind == event.AWAITING_APPROVAL:
        print("Run this plan? [y/N]", flush=True)
    else:
        print("The arm is holding it out. Do you have hold of it? [y/N]", flush=True)
    # Unbuffered: this thread may be left waiting at exit, and must hold no lock then.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        return keyboard.readline().strip().lower() in (b"y", b"yes")


def _plan_text(event: Any) -> str:
    lines = [f"Plan, by {event.author}:"]
    for number, step in enumerate(event.plan, start=event.step + 1):
        lines.append(f"  {number}. {step.instruction} [{step.completion_mode}]")
    lines += [f"  Left out: {part}" for part in event.unmet]
    return "\n".join(lines)
