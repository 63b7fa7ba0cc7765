from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from kinematic_arm import KinematicArm
from made_up_scenes import (
    PIPER,
    TABLE,
    WALL_M,
    block,
    can,
    distance,
    hand_distance,
    joints_at,
    lattice,
    open_box,
    plate,
    pointing_down,
)
from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination, PlacementRegion
from vla_voxposer.motion_executor import MotionExecutor, NoMotionFound
from vla_voxposer.planning.body_points import hand_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.primitives.pick_and_place import PickAndPlace
from vla_voxposer.primitives.placement import PlacementSampler
from vla_voxposer.primitives.placement_orientations import OrientationSampler
from vla_voxposer.primitives.resting_poses import RestingPoseSampler

CUBE = block("cube", (0.25, -0.15), (0.03, 0.03, 0.03))
BOTTLE = can("bottle", (0.25, -0.15), 0.015, 0.12)
PLINTH = block("plinth", (0.28, 0.1), (0.16, 0.16, 0.02), movable=False)
BIN = open_box("bin", (0.28, 0.1), (0.16, 0.24, 0.05))
GAP = 0.005
OPENING = 0.05
UPRIGHT = np.eye(3)


def region_of(support, height, half_size, **more):
    aim = np.array([0.28, 0.1, height])
    corner = np.array([*half_size, 0])
    return PlacementRegion(np.unique(lattice(aim - corner, aim + corner), axis=0), aim, support, **more)


ON_PLINTH = region_of(PLINTH, 0.02, (0.065, 0.065))
IN_BIN = region_of(BIN, WALL_M, (0.06, 0.1), inside=True, depth=0.05 - WALL_M)


def resting(item, region, *others, later=()):
    return RestingPoseSampler(PlanningScene(PIPER, (TABLE, region.support, *others)), item, UPRIGHT, region, later)


def releases(region, *others, count=1, wall_error_m=0.0):
    """Of the cube, which is held by its middle from above. The hand's frame is then at the cube's."""
    tool = pointing_down(CUBE.pose.position)
    sampler = PlacementSampler(resting(CUBE, region, *others), wall_error_m)
    found = sampler.releases(
        np.linalg.inv(tool) @ CUBE.pose.matrix, hand_cloud(PIPER.gripper, OPENING), joints_at(tool)
    )
    return list(islice(found, count))


def test_an_object_rests_at_the_aim_just_over_the_gap_above_its_support():
    x, y, z = resting(CUBE, ON_PLINTH).sample(UPRIGHT, GAP).poses[0, :3, 3]
    assert (x, y) == pytest.approx((0.28, 0.1))
    assert GAP < z - 0.015 - 0.02 < GAP + 0.002


def test_an_object_rests_beside_what_stands_at_the_aim_and_not_on_it():
    coaster = block("coaster", (0.28, 0.1), (0.04, 0.04, 0.015), bottom=0.02)
    positions = resting(CUBE, ON_PLINTH, coaster).sample(UPRIGHT, GAP).poses[:, :3, 3]
    assert len(positions) and positions[:, 2].max() < 0.02 + 0.015 + 0.015
    assert np.abs(positions[:, :2] - (0.28, 0.1)).max(axis=1).min() > 0.02 + 0.015


def test_a_region_that_is_full_has_no_release():
    assert releases(ON_PLINTH, block("crate", (0.28, 0.1), (0.16, 0.16, 0.1), bottom=0.02)) == []


def test_room_is_left_along_a_container_for_an_object_that_follows():
    x, y, _ = resting(CUBE, IN_BIN, later=[BOTTLE]).sample(UPRIGHT, GAP).poses[0, :3, 3]
    assert x == pytest.approx(0.28, abs=0.005)
    assert 0.1 + 0.015 < y < 0.1 + 0.03  # by about the bottle's radius, and away from the robot


def test_a_release_on_open_ground_is_upright_at_the_aim_and_entered_from_above():
    (release,) = releases(ON_PLINTH)
    np.testing.assert_allclose(release.pose[:3, 2:], [[0, 0.28], [0, 0.1], [-1, 0.02 + GAP + 0.015]], atol=0.002)
    np.testing.assert_allclose(PIPER.chain.forward(release.joints)[:3, 3], release.pose[:3, 3], atol=1e-3)
    np.testing.assert_allclose(release.retreat[-1, :2, 3], release.pose[:2, 3], atol=1e-6)


def test_the_entry_into_a_container_starts_above_its_rim_and_misses_its_walls():
    found = releases(IN_BIN, count=3)
    assert len(found) == 3
    for release in found:
        assert (np.abs(release.pose[:2, 3] - (0.28, 0.1)) < (0.08 - WALL_M - 0.015, 0.12 - WALL_M - 0.015)).all()
        assert release.retreat[-1, 2, 3] - 0.015 > 0.05
        assert hand_distance(BIN, [release.pose, *release.retreat], OPENING) > 0


