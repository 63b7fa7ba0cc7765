"""Keys and passwords, in the forms in which servers repeat them, reach no message, record or cache."""

import json
import threading
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import pytest

from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient
from vla_core.models.messages import ModelRequest
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import RawResponse, completion, serving
from vla_core.status import Code, Fault, Refused, Status

REQUEST = ModelRequest("", ("Hello",))
KEY = "sk-proj-Qx7mT2vLp9Rb4Nc8Wd1Zf6Hk"


@pytest.fixture(autouse=True)
def no_earlier_secrets(monkeypatch):
    monkeypatch.setenv("VLA_SECRETS", "[]")


def test_a_key_in_the_path_is_not_in_the_author_s_name():
    settings = ModelSettings(name="m", base_url="https://gateway.example/v1/Zt81kQ0pLm/swordfish/openai")
    assert settings.author == "m at https://gateway.example/v1/***/***/openai"


def test_endpoints_that_differ_only_in_what_is_hidden_are_told_apart():
    addresses = ["/v1", "/a1b2c3d4/v1", "/e5f6a7b8/v1", "/v1?api-version=1", "/v1?api-version=2"]
    identities = [ModelSettings(name="m", base_url=f"http://host{each}").identity for each in addresses]
    assert len(set(identities)) == len(addresses)
    assert identities[0] == "m at http://host/v1"


@pytest.mark.parametrize("password", ["pw", "open sesame/1"])
def test_a_login_that_is_echoed_as_its_header_is_removed(tmp_path, password):
    def echo(body):
        header = body["headers"]["Authorization"]
        return (
            RawResponse(400, json.dumps({"error": {"message": header}}))
            if "Choose" in str(body["messages"])
            else f"You sent {header}"
        )

    with serving(echo) as url:
        address = url.replace("//", f"//ada:{quote(password, safe='')}@")
        with closing(ModelClient(ModelSettings(name="m", base_url=address, cache=tmp_path))) as client:
            assert client.write(REQUEST, Cancellation()) == "You sent ***"
            with pytest.raises(Fault, match=r"HTTP 400.*\*\*\*") as raised:
                client.likelihoods(ModelRequest("", ("Choose",)), ["a", "b"], Cancellation())
    (cached,) = tmp_path.iterdir()
    stored = f"{raised.value} {client.take_calls()} {cached.read_text()}"
    assert b64encode(f"ada:{password}".encode()).decode() not in stored


def test_a_query_in_the_address_is_sent_as_a_query():
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(completion(self.path).body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/openai/deployments/m?api-version=2024-10-21&sig=Ab3%2Fx9Yz"
        with closing(ModelClient(ModelSettings(name="m", base_url=address))) as client:
            echoed = client.write(REQUEST, Cancellation())
    assert paths == ["/openai/deployments/m/chat/completions?api-version=2024-10-21&sig=Ab3%2Fx9Yz"]
    assert echoed == "/openai/deployments/m/chat/completions?api-version=2024-10-21&sig=***"


@pytest.mark.parametrize(
    "variable", ["OPENAI_API_KEY", "OPENPI_API_KEY", "VSARENA_API_KEY", "HARNESS_INGEST_SECRET", "HF_TOKEN"]
)
def test_a_key_from_the_environment_is_in_no_status(monkeypatch, variable):
    monkeypatch.setenv(variable, KEY)
    for echo in (KEY, b64encode(KEY.encode()).decode(), "sk-proj-*********f6Hk", "sk-...f6Hk", KEY[:20]):
        assert Status(Code.ERROR, f"Bad key {echo} here").message == "Bad key *** here"
        assert str(Refused(f"Bad key {echo} here")) == "Bad key *** here"


def test_the_login_of_any_address_is_in_no_status():
    assert str(Fault("Cannot reach ws://bob:p@ss@host:1/a@b")) == "Cannot reach ws://***@host:1/a@b"


@pytest.mark.parametrize("placeholder", ["none", "EMPTY", "anything", "xxxxxxxx"])
def test_a_placeholder_key_and_a_word_in_the_path_garble_nothing(placeholder):
    ModelSettings(name="gpt-4o", base_url="http://host/completed/gpt-4o/v1", api_key=placeholder)
    sentence = f"gpt-4o completed {placeholder}... **well**"
    assert str(Fault(sentence)) == sentence


def test_a_serialised_message_keeps_its_length(monkeypatch):
    from vla_core.redaction import redact_bytes

    monkeypatch.setenv("OPENPI_API_KEY", KEY)
    assert redact_bytes(b"\x00\x01" + KEY.encode() + b"\x00") == b"\x00\x01" + b"*" * len(KEY) + b"\x00"
