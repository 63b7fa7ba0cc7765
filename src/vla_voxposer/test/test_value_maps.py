import numpy as np
import pytest

from vla_core.geometry import Bounds, Pose
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.grasping.antipodal_grasps import pinches
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.poses import about
from vla_voxposer.planning.value_maps import FREE_SPEED, MotionConstraints, ValueMaps, Zone

START, GOAL = np.array([0, -0.25, 0.15]), np.array([0, 0.25, 0.15])
MIDDLE = Zone(Bounds((0, 0, 0.15), (0, 0, 0.15)), 0.08)


def thing(*shapes, pose=None):
    return SceneObject("thing", "thing", True, pose or Pose(), shapes)


def maps(*objects, body=((0, 0, 0),), **more):
    solids, space = Solids(objects), Bounds((-1, -1, 0), (1, 1, 1))
    return ValueMaps(space, START, GOAL, solids, np.array(body, float), np.eye(3)[None], **more)


def test_a_free_path_is_straight():
    path = cheapest_path(maps(), 12)
    np.testing.assert_allclose(path[[0, -1]], [START, GOAL], atol=1e-9)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() < 0.51


@pytest.mark.parametrize("seed", range(10))
def test_a_path_keeps_a_hanging_load_clear_of_a_wall(seed):
    random = np.random.default_rng(seed)
    height, hanging = random.uniform(0.1, 0.22), random.uniform(0, 0.1)
    wall, body = thing(Shape("box", Pose(), (1, 0.003, height))), np.linspace((0, 0, 0), (0, 0, -hanging), 11)
    path = cheapest_path(maps(wall, body=body), 12)
    assert Solids([wall]).distance(path[:, None] + body).min() > 0.005
    assert path[:, 2].max() > height + hanging


def test_a_programs_zones_bend_slow_and_open():
    assert MIDDLE.depth(cheapest_path(maps(manner=MotionConstraints(avoidance=(MIDDLE,))), 12)).max() < 0
    manner, line = MotionConstraints(velocity=((MIDDLE, 0.25),), gripper=((MIDDLE, 1.0),)), np.linspace(START, GOAL, 3)
    np.testing.assert_allclose(maps(manner=manner).velocity(line, np.ones(3)) / FREE_SPEED, [1, 0.25, 1])
    assert manner.opening(line, 0.0).tolist() == [0, 1, 0]


def test_the_tool_turns_over_the_part_of_the_way_that_its_map_says():
    np.testing.assert_allclose(
        maps(turning=(0.5, 1.0)).progress(np.linspace(START, GOAL, 5)), [0, 0, 0, 0.5, 1], atol=1e-6
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_cup_too_wide_for_the_hand_is_pinched_by_its_wall(seed):
    random = np.random.default_rng(seed)
    radius, turns = random.uniform(0.05, 0.09), about("z", np.radians(np.arange(0, 360, 30)))
    sides = (Shape("box", Pose.of(turn @ (radius, 0, 0.04), turn), (0.002, 0.28 * radius, 0.04)) for turn in turns)
    cup = thing(*sides, pose=Pose.of(random.uniform(-1, 1, 3), about("z", random.uniform(0, 6))))
    found = pinches(cup, 0.08)
    thin = found.widths < 0.006
    outward = (found.centres - cup.pose.position)[thin] * (1, 1, 0)
    assert thin.sum() > 50 and np.allclose(np.linalg.norm(outward, axis=1), radius, atol=0.005)
    assert np.abs(np.sum(outward * found.axes[thin], axis=1)).min() > 0.75 * radius