def test_a_hand_that_does_not_fit_into_a_container_lets_go_from_higher():
    tube = open_box("tube", (0.28, 0.1), (0.06, 0.06, 0.05))  # the cube fits, but not the open fingers
    (release,) = releases(region_of(tube, WALL_M, (0.005, 0.005), inside=True, depth=0.05 - WALL_M))
    fingertip_height = release.pose[2, 3] - PIPER.gripper.finger.high[2]
    assert 0.05 < fingertip_height < 0.05 + 0.02
    assert hand_distance(tube, [release.pose], OPENING) > 0


def test_the_hand_keeps_clear_of_a_container_that_is_narrower_than_it_was_seen_to_be():
    as_seen = open_box("tub", (0.28, 0.1), (0.1, 0.1, 0.06))
    true = open_box("tub", (0.28, 0.1), (0.075, 0.075, 0.06))
    region = region_of(as_seen, WALL_M, (0.005, 0.005), inside=True, depth=0.06 - WALL_M)
    (trusting,) = releases(region)
    (allowing,) = releases(region, wall_error_m=0.015)
    assert hand_distance(true, trusting.retreat, OPENING) <= 0 < hand_distance(true, allowing.retreat, OPENING)


def first_axes(item, region):
    """Where the object's z axis points in each of the rotations that are tried first."""
    return next(OrientationSampler(resting(item, region)).untipped_tiers()).rotations[:, :, 2]


def test_a_bottle_stands_where_it_can_and_is_laid_down_under_a_low_shelf():
    np.testing.assert_allclose(first_axes(BOTTLE, replace(ON_PLINTH, headroom=0.2))[:, 2], 1)
    np.testing.assert_allclose(first_axes(BOTTLE, replace(ON_PLINTH, headroom=0.1))[:, 2], 0, atol=1e-9)


def test_on_a_slope_a_cube_stands_square_and_a_bottle_lies_with_its_foot_downhill():
    normal, uphill = Rotation.from_euler("y", -30, degrees=True).apply([(0, 0, 1), (1, 0, 0)])
    slope = replace(ON_PLINTH, normal=normal)
    assert np.allclose(first_axes(CUBE, slope), normal)
    assert np.allclose(first_axes(BOTTLE, slope), uphill)


def test_under_a_shelf_a_grasp_from_above_is_ruled_out_and_one_from_the_side_is_not():
    shelf = block("shelf", (0.28, 0.1), (0.2, 0.2, 0.01), bottom=0.14, movable=False)
    tin = can("tin", (0, 0), 0.015, 0.08)
    sampler = PlacementSampler(resting(tin, replace(ON_PLINTH, headroom=0.12), shelf))
    hand = hand_cloud(PIPER.gripper, OPENING)
    from_above = pointing_down((0, 0, 0.02))
    from_the_side = Pose.of((0, 0, 0.02), Rotation.from_euler("y", 90, degrees=True).as_matrix()).matrix
    assert not sampler.may_fit(np.linalg.inv(from_above), hand)
    assert sampler.may_fit(np.linalg.inv(from_the_side), hand)


def test_a_cube_is_picked_up_and_let_go_on_the_floor_of_a_bin():
    arm = KinematicArm(CUBE, BIN)
    primitive = PickAndPlace(MotionExecutor(arm), "cube", Destination("in", "bin"))
    primitive.pick()
    assert arm.held == "cube" and arm.objects["cube"].bounds.low[2] > 0.03
    primitive.place()
    cube = arm.objects["cube"]
    assert arm.held is None and distance(cube, arm.tool.position) > 0.012
    np.testing.assert_allclose(cube.pose.position, (0.28, 0.1, WALL_M + GAP + 0.015), atol=0.006)


def test_nothing_is_picked_up_that_cannot_be_put_down():
    arm = KinematicArm(CUBE, PLINTH, block("crate", (0.28, 0.1), (0.2, 0.2, 0.1), bottom=0.02))
    with pytest.raises(NoMotionFound, match="No grasp lets the arm put the cube on the plinth"):
        PickAndPlace(MotionExecutor(arm), "cube", Destination("on", "plinth")).pick()
    assert arm.waypoints == []


def test_a_plate_that_hangs_from_its_rim_is_brought_towards_level_before_it_is_let_go():
    hanging = Rotation.from_euler("x", 70, degrees=True).as_matrix()
    *_, tipped = OrientationSampler(resting(plate((0.25, -0.15)), ON_PLINTH)).tiers(hanging, UPRIGHT)
    tips = np.degrees(np.arccos(tipped.rotations[:, 2, 2]))
    assert set(tips.round()) == {10, 20, 30, 40, 50}
