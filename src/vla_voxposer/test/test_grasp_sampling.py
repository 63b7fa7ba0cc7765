from itertools import islice

import numpy as np
import pytest
from made_up_scenes import HOME, PIPER, TABLE, block, can, distance, hand_distance, plate, yaw

from vla_core.geometry import Pose
from vla_core.scene import SceneObject, Shape
from vla_voxposer.grasping.antipodal_grasps import sample_antipodal_grasps, sample_rim_pinches
from vla_voxposer.grasping.grasp_ranking import opening_for, ranked_grasps
from vla_voxposer.planning.collision_model import PlanningScene

BAR = block("bar", (0.3, 0), (0.14, 0.03, 0.04))  # too long for the hand, which opens to 10 cm


def best_grasps(item, *others, count=1, **options):
    return list(islice(ranked_grasps(PlanningScene(PIPER, (TABLE, item, *others)), item, HOME, **options), count))


@pytest.mark.parametrize("heading", [0.0, 0.6, 2.0])
def test_a_box_is_grasped_only_across_the_side_that_fits_the_hand(heading):
    slab = block("slab", (0.3, 0.1), (0.2, 0.03, 0.15), heading)
    grasps = sample_antipodal_grasps(slab, 0.1)
    cosines = np.abs(grasps.axes @ yaw(heading)[:, 1])
    local = slab.pose.local(grasps.centres)
    on_broad_faces = (np.abs(local[:, 0]) < 0.085) & (np.abs(local[:, 2]) < 0.06)
    assert on_broad_faces.sum() > 50 and cosines.min() > np.cos(np.radians(33))
    np.testing.assert_allclose(grasps.widths[on_broad_faces], 0.03 / cosines[on_broad_faces], atol=1e-3)
    np.testing.assert_allclose(
        grasps.contact_angles[on_broad_faces], np.arccos(cosines[on_broad_faces].clip(max=1)), atol=0.02
    )


def test_both_contacts_of_every_grasp_lie_on_the_surface():
    tin = can("tin", (0.3, 0), 0.025, 0.12)
    grasps = sample_antipodal_grasps(tin, 0.1)
    assert len(grasps.widths) > 50
    for side in (-0.5, 0.5):
        contacts = grasps.centres + side * grasps.widths[:, None] * grasps.axes
        assert np.abs(distance(tin, contacts)).max() < 1e-3


def test_a_flat_slab_is_grasped_with_the_fingertips_clear_of_the_table():
    (grasp,) = best_grasps(block("phone", (0.3, 0), (0.14, 0.06, 0.008)))
    assert 0.001 < hand_distance(TABLE, [grasp.pose], grasp.opening) < 0.006


def test_a_cube_wider_than_the_hand_has_no_grasp():
    cube = block("cube", (0.3, 0), (0.12, 0.12, 0.12))
    assert len(sample_antipodal_grasps(cube, 0.1).widths) == 0
    assert best_grasps(cube) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_cup_too_wide_for_the_hand_is_grasped_by_its_wall(seed):
    random = np.random.default_rng(seed)
    radius = random.uniform(0.05, 0.09)
    turns = [yaw(angle) for angle in np.radians(np.arange(0, 360, 30))]
    sides = [Shape("box", Pose.of(turn @ (radius, 0, 0.04), turn), (0.002, 0.28 * radius, 0.04)) for turn in turns]
    cup = SceneObject("cup", "cup", True, Pose.of(random.uniform(-1, 1, 3), yaw(random.uniform(0, 6))), tuple(sides))
    grasps = sample_antipodal_grasps(cup, 0.08)
    thin = grasps.widths < 0.006
    outward = (grasps.centres - cup.pose.position)[thin] * (1, 1, 0)
    assert thin.sum() > 50 and np.allclose(np.linalg.norm(outward, axis=1), radius, atol=0.005)
    assert np.abs(np.sum(outward * grasps.axes[thin], axis=1)).min() > 0.75 * radius


def test_the_best_grasp_of_a_bar_is_from_above_and_across_its_middle():
    (grasp,) = best_grasps(BAR)
    assert grasp.pose[2, 2] < -0.95 and abs(grasp.pose[1, 1]) > 0.99
    np.testing.assert_allclose(grasp.pose[:2, 3], (0.3, 0), atol=0.01)
    assert 0.03 + 2 * 0.014 <= grasp.opening < 0.07


def test_grasps_are_in_reach_and_clear_of_a_neighbour_all_the_way_in():
    post = block("post", (0.3, 0.035), (0.04, 0.03, 0.1))  # 5 mm from the bar's middle, where no finger fits
    grasps = best_grasps(BAR, post, count=4)
    assert len(grasps) == 4
    for grasp in grasps:
        np.testing.assert_allclose(PIPER.chain.forward(grasp.joints)[:3, 3], grasp.pose[:3, 3], atol=1e-3)
        assert np.linalg.norm(grasp.retreat[-1, :3, 3] - grasp.pose[:3, 3]) > 0.04
        for obstacle in (TABLE, BAR, post):
            assert hand_distance(obstacle, [grasp.pose, *grasp.retreat], grasp.opening) > -1e-3


def test_an_object_out_of_reach_has_no_grasp():
    assert best_grasps(block("cube", (0.64, 0.59), (0.02, 0.02, 0.02))) == []


def test_a_grasp_that_failed_is_not_the_first_to_be_tried_again():
    (first,) = best_grasps(BAR)
    (second,) = best_grasps(BAR, failed=[first.pose])
    assert np.abs(second.pose - first.pose).max() > 0.02


def test_the_task_decides_where_the_object_is_grasped():
    def far_end_only(item, grasps):
        return np.where(grasps.centres[:, 0] > 0.34, 0.0, np.inf)

    (far,) = best_grasps(BAR, task_cost=far_end_only)
    (near,) = best_grasps(BAR, is_useful=lambda pose, hand: pose[0, 3] < 0.27)
    assert far.pose[0, 3] > 0.335 and near.pose[0, 3] < 0.27


@pytest.mark.parametrize(
    ("width", "gap", "opening"), [(0.03, 0.014, 0.06), (0.03, 0.007, 0.045), (0.03, 0.0, 0.04), (0.09, 0.014, 0.1)]
)
def test_the_opening_is_the_next_step_that_leaves_the_gap(width, gap, opening):
    assert opening_for(PIPER, width, gap) == opening


@pytest.mark.parametrize("seed", range(3))
def test_a_plate_is_pinched_between_the_top_and_the_underside_of_its_rim(seed):
    radius, slope = np.random.default_rng(seed).uniform((0.07, 0.33), (0.11, 0.5))
    dish = plate((0.3, 0), radius, slope)
    pinches = sample_rim_pinches(dish, 0.1)
    assert len(pinches.widths) >= 12 and pinches.widths.max() < 0.02
    for side in (-0.5, 0.5):
        contacts = pinches.centres + side * pinches.widths[:, None] * pinches.axes
        assert np.abs(distance(dish, contacts)).max() < 1e-3
        assert np.linalg.norm(contacts[:, :2] - (0.3, 0), axis=1).min() > radius / 2


def test_a_board_has_no_rim_to_pinch():
    assert not len(sample_rim_pinches(block("board", (0.3, 0), (0.2, 0.2, 0.01)), 0.1).widths)
