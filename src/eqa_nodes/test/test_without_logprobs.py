"""Reasoners with an endpoint that spends 1,300 tokens on reasoning and gives no logprobs."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from eqa_fixtures import Room, inquiry

from eqa_nodes.inquiry import ExplorationStep, Shot
from eqa_nodes.prompts import answer_from, was_seen
from eqa_nodes.reasoners.explore_eqa import EXPLORE_EQA, ExploreEqaStrategy
from eqa_nodes.reasoners.frontier import FRONTIER
from vla_core import plugins
from vla_core.sites import Pose2D

COLOURS = ("blue", "red")
REASONERS = (
    *("blind", "single_frame", "multi_frame", "relevant_frames", "graphpad"),
    *("frontier", "random_walk", "explore_eqa", "tooleqa", "grapheqa"),
)


def in_words(text):
    if "letter" in text or "marked" in text:
        return "**B**"
    return "Yes." if "Can you see" in text or "enough" in text or "worth" in text else "Red"


def says_so(asked):
    return sum("not from logprobs" in note for note in asked.notes) == 1


@pytest.mark.parametrize(("choices", "text"), [(COLOURS, "red"), ((), "Red")], ids=["choices", "free text"])
def test_frontier_answers_from_where_the_thing_shows(choices, text):
    with inquiry(in_words, choices=choices, reasoning_tokens=1300, walker=Room(), max_steps=6) as asked:
        answer = FRONTIER.answer(asked)
        assert was_seen(asked, answer)
    assert answer.text == text
    assert (answer.evidence[-1].rgb[..., 0] > 200).mean() > 0.1
    assert says_so(asked)


def with_tools(text):
    keys = re.search(r"has the keys (.*)\.", text)
    if not keys:
        return in_words(text)
    tool = "answer" if "frame" in keys[1] else "final_answer"
    values = {"tool": tool, "input": "red", "image": "step 1", "frame": "step 1", "go_to": "frontier A"}
    return json.dumps({key: {**values, "certain": "yes"}.get(key, "so") for key in keys[1].split(", ")})


@pytest.mark.parametrize("choices", [COLOURS, ()], ids=["choices", "free text"])
@pytest.mark.parametrize("name", REASONERS)
def test_every_reasoner_finishes(name, choices):
    with inquiry(with_tools, choices=choices, reasoning_tokens=1300, walker=Room(), max_steps=4) as asked:
        answer = plugins.load("reasoner", name).answer(asked)
        assert was_seen(asked, answer) in (True, False)
    assert answer.text.casefold() == "red"


def test_explore_eqa_is_guided_by_letters():
    with inquiry(in_words, choices=COLOURS, reasoning_tokens=1300, walker=Room(), max_steps=4) as asked:
        assert EXPLORE_EQA.answer(asked).likelihoods == [0, 1]
    assert says_so(asked)


def test_views_that_disagree_vote_and_the_evidence_is_of_the_winner():
    shots = [Shot(f"step {number}", np.zeros((8, 8, 3), np.uint8)) for number in range(3)]
    votes = ([1, 0], [0, 1], [0, 1])
    steps = [ExplorationStep(shot, Pose2D(0, 0, 0), 1.0, vote) for shot, vote in zip(shots, votes, strict=True)]
    with inquiry(in_words, choices=COLOURS, reasoning_tokens=1300) as asked:
        answer_from(asked, [])
        answer = ExploreEqaStrategy().conclude(SimpleNamespace(inquiry=asked, steps=steps))
    assert (answer.text, answer.evidence) == ("red", [shots[1]])
