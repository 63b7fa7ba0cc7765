"""The client against a real HTTP endpoint on loopback."""

import json
import math
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from vla_core.cancellation import Cancellation
from vla_core.models import replies
from vla_core.models.client import ModelClient, UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import RawResponse, completion, serving
from vla_core.status import BadSetup, Code, Ended, Fault, Refused

KEY = "sk-secret-123456"
SCHEMA = replies.record(word=replies.choice("yes", "no"))
REQUEST = ModelRequest("system", ("text", b"\xff\xd8jpeg"), SCHEMA)
AT_ONCE = {"Retry-After": "0.01"}


@contextmanager
def scripted(*answers, **settings):
    """The last answer repeats. One that is an event hangs until the end."""
    seen, over = [], threading.Event()

    def answer(body):
        seen.append({**body, "at": time.monotonic()})
        reply = answers[min(len(seen), len(answers)) - 1]
        return over.wait() if reply is threading.Event else reply

    with (
        serving(answer) as url,
        closing(ModelClient(ModelSettings(**{"name": "m", "base_url": url, "api_key": KEY, **settings}))) as client,
    ):
        try:
            yield client, seen
        finally:
            over.set()


def yes_only(text):
    if text != "yes":
        raise UnusableReply("It is not yes.")
    return text


def ask(client, read=str, request=REQUEST, canceled=None):
    return client.ask(request, read, canceled or Cancellation())


def test_a_request_carries_pictures_and_a_strict_schema_and_its_cost_is_recorded():
    with scripted("yes") as (client, seen):
        assert ask(client) == "yes"
    (body,), (call,) = seen, client.take_calls()
    assert body["messages"][1]["content"][1]["image_url"]["url"].startswith("data:image/jpeg;base64,/9h")
    assert body["response_format"]["json_schema"] == {"name": "reply", "strict": True, "schema": SCHEMA}
    assert (body["temperature"], body["headers"]["Authorization"]) == (0, f"Bearer {KEY}")
    assert (call.prompt_tokens, call.completion_tokens, call.reply, call.cached) == (100, 10, "yes", False)
    assert call.latency > 0 and not client.take_calls()


def test_a_429_is_not_tried_again_before_its_retry_after():
    with scripted(RawResponse(429, headers={"Retry-After": "1"}), "yes") as (client, seen):
        assert ask(client) == "yes"
    assert seen[1]["at"] - seen[0]["at"] >= 1


def test_a_500_is_tried_again_and_is_an_error_if_it_lasts():
    with scripted(RawResponse(500), "yes") as (client, _):
        assert ask(client) == "yes"
    with scripted(RawResponse(500, headers=AT_ONCE)) as (client, seen), pytest.raises(Fault, match="HTTP 500"):
        ask(client)
    assert len(seen) == 5 and "HTTP 500" in client.take_calls()[0].problem


def test_a_hang_is_tried_again_and_is_an_error_if_it_lasts():
    with scripted(threading.Event, "yes", timeout=1) as (client, _):
        assert ask(client) == "yes"
    with scripted(threading.Event, timeout=0.2) as (client, _), pytest.raises(Fault, match="did not answer"):
        ask(client)


def test_a_call_is_dropped_when_it_is_canceled():
    canceled = Cancellation()
    with scripted(threading.Event, timeout=280) as (client, seen), ThreadPoolExecutor() as pool:
        call = pool.submit(ask, client, canceled=canceled)
        while not seen:
            time.sleep(0.01)
        canceled.set()
        assert isinstance(error := call.exception(30), Ended) and error.status.code is Code.CANCELED


