"""With the real lerobot, on tiny networks with random weights."""

import json
import os
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from policy_fixtures import PROFILES, SPEC, observation, profile
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from vla_core.cancellation import Cancellation
from vla_core.graph import PolicyRequest
from vla_core.ipc.serialization import pack
from vla_core.status import BadSetup, Fault
from vla_policy_node.backends.factory import open_model
from vla_policy_node.backends.model import Overlap
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.conformance import ModelConformance
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.profile_resolution import find_profile
from vla_policy_node.server import PolicyServer
from vla_policy_node.stages.inputs import to_model

PYTHON, SEED, NEVER = os.environ.get("VLA_LEROBOT_PYTHON"), 5, Cancellation()
LOOKS = [observation(seed) for seed in range(16)]
pytestmark = pytest.mark.skipif(not PYTHON, reason="LeRobot is not set up: `vla setup test`")

OPENPI_CLIENT = """
import json, sys, numpy as np
from openpi_client.websocket_client_policy import WebsocketClientPolicy
client = WebsocketClientPolicy("127.0.0.1", int(sys.argv[1]), api_key="sesame")
seen = {key: values[0] for key, values in np.load(sys.argv[2]).items()}
sent = {"observation/image": seen["observation.images.main"]}
sent |= {"observation/wrist_image": seen["observation.images.wrist"]}
sent |= {"observation/state": seen["observation.state"], "prompt": "go", "vla": {"seed": 5}}
print(json.dumps(client.infer(sent)["actions"].tolist()))
"""


@contextmanager
def loaded(checkpoint, **changes):
    written = profile(checkpoint=str(checkpoint), **changes)
    with closing(open_model(written, PYTHON, 120, batch=4)) as model:
        yield Pipeline.load(written, model, NEVER)


