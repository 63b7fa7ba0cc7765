"""`vla_gym` against stock LIBERO, and under LeRobot's own evaluation loop."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.tasks import suite_tasks

gymnasium = pytest.importorskip("gymnasium", reason="Gymnasium is not set up: `vla setup test`")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("VLA_LIBERO_ASSETS" not in os.environ, reason="LIBERO is not set up: `vla setup test`"),
]
ACTIONS = np.random.default_rng(0).uniform(-1, 1, (3, 7)).astype(np.float32)


def stock_observations():
    """In LeRobot's layout."""
    stock = StockLibero(suite_tasks("libero_spatial")[4])
    return [
        {
            "pixels": {"image": seen["agentview_image"], "image2": seen["robot0_eye_in_hand_image"]},
            "robot_state": {
                "eef": {
                    "pos": seen["robot0_eef_pos"],
                    "quat": seen["robot0_eef_quat"],
                    "mat": stock._env.robots[0].controller.ee_ori_mat,
                },
                "gripper": {"qpos": seen["robot0_gripper_qpos"], "qvel": seen["robot0_gripper_qvel"]},
                "joints": {"pos": seen["robot0_joint_pos"], "vel": seen["robot0_joint_vel"]},
            },
        }
        for seen, _ in stock.replay(11, 3, ACTIONS)
    ]


def test_every_observation_equals_stocks_bit_for_bit():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        expected = pool.submit(stock_observations).result()
    with gymnasium.make("vla_gym:Libero-v0", suite="libero_spatial", task=4) as env:
        ours = [env.reset(seed=3, options={"episode": 11})[0], *(env.step(action)[0] for action in ACTIONS)]
        np.testing.assert_equal(ours, expected)


@pytest.mark.skipif("VLA_LEROBOT_PYTHON" not in os.environ, reason="LeRobot is not set up: `vla setup test`")
def test_lerobots_loop_gets_fresh_frames_whenever_its_policy_reads_them(tmp_path):
    script = Path(__file__).with_name("lerobot_loop.py")
    subprocess.run([os.environ["VLA_LEROBOT_PYTHON"], script, tmp_path, sys.executable], check=True)
    settings = {"suite": "libero_goal", "task": 2, "image_size": (32, 32), "dark_textures": True}
    with gymnasium.make("vla_gym:Libero-v0", **settings) as env:
        for episode in range(2):
            rollout = np.load(tmp_path / f"{episode}.npz")
            assert len(rollout["actions"]) == 7
            seen = [env.reset(seed=9, options={"episode": episode})[0]]
            seen += [env.step(action)[0] for action in rollout["actions"]]
            expected = [seen[step]["pixels"]["image2"] for step in (0, 0, 0, 3, 3, 3, 6)]
            np.testing.assert_array_equal((255 * rollout["frames"]).round().transpose(0, 2, 3, 1), expected)
