"""Against a stand-in for OpenVLA-OFT's deploy.py."""

import json
import threading
from base64 import b64decode, b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from policy_fixtures import PROFILES, observation

from vla_core.cancellation import Cancellation
from vla_core.graph import PolicyRequest
from vla_core.status import Fault
from vla_policy_node.backends.factory import open_model
from vla_policy_node.backends.model import Overlap
from vla_policy_node.profiles.profile_resolution import find_profile
from vla_policy_node.stages.inputs import to_model


@contextmanager
def serving(reply):
    """Yields the address, and a list of the observations that arrive."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(json.loads(payload["encoded"]))
            self.send_response(200 if self.path == "/act" else 404)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"openvla-oft://127.0.0.1:{server.server_port}", received


def infer(address):
    profile = find_profile(PolicyRequest(address, "libero", None, 30, profiles=PROFILES))
    with open_model(profile, "", 30).session(0, Cancellation()) as predict:
        return predict(to_model(profile, observation()), Overlap())


def test_it_is_sent_mirrored_frames_at_full_size_and_its_rows_come_back_whole():
    rows = np.random.default_rng(0).normal(size=(8, 7))
    encoded = [{"__numpy__": b64encode(row.tobytes()).decode(), "dtype": "<f8", "shape": [7]} for row in rows]
    with serving(json.dumps(encoded)) as (address, received):
        np.testing.assert_array_equal(infer(address), rows)
    assert list(received[0]) == ["full_image", "wrist_image", "state", "instruction"]
    assert b64decode(received[0]["wrist_image"]["__numpy__"]) == observation().images["wrist"][:, ::-1].tobytes()


@pytest.mark.parametrize(("reply", "problem"), [("error", "reported an error"), ({"a": 1}, "did not answer as")])
def test_its_error_and_junk_are_faults(reply, problem):
    with serving(reply) as (address, _), pytest.raises(Fault, match=problem):
        infer(address)
