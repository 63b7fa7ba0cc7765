import threading
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.sync.client import connect

from vla_core.cancellation import Cancellation
from vla_core.ipc.serialization import pack
from vla_policy_node.backends.model import Overlap
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.server import PolicyServer
from vla_policy_node.stand_in import serving

NEVER = Cancellation()
INPUTS = {"state": np.zeros(6), "prompt": "go"}
PROFILE = {
    "robots": "desk",
    "cameras": {},
    "state": {"key": "state", "parts": "joints"},
    "actions": {"mode": "joint_position", "rate": 30, "gripper": {"open": 0.1, "closed": 0}},
}


@contextmanager
def served(value):
    with serving(lambda _: {"actions": np.full((2, 7), value)}) as address:
        pipeline = Pipeline.load(Profile.parse(PROFILE, "test"), OpenpiModel(address, 30), NEVER)
        with PolicyServer(pipeline).listen("127.0.0.1", 0) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"127.0.0.1:{server.socket.getsockname()[1]}"


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_our_server_passes_them_to_our_client_which_scores_them(value):
    with served(value) as place, OpenpiModel(f"openpi://{place}", 30).session(0, NEVER) as predict:
        np.testing.assert_array_equal(predict(INPUTS, Overlap()), np.full((2, 7), value))


def test_our_server_keeps_them_from_any_other_client():
    with served(np.nan) as place, connect(f"ws://{place}", proxy=None) as connection:
        connection.recv()
        connection.send(pack(INPUTS))
        assert "not finite" in connection.recv()
