"""Episode outcomes, read from bags. Nothing but the bag goes into a score."""

from typing import Any

from vla_core.mission import BUILT_IN_AUTHOR
from vla_core.questions import WITHOUT_LOGPROBS_NOTE
from vla_core.status import Code, Fault
from vla_eval.failures.evidence import analysis_fields
from vla_eval.trials.blinding import is_judged_by_person
from vla_eval.trials.sheets import with_verdict
from vla_runs.bag_identity import require_member
from vla_runs.bag_reader import Bag, open_bag
from vla_runs.episode_ids import EPISODE_ID_PATTERN, suite_in_id
from vla_runs.run_folder import EpisodeRecord, MissionFacts, QuestionFacts, RunFolder

# These endings say nothing about the skill, so the episode counts as an error and not as a failure.
INTERRUPTION_CODES = {Code.ERROR, Code.CANCELED, Code.STOPPED, Code.BUSY, Code.BAD_SETUP, Code.RESTARTED}


def read_record(run: RunFolder, bag_id: str) -> EpisodeRecord:
    fields: dict[str, Any] = {"id": bag_id, "bag": f"bags/{bag_id}"}
    try:
        with open_bag(run.bag(bag_id)) as bag:
            require_member(run, bag_id, bag)
            if start := bag.first("/episode_start"):
                fields |= {name: getattr(start, name) for name in ("suite", "task", "episode", "seed", "instruction")}
                fields["category"] = getattr(start, "category", "")  # a bag of an earlier release lacks it
            record = EpisodeRecord(**fields, **_result_fields(bag, start))
        return with_verdict(run, record) if is_judged_by_person(run.manifest()) else record
    except Fault as fault:
        return EpisodeRecord(**_setup_from_id(run, bag_id) | fields, outcome="error", reason=str(fault))


def _setup_from_id(run: RunFolder, bag_id: str) -> dict[str, Any]:
    """All that is known of a bag that will not open."""
    parsed_id = EPISODE_ID_PATTERN.fullmatch(bag_id)
    if not parsed_id:
        return {}
    setup: dict[str, Any] = parsed_id.groupdict(default="0")
    manifest = run.manifest()
    for suite, part in manifest.by_suite.items() if manifest else ():
        if suite_in_id(suite) == parsed_id["suite"]:
            setup |= {"suite": suite, "seed": parsed_id["seed"] or next(iter(part.seeds), 0)}
    return setup


def _result_fields(bag: Bag, start: Any) -> dict[str, Any]:
    end = bag.first("/episode_end")
    if start is None or end is None:
        raise Fault("The recording stopped before the episode ended.")
    sent = {count.topic: count.count for count in end.counts}
    recorded = {topic: bag.counts.get(topic, 0) for topic in sent}
    # A bag of an earlier release lacks the fields that are read with getattr.
    scores = dict(zip(getattr(end, "score_names", ()), getattr(end, "scores", ()), strict=True))
    events = list(bag.messages("/mission_events"))
    programs = list(bag.messages("/programs"))
    mission = _mission_facts(bag, events, programs, end)
    question = _question_facts(bag)
    never_began = mission and mission.outcome == "stopped" and all(event.kind != "step_started" for event in events)
    fields = {
        "steps": 0 if never_began else end.steps,  # in real time, steps pass while a plan waits for approval
        "dropped_messages": sum(max(0, sent[topic] - recorded[topic]) for topic in sent),
        "first_success": getattr(end, "first_success", 0) or None,
        "scores": scores,
        "reader": _reader(events, programs),
        "mission": mission,
        "question": question,
        "start_problems": getattr(end, "start_problems", []),
    }
    if end.status.code in INTERRUPTION_CODES:
        return fields | {"outcome": "error", "reason": end.status.message}
    gaps = [
        f"{recorded[topic]} of {sent[topic]} messages on {topic}" for topic in sent if recorded[topic] != sent[topic]
    ]
    if start.lockstep and gaps:
        return fields | {"outcome": "error", "reason": f"The bag holds {', '.join(gaps)}."}
    if question:
        return fields | _question_outcome(question, end, scores)
    if end.scored:
        return fields | _simulator_outcome(end) | analysis_fields(bag, end)
    return fields | {
        "outcome": "success" if end.status.code == Code.OK else "failure",
        "reason": end.status.message,
        "judge": "verifier" if mission else None,
    }


def _question_outcome(question: QuestionFacts, end: Any, scores: dict[str, float]) -> dict[str, Any]:
    reason = f"It answered '{question.answer}'."
    if not end.scored:
        return {"outcome": "success", "reason": reason, "judge": None}
    return {
        "outcome": "success" if end.success else "failure",
        "reason": f"{reason} The reference is '{question.reference}'.",
        "judge": "model" if "mark" in scores else "key",
    }


def _simulator_outcome(end: Any) -> dict[str, Any]:
    if end.success:
        reason = "The simulator found the task done."
    elif end.status.code == Code.OK:
        reason = "The robot finished, but the simulator found the task not done."
    elif end.status.code == Code.EPISODE_OVER:
        reason = "The step budget ran out."
    else:
        reason = end.status.message
    return {"outcome": "success" if end.success else "failure", "reason": reason, "judge": "simulator"}


def _question_facts(bag: Bag) -> QuestionFacts | None:
    question = bag.first("/question")
    answer = bag.first("/answer") if question else None
    if not answer:
        return None
    return QuestionFacts(
        **{name: getattr(question, name) for name in ("id", "category", "scene", "reference")},
        answer=answer.text,
        cited=[frame.header.frame_id for frame in answer.evidence],
        model_calls=len(answer.calls),
        tokens=sum(call.prompt_tokens + call.completion_tokens for call in answer.calls),
        without_logprobs=WITHOUT_LOGPROBS_NOTE in answer.notes,
        basis=getattr(answer, "basis", ""),
    )


def _reader(events: list[Any], programs: list[Any]) -> str | None:
    """Who turned the words into steps or a program. A model among them is named before the built-in rules."""
    # A bag of an earlier release does not say, and its messages lack these two names.
    events = [event for event in events if hasattr(event, "GOAL_READ")]
    readers = [event.author for event in events if event.kind in ("goal_read", "planned")][:1]
    readers += [getattr(program, "reader", "") for program in programs]
    named = [reader for reader in dict.fromkeys(readers) if reader]
    return " and ".join([reader for reader in named if reader != BUILT_IN_AUTHOR] or named) or None


def _mission_facts(bag: Bag, events: list[Any], programs: list[Any], end: Any) -> MissionFacts | None:
    if not events:
        return None
    kinds = [event.kind for event in events]
    calls = [call for event in events if event.kind == "model_called" for call in event.calls]
    calls += [call for program in programs for call in program.calls]
    return MissionFacts(
        outcome=getattr(events[-1], "outcome", ""),  # a bag of an earlier release lacks this field
        claimed=end.status.code == Code.OK,
        retries=kinds.count("retrying"),
        replans=kinds.count("replanning"),
        faults=[fault.kind for fault in bag.messages("/injected_faults")],
        model_calls=len(calls),
        tokens=sum(call.prompt_tokens + call.completion_tokens for call in calls),
        model_seconds=round(sum(call.latency for call in calls), 3),
    )
