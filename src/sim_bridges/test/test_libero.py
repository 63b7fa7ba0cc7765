import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from sim_bridges.libero.robot import LiberoRobot
from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.suite import LIBERO_STEP_BUDGETS
from sim_bridges.libero.tasks import suite_tasks
from vla_core.conformance import RobotConformance
from vla_core.suite import EpisodeSetup, load_suite

pytestmark = pytest.mark.skipif("VLA_LIBERO_ASSETS" not in os.environ, reason="LIBERO is not set up: `vla setup test`")


@pytest.fixture(scope="module")
def robot():
    robot = LiberoRobot()
    yield robot
    robot.close()


class TestLibero(RobotConformance):
    @pytest.fixture(scope="class", params=["libero_object", "libero_90"])
    @staticmethod
    def setup(request):
        return EpisodeSetup(request.param, task=1, episode=2, seed=7)


def test_the_suites_have_their_tasks_and_instructions():
    assert [len(load_suite(name).instructions) for name in LIBERO_STEP_BUDGETS] == [10, 10, 10, 10, 90]
    assert load_suite("libero_90").instructions[0] == "close the top drawer of the cabinet"
    assert load_suite("libero_goal").instructions[7] == "turn on the stove"


def test_the_workspace_follows_the_robots_base(robot):
    floors = []
    for suite in ("libero_spatial", "libero_object"):
        robot.reset(EpisodeSetup(suite))
        floors.append(robot.spec.workspace.low[2])
    assert floors[0] - floors[1] == pytest.approx(0.9, abs=0.02)


def test_colours_are_those_that_checkpoints_were_trained_on(robot):
    robot.reset(EpisodeSetup("libero_object"))
    assert robot.frame("main").rgb.mean() == pytest.approx(139, abs=3)


def test_the_scene_shows_nothing_of_the_task_file(robot):
    robot.reset(EpisodeSetup("libero_object", task=7))
    names = [item.name for item in robot.scene().objects]
    assert names == sorted(names) and not any("region" in name for name in names)


def stock_episodes(suite, task, episodes):
    stock = StockLibero(suite_tasks(suite)[task])
    seen = [list(stock.replay(*episode)) for episode in episodes]
    stock.close()
    return seen


@pytest.mark.parametrize(("suite", "task"), [("libero_object", 3), ("libero_10", 2)])
def test_episodes_in_a_row_equal_stock_bit_for_bit(robot, suite, task):
    random = np.random.default_rng(task)
    episodes = [(index, 7 + index, random.uniform(-1.2, 1.2, (4, 7)).repeat(2, axis=0)) for index in (5, 0)]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        expected = pool.submit(stock_episodes, suite, task, episodes).result()
    for (episode, seed, actions), steps in zip(episodes, expected, strict=True):
        robot.reset(EpisodeSetup(suite, task, episode, seed))
        for action, (stock, done) in zip([None, *actions], steps, strict=True):
            if action is not None:
                robot.apply(action)
            state = robot.state()
            assert robot.succeeded() == done
            np.testing.assert_array_equal(state.tool_pose.xyz, stock["robot0_eef_pos"])
            np.testing.assert_array_equal(state.tool_pose.xyzw, stock["robot0_eef_quat"])
            np.testing.assert_array_equal(state.joint_positions[7:], stock["robot0_gripper_qpos"])
            np.testing.assert_array_equal(state.joint_velocities[:7], stock["robot0_joint_vel"])
            np.testing.assert_array_equal(robot.frame("main").rgb, stock["agentview_image"][::-1])
            np.testing.assert_array_equal(robot.frame("wrist").rgb, stock["robot0_eye_in_hand_image"][::-1])
