"""Judging answers, against a stand-in model."""

from contextlib import closing

import pytest

from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.questions import Question
from vla_core.status import Code
from vla_eval.questions.judging import Judge
from vla_interfaces.msg import Answer


@pytest.fixture(scope="module")
def mark():
    replies, requests = [], []
    with (
        serving(lambda body: requests.append(body) or replies.pop()) as url,
        closing(ModelClient(ModelSettings(name="judge", base_url=url))) as model,
    ):

        def score(reply, answer="A mirror. Or", grounded=False, **path_scores):
            replies[:], requests[:] = [reply], []
            question = Question("0", "What is there?", "A mirror", extra_answers=("A glass",))
            return Judge(model, grounded).score(question, Answer(text=answer), path_scores, Cancellation()), requests

        yield score


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("5", 100), ("Your mark: 2", 25), ("Close.\n**Your mark:** 4.\nBecause.", 75), ("1", 0)],
)
def test_llm_match_is_the_mark_as_a_percentage(mark, reply, expected):
    score, (sent,) = mark(reply)
    assert (score.scores["llm_match"], sent["temperature"], sent["seed"]) == (expected, 0.2, 1234)
    assert sent["max_tokens"] == 32 + 8192  # the mark, and the reasoning before it
    assert "Also accepted: A glass\nResponse: A mirror.\n" in sent["messages"][-1]["content"][0]["text"]


@pytest.mark.parametrize("reply", ["", "Good", "4.5", "3 or 4", "Your mark: 2\nYour mark: 5", "2 chairs are named"])
def test_an_unreadable_mark_is_an_error_and_no_score(mark, reply):
    score, _ = mark(reply)
    assert (score.status.code, score.scores, score.calls[0].reply) == (Code.ERROR, {}, reply)


def test_no_answer_scores_nothing_without_asking(mark):
    score, requests = mark("5", answer=" ")
    assert (score.scores["llm_match"], requests) == (0, [])


def test_eac_weighs_the_mark_by_grounding_and_by_the_path(mark):
    score, _ = mark("Your mark: 0.5, 4", grounded=True, shortest_path=3.0, path_length=12.0)
    assert [score.scores[name] for name in ("eac", "eac_ungrounded", "eac_path")] == [40, 80, 10]


@pytest.mark.parametrize("given", [0, 6, 10, 100])
def test_a_mark_off_the_scale_is_an_error_and_is_not_cached(tmp_path, given):
    question = Question("0", "What is on the shelf?", "A vase")
    with (
        serving(lambda _: f"Your mark: {given}") as url,
        closing(ModelClient(ModelSettings(name="judge", base_url=url, cache=tmp_path))) as model,
    ):
        score = Judge(model).score(question, Answer(text="A clock"), {}, Cancellation())
    assert score.status.code is Code.ERROR
    assert f"It gave {given}, on a scale from 1 to 5" in score.status.message
    assert not score.scores
    assert not list(tmp_path.iterdir())
