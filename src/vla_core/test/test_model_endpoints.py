"""The client against stand-ins that behave as the providers' endpoints are reported to."""

import json
import random
from contextlib import closing, contextmanager

import pytest

from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient, UnusableReply
from vla_core.models.likelihoods import named_option
from vla_core.models.messages import ModelRequest
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import RawResponse, after_reasoning, completion, error_response, serving
from vla_core.status import BadSetup, Fault

REQUEST = ModelRequest("", ("Is the vase blue?",), max_tokens=32)
NEVER = Cancellation()


@contextmanager
def client_of(answer, **settings):
    seen = []
    with (
        serving(lambda body: seen.append(body) or answer(body)) as url,
        closing(ModelClient(ModelSettings(name="m", base_url=url, **settings))) as client,
    ):
        yield client, seen


def in_turn(*replies):
    left = iter(replies)
    return lambda _: next(left)


def limits(seen):
    return [body["max_completion_tokens"] for body in seen if "temperature" not in body]


def test_a_model_that_reasons_answers_at_the_first_try_with_no_option():
    with client_of(after_reasoning(lambda _: "Yes", 1300)) as (client, seen):
        assert client.write(REQUEST, NEVER) == "Yes"
    assert len(limits(seen)) == 1
    assert client.take_calls()[0].completion_tokens > 1300


def test_a_cut_off_reply_is_asked_for_with_a_larger_limit_which_is_then_kept():
    with client_of(after_reasoning(lambda _: "Yes", 20_000)) as (client, seen):
        assert client.write(REQUEST, NEVER) == client.write(REQUEST, NEVER) == "Yes"
    first, second, third = limits(seen)
    assert first < 20_000 < second == third
    assert client.take_calls()[0].completion_tokens == first + 20_001


def test_a_limit_that_ran_out_is_raised_even_if_the_endpoint_calls_it_an_error():
    ran_out = error_response(400, "Could not finish the message because max_tokens or model output limit was reached.")
    with client_of(in_turn(ran_out, "Yes")) as (client, seen):
        assert client.write(REQUEST, NEVER) == "Yes"
    assert seen[1]["max_tokens"] > seen[0]["max_tokens"]


def test_the_user_s_limit_is_never_exceeded_and_the_error_names_it():
    with (
        client_of(after_reasoning(lambda _: "Yes", 1300), max_tokens=256) as (client, seen),
        pytest.raises(Fault, match=r"limit of 256 tokens.*--model-max-tokens"),
    ):
        client.write(REQUEST, NEVER)
    assert limits(seen) == [256]


TOO_LARGE = [
    "'max_tokens' or 'max_completion_tokens' is too large: 8224. This model's maximum context length is 4096 tokens",
    "max_tokens is too large: 8224. This model supports at most 4096 completion tokens",
    "max_tokens: 8224 > 4096, which is the maximum allowed number of output tokens",
    "`inputs` tokens + `max_new_tokens` must be <= 4096",
]


@pytest.mark.parametrize("message", TOO_LARGE)
def test_a_small_context_window_is_left_to_be_the_limit(message):
    def answer(body):
        return error_response(400, message) if body.get("max_tokens", 0) > 4000 else "Yes"

    with client_of(answer) as (client, seen):
        assert client.write(REQUEST, NEVER) == client.write(REQUEST, NEVER) == "Yes"
    assert ["max_tokens" in body for body in seen] == [True, False, False]


def test_a_small_credit_buys_a_smaller_limit():
    def answer(body):
        is_affordable = body.get("max_tokens", 65_536) < 3000
        return "Yes" if is_affordable else error_response(402, "This needs more credits, or fewer max_tokens.")

    with client_of(answer) as (client, seen):
        assert client.write(REQUEST, NEVER) == "Yes"
    assert seen[-1]["max_tokens"] > 1300


def test_a_prompt_that_does_not_fit_is_an_error_that_says_so():
    overflow = error_response(400, "request (900 tokens) exceeds the available context size (512 tokens)")
    with client_of(lambda _: overflow) as (client, _), pytest.raises(Fault, match=r"does not fit.*900 tokens"):
        client.write(REQUEST, NEVER)


def gemini_quota(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "0.01s"}]
    return RawResponse(429, json.dumps([{"error": {"message": "You exceeded your current quota", "details": details}}]))


BAD_SETUPS = [
    (error_response(429, "You exceeded your current quota.", code="insufficient_quota"), "no quota"),
    (gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "no quota"),
    (error_response(400, "Your credit balance is too low."), "no quota"),
    (error_response(402, "Top up."), "no quota"),
    (error_response(400, "API key not valid. Please pass a valid API key."), "check the key"),
    (error_response(500, "image input is not supported"), "takes no pictures"),
]