def test_an_endpoint_that_is_not_there_is_an_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = ModelSettings(name="m", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1", timeout=0.3)
        with closing(ModelClient(settings)) as client, pytest.raises(Fault, match=r"m at http://127\.0\.0\.1"):
            ask(client)


@pytest.mark.parametrize("body", ["<html>", "{}", '{"choices": []}', '{"choices": [{"message": {"content": 5}}]}'])
def test_what_is_not_a_completion_is_an_error(body):
    with scripted(RawResponse(200, body)) as (client, _), pytest.raises(Fault, match="not a chat completion"):
        ask(client)


def test_the_key_is_in_no_message_or_record():
    with scripted(RawResponse(401, json.dumps({"error": {"message": f"Bad key {KEY}"}})), f"It is {KEY}") as (
        client,
        _,
    ):
        with pytest.raises(BadSetup, match=r"Bad key \*\*\*"):
            ask(client)
        ask(client)
    assert KEY not in repr(client.take_calls())
    settings = ModelSettings(name="m", base_url="https://me:hunter22@host/v1?key=abcd", api_key=KEY)
    assert settings.author == "m at https://host/v1" and "hunter22" not in repr(settings)


def test_the_ambient_key_does_not_go_to_an_endpoint_that_was_given_none(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with scripted("yes", api_key="") as (client, seen):
        ask(client)
    assert KEY not in str(seen[0]["headers"])


def test_options_that_an_endpoint_refuses_are_left_out_from_then_on():
    refusals = ("Use 'max_completion_tokens' instead", "'temperature' is fixed", "response_format is unknown")
    with scripted(*(RawResponse(400, json.dumps({"error": {"message": text}})) for text in refusals), "yes") as (
        client,
        seen,
    ):
        assert ask(client) == ask(client) == "yes"
    assert len(seen) == 5 and seen[-1].keys() - {"headers", "at"} == {"model", "messages", "max_completion_tokens"}


def test_an_unusable_reply_goes_back_with_the_reason_a_bounded_number_of_times():
    with scripted("maybe", completion("ye", finish_reason="length"), "yes", max_tokens=2) as (client, seen):
        assert ask(client, yes_only) == "yes"
    assert [message["content"] for message in seen[2]["messages"][2::2]] == ["maybe", "ye"]
    assert "It is not yes." in seen[2]["messages"][3]["content"] and "cut off" in seen[2]["messages"][5]["content"]
    with scripted("maybe") as (client, seen), pytest.raises(UnusableReply, match="in 3 tries"):
        ask(client, yes_only)
    assert len(seen) == 3


def test_the_cache_keeps_usable_replies_to_the_same_request_only(tmp_path):
    with scripted("maybe", "yes", cache=tmp_path) as (client, seen):
        for _ in range(3):
            ask(client, yes_only)
        assert len(seen) == 3 and client.take_calls()[-1].cached
        ask(client, yes_only, ModelRequest("system", ("text", b"another picture"), SCHEMA))
        for file in tmp_path.iterdir():
            file.write_text("{")
        assert ask(client, yes_only) == "yes" and len(seen) == 5


def test_likelihoods_add_up_each_option_s_spellings():
    tokens = {" Yes": 0.3, "yes": 0.3, "No": 0.2, "The": 0.2}
    top = [{"token": token, "logprob": math.log(p)} for token, p in tokens.items()]
    with scripted(completion("Yes", logprobs={"content": [{**top[0], "top_logprobs": top}]})) as (client, seen):
        assert client.likelihoods(REQUEST, ["yes", "no"], Cancellation()) == pytest.approx([0.75, 0.25])
        assert seen[0]["logprobs"] and seen[0]["max_tokens"] == 1
        assert not client.chose_by_word


@pytest.mark.parametrize("parts", [(b"x",) * 51, (b"x" * 16_000_000,)], ids=["pictures", "bytes"])
def test_a_request_past_a_limit_is_not_sent(parts):
    with scripted("yes") as (client, seen), pytest.raises(Refused, match="the limit is"):
        ask(client, request=ModelRequest("", parts))
    assert not seen


def has_a(value):
    return isinstance(value, dict) and "a" in value


def test_json_is_found_in_any_prose():
    chance, value = random.Random(0), {"a": ["}", {"a": "[{"}]}
    words = ["Sure!", "```json", "```", "\n", "[1]", "{x}", "[see", "}", "]", '{"b": 1}', "it's", "{"]
    for _ in range(500):
        before, after = (" ".join(chance.choices(words, k=chance.randint(0, 8))) for _ in range(2))
        assert replies.find_json(f"{before} plan: {json.dumps(value)} {after}", has_a) == value


def test_json_that_is_broken_doubled_or_only_thought_is_not_taken():
    assert replies.find_json('{"outer": [{"a": 1}, ', has_a) is None
    assert replies.find_json('<think>{"a": 1}</think>{"a": 2}', has_a) == {"a": 2}
    for reply in ('{"a": 1} or {"a": 2}', "[" * 90_000, '{"a": "\\ud800"}'):
        with pytest.raises(UnusableReply):
            replies.find_json(reply, has_a)
