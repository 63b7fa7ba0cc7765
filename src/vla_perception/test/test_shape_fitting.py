"""Shapes from ray-cast depth images of known solids."""

from dataclasses import replace

import numpy as np
import pytest

from vla_core.geometry import Bounds, Pose
from vla_core.language.spatial_relations import is_container
from vla_core.robot import Frame
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_core.shapes.support_surfaces import surfaces
from vla_core.spec import CameraSpec
from vla_core.status import Fault
from vla_description.desk import Container
from vla_description.parts import at, look_at
from vla_perception.geometry.shape_fitting import fit_shapes
from vla_perception.segmentation.depth_views import DepthView, in_free_space
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.segmentation.table_plane import TablePlane

CAMERA = CameraSpec("main", 200, 150, 30, 30)
REGION = Bounds((-0.4, -0.4, -0.1), (0.4, 0.4, 0.4))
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
    return fitted_in(view_of([TABLE, item], random))


def fitted_in(view):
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


def solid(*shapes, pose=None):
    return SceneObject("", "", True, pose or Pose(), shapes)


def box(centre, size, turn=(0, 0, 0)):
    return Shape("box", at(centre, turn), tuple(side / 2 for side in size))


def vessel(foot_radius, rim_radius, height):
    """The shapes of a floor and of a wall 4 mm thick."""
    flare = np.arctan2(rim_radius - foot_radius, height)
    size = (0.004, 0.22 * rim_radius, height / np.cos(flare))
    stave = box(((foot_radius + rim_radius) / 2, 0, height / 2), size, (0, flare, 0))
    turns = np.linspace(0, 2 * np.pi, 30, endpoint=False)
    wall = [replace(stave, pose=at((0, 0, 0), (0, 0, turn)) @ stave.pose) for turn in turns]
    return [Shape("cylinder", Pose((0, 0, 0.003)), (foot_radius, foot_radius, 0.003)), *wall]


def distances(found, points):
    return Solids([found.item]).distance(np.array(points, float))


def ring(radius, height):
    return [(radius * np.cos(angle), radius * np.sin(angle), height) for angle in np.arange(0, 6.2, 0.5)]


@pytest.mark.parametrize(("foot", "rim", "height"), [(0.035, 0.07, 0.05), (0.045, 0.08, 0.018), (0.03, 0.04, 0.09)])
def test_a_bowl_a_plate_and_a_cup_get_a_thin_wall_that_flares_as_theirs_does(foot, rim, height):
    found = fitted(solid(*vessel(foot, rim, height)), np.random.default_rng(0))
    assert found.hollow
    for share in (0.5, 0.9):
        assert distances(found, ring(foot + share * (rim - foot), share * height)).max() < 0.004
    assert distances(found, ring(rim, 0.002)).min() > 0.004
    assert distances(found, ring(foot, height)).min() > 0.004


def test_a_bowl_that_the_image_cuts_in_half_is_completed():
    place = Pose((-0.035, 0.245, 0))
    view = view_of([TABLE, solid(*vessel(0.035, 0.07, 0.05), pose=place)], np.random.default_rng(0))
    rim = place.apply(np.array(ring(0.07, 0.05)))
    assert 0.3 < np.isnan(view.depth_beyond(rim)).mean() < 0.7
    assert distances(fitted_in(view), rim).max() < 0.008


def test_a_bowl_that_rests_askew_is_fitted_so():
    place = at((0, 0, 0.016), (0.35, 0, 0))
    found = fitted(solid(*vessel(0.035, 0.07, 0.05), pose=place), np.random.default_rng(0))
    assert found.hollow
    assert distances(found, place.apply(np.array(ring(0.068, 0.047)))).max() < 0.005


def test_a_pan_gets_a_handle_that_does_not_shift_its_body():
    found = fitted(
        solid(*vessel(0.05, 0.06, 0.05), box((0, 0.1, 0.042), (0.018, 0.09, 0.01))), np.random.default_rng(0)
    )
    np.testing.assert_allclose(found.item.foot, 0, atol=0.004)
    assert distances(found, [(0, 0.08, 0.044), (0, 0.135, 0.044)]).max() < 0.002
    assert distances(found, [(0, 0.11, 0.015), (0.03, 0.11, 0.044)]).min() > 0.01


