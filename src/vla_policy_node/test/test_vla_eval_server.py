"""Against vla-eval's real server, round a model that answers with what it was sent."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from policy_fixtures import PROFILES, observation

from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.graph import PolicyRequest
from vla_core.status import Fault, Refused
from vla_policy_node.backends.model import Overlap
from vla_policy_node.backends.vla_eval_server import VlaEvalModel
from vla_policy_node.conformance import ModelConformance
from vla_policy_node.profiles.benchmark_demands import benchmark_demands
from vla_policy_node.profiles.profile_resolution import find_profile
from vla_policy_node.stages.inputs import to_model

pytestmark = pytest.mark.skipif("VLA_PEERS_PYTHON" not in os.environ, reason="vla-eval is not set up: `vla setup test`")

SERVER = """
import sys, numpy as np
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve
from vla_eval.specs import GRIPPER_01, POSITION_DELTA

class Echo(PredictModelServer):
    def get_observation_params(self):
        return {"send_state": True, "env_seed": 0, "num_steps_wait": 50, "ep_len": 9}
    def get_action_spec(self): return {"position": POSITION_DELTA, "gripper": GRIPPER_01}
    def get_observation_spec(self): return {}
    def predict(self, obs, ctx):
        assert obs["task_description"] != "crash", "as asked"
        row = [len(obs["images"]), obs["images"]["agentview"][0, 0, 0], obs["states"][3], 0, 0, 0, 1]
        return {"actions": np.array([row, np.negative(row)], np.float32)}

serve(Echo(chunk_size=2), "127.0.0.1", int(sys.argv[1]))
"""


class TestVlaEvalsServer(ModelConformance):
    @pytest.fixture(scope="class")
    @staticmethod
    def agreed():
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        request = PolicyRequest(f"vla-eval://127.0.0.1:{port}", "libero", None, 30, profiles=PROFILES)
        with subprocess.Popen([os.environ["VLA_PEERS_PYTHON"], "-I", "-c", SERVER, str(port)]) as server:
            found = None
            while server.poll() is None and not found:
                time.sleep(0.1)
                with suppress(Refused):
                    found = find_profile(request)
            yield found
            server.terminate()

    @pytest.fixture
    def model(self, agreed):
        return VlaEvalModel(agreed.checkpoint, 30)

    @pytest.fixture
    def inputs(self, agreed):
        past_a_half_turn = Pose(xyzw=(np.sin(1.6), 0, 0, np.cos(1.6)))
        return [to_model(agreed, replace(observation(seed), tool=past_a_half_turn)) for seed in (0, 1)]

    def test_it_is_sent_what_it_asks_for_and_hands_its_chunk_out_row_by_row(self, agreed, model, inputs):
        assert (agreed.actions.gripper.open, agreed.actions.gripper.closed) == (1, 0)
        with model.session(0, Cancellation()) as predict:
            first, second = (predict(each, Overlap()) for each in inputs)
        np.testing.assert_allclose(
            first, [[1, observation(0).images["main"][0, -1, 0], 3.2 - 2 * np.pi, 0, 0, 0, 1]], 1e-6
        )
        np.testing.assert_array_equal(second, -first)

    def test_what_it_asks_of_the_benchmark_is_done_or_listed_as_a_departure(self, agreed):
        request = PolicyRequest(agreed.checkpoint, "desk", None, 30, profiles=PROFILES, seed=3, seed_given=True)
        demands = benchmark_demands(agreed, request)
        assert (demands.seed, demands.robot_options) == (None, {})
        assert [text.split()[4] for text in demands.departures] == ["env_seed=0,", "num_steps_wait=50,", "ep_len=9,"]
        assert benchmark_demands(agreed, replace(request, seed_given=False)).seed == 0

    def test_its_error_is_a_fault(self, model, inputs):
        with pytest.raises(Fault, match=r"reported: .*as asked"), model.session(0, Cancellation()) as predict:
            predict(inputs[0] | {"task_description": "crash"}, Overlap())
