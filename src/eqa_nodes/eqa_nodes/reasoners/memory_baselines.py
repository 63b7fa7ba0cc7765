"""Answering from memory, as in OpenEQA. At a site, the memory is a tour that ignores the question."""

from eqa_nodes.detection import everything_in, relevance_of
from eqa_nodes.inquiry import Answer, Inquiry, Reasoner, Shot
from eqa_nodes.prompts import answer_from
from eqa_nodes.question_parsing import things_in
from vla_core.status import Refused

RELEVANT = 3  # frames


def recalled(inquiry: Inquiry, count: int) -> list[Shot]:
    if inquiry.memory:
        return inquiry.memory.spread(count)
    if not inquiry.walker:
        raise Refused("This reasoner needs frames. Give the goal a `memory`.")
    from eqa_nodes.exploration import Exploration, Tour  # numba is slow to import

    exploration = Exploration(inquiry)
    exploration.budget = min(exploration.budget, count)
    return list(exploration.run(Tour()).evidence)


def most_relevant(inquiry: Inquiry, shots: list[Shot], count: int) -> list[Shot]:
    """By the detector's sight of what the question names, its subject above all. In order of time."""
    things = things_in(inquiry.question)

    def relevance(shot: Shot) -> float:
        found = everything_in(inquiry, shot)
        best = [relevance_of(next((each for each in found if each.label == thing), None)) for thing in things]
        return best[0] + sum(best) / len(best)

    chosen = sorted(shots, key=relevance)[-count:]
    return [shot for shot in shots if shot in chosen]


def _relevant_frames(inquiry: Inquiry) -> Answer:
    """A recording's last frame comes too: things may have moved since they were best seen."""
    shots = recalled(inquiry, inquiry.max_frames)
    return answer_from(
        inquiry, list(dict.fromkeys(most_relevant(inquiry, shots, RELEVANT) + shots[-1:] * bool(inquiry.memory)))
    )


BLIND = Reasoner(lambda inquiry: answer_from(inquiry, []), sees=False)
SINGLE_FRAME = Reasoner(lambda inquiry: answer_from(inquiry, recalled(inquiry, 1)), single_view=True)
MULTI_FRAME = Reasoner(lambda inquiry: answer_from(inquiry, recalled(inquiry, inquiry.max_frames)))
RELEVANT_FRAMES = Reasoner(_relevant_frames, detects=True)
