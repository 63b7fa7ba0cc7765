import numpy as np
import pytest
from kinematic_arm import KinematicArm
from made_up_scenes import TABLE, block, can, open_box

from vla_core.language.spatial_relations import Destination
from vla_core.scene import Scene
from vla_voxposer.motion_executor import ExecutionFailed, MotionExecutor, NoMotionFound
from vla_voxposer.primitives.pushing import can_push, push

PUCK = can("puck", (0.28, -0.1), 0.03, 0.025)
# Two posts, midway between which is (0.28, 0.1).
POSTS = [block(name, (x, 0.1), (0.02, 0.02, 0.02), movable=False) for name, x in (("near", 0.15), ("far", 0.41))]
BETWEEN_POSTS = Destination("between", "near", other="far")


def miss(arm, name):
    return np.linalg.norm(arm.objects[name].pose.position[:2] - (0.28, 0.1))


@pytest.mark.parametrize(
    ("name", "destination", "expected"),
    [
        ("puck", BETWEEN_POSTS, True),
        ("bottle", BETWEEN_POSTS, False),
        ("puck", Destination("on", "step"), False),
        ("puck", Destination("in", "bin"), False),
    ],
)
def test_only_a_low_object_is_pushed_and_only_over_level_ground(name, destination, expected):
    bottle = can("bottle", (0.2, -0.2), 0.03, 0.1)
    step = block("step", (0.4, -0.3), (0.1, 0.1, 0.02), movable=False)
    scene = Scene((TABLE, PUCK, bottle, step, open_box("bin", (0.3, 0.3), (0.15, 0.15, 0.06)), *POSTS))
    assert can_push(scene, name, destination) is expected


def test_a_puck_is_pushed_from_behind_and_never_gripped():
    arm = KinematicArm(PUCK, *POSTS)
    push(MotionExecutor(arm), "puck", BETWEEN_POSTS)
    x, y, z = arm.first_touches["puck"]
    assert miss(arm, "puck") < 0.012 and arm.objects["puck"].pose.position[2] == PUCK.pose.position[2]
    assert abs(x - 0.28) < 0.01 and y < -0.1 - 0.02 and z < 0.025


def test_a_dish_is_pushed_from_inside_its_rim():
    arm = KinematicArm(open_box("dish", (0.28, -0.1), (0.1, 0.1, 0.025), movable=True), *POSTS)
    push(MotionExecutor(arm), "dish", BETWEEN_POSTS)
    x, y, _ = arm.first_touches["dish"]
    assert miss(arm, "dish") < 0.012
    assert abs(x - 0.28) < 0.01 and -0.075 < y < -0.05  # the far wall begins at -0.056


def test_an_object_is_pushed_round_what_is_in_its_way():
    arm = KinematicArm(PUCK, can("stud", (0.28, 0), 0.01, 0.02), *POSTS)
    positions = []
    look = arm.look

    def look_and_record():
        positions.append(arm.objects["puck"].pose.position[:2])
        return look()

    arm.look = look_and_record
    push(MotionExecutor(arm), "puck", BETWEEN_POSTS)
    track = np.linspace(positions[:-1], positions[1:], 50)
    assert miss(arm, "puck") < 0.012 and "stud" not in arm.first_touches
    assert np.linalg.norm(track - (0.28, 0), axis=-1).min() > 0.03 + 0.01


def test_nothing_moves_if_the_destination_is_taken():
    arm = KinematicArm(PUCK, block("crate", (0.28, 0.1), (0.2, 0.2, 0.03)), *POSTS)
    with pytest.raises(NoMotionFound, match="no room there for the puck"):
        push(MotionExecutor(arm), "puck", BETWEEN_POSTS)
    assert arm.waypoints == []


def test_pushing_gives_up_on_an_object_that_does_not_slide():
    arm = KinematicArm(can("puck", (0.28, 0), 0.03, 0.025), *POSTS, stuck=["puck"])
    with pytest.raises(ExecutionFailed, match="did not get there"):
        push(MotionExecutor(arm), "puck", BETWEEN_POSTS)
