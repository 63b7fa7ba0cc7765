"""Moving an obstacle aside, regrasping, nudging, and carrying what has no room to be pushed."""

from dataclasses import replace

import numpy as np
import pytest
from kinematic_arm import KinematicArm
from made_up_scenes import block, can, open_box

from vla_core.language.spatial_relations import Destination
from vla_core.scene import Scene
from vla_core.status import Failed
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.primitives.nudging import nudge
from vla_voxposer.programs.grammar_writer import write_by_grammar
from vla_voxposer.skill import perform

CUBE = block("cube", (0.25, -0.15), (0.03, 0.03, 0.03))
POSTS = [block(name, (x, 0.1), (0.02, 0.02, 0.02), movable=False) for name, x in (("peg", 0.15), ("stud", 0.41))]
MIDWAY = (0.28, 0.1)
SPONGE = block("sponge", MIDWAY, (0.04, 0.1, 0.04))  # it takes all of the room between the posts
PUT_CUBE = "put the cube between the peg and the stud"


def distance_from(arm, name, xy):
    return np.linalg.norm(arm.objects[name].pose.position[:2] - xy)


def test_an_obstacle_is_moved_aside_and_the_result_says_so():
    arm = KinematicArm(CUBE, SPONGE, can("cork", (0.2, -0.25), 0.01, 0.02), *POSTS)
    result = perform(arm, PUT_CUBE)
    assert result.startswith("Moved sponge aside, because it was in the way. Put cube")
    assert distance_from(arm, "cube", MIDWAY) < 0.01 and distance_from(arm, "sponge", MIDWAY) > 0.09
    assert "cork" not in arm.first_touches


def test_a_failure_also_says_what_was_moved_aside():
    arm = KinematicArm(CUBE, SPONGE, *POSTS, stuck=["cube"])
    with pytest.raises(Failed, match=r"slipped from the hand\. Moved sponge aside"):
        perform(arm, PUT_CUBE, attempts=1)


@pytest.mark.parametrize(
    ("instruction", "obstacle", "may_move_aside"),
    [
        (f"{PUT_CUBE}, but don't touch the sponge", SPONGE, True),
        (f"{PUT_CUBE}, avoiding the sponge", SPONGE, True),
        (PUT_CUBE, SPONGE, False),
        (PUT_CUBE, replace(SPONGE, label="unknown object"), True),
        (PUT_CUBE, replace(SPONGE, evidence="occluded"), True),
    ],
)
def test_an_obstacle_that_may_not_be_moved_is_named_and_nothing_moves(instruction, obstacle, may_move_aside):
    arm = KinematicArm(CUBE, obstacle, *POSTS)
    with pytest.raises(Failed, match=r"\(sponge\) is in the way"):
        perform(arm, instruction, write=lambda text, scene: write_by_grammar(text, scene, may_move_aside))
    assert arm.waypoints == []


def test_a_load_that_cannot_be_put_down_is_put_back_and_grasped_again():
    arm = KinematicArm(CUBE, open_box("box", MIDWAY, (0.16, 0.16, 0.04)))
    lid = block("lid", MIDWAY, (0.2, 0.2, 0.01), bottom=0.04, movable=False)
    look = arm.look
    lifts = []

    def look_with_box_covered_during_first_lift():
        if arm.held and (not lifts or lifts[-1] != "held"):
            lifts.append("held")
        elif not arm.held and lifts and lifts[-1] == "held":
            lifts.append(distance_from(arm, "cube", CUBE.pose.xyz[:2]))
        state, scene = look()
        return state, Scene((*scene.objects, lid)) if lifts == ["held"] else scene

    arm.look = look_with_box_covered_during_first_lift
    assert perform(arm, "put the cube in the box") == "Put cube in the box."
    assert len(lifts) == 4 and lifts[1] < 0.01 and distance_from(arm, "cube", MIDWAY) < 0.05


def test_what_has_no_room_to_slide_is_carried():
    wall = block("wall", (0.3, -0.03), (0.9, 0.01, 0.02), movable=False)
    arm = KinematicArm(can("puck", (0.28, -0.15), 0.02, 0.025), wall, *POSTS)
    perform(arm, "push the puck between the peg and the stud")
    assert distance_from(arm, "puck", MIDWAY) < 0.01


def test_what_is_put_on_a_dish_that_it_fits_into_goes_inside():
    arm = KinematicArm(CUBE, open_box("dish", MIDWAY, (0.16, 0.16, 0.04), movable=True))
    assert perform(arm, "put the cube on the dish") == "Put cube in the dish."
    assert distance_from(arm, "cube", MIDWAY) < 0.03 and arm.objects["cube"].bounds.low[2] < 0.02


@pytest.mark.parametrize(("offset", "is_nudged"), [(0.015, False), (0.05, True), (0.15, False)])
def test_only_an_object_that_lies_a_little_way_off_is_nudged(offset, is_nudged):
    arm = KinematicArm(can("puck", (0.28, 0.1 - offset), 0.03, 0.025), *POSTS)
    assert nudge(MotionExecutor(arm), "puck", Destination("between", "peg", other="stud")) is is_nudged
    assert distance_from(arm, "puck", MIDWAY) == pytest.approx(0.0 if is_nudged else offset, abs=0.008)


def test_no_nudge_drives_an_object_into_a_neighbour():
    pin = can("pin", (0.28, 0.05), 0.004, 0.02)
    arm = KinematicArm(can("puck", (0.28, 0.01), 0.03, 0.025), pin, *POSTS)
    assert not nudge(MotionExecutor(arm), "puck", Destination("between", "peg", other="stud"))
    assert arm.waypoints == []