@pytest.mark.parametrize(("response", "cause"), BAD_SETUPS)
def test_what_no_retry_can_mend_is_a_set_up_error_after_one_request(response, cause):
    with client_of(lambda _: response) as (client, seen):
        with pytest.raises(BadSetup, match=cause):
            client.write(REQUEST, NEVER)
        with pytest.raises(BadSetup, match=cause):
            client.likelihoods(REQUEST, ["yes", "no"], NEVER)
    assert len(seen) == 2


PASSING = [gemini_quota("GenerateRequestsPerMinutePerProjectPerModel"), error_response(503, "Loading model")]


@pytest.mark.parametrize("response", PASSING, ids=["a quota for each minute", "loading"])
def test_what_passes_is_waited_for(response):
    with client_of(in_turn(response, "Yes")) as (client, _):
        assert client.write(REQUEST, NEVER) == "Yes"


def test_the_reasoning_effort_is_sent_and_keeps_cached_replies_apart(tmp_path):
    with serving(lambda body: body.get("reasoning_effort", "unset")) as url:
        for effort in ("", "low", "high"):
            settings = ModelSettings(name="m", base_url=url, cache=tmp_path, reasoning_effort=effort)
            with closing(ModelClient(settings)) as client:
                assert client.write(REQUEST, NEVER) == (effort or "unset")


def test_an_effort_is_dropped_for_a_model_that_does_not_reason_but_a_wrong_one_is_a_set_up_error():
    unknown = error_response(400, "Unrecognized request argument supplied: reasoning_effort")
    with client_of(in_turn(unknown, "Yes"), reasoning_effort="low") as (client, seen):
        assert client.write(REQUEST, NEVER) == "Yes"
    assert "reasoning_effort" not in seen[1]
    wrong = error_response(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
    with client_of(in_turn(wrong), reasoning_effort="none") as (client, _), pytest.raises(BadSetup, match="'none'"):
        client.write(REQUEST, NEVER)


WITHOUT_LOGPROBS = {
    "forbidden": error_response(403, "You are not allowed to request logprobs from this model"),
    "invalid": error_response(400, 'Unknown name "logprobs": Cannot find field.'),
    "ignored": completion("N", finish_reason="length"),
    "too short": error_response(400, "Invalid 'max_output_tokens': integer below minimum value."),
    "ran out": error_response(400, "Could not finish because max_tokens or model output limit was reached."),
}


@pytest.mark.parametrize("response", WITHOUT_LOGPROBS.values(), ids=WITHOUT_LOGPROBS)
def test_one_request_finds_out_that_there_are_no_logprobs(response):
    with client_of(lambda body: response if "logprobs" in body else "**No**, it is red.") as (client, seen):
        for each in (client.apart(), client.apart()):
            assert each.likelihoods(REQUEST, ["yes", "no"], NEVER) == [0, 1]
            assert each.chose_by_word
    assert ["logprobs" in body for body in seen] == [True, False, False]
    assert not client.apart().chose_by_word


def test_a_reply_that_names_no_option_goes_back_and_is_an_error_if_it_lasts():
    with client_of(lambda _: "Perhaps") as (client, seen), pytest.raises(Fault, match="in 3 tries"):
        client.likelihoods(REQUEST, ["yes", "no"], NEVER)
    assert "yes, no" in seen[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("options", [("yes", "no"), ("red", "blue", "green"), ("A", "B", "C")])
def test_an_option_is_read_however_it_is_dressed(options):
    chance = random.Random(0)
    for _ in range(300):
        index = chance.randrange(len(options))
        word = chance.choice([str.upper, str.capitalize, str])(options[index])
        marked = chance.choice(["{}", "**{}**", "({})", '"{}"', '{{"answer": "{}"}}']).format(word)
        before = chance.choice(["", " ", "Answer: ", "The answer is ", "With a lamp there, I pick "])
        after = chance.choice(["", ".", "\n", f". It is not {options[index - 1]}.", ", since a lamp is there"])
        assert named_option(before + marked + after, options) == index


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ("Not red", ("red", "blue")),
        ("It isn't blue.", ("red", "blue")),
        ("Red or blue", ("red", "blue")),
        ("Reddish", ("red", "blue")),
        ("A chair is there", ("A", "B")),
        ("A or B", ("A", "B")),
        ("I cannot say yes", ("yes", "no")),
        ("", ("yes", "no")),
    ],
)
def test_a_reply_that_chooses_nothing_is_not_guessed_at(reply, options):
    with pytest.raises(UnusableReply):
        named_option(reply, options)
