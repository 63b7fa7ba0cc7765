"""Episodic-memory baselines, as in OpenEQA. At a site, the memory is an exploration that ignores the question."""

from eqa_nodes.detection import detect_objects, first_with_label, relevance_of
from eqa_nodes.inquiry import Answer, Inquiry, Reasoner, Shot
from eqa_nodes.prompts import answer_from
from eqa_nodes.question_parsing import mentioned_objects
from vla_core.status import Refused

RELEVANT_FRAME_COUNT = 3


def memory_frames(inquiry: Inquiry, count: int) -> list[Shot]:
    """At most `count` frames, from the recording or else from a walk through the site."""
    if inquiry.memory:
        return inquiry.memory.spread(count)
    if not inquiry.walker:
        raise Refused("This reasoner needs frames. Give the goal a `memory`.")
    from eqa_nodes.exploration import CoverageStrategy, Exploration  # numba is slow to import

    exploration = Exploration(inquiry)
    exploration.budget = min(exploration.budget, count)
    return list(exploration.run(CoverageStrategy()).evidence)


def _most_relevant(inquiry: Inquiry, shots: list[Shot], count: int) -> list[Shot]:
    """The frames in which the question's objects are best detected, its subject above all. In order of time."""
    names = mentioned_objects(inquiry.question)

    def relevance(shot: Shot) -> float:
        detections = detect_objects(inquiry, shot)
        by_object = [relevance_of(first_with_label(detections, name)) for name in names]
        return by_object[0] + sum(by_object) / len(by_object)

    chosen = sorted(shots, key=relevance)[-count:]
    return [shot for shot in shots if shot in chosen]


def _answer_from_relevant_frames(inquiry: Inquiry) -> Answer:
    shots = memory_frames(inquiry, inquiry.max_frames)
    chosen = _most_relevant(inquiry, shots, RELEVANT_FRAME_COUNT)
    if inquiry.memory:  # objects may have moved since they were best seen
        chosen += shots[-1:]
    return answer_from(inquiry, list(dict.fromkeys(chosen)))


BLIND = Reasoner(lambda inquiry: answer_from(inquiry, []), sees=False)
SINGLE_FRAME = Reasoner(lambda inquiry: answer_from(inquiry, memory_frames(inquiry, 1)), single_view=True)
MULTI_FRAME = Reasoner(lambda inquiry: answer_from(inquiry, memory_frames(inquiry, inquiry.max_frames)))
RELEVANT_FRAMES = Reasoner(_answer_from_relevant_frames, detects=True)
