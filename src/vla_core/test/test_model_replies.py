"""A reply that is no whole answer is an error that names its cause, and is never cached."""

import json
import math
from contextlib import closing, contextmanager

import pytest

from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient, UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import RawResponse, completion, serving
from vla_core.status import Fault

REQUEST = ModelRequest("", ("What colour is the vase?",))


@contextmanager
def answering(cache, *replies):
    """The last reply repeats."""
    left = list(replies)
    with (
        serving(lambda _: left.pop(0) if len(left) > 1 else left[0]) as url,
        closing(ModelClient(ModelSettings(name="m", base_url=url, cache=cache))) as client,
    ):
        yield client


def first_token(text, *candidates, **choice):
    top = [{"token": token, "logprob": logprob} for token, logprob in candidates]
    return completion(text, **{"finish_reason": "length", "logprobs": {"content": [{"top_logprobs": top}]}, **choice})


NO_ANSWERS = [
    (completion("<think>The vase may be", finish_reason="length"), "cut off"),
    (completion("Okay, the user asks about a vase, so", finish_reason="length"), "cut off"),
    (completion("<think>Blue, or"), "thinking never ends"),
    (completion("<think>Blue.</think>\n"), "no answer after"),
    (completion("", message={"content": "", "reasoning_content": "Blue, I think."}), "no answer after"),
    (completion("", message={"content": None, "refusal": "I cannot help."}), "refused: I cannot help"),
    (completion("", message={"content": None}), "no content"),
    (completion("The vase", finish_reason="content_filter"), "content filter"),
    (completion("", message=None, finish_reason="content_filter: PROHIBITED_CONTENT"), "prohibited_content"),
    (completion("", message=None, finish_reason="length"), "cut off"),
    (RawResponse(400, json.dumps({"error": {"code": "content_filter"}})), "filter refused the prompt"),
    (completion("The vase", finish_reason="insufficient_system_resource"), "insufficient_system_resource"),
    (completion("blue " * 30_000), "longer than"),
    (RawResponse(200, json.dumps({"error": {"message": "Upstream is overloaded"}})), "overloaded"),
]


@pytest.mark.parametrize(("reply", "cause"), NO_ANSWERS, ids=[cause for _, cause in NO_ANSWERS])
def test_free_text_that_is_no_whole_answer_is_an_error(tmp_path, reply, cause):
    with answering(tmp_path, reply) as client, pytest.raises(Fault, match=cause):
        client.write(REQUEST, Cancellation())
    assert cause in client.take_calls()[0].problem
    assert not list(tmp_path.iterdir())


THINKING_THEN_BLUE = [
    "<think>Red?</think>Blue",
    "Red?</think>Blue",
    "[THINK]Red?[/THINK]Blue",
    "<thought>Red?</thought>Blue",
    completion("", message={"content": "Blue", "reasoning": "Red?"}),
    completion("", message={"content": [{"type": "thinking", "thinking": "Red?"}, {"type": "text", "text": "Blue"}]}),
]


@pytest.mark.parametrize("reply", THINKING_THEN_BLUE)
def test_thinking_that_ends_is_left_out(tmp_path, reply):
    with answering(tmp_path, reply) as client:
        assert client.write(REQUEST, Cancellation()) == "Blue"


def test_a_draft_inside_unfinished_thinking_is_not_read(tmp_path):
    with (
        answering(tmp_path, '<think>Say {"verdict": "completed"}?') as client,
        pytest.raises(UnusableReply, match="never"),
    ):
        client.ask(REQUEST, str, Cancellation())


def test_replies_that_are_all_cut_off_are_an_error_and_not_the_model_s_failure(tmp_path):
    with answering(tmp_path, completion("{", finish_reason="length")) as client, pytest.raises(Fault, match="33280"):
        client.ask(REQUEST, str, Cancellation())


NO_CHOICES = [
    (first_token("Yes", ("Yes", math.log(0.99)), ("No", math.nan)), "logprob of nan"),
    (first_token("Yes", ("Yes", -0.1), ("No", None)), "logprob of nan"),
    (first_token("Yes", ("Yes", -0.1), ("No", math.inf)), "logprob of inf"),
    (first_token("Yes", ("Yes", 17.5), ("No", 12.0)), "logprob of 17.5"),
    (first_token("No", ("No", -0.1), finish_reason="content_filter"), "content filter"),
]


@pytest.mark.parametrize(("reply", "cause"), NO_CHOICES, ids=[cause for _, cause in NO_CHOICES])
def test_logprobs_that_say_nothing_of_the_options_are_an_error(tmp_path, reply, cause):
    with answering(tmp_path, reply) as client, pytest.raises(Fault, match=cause):
        client.likelihoods(REQUEST, ["yes", "no"], Cancellation())
    assert not list(tmp_path.iterdir())


NO_FIRST_TOKENS = [
    (first_token("<think>", ("<think>", 0.0), ("No", -19.0)), "thinks before"),
    (first_token("", ("<think>", 0.0), ("No", -9.0)), "thinks before"),
    (first_token("", ("No", -0.1), message={"content": None, "reasoning": "No"}), "thinks before"),
    (first_token("The", ("The", 0.0), ("No", -12.0)), "begins with 'The'"),
    (completion("No"), "no token likelihoods"),
]


@pytest.mark.parametrize(("reply", "cause"), NO_FIRST_TOKENS, ids=[cause for _, cause in NO_FIRST_TOKENS])
def test_a_first_token_that_is_no_choice_gives_way_to_the_reply_s_word(tmp_path, reply, cause):
    with answering(tmp_path, reply, "Yes.") as client:
        assert client.likelihoods(REQUEST, ["yes", "no"], Cancellation()) == [1, 0]
    assert client.chose_by_word
    assert cause in client.take_calls()[0].problem
    assert [json.loads(file.read_text())["text"] for file in tmp_path.iterdir()] == ["Yes."]


def test_an_impossible_token_counts_as_nothing_and_tokens_spelt_alike_add_up(tmp_path):
    quarter = math.log(0.25)
    reply = first_token("Yes", ("Yes", quarter), ("Yes", quarter), ("No", quarter), ("no", -math.inf))
    with answering(tmp_path, reply) as client:
        assert client.likelihoods(REQUEST, ["yes", "no"], Cancellation()) == pytest.approx([2 / 3, 1 / 3])


def test_a_cached_reply_that_cannot_be_used_is_asked_for_afresh(tmp_path):
    with answering(tmp_path, "Blue", "Green") as client:
        client.write(REQUEST, Cancellation())
        (file,) = tmp_path.iterdir()
        file.write_text(json.dumps({"text": "<think>Hm", "cut_short": True}))
        assert client.write(REQUEST, Cancellation()) == "Green"
