"""Episodic-memory baselines, as in OpenEQA. At a site, the memory is an exploration that ignores the question."""

from eqa_nodes.inquiry import Inquiry, Reasoner, Shot
from eqa_nodes.prompts import answer_from
from vla_core.status import Refused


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


BLIND = Reasoner(lambda inquiry: answer_from(inquiry, []), sees=False)
SINGLE_FRAME = Reasoner(lambda inquiry: answer_from(inquiry, memory_frames(inquiry, 1)), single_view=True)
MULTI_FRAME = Reasoner(lambda inquiry: answer_from(inquiry, memory_frames(inquiry, inquiry.max_frames)))
