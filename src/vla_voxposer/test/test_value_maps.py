import numpy as np
import pytest
from made_up_scenes import block, distance

from vla_core.geometry import Bounds
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.value_maps import FREE_SPEED_M_S, MotionConstraints, ValueMaps, Zone

START, GOAL = np.array([0, -0.25, 0.15]), np.array([0, 0.25, 0.15])
MIDDLE = Zone(Bounds((0, 0, 0.15), (0, 0, 0.15)), 0.08)


def maps(*objects, body=((0, 0, 0),), **more):
    workspace = Bounds((-1, -1, 0), (1, 1, 1))
    return ValueMaps(workspace, START, GOAL, Solids(objects), np.array(body, float), np.eye(3)[None], **more)


def test_a_free_path_is_straight():
    path = cheapest_path(maps(), 12)
    np.testing.assert_allclose(path[[0, -1]], [START, GOAL], atol=1e-9)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() < 0.51


@pytest.mark.parametrize("seed", range(10))
def test_a_path_keeps_a_hanging_load_clear_of_a_wall(seed):
    random = np.random.default_rng(seed)
    height, hanging = random.uniform(0.1, 0.22), random.uniform(0, 0.1)
    wall = block("wall", (0, 0), (2, 0.006, height))
    body = np.linspace((0, 0, 0), (0, 0, -hanging), 11)
    path = cheapest_path(maps(wall, body=body), 12)
    assert distance(wall, path[:, None] + body).min() > 0.005
    assert path[:, 2].max() > height + hanging


def test_a_programs_zones_bend_slow_and_open():
    assert MIDDLE.depth(cheapest_path(maps(constraints=MotionConstraints(avoidance=(MIDDLE,))), 12)).max() < 0
    constraints = MotionConstraints(velocity=((MIDDLE, 0.25),), gripper=((MIDDLE, 1.0),))
    line = np.linspace(START, GOAL, 3)
    np.testing.assert_allclose(maps(constraints=constraints).velocity(line, np.ones(3)) / FREE_SPEED_M_S, [1, 0.25, 1])
    assert constraints.opening_share(line, 0.0).tolist() == [0, 1, 0]


def test_the_tool_turns_over_the_part_of_the_way_that_its_map_says():
    np.testing.assert_allclose(
        maps(rotation_span=(0.5, 1.0)).rotation_share(np.linspace(START, GOAL, 5)), [0, 0, 0, 0.5, 1], atol=1e-6
    )