def test_a_container_with_a_divider_has_two_compartments():
    prop = Container("", "", Pose(), (0.05, 0.1), 0.07, (1, 1, 1)).prop
    item = solid(*(part.shape for part in prop.parts), box((0, 0.03, 0.035), (0.1, 0.005, 0.07)))
    found = fitted(item, np.random.default_rng(0))
    floors = sorted(surface.centre[1] for surface in surfaces(found.item) if surface.walled)
    np.testing.assert_allclose(floors, (-0.035, 0.065), atol=0.008)


def test_a_sloping_board_gets_a_surface_with_its_slope():
    board = box((0, 0, 0.06), (0.13, 0.2, 0.008), (0, 0.5, 0))
    found = fitted(solid(board, box((0, 0, 0.025), (0.02, 0.02, 0.05))), np.random.default_rng(0))
    largest = max(surfaces(found.item), key=lambda surface: surface.area)
    np.testing.assert_allclose(largest.normal, (np.sin(0.5), 0, np.cos(0.5)), atol=0.06)


def test_an_irregular_object_is_not_filled_where_the_camera_sees_through():
    posts = [box((0, y, 0.04), (0.03, 0.03, 0.08)) for y in (-0.09, 0.09)]
    arch = solid(*posts, box((0, 0, 0.095), (0.03, 0.21, 0.03)))
    found = fitted(arch, np.random.default_rng(0))
    assert distances(found, arch.outline).max() < 0.012
    assert distances(found, [(0, y, 0.04) for y in (-0.04, 0, 0.04)]).min() > 0.015


def test_a_can_that_has_tipped_over_is_a_lying_cylinder():
    lying = Shape("cylinder", at((0, 0, 0.03), (np.pi / 2, 0, 0)), (0.03, 0.03, 0.06))
    found = fitted(solid(lying), np.random.default_rng(0))
    assert np.abs(distances(found, lying.outline())).max() < 0.006
    assert distances(found, [(0.03, 0, 0.002), (-0.03, 0, 0.002)]).min() > 0.005


@pytest.mark.parametrize("spread", [(0, 0, 0), (0.2, 0, 0), (0, 0, 0.2), (0.2, 0.2, 0), (0, 0.2, 0.2), (0.2, 0.2, 0.2)])
@pytest.mark.parametrize(("count", "height"), [(3, 0.05), (16, -0.004), (300, 0.0), (300, 0.05)])
def test_points_that_outline_no_object_still_get_shapes_of_a_finite_size(spread, count, height):
    random = np.random.default_rng(0)
    points = random.uniform(size=(count, 3)) * spread + (0, 0, height)
    blank = np.zeros((count, 3), np.uint8)
    cloud = PointCloud(points, np.full(count, 0.002), blank, blank[:, 0], blank.astype(int))
    for sees_through in (False, True):
        item = fit_shapes(cloud, 0.0, lambda probes, answer=sees_through: np.full(len(probes), answer)).item
        assert min(min(shape.half_size) for shape in item.shapes) > 0 and item.bounds.size.max() < 1


@pytest.mark.parametrize("noise", [0.001, 0.004])
def test_a_bare_table_gives_its_height_and_the_noise_and_no_object(noise):
    view = view_of([TABLE], np.random.default_rng(0), noise)
    table = TablePlane.find([view], REGION)
    assert table.height == pytest.approx(0, abs=5e-4) and table.noise == pytest.approx(noise, rel=0.15)
    assert not view.cloud_above(0, REGION, table.height, table.noise).clusters()


def test_cameras_that_measure_nothing_are_an_error():
    with pytest.raises(Fault, match="no level table"):
        TablePlane.find([view_of([], np.random.default_rng(0))], REGION)
