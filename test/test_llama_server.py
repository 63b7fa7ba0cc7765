"""The model client against llama.cpp's own server, on loopback.

It needs `llama-server` on the PATH, and a vision-language model as two GGUF files: its language model in
VLA_TEST_GGUF, and its projector in VLA_TEST_MMPROJ. SmolVLM-256M-Instruct is enough.
"""

import json
import os
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.images import to_jpeg
from vla_core.models import replies
from vla_core.models.client import ModelClient
from vla_core.models.messages import ModelRequest
from vla_core.models.settings import ModelSettings
from vla_core.status import BadSetup, Fault

pytestmark = pytest.mark.skipif(
    not (shutil.which("llama-server") and {"VLA_TEST_GGUF", "VLA_TEST_MMPROJ"} <= os.environ.keys()),
    reason="needs llama-server on the PATH, and a model's GGUF files in VLA_TEST_GGUF and VLA_TEST_MMPROJ",
)
KEY = "sk-for-this-server"
NEVER = Cancellation()
CONTEXT_TOKENS = 512  # far less than the limit that the client asks for
GREETING = ModelRequest("", ("Say hello.",))


@contextmanager
def llama_server(*options, context_tokens=CONTEXT_TOKENS):
    """Yields the address as soon as the port is open, which is before the model has loaded."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["llama-server", "--offline", "--host", "127.0.0.1", "--port", str(port), "--api-key", KEY]
    command += ["--model", os.environ["VLA_TEST_GGUF"], "--ctx-size", str(context_tokens)]
    command += ["--parallel", "1", "--threads", "1", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_open(port):
                with pytest.raises(subprocess.TimeoutExpired):
                    server.wait(0.02)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def client_of(address, **settings):
    settings = {"name": "any", "base_url": address, "api_key": KEY, "timeout": 280, **settings}
    return closing(ModelClient(ModelSettings(**settings)))


def picture_of(colour):
    return to_jpeg(np.full((64, 64, 3), colour, np.uint8))


@pytest.fixture(scope="module")
def address():
    with llama_server() as address:
        yield address


def test_a_server_that_is_loading_is_waited_for_and_one_without_a_projector_is_a_set_up_error():
    with llama_server() as address, client_of(address) as client:
        assert client.write(GREETING, NEVER)
        with pytest.raises(BadSetup, match="takes no pictures"):
            client.write(ModelRequest("", (picture_of(0), "What is this?")), NEVER)


def test_a_reply_keeps_to_its_schema(address):
    steps = {"type": "array", "items": replies.record(tool=replies.choice("pen", "cup")), "minItems": 1, "maxItems": 2}
    schema = replies.record(steps=steps, reason=replies.text(40))
    with client_of(address, reasoning_effort="low") as client:
        reply = client.ask(ModelRequest("Be brief.", ("What does one write with?",), schema), json.loads, NEVER)
    assert list(reply) == ["steps", "reason"]
    assert reply["steps"][0]["tool"] in ("pen", "cup")
    assert 0 < len(reply["reason"]) <= 40


def test_logprobs_follow_the_picture():
    server = llama_server("--mmproj", os.environ["VLA_TEST_MMPROJ"], context_tokens=4096)
    with server as address, client_of(address) as client:
        for index, colour in enumerate([(220, 0, 0), (0, 0, 220)]):
            request = ModelRequest("", (picture_of(colour), "What colour is this picture? Answer with one word."))
            assert 0.8 < client.likelihoods(request, ["Red", "Blue"], NEVER)[index] < 1
        assert not client.chose_by_word


def test_a_reply_that_the_user_s_limit_cuts_off_is_an_error(address):
    with client_of(address, max_tokens=2) as client, pytest.raises(Fault, match="limit of 2 tokens"):
        client.write(ModelRequest("", ("Describe a kitchen at length.",)), NEVER)
    assert client.take_calls()[0].completion_tokens == 2


def test_a_reply_that_fills_the_context_is_an_error_that_names_the_window(address):
    too_long = replies.record(story={"type": "string", "minLength": 900})
    request = ModelRequest("", ("word " * (CONTEXT_TOKENS - 40),), too_long)
    with client_of(address) as client, pytest.raises(Fault, match="cut off by the context window"):
        client.ask(request, json.loads, NEVER, attempts=1)


def test_a_prompt_past_the_context_is_an_error_and_the_next_one_is_answered(address):
    with client_of(address) as client:
        with pytest.raises(Fault, match="does not fit the context window"):
            client.write(replace(GREETING, parts=("word " * 2 * CONTEXT_TOKENS,)), NEVER)
        assert client.write(GREETING, NEVER)


def test_a_wrong_key_is_a_set_up_error(address):
    with client_of(address, api_key="sk-another-key") as client, pytest.raises(BadSetup, match="check the key"):
        client.write(GREETING, NEVER)
