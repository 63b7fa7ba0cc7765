"""What a bag says about its episode. Nothing else goes into a score."""

import re
from pathlib import Path
from typing import Any

from vla_core.status import Code, Fault
from vla_core.suite import EpisodeSetup
from vla_runs.bag_reader import Bag, open_bag
from vla_runs.membership import require_member
from vla_runs.run_folder import EpisodeRecord, MissionFacts, QuestionFacts, RunFolder

# Endings that say nothing about the skill.
INTERRUPTIONS = {Code.ERROR, Code.CANCELED, Code.STOPPED, Code.BUSY, Code.BAD_SETUP, Code.RESTARTED}
ID = re.compile(r"(?P<suite>.+)-t(?P<task>\d+)-e(?P<episode>\d+)")


def episode_id(setup: EpisodeSetup) -> str:
    suite = re.sub(r"\W+", "_", Path(setup.suite).stem, flags=re.ASCII)[:150]
    return f"{suite}-t{setup.task:02d}-e{setup.episode:03d}"


def read_record(run: RunFolder, bag_id: str) -> EpisodeRecord:
    named = ID.fullmatch(bag_id)  # all that is known of a bag that will not open
    fields: dict[str, Any] = {"id": bag_id, "bag": f"bags/{bag_id}", **(named.groupdict() if named else {})}
    try:
        with open_bag(run.bag(bag_id)) as bag:
            require_member(run, bag_id, bag)
            if start := bag.first("/episode_start"):
                fields |= {name: getattr(start, name) for name in ("suite", "task", "episode", "seed", "instruction")}
            return EpisodeRecord(**fields, **_judge(bag, start))
    except Fault as fault:
        return EpisodeRecord(**fields, outcome="error", reason=str(fault))


def _judge(bag: Bag, start: Any) -> dict[str, Any]:
    end = bag.first("/episode_end")
    if start is None or end is None:
        raise Fault("The recording stopped before the episode ended.")
    found = {count.topic: (bag.counts.get(count.topic, 0), count.count) for count in end.counts}
    facts = {"steps": end.steps, "dropped_messages": sum(max(0, sent - held) for held, sent in found.values())}
    facts["first_success"] = getattr(end, "first_success", 0) or None  # a bag holds the fields of its release
    facts["scores"] = dict(zip(getattr(end, "score_names", ()), getattr(end, "scores", ()), strict=True))
    facts["mission"] = _mission(bag, end)
    facts["question"] = question = _question(bag)
    if end.status.code in INTERRUPTIONS:
        return {**facts, "outcome": "error", "reason": end.status.message}
    wrong = [f"{held} of {sent} messages on {topic}" for topic, (held, sent) in found.items() if held != sent]
    if start.lockstep and wrong:
        return {**facts, "outcome": "error", "reason": f"The bag holds {', '.join(wrong)}."}
    if question:
        judge = None if not end.scored else "model" if "mark" in facts["scores"] else "key"
        reason = f"It answered '{question.answer}'." + f" The reference is '{question.reference}'." * end.scored
        return {
            **facts,
            "outcome": "failure" if judge and not end.success else "success",
            "reason": reason,
            "judge": judge,
        }
    if not end.scored:
        outcome = "success" if end.status.code == Code.OK else "failure"
        return {
            **facts,
            "outcome": outcome,
            "reason": end.status.message,
            "judge": "verifier" if facts["mission"] else None,
        }
    if end.success:
        reason = "The simulator found the task done."
    elif end.status.code == Code.OK:
        reason = "The robot finished, but the simulator found the task not done."
    elif end.status.code == Code.EPISODE_OVER:
        reason = "The step budget ran out."
    else:
        reason = end.status.message
    return {**facts, "outcome": "success" if end.success else "failure", "reason": reason, "judge": "simulator"}


def _question(bag: Bag) -> QuestionFacts | None:
    if not ((question := bag.first("/question")) and (answer := bag.first("/answer"))):
        return None
    return QuestionFacts(
        **{name: getattr(question, name) for name in ("id", "category", "scene", "reference")},
        answer=answer.text,
        cited=[frame.header.frame_id for frame in answer.evidence],
        model_calls=len(answer.calls),
        tokens=sum(call.prompt_tokens + call.completion_tokens for call in answer.calls),
    )


def _mission(bag: Bag, end: Any) -> MissionFacts | None:
    if not (events := list(bag.messages("/mission_events"))):
        return None
    kinds = [event.kind for event in events]
    calls = [call for event in events if event.kind == "model_called" for call in event.calls]
    return MissionFacts(
        outcome=getattr(events[-1], "outcome", ""),  # a bag holds the fields of the release that wrote it
        claimed=end.status.code == Code.OK,
        retries=kinds.count("retrying"),
        replans=kinds.count("replanning"),
        faults=[fault.kind for fault in bag.messages("/injected_faults")],
        model_calls=len(calls),
        tokens=sum(call.prompt_tokens + call.completion_tokens for call in calls),
        model_seconds=round(sum(call.latency for call in calls), 3),
    )
