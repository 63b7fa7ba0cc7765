import numpy as np
import pytest
from made_up_scenes import PIPER, TABLE, block, distance, hand_distance, joints_at, lattice, open_box, pointing_down
from scipy.spatial.transform import Rotation

from vla_core.geometry import Bounds, Pose
from vla_voxposer.planning.body_points import hand_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.retreat import plan_retreat
from vla_voxposer.planning.transit import plan_transit
from vla_voxposer.planning.value_maps import MotionConstraints, Zone

START = pointing_down((0.28, -0.18, 0.07))
GOAL = pointing_down((0.28, 0.18, 0.07))
MIDWAY = (0.28, 0.0, 0.07)
OPENING = 0.04
HAND = hand_cloud(PIPER.gripper, OPENING)
UP = np.array([0.0, 0.0, 1.0])


def scene_of(*objects):
    return PlanningScene(PIPER, (TABLE, *objects))


def transit(*objects, goal=GOAL, body=HAND, **zones):
    return plan_transit(scene_of(*objects), body, joints_at(START), goal, joints_at(goal), MotionConstraints(**zones))


def test_a_free_transit_is_nearly_straight_in_small_steps_at_full_speed():
    route = transit()
    steps = np.linalg.norm(np.diff([START[:3, 3], *route.poses[:, :3, 3]], axis=0), axis=1)
    np.testing.assert_allclose(route.poses[-1], GOAL)
    assert 0.36 - 1e-3 < steps.sum() < 0.38 and steps.max() < 0.02
    np.testing.assert_allclose(route.speeds, 0.4)


def test_the_tool_turns_to_the_goals_orientation_in_small_steps():
    goal = pointing_down((0.28, -0.15, 0.07), heading=-1.2)
    rotations = Rotation.from_matrix(np.array([START, *transit(goal=goal).poses])[:, :3, :3])
    steps = (rotations[1:] * rotations[:-1].inv()).magnitude()
    assert steps.sum() == pytest.approx(1.2, abs=0.05) and steps.max() < 0.2


@pytest.mark.parametrize("hanging", [0.0, 0.05])
def test_the_hand_and_a_hanging_load_clear_a_wall(hanging):
    wall = block("wall", (0.35, 0), (0.5, 0.01, 0.09), movable=False)
    load = lattice((-0.01, -0.01, 0), (0.01, 0.01, hanging))
    route = transit(wall, body=np.vstack([HAND, load]))
    assert hand_distance(wall, route.poses, OPENING) > 0.005
    assert min(distance(wall, Pose.from_matrix(pose).apply(load)).min() for pose in route.poses) > 0.008


def test_there_is_no_transit_through_a_wall_that_divides_the_workspace():
    assert transit(block("wall", (0.3, 0), (2, 0.01, 1), movable=False)) is None


def test_a_transit_keeps_out_of_a_zone_to_avoid():
    route = transit(avoidance=(Zone(Bounds(MIDWAY, MIDWAY), 0.06),))
    assert np.linalg.norm(route.poses[:, :3, 3] - MIDWAY, axis=1).min() > 0.06


def test_a_transit_is_slow_only_inside_a_velocity_zone():
    route = transit(velocity=((Zone(Bounds(MIDWAY, MIDWAY), 0.06), 0.25),))
    inside = np.linalg.norm(route.poses[:, :3, 3] - MIDWAY, axis=1) < 0.06
    assert inside.any()
    np.testing.assert_allclose(route.speeds, np.where(inside, 0.1, 0.4))


def test_a_transit_slows_down_near_an_obstacle():
    route = transit(goal=pointing_down((0.28, 0.18, 0.023)))  # the fingertips end 15 mm over the table
    assert route.speeds[0] == 0.4 and route.speeds[-1] == pytest.approx(0.4 * 15 / 30, abs=0.01)


def retreat(preferred, *objects, **options):
    pose = pointing_down((0.28, 0, 0.025))
    line = plan_retreat(scene_of(*objects), HAND, pose, joints_at(pose), np.array(preferred, float), **options)
    return line if line is None else line[:, :3, 3] - pose[:3, 3]


def test_a_retreat_in_the_open_goes_the_preferred_way_for_its_least_length():
    np.testing.assert_allclose(retreat(UP, min_lengths=0.05)[-1], (0, 0, 0.05), atol=1e-9)


def test_a_retreat_from_a_narrow_box_goes_up_and_on_until_the_fingertips_are_out():
    offsets = retreat((1, 0, 0), open_box("box", (0.28, 0), (0.04, 0.08, 0.075)))
    np.testing.assert_allclose(offsets[:, :2], 0, atol=1e-9)
    assert 0.025 + offsets[-1, 2] - PIPER.gripper.finger.high[2] > 0.075


def test_there_is_no_retreat_from_under_a_lid():
    lid = block("lid", (0.28, 0), (0.3, 0.3, 0.01), bottom=0.27, movable=False)  # 5 mm above the wrist
    assert retreat(UP, open_box("box", (0.28, 0), (0.04, 0.08, 0.075)), lid) is None


def test_a_pose_is_in_reach_only_with_the_arm_clear():
    pose = pointing_down((0.3, 0, 0.05))
    joints = joints_at(pose)
    elbow = PIPER.chain.link_frames(joints)[2, :3, 3]
    beam = block("beam", elbow[:2], (0.02, 0.4, 0.02), bottom=elbow[2] - 0.01, movable=False)
    assert scene_of().solve_pose(pose, joints) is not None
    assert scene_of(beam).solve_pose(pose, joints) is None
    assert scene_of().solve_pose(pointing_down((0.64, 0.5, 0.05)), joints) is None
