from types import SimpleNamespace

import numpy as np
import pytest

from vla_core.distance import Solids
from vla_core.geometry import Bounds, Pose
from vla_core.scene import SceneObject, Shape
from vla_voxposer.maps import value_maps
from vla_voxposer.path import cheapest_path

ROBOT = SimpleNamespace(workspace=Bounds((-1, -1, 0), (1, 1, 1)), chain=SimpleNamespace(base=Pose((-5, 0, 0))))
START, GOAL = np.array([0, -0.25, 0.15]), np.array([0, 0.25, 0.15])


def test_a_free_path_is_straight():
    path = cheapest_path(value_maps(ROBOT, START, GOAL, Solids([]), np.zeros((1, 3))), START, GOAL, 12)
    np.testing.assert_allclose(path[[0, -1]], [START, GOAL], atol=1e-9)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() < 0.51


@pytest.mark.parametrize("seed", range(10))
def test_a_path_keeps_a_hanging_load_clear_of_a_wall(seed):
    random = np.random.default_rng(seed)
    height, hanging = random.uniform(0.1, 0.22), random.uniform(0, 0.1)
    wall = SceneObject("wall", "wall", False, Pose(), (Shape("box", Pose(), (1, 0.003, height)),))
    solids, body = Solids([wall]), np.linspace((0, 0, 0), (0, 0, -hanging), 10)
    path = cheapest_path(value_maps(ROBOT, START, GOAL, solids, body), START, GOAL, 12)
    assert solids.distance(path[:, None] + body).min() > 0.005
    assert path[:, 2].max() > height + hanging
