"""LIBERO against its peers' own code: vla-eval's benchmark and server, and LeRobot's processors and loader."""

import json
import os
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pyarrow.parquet as pq
import pytest
from graphs import eventually, records

import vla_eval
from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.tasks import suite_tasks
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag

PEERS = os.environ.get("VLA_PEERS_PYTHON", "")
LEROBOT = os.environ.get("VLA_LEROBOT_PYTHON", "")
IS_SET_UP = PEERS and LEROBOT and "VLA_LIBERO_ASSETS" in os.environ
pytestmark = pytest.mark.skipif(not IS_SET_UP, reason="LIBERO and its peers are not set up: `vla setup test`")

SERVER = """
import json, sys, numpy as np
from pathlib import Path
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve

class Absolute(PredictModelServer):
    def get_observation_params(self):
        return {"send_state": True, "send_wrist_image": True, "absolute_action": True, "env_seed": 0}
    async def on_episode_start(self, config, ctx):
        self.task, self.seen = config["task"], []
    async def on_episode_end(self, result, ctx):
        np.savez("seen.npz", **{key: [each[key] for each in self.seen] for key in self.seen[0]})
        Path("ended.tmp").write_text(json.dumps([self.task, result]))
        Path("ended.tmp").rename("ended.json")
    def predict(self, obs, ctx):
        self.seen.append(obs["images"] | {key: obs[key] for key in ("states", "controller_states")})
        pose = self.seen[0]["controller_states"][:6] + [0.08, -0.05, -0.04, 0.1, 0, 0.1]
        return {"actions": np.append(pose, 0.2).astype(np.float32)}

serve(Absolute(), "127.0.0.1", int(sys.argv[1]))
"""
LOADER = """
import json, pickle, torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.envs.configs import LiberoEnv
from lerobot.envs.utils import preprocess_observation
from lerobot.policies.factory import make_policy, make_policy_config, make_pre_post_processors

data = LeRobotDataset("local/data", "data", delta_timestamps={"action": [step / 20 for step in range(4)]})
env_processor, _ = LiberoEnv().get_env_processors()
errors = {}
for index, raw in pickle.load(open("raw.pickle", "rb")).items():
    online = env_processor(preprocess_observation(raw))
    for key in (*data.meta.camera_keys, "observation.state"):
        errors[key] = max(errors.get(key, 0), float((data[index][key] - online[key][0]).abs().mean()))
small = {"dim_model": 32, "dim_feedforward": 32, "n_encoder_layers": 1, "pretrained_backbone_weights": None}
config = make_policy_config("act", device="cpu", chunk_size=4, n_action_steps=4, **small)
policy = make_policy(config, ds_meta=data.meta)
before, _ = make_pre_post_processors(config, dataset_stats=data.meta.stats)
loss, _ = policy(before(next(iter(torch.utils.data.DataLoader(data, 2)))))
print(json.dumps({"errors": errors, "loss": loss.item(), "task": data[0]["task"]}))
"""


