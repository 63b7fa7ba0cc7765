from itertools import islice

import numpy as np
import pytest
from kinematic_arm import KinematicArm
from made_up_scenes import HOME, PIPER, TABLE, block, door, drawer, hand_distance, knob

from vla_core.language.subgoals import Operate
from vla_voxposer.motion_executor import ExecutionFailed, MotionExecutor, NoMotionFound
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.primitives.articulation import ArticulationPrimitive
from vla_voxposer.primitives.articulation_contacts import fingertip_contacts, leverage_cost
from vla_voxposer.primitives.articulation_strokes import StrokePlanner

TRAVEL = 0.1
SHUT_DRAWER = drawer(TRAVEL, 0.0)
OPEN_DRAWER = drawer(TRAVEL, TRAVEL)
CABINET = block("cabinet", (0.461, 0), (0.1, 0.2, 0.1), movable=False)  # just behind the shut drawer's front
HINGE = np.array([0.4, -0.08])


def best_stroke(part, state, *others):
    scene = PlanningScene(PIPER, (TABLE, part, *others))
    return StrokePlanner(scene, part, state, HOME, tried=np.empty((0, 4, 4))).plan()[0]


def operate(arm, part, state):
    ArticulationPrimitive(MotionExecutor(arm), Operate(part, state)).run()
    return arm.objects[part].joint.position


def test_a_door_is_best_moved_three_quarters_out_and_never_near_its_hinge():
    levers = np.array([0.04, 0.08, 0.12, 0.15])  # of its 16 cm
    costs = leverage_cost(door(0.0), np.column_stack(np.broadcast_arrays(0.4, HINGE[1] + levers, 0.06)))
    assert costs[0] == np.inf and costs[2] < costs[3] < costs[1]


def test_a_drawer_is_best_moved_on_its_middle_line():
    middle, deeper, aside = leverage_cost(SHUT_DRAWER, np.array([(0.4, 0, 0.06), (0.5, 0, 0.06), (0.4, 0.05, 0.06)]))
    assert middle == pytest.approx(0) and deeper == pytest.approx(0) and aside > 0.1


def test_fingertips_that_close_a_drawer_start_just_before_a_face_that_looks_at_the_robot():
    scene = PlanningScene(PIPER, (TABLE, OPEN_DRAWER))
    contacts = list(islice(fingertip_contacts(scene, OPEN_DRAWER, HOME, joint_sign=-1.0, hooking=False), 4))
    assert len(contacts) == 4
    for contact in contacts:
        advanced = contact.pose.copy()
        advanced[0, 3] += 0.01
        assert contact.opening == 0 and contact.pose[0, 3] < 0.4 - TRAVEL
        assert hand_distance(OPEN_DRAWER, [contact.pose], 0.0) > 0 > hand_distance(OPEN_DRAWER, [advanced], 0.0)


def test_a_drawer_is_opened_by_its_bar_in_a_straight_line():
    stroke = best_stroke(SHUT_DRAWER, "open", CABINET)
    offsets = stroke.path[:, :3, 3] - stroke.contact.pose[:3, 3]
    assert stroke.contact.opening > 0.012
    np.testing.assert_allclose(stroke.contact.pose[:3, 3], (0.36, 0, 0.06), atol=0.015)
    np.testing.assert_allclose(offsets[:, 1:], 0, atol=1e-9)
    assert TRAVEL < -offsets[-1, 0] < TRAVEL + 0.005


def test_a_stroke_ends_before_the_hand_meets_an_obstacle():
    post = block("post", (0.27, 0), (0.02, 0.3, 0.1), movable=False)
    stroke = best_stroke(SHUT_DRAWER, "open", CABINET, post)
    assert 0.02 < stroke.path[0, 0, 3] - stroke.path[-1, 0, 3] < TRAVEL
    assert hand_distance(post, stroke.path, stroke.contact.opening) > -1e-3


def test_a_door_is_pushed_shut_along_an_arc_about_its_hinge():
    stroke = best_stroke(door(0.9), "closed")
    tips = stroke.path[:, :3, 3] + PIPER.gripper.finger.high[2] * stroke.path[:, :3, 2]
    x, y = (tips[:, :2] - HINGE).T
    angles = np.arctan2(y, x)
    assert stroke.contact.opening == 0 and np.ptp(np.hypot(x, y)) < 0.001
    assert 0.9 < angles[0] - angles[-1] < 1.0


@pytest.mark.parametrize(
    ("part", "state", "position"),
    [(SHUT_DRAWER, "open", TRAVEL), (OPEN_DRAWER, "closed", 0), (door(0.9), "closed", 0), (knob(), "on", np.pi / 3)],
    ids=["open drawer", "close drawer", "close door", "turn knob"],
)
def test_a_part_ends_in_its_state_and_the_hand_lets_go(part, state, position):
    arm = KinematicArm(part)
    assert operate(arm, part.name, state) == pytest.approx(position, rel=0.05, abs=0.001)
    assert arm.held is None and hand_distance(arm.objects[part.name], [arm.tool.matrix], arm.width) > 0.005


def test_a_part_that_is_in_its_state_is_left_alone():
    arm = KinematicArm(SHUT_DRAWER)
    operate(arm, "drawer", "closed")
    assert arm.waypoints == []


def test_a_jammed_part_is_reported():
    with pytest.raises(ExecutionFailed, match="The knob is not on"):
        operate(KinematicArm(knob(), stuck=["knob"]), "knob", "on")


def test_a_part_that_the_hand_cannot_get_at_is_reported_before_anything_moves():
    arm = KinematicArm(knob(), block("cover", (0.3, 0), (0.12, 0.12, 0.08), movable=False))
    with pytest.raises(NoMotionFound, match="no way to get the knob on"):
        operate(arm, "knob", "on")
    assert arm.waypoints == []
