"""Answers about a mission's bag, from its record and from the pictures that were taken after its steps."""

from collections.abc import Collection
from dataclasses import replace

from eqa_nodes.inquiry import Answer, Inquiry, Shot
from eqa_nodes.memory.mission_questions import answer_about_mission
from eqa_nodes.memory.mission_record import MissionRecord
from eqa_nodes.prompts import answer_from
from vla_core.answering.choices import matching_choice
from vla_core.answering.question_parsing import mentioned_objects
from vla_core.answering.report_reading import answering_line, choice_probabilities
from vla_core.phrases import matching

MAX_STEP_MOMENTS = 2  # besides the first and the last
MIN_SEEN_PROBABILITY = 0.7  # a choice of which the reader is less sure is a guess


def recall_mission(inquiry: Inquiry, record: MissionRecord) -> Answer:
    """A local vision model is too small to read the record. In its place the rules answer, and else the text reader."""
    lines = record.lines()
    inquiry.notes += lines
    if record.scenes and not record.perceived:
        inquiry.notes.append("The objects' places are the simulator's, as the bag has them.")
    by_rule = answer_about_mission(inquiry.question, record) if inquiry.model.is_local else None
    names = by_rule.objects if by_rule else _mentioned_names(inquiry, record)
    shots = _shots_about(names, record)[-inquiry.max_frames :]
    text = by_rule and (matching_choice(by_rule.gist, inquiry.choices) if inquiry.choices else by_rule.text)
    if by_rule and text:
        inquiry.notes.append(f"The built-in rules answered: {by_rule.text}")
        return Answer.certain(text, inquiry.choices, shots, by_rule.seen)
    reader = inquiry.reader() if inquiry.model.is_local and record.scenes else None
    if reader is None:
        return answer_from(inquiry, shots, "\n".join(lines))
    inquiry.notes.append(f"{reader.author} answered from those lines.")
    if not inquiry.choices:
        return Answer(answering_line(reader, lines, inquiry.question, inquiry.canceled), shots, seen=True)
    weights = choice_probabilities(reader, lines, inquiry.question, inquiry.choices, inquiry.canceled)
    return replace(Answer.likeliest(inquiry.choices, weights, shots), seen=max(weights) > MIN_SEEN_PROBABILITY)


def _mentioned_names(inquiry: Inquiry, record: MissionRecord) -> list[str]:
    facts = record.facts()
    phrases = mentioned_objects(inquiry.question) if facts else []
    return [item.name for phrase in phrases if facts for item in matching(facts.scene, phrase)]


def _shots_about(names: Collection[str], record: MissionRecord) -> list[Shot]:
    """Every camera at the start, at the end, and after the steps that moved those objects, or else that failed."""
    about = [step for step in record.steps if set(step.objects) & set(names)]
    failed = [step for step in record.steps if step.verdict != "completed"]
    numbers = [step.number for step in about or failed][-MAX_STEP_MOMENTS:]
    ends = (*record.moments[:1], *record.moments[-1:])
    return [shot for moment in record.moments if moment in ends or moment.step in numbers for shot in moment.shots()]
