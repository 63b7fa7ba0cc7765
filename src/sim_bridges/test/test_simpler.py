import os
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim_bridges.simpler.objects import SceneBuilder
from sim_bridges.simpler.robot import SimplerRobot
from sim_bridges.simpler.tasks import TASKS, load
from vla_core.conformance import RobotConformance
from vla_core.geometry import Pose
from vla_core.shapes.signed_distance import Solids
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup, load_suite


def test_every_task_is_a_suite_of_its_own_and_part_of_its_robots():
    assert [len(load_suite(name).instructions) for name in ("widowx", "google_robot")] == [4, 21]
    assert all(load_suite(task.name).robot == task.robot for task in TASKS)


@pytest.mark.parametrize(
    ("name", "episodes", "steps"),
    [
        ("widowx_stack_cube", 24, 60),
        ("widowx_put_eggplant_in_basket:maniskill", 24, 120),
        ("google_robot_pick_coke_can", 4 * 3 * 25, 80),
        ("google_robot_pick_coke_can:variants", 11 * 3 * 25, 80),
        ("google_robot_move_near", 4 * 60, 80),
        ("google_robot_move_near:variants", 10 * 60, 80),
        ("google_robot_open_drawer", 3 * 4 * 9, 113),
        ("google_robot_close_top_drawer:variants", 7 * 9, 113),
        ("google_robot_place_apple_in_closed_top_drawer", 4 * 3 * 9, 200),
        ("google_robot_place_apple_in_closed_top_drawer:variants", 7 * 3 * 9, 200),
    ],
)
def test_the_grids_are_the_standard_ones(name, episodes, steps):
    assert load_suite(name).per_task == ((episodes, steps),)


@pytest.mark.parametrize("name", ["widowx:variants", "google_robot:maniskill", "widowx:other"])
def test_a_protocol_that_a_task_lacks_is_refused(name):
    with pytest.raises(Refused):
        load(name)


def test_a_sweep_of_many_tasks_keeps_each_ones_own_grid():
    suite = load_suite("google_robot")
    suite.setup(0, 299, 0)
    with pytest.raises(Refused, match="no episode 100"):
        suite.setup(1, 100, 0)


def test_boxes_hold_every_convex_part_and_taper_with_a_long_one():
    random = np.random.default_rng(0)
    for turn in Rotation.random(10, rng=random).as_matrix():
        along = random.uniform(0, 0.15, 60)
        cone = np.column_stack([along, random.uniform(-0.1, 0.1, (60, 2)) * along[:, None]]) @ turn.T
        snapshot = {"poses": [np.eye(4)], "openings": [0]}
        bodies = [{"name": "bridge_carrot_generated", "movable": True, "pieces": [cone]}]
        carrot, table = SceneBuilder(bodies, snapshot, Pose()).scene(snapshot).objects
        assert Solids([carrot]).distance(cone).max() < 1e-6 and carrot.label == "carrot"
        assert sum(8 * np.prod(shape.half_size) for shape in carrot.shapes) < 0.7 * 0.15 * 0.03**2
        assert table.bounds.high[2] == pytest.approx(cone[:, 2].min())


@pytest.mark.skipif("VLA_MANISKILL_PYTHON" not in os.environ, reason="optional: `vla setup maniskill`, and Vulkan")
class TestManiskill(RobotConformance):
    @pytest.fixture(scope="class")
    @staticmethod
    def robot():
        with closing(SimplerRobot()) as robot:
            yield robot

    @pytest.fixture
    def setup(self):
        return EpisodeSetup("maniskill_stack_cube")
