import numpy as np
import pytest

from sim_bridges.vsarena.robot import ArenaRobot
from sim_bridges.vsarena.suite import layout_for
from vla_arena_core.rules import CUBE_COLOURS
from vla_core.conformance import RobotConformance
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup


class TestArena(RobotConformance):
    """Its camera looks straight down and has no depth, so those two checks are made another way."""

    @pytest.fixture
    def robot(self):
        return ArenaRobot("state")

    @pytest.fixture
    def setup(self):
        return EpisodeSetup("vsarena:public")

    def test_the_main_camera_is_upright(self, robot, setup):
        robot.reset(setup)
        np.testing.assert_allclose(robot.camera_pose("main").rotation, np.diag([1, -1, -1]), atol=1e-12)

    def test_images_are_neither_flipped_nor_mirrored(self, robot, setup):
        robot.reset(setup)
        for name, colour in CUBE_COLOURS.items():
            u, v, w = robot.spec.cameras[0].intrinsics @ robot.camera_pose("main").local(
                robot.scene()[name].pose.position
            )
            rows, columns = np.nonzero((robot.frame("main").rgb == colour).all(axis=-1))
            assert (columns.min() + 3, rows.min() + 3) == pytest.approx((u / w, v / w), abs=0.55)


def test_on_the_vla_track_the_robot_knows_no_cube_and_shows_the_same_picture():
    blind, knowing = ArenaRobot("vla"), ArenaRobot("state")
    for robot in (blind, knowing):
        robot.reset(EpisodeSetup("vsarena", episode=3))
    assert not any(item.movable for item in blind.scene().objects)
    np.testing.assert_array_equal(blind.frame("main").rgb, knowing.frame("main").rgb)


def test_each_held_out_task_keeps_its_layout_and_varies_its_jitter():
    drawn = [[layout_for(EpisodeSetup("vsarena:held_out", task, episode)) for episode in range(5)] for task in range(8)]
    assert [{layout.name for layout in each} for each in drawn] == [{f"held_out.layout-{task}"} for task in range(8)]
    assert len({layout.positions for each in drawn for layout in each}) == 40


def test_a_live_match_is_not_played_again():
    with pytest.raises(Fault, match="again"):
        ArenaRobot().reset(EpisodeSetup("vsarena:live"))
