import mujoco
import numpy as np
import pytest

from sim_bridges.desk.robot import DeskRobot
from sim_bridges.desk.score import DESTINATIONS, misplaced_items
from vla_core.conformance import RobotConformance
from vla_core.suite import EpisodeSetup
from vla_description import desk, piper


@pytest.fixture(scope="module")
def robot():
    robot = DeskRobot()
    yield robot
    robot.close()


@pytest.fixture
def setup():
    return EpisodeSetup("desk_cleanup", seed=3)


class TestDesk(RobotConformance):
    pass


def test_seed_and_episode_each_change_the_layout_and_items_start_at_rest(robot):
    layouts = set()
    for seed, episode in np.ndindex(5, 4):
        robot.reset(EpisodeSetup("desk_cleanup", 0, episode, seed))
        assert np.abs(robot.data.qvel).max() < 0.05
        layouts.add(robot.scene()["can"].pose)
    assert len(layouts) == 20


def test_the_score_wants_each_item_at_rest_in_its_own_container(robot, setup):
    def drop_can_in(container, steps):
        robot.reset(setup)
        robot.data.joint("can").qpos[:3] = container.pose.position + np.array([0, 0, 0.05])
        for _ in range(steps):
            robot.apply(np.array([*piper.HOME, 0.1]))
        mujoco.mj_forward(robot.model, robot.data)
        return "can" not in misplaced_items(robot.model, robot.data)

    assert drop_can_in(DESTINATIONS["can"], 30)
    assert not drop_can_in(DESTINATIONS["can"], 1)
    assert not drop_can_in(desk.BOX, 30)
