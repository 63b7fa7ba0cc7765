"""Shapes from ray-cast depth images of known solids."""

import numpy as np
import pytest

from vla_core.geometry import Bounds, Pose
from vla_core.language.spatial_relations import is_container
from vla_core.robot import Frame
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import CameraSpec
from vla_core.status import Fault
from vla_description.desk import Container
from vla_description.parts import at, look_at
from vla_perception.geometry.shape_fitting import fit_shapes
from vla_perception.segmentation.depth_views import DepthView, in_free_space
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.segmentation.table_plane import TablePlane

CAMERA = CameraSpec("main", 200, 150, 30, 30)
REGION = Bounds((-0.3, -0.3, -0.1), (0.3, 0.3, 0.4))
TABLE = SceneObject("", "", False, Pose((0, 0, -0.05)), (Shape("box", Pose(), (1, 1, 0.05)),))


def view_of(objects, random, noise=0.003):
    pose = look_at((0.5, 0.1, 0.5), (0, 0, 0.04))
    rows, columns = np.indices((CAMERA.height, CAMERA.width))
    rays = np.stack([columns, rows, 1 + 0 * rows], axis=-1) @ np.linalg.inv(CAMERA.intrinsics).T
    lengths = np.linalg.norm(rays, axis=-1)
    ranges = Solids(objects).crossings(pose.position, rays @ pose.rotation.T / lengths[..., None], 3.0)[..., 0, 0]
    depth = np.nan_to_num(ranges / lengths)
    depth += noise * depth**2 * random.standard_normal(depth.shape)
    return DepthView(CAMERA, pose, Frame(np.zeros((*depth.shape, 3), np.uint8), depth.astype(np.float32)))


def fitted(item, random):
    view = view_of([TABLE, item], random)
    table = TablePlane.find([view], REGION)
    cloud = PointCloud.join(*view.cloud_above(0, REGION, table.height, table.noise).clusters())
    return fit_shapes(cloud, table.height, lambda points: in_free_space([view], points, 0.0))


def somewhere(random):
    return at((*random.uniform(-0.03, 0.03, 2), 0), (0, 0, random.uniform(0, np.pi)))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", ["box", "cylinder"])
def test_a_solid_is_found_within_a_few_millimetres_although_its_back_is_hidden(kind, seed):
    random = np.random.default_rng(seed)
    x, y, z = random.uniform(0.015, 0.045, 3)
    item = SceneObject(
        "", "", True, somewhere(random), (Shape(kind, Pose((0, 0, z)), (x, y if kind == "box" else x, z)),)
    )
    found = fitted(item, random)
    assert not found.hollow
    np.testing.assert_allclose(found.item.bounds.centre, item.bounds.centre, atol=0.003)
    assert np.abs(Solids([found.item]).distance(item.outline)).max() < 0.006


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sides", [1, 2])
def test_a_container_gets_walls_and_a_floor(sides, seed):
    random = np.random.default_rng(seed)
    prop = Container("", "", somewhere(random), tuple(random.uniform(0.04, 0.07, sides)), 0.08, (1, 1, 1)).prop
    item = SceneObject("", "", True, prop.pose, tuple(part.shape for part in prop.parts))
    found = fitted(item, random)
    assert found.hollow and is_container(found.item)
    np.testing.assert_allclose(found.item.bounds.size, item.bounds.size, atol=0.008)


@pytest.mark.parametrize("noise", [0.001, 0.004])
def test_a_bare_table_gives_its_height_and_the_noise_and_no_object(noise):
    view = view_of([TABLE], np.random.default_rng(0), noise)
    table = TablePlane.find([view], REGION)
    assert table.height == pytest.approx(0, abs=5e-4) and table.noise == pytest.approx(noise, rel=0.15)
    assert not view.cloud_above(0, REGION, table.height, table.noise).clusters()


def test_cameras_that_measure_nothing_are_an_error():
    with pytest.raises(Fault, match="no level table"):
        TablePlane.find([view_of([], np.random.default_rng(0))], REGION)