@contextmanager
def vla_eval_server(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([PEERS, "-I", "-c", SERVER, str(port)], cwd=folder) as server:
        try:
            eventually(is_up)
            yield f"vla-eval://127.0.0.1:{port}"
        finally:
            server.terminate()


def by_vla_eval(suite, task, seed, actions, absolute, watched_steps):
    """vla-eval's own steps in stock LIBERO: its observations and stock's, and whether each step is a success."""
    packages = next(Path(PEERS).parents[1].glob("lib/*/site-packages"))
    sys.path.append(str(packages))
    vla_eval.__path__.append(str(packages / "vla_eval"))  # it has the same name as our package
    from vla_eval.benchmarks.libero.benchmark import LIBEROBenchmark

    benchmark = LIBEROBenchmark(suite, send_wrist_image=True, send_state=True)
    benchmark._recorder = Mock()
    with closing(StockLibero(suite_tasks(suite)[task])) as stock:
        raw = stock.reset(0, seed)
        benchmark._env = stock._env
        stock._env.robots[0].controller.use_delta = not absolute
        seen = {}
        successes = []
        for step, action in enumerate(actions):
            if step in watched_steps:
                seen[step] = benchmark.make_obs(raw, {"name": ""}), dict(raw)
            result = benchmark.step({"actions": action})
            raw = result.obs
            successes.append(result.done)
    return seen, successes, dict(raw)


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(by_vla_eval, *arguments).result()


@pytest.mark.slow
def test_a_vla_eval_server_of_absolute_poses_sees_and_does_what_it_would_in_vla_eval(vla, tmp_path):
    with vla_eval_server(tmp_path) as address:
        sweep = ("eval", "libero_goal", "--tasks", 3, "--episodes", 1, "--max-steps", 12, "--out", "run")
        assert "seed: 0 instead of 7" in vla(*sweep, "--policy", address)
        eventually((tmp_path / "ended.json").exists)
    (record,) = records(tmp_path / "run")
    task, result = json.loads((tmp_path / "ended.json").read_text())
    assert task == {"name": record["instruction"], "suite": "libero_goal"}
    assert (result["metrics"], result["steps"]) == ({"success": False}, 12)

    with open_bag(tmp_path / "run" / record["bag"]) as bag:
        actions = read_actions(bag)
    theirs, _, _ = in_own_process("libero_goal", 3, 0, actions, True, range(12))
    ours = np.load(tmp_path / "seen.npz")
    for step, (sent, _) in theirs.items():
        for camera, image in sent["images"].items():
            np.testing.assert_array_equal(ours[camera][step], image)
        np.testing.assert_allclose(ours["states"][step], sent["states"], atol=1e-6)
        # vla-eval reads the controller a substep of 2 ms after the observation.
        np.testing.assert_allclose(ours["controller_states"][step], sent["controller_states"], atol=2e-3)
    np.testing.assert_allclose(ours["controller_states"][-1, :3], actions[0, :3], atol=0.01)


def as_lerobots_environment_gives_it(raw):
    eef = {"pos": raw["robot0_eef_pos"][None], "quat": raw["robot0_eef_quat"][None]}
    return {
        "pixels": {"image": raw["agentview_image"], "image2": raw["robot0_eye_in_hand_image"]},
        "robot_state": {"eef": eef, "gripper": {"qpos": raw["robot0_gripper_qpos"][None]}},
    }


@pytest.mark.slow
def test_an_exported_demonstration_is_as_lerobots_public_ones_and_runs_to_the_release(vla, tmp_path):
    vla("eval", "libero_10", "--tasks", 6, "--episodes", 1, "--policy", "voxposer", "--out", "run")
    vla("export", "run", "--to", "lerobot", "--out", "data")
    actions = np.array(pq.read_table(tmp_path / "data" / "data").column("action").to_pylist())
    assert set(actions[:, -1]) == {-1, 1}

    seen, successes, last = in_own_process("libero_10", 6, 7, actions, False, (0, 60, len(actions) - 1))
    assert successes[-1] and last["robot0_gripper_qpos"][0] > 0.035
    assert last["chocolate_pudding_1_pos"][2] == pytest.approx(seen[0][1]["chocolate_pudding_1_pos"][2], abs=0.005)

    raw = {step: as_lerobots_environment_gives_it(each) for step, (_, each) in seen.items()}
    (tmp_path / "raw.pickle").write_bytes(pickle.dumps(raw))
    loaded = json.loads(subprocess.check_output([LEROBOT, "-I", "-c", LOADER], cwd=tmp_path).splitlines()[-1])
    errors = loaded["errors"]
    assert errors["observation.state"] < 1e-6
    assert max(errors["observation.images.image"], errors["observation.images.image2"]) < 4 / 255  # of H.264
    assert np.isfinite(loaded["loss"]) and loaded["task"] == records(tmp_path / "run")[0]["instruction"]