@contextmanager
def served(pipeline, key=""):
    with PolicyServer(pipeline, key).listen("127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.socket.getsockname()[1]}"


def two_chunks(pipeline):
    actions = []
    with pipeline.model.session(SEED, NEVER) as session:
        for seen in (LOOKS[:1], LOOKS[:9]):
            rows = pipeline.predict(session, pipeline.inputs(seen), Overlap())
            actions.append(rows[: pipeline.profile.actions.replan])
    return np.vstack(actions)


class TestCheckpoints(ModelConformance):
    """One class, so that one worker makes the checkpoints. The conformance tests go through `vla serve`'s server."""

    @pytest.fixture(scope="class")
    @staticmethod
    def folder(tmp_path_factory):
        folder, sent = tmp_path_factory.mktemp("lerobot"), [to_model(profile(), each) for each in LOOKS]
        arrays = {key: np.array([each[key] for each in sent]) for key in profile().array_keys}
        arrays["observation.state"] = arrays["observation.state"].astype(np.float32)
        np.savez(folder / "observations.npz", **arrays)
        subprocess.run([PYTHON, "-I", Path(__file__).with_name("lerobot_reference.py"), folder], check=True)
        return folder

    @pytest.fixture(scope="class")
    @staticmethod
    def diffusion(folder):
        with loaded(folder / "diffusion") as pipeline:
            yield pipeline

    @pytest.fixture
    def model(self, diffusion):
        with served(diffusion) as address:
            yield OpenpiModel(f"openpi://{address}", 60)

    @pytest.fixture
    def inputs(self, diffusion):
        return [diffusion.inputs(LOOKS[:2]), diffusion.inputs(LOOKS[2:4])]

    def test_act_from_a_lightning_file_gives_lerobots_actions_and_runs_no_pickled_code(self, folder):
        with loaded(folder / "act" / "last.ckpt") as pipeline:
            np.testing.assert_array_equal(two_chunks(pipeline), np.load(folder / "act.npy"))
        assert not (folder / "pickled code ran").exists()

    def test_diffusion_gives_lerobots_actions_here_and_through_the_server(self, folder, diffusion):
        np.testing.assert_array_equal(two_chunks(diffusion), np.load(folder / "diffusion.npy"))
        with served(diffusion) as address:
            theirs = find_profile(PolicyRequest(f"openpi://{address}", "desk", None, 60, profiles=PROFILES))
            remote = Pipeline.load(theirs, open_model(theirs, "", 60), NEVER)
            np.testing.assert_array_equal(two_chunks(remote), np.load(folder / "diffusion.npy"))

    def test_smolvla_gives_lerobots_actions_and_real_time_chunking_keeps_to_the_last_chunk(self, folder):
        if (absent := folder / "smolvla.absent").exists():
            pytest.skip(f"SmolVLM's configuration cannot be had: {absent.read_text()[:100]}")
        with loaded(folder / "smolvla") as pipeline:
            np.testing.assert_array_equal(two_chunks(pipeline), np.load(folder / "smolvla.npy"))
            gaps = []
            for guide in (False, True):
                with pipeline.model.session(SEED, NEVER) as session:
                    old = session(pipeline.inputs(LOOKS[:1]), Overlap())
                    new = session(pipeline.inputs(LOOKS[:9]), Overlap(consumed=6, delay=4, guide=guide))
                gaps.append(np.abs(new[:4] - old[6:10]).mean())
            assert gaps[1] < gaps[0] / 2
            assert pipeline.actions(SPEC, LOOKS[0], new)[0].shape == (16, 7)

    def test_a_lora_adapter_gives_lerobots_actions_on_its_base_model(self, folder):
        assert not (folder / "lora" / "model.safetensors").exists()
        assert np.abs(np.load(folder / "lora.npy") - np.load(folder / "act.npy")).max() > 1e-3
        with loaded(folder / "lora") as pipeline:
            np.testing.assert_array_equal(two_chunks(pipeline), np.load(folder / "lora.npy"))

    def test_missing_weights_stop_the_load(self, folder):
        with pytest.raises(BadSetup, match="lacks 1 of the network's"), loaded(folder / "act" / "partial.ckpt"):
            pass

    def test_missing_statistics_stop_the_load(self, folder, tmp_path):
        for name in ("config.json", "model.safetensors"):
            (tmp_path / name).symlink_to(folder / "act" / name)
        with pytest.raises(BadSetup, match="lacks the statistics"), loaded(tmp_path):
            pass

    def test_the_real_openpi_client_gets_the_same_actions(self, folder, diffusion):
        with served(diffusion, key="sesame") as address:
            command = [os.environ["VLA_PEERS_PYTHON"], "-I", "-c", OPENPI_CLIENT, address.split(":")[1]]
            printed = subprocess.run([*command, folder / "observations.npz"], check=True, capture_output=True).stdout
        np.testing.assert_array_equal(json.loads(printed)[:8], np.load(folder / "diffusion.npy")[:8])

    def test_the_server_turns_away_web_pages_and_wrong_keys(self, diffusion):
        with served(diffusion, key="sesame") as address:
            assert build_opener(ProxyHandler({})).open(f"http://{address}/healthz").status == 200
            for headers in ({}, {"Authorization": "Api-Key sesame", "Origin": "http://127.0.0.1"}):
                with pytest.raises(InvalidStatus), connect(f"ws://{address}", additional_headers=headers, proxy=None):
                    pass

    @pytest.mark.parametrize(
        ("change", "problem"),
        [
            ({"observation.state": None}, "lacks 'observation.state'"),
            ({"observation.state": np.zeros((2, 9))}, "must be 7 finite numbers"),
            ({"observation.state": np.zeros(7)}, "different numbers of observations"),
            ({"observation.images.main": np.zeros((2, 48, 64, 3))}, "must be bytes"),
            ({"prompt": 3}, "must be the instruction"),
        ],
    )
    def test_a_callers_mistake_is_named_and_harms_nobody(self, model, inputs, change, problem):
        with pytest.raises(Fault, match=problem), model.session(0, NEVER) as predict:
            predict(inputs[0] | change, Overlap())
        with model.session(0, NEVER) as predict:
            assert predict(inputs[0], Overlap()).shape == (15, 7)

    def test_junk_gets_a_sentence(self, diffusion):
        with served(diffusion) as address:
            for junk in (b"\xc1", "text", pack([1]), pack({"vla": {"seed": -1}})):
                with connect(f"ws://{address}", proxy=None) as line:
                    line.recv(), line.send(junk)
                    assert line.recv(10).endswith(".")
