"""Each kind of step, on a table whose top is at z = 0. The front is +x and the right is +y."""

from dataclasses import replace

import numpy as np
import pytest

from vla_core.geometry import Pose
from vla_core.mission import Brief, PlanStep, VerificationQuery, View
from vla_core.robot import RobotState
from vla_core.scene import Articulation, Scene, SceneObject, Shape
from vla_core.status import BadSetup, Refused
from vla_verifier.scene import SceneVerifier

OPEN_M = 0.08
CAN_WIDTH_M = 0.04
CAN_HEIGHT_M = 0.06
DRAWER_TRAVEL_M = 0.16
START = (0.3, -0.3, 0.0)  # of the can's base
PARKED = (0.0, 0.0, 0.6)


def box(low, high):
    return Shape("box", Pose.of(np.add(low, high) / 2), tuple(np.subtract(high, low) / 2))


def fixed(name, *shapes, **more):
    return SceneObject(name, name, False, Pose(), shapes, **more)


FURNISHINGS = (
    fixed("table", box((-0.6, -0.7, -0.04), (0.6, 0.7, 0))),
    fixed(
        "bin",  # 20 cm square and 10 cm high, about (0, 0.4), with a floor of 1 cm
        box((-0.1, 0.3, 0), (0.1, 0.5, 0.01)),
        *(box((x, 0.3, 0), (x + 0.01, 0.5, 0.1)) for x in (-0.1, 0.09)),
        *(box((-0.1, y, 0), (0.1, y + 0.01, 0.1)) for y in (0.3, 0.49)),
    ),
    fixed("plate", box((-0.08, -0.08, 0), (0.08, 0.08, 0.01))),
    fixed("cabinet", box((-0.55, -0.6, 0), (-0.35, -0.4, 0.2))),
    fixed("microwave", box((-0.55, -0.2, 0), (-0.35, 0.1, 0.2))),
    fixed("stove", box((-0.55, 0.3, 0), (-0.35, 0.5, 0.02))),
)


def jointed_parts(drawer_m, door_deg, knob_deg):
    """A verdict on a joint follows from its position, so the shapes stay where they are when it is closed."""
    slide = Articulation("slide", (1, 0, 0), (0, 0, 0), drawer_m, 0, DRAWER_TRAVEL_M)
    door_hinge = Articulation("hinge", (0, 0, 1), (-0.35, 0.1, 0), -np.radians(door_deg), -np.pi / 2, 0)
    knob_hinge = Articulation("hinge", (0, 0, 1), (-0.3, 0.4, 0), np.radians(knob_deg), 0, np.pi / 2)
    return (
        fixed("drawer", box((-0.54, -0.59, 0.1), (-0.34, -0.41, 0.15)), parent="cabinet", joint=slide),
        fixed("door", box((-0.35, -0.2, 0), (-0.34, 0.1, 0.2)), parent="microwave", joint=door_hinge),
        fixed("knob", box((-0.32, 0.38, 0), (-0.28, 0.42, 0.03)), parent="stove", joint=knob_hinge),
    )


def view(can=START, tool=PARKED, width=OPEN_M, drawer_m=0.0, door_deg=0.0, knob_deg=0.0):
    """`can` is the middle of the can's base, or None once it has left the scene."""
    objects = [*FURNISHINGS, *jointed_parts(drawer_m, door_deg, knob_deg)]
    if can:
        body = Shape("cylinder", Pose((0, 0, CAN_HEIGHT_M / 2)), (CAN_WIDTH_M / 2, CAN_WIDTH_M / 2, CAN_HEIGHT_M / 2))
        objects.append(SceneObject("can", "can", True, Pose(can), (body,)))
    return View({}, RobotState([], [], Pose(tool, (1, 0, 0, 0)), width), Scene(tuple(objects)))


def gripping(can):
    x, y, z = can
    return view(can, tool=(x, y, z + CAN_HEIGHT_M / 2), width=CAN_WIDTH_M)


def judge(instruction, now, before=None):
    question = VerificationQuery("ended", PlanStep(instruction, "single"), before or view(), now)
    return SceneVerifier(Brief()).judge(question, None)


def is_completed(instruction, now, before=None):
    verdict = judge(instruction, now, before).verdict
    assert verdict != "failed"
    return verdict == "completed"


@pytest.mark.parametrize(
    ("can", "expected"),
    [
        pytest.param((0, 0.4, 0.01), True, id="on its floor"),
        pytest.param((0.07, 0.47, 0.01), True, id="in a corner"),
        pytest.param((0, 0.28, 0), False, id="against the outside of a wall"),
        pytest.param((0, 0.305, 0.1), False, id="on the rim"),
        pytest.param((0, 0.4, 0.2), False, id="above it"),
        pytest.param(START, False, id="untouched"),
    ],
)
def test_put_in(can, expected):
    assert is_completed("put the can in the bin", view(can)) == expected


@pytest.mark.parametrize(
    ("can", "expected"),
    [
        pytest.param((0, 0, 0.01), True, id="in the middle"),
        pytest.param((0.07, 0, 0.01), True, id="overhanging the edge"),
        pytest.param((0.1, 0, 0), False, id="touching the edge from outside"),
        pytest.param((0, 0, 0.06), False, id="5 cm above it"),
    ],
)
def test_put_on(can, expected):
    assert is_completed("put the can on the plate", view(can)) == expected


@pytest.mark.parametrize(
    ("can", "relations"),
    [
        # The plate reaches 8 cm from its middle and the can 2 cm, so at 13 cm the gap is 3 cm.
        ((0.13, 0, 0), {"next to", "in front of"}),
        ((-0.13, 0, 0), {"next to", "behind"}),
        ((0, 0.13, 0), {"next to", "to the right of"}),
        ((0, -0.13, 0), {"next to", "to the left of"}),
        pytest.param((0, -0.25, 0), set(), id="15 cm away"),
        pytest.param((0.14, 0.14, 0), {"next to"}, id="off a corner"),
        pytest.param((0, -0.07, 0.01), set(), id="on its edge"),
        pytest.param((0, -0.13, 0.1), set(), id="in the air"),
    ],
)
def test_put_beside(can, relations):
    every = ("next to", "in front of", "behind", "to the left of", "to the right of")
    assert {words for words in every if is_completed(f"put the can {words} the plate", view(can))} == relations


@pytest.mark.parametrize(("can", "expected"), [((0, 0.2, 0), True), ((0.1, 0.2, 0), False), ((0, 0.11, 0), False)])
def test_put_between_means_near_the_midpoint(can, expected):
    assert is_completed("put the can between the plate and the bin", view(can)) == expected


def test_an_object_is_not_placed_until_the_hand_has_left_it():
    can = (0, 0.4, 0.01)
    assert not is_completed("put the can in the bin", gripping(can))
    assert not is_completed("put the can in the bin", view(can, tool=(0, 0.4, 0.04)))
    outside_of_one_finger = view(can, tool=(0, 0.4 - CAN_WIDTH_M / 2 - OPEN_M / 2 - 0.008, 0.04))
    assert not is_completed("put the can in the bin", outside_of_one_finger)
    assert is_completed("put the can in the bin", view(can, tool=(0, 0.4, 0.15)))


def test_an_object_that_falls_off_the_table_fails_the_step():
    verdict = judge("put the can on the plate", view((0.7, 0, -0.75)))
    assert (verdict.verdict, verdict.reason) == ("failed", "can fell out of reach.")


@pytest.mark.parametrize(
    ("can", "expected"),
    [
        pytest.param((-0.3, 0.4, 0), True, id="3 cm from its front"),
        pytest.param((-0.2, 0.4, 0), False, id="13 cm short"),
        pytest.param((-0.45, 0.25, 0), False, id="at its left"),
    ],
)
def test_push(can, expected):
    # Without its knob, the stove's front is at x = -0.35.
    before, now = (replace(each, scene=each.scene.without("knob")) for each in (view(), view(can)))
    assert is_completed("push the can to the front of the stove", now, before) == expected


def test_a_hand_over_is_done_once_the_object_has_left_the_scene():
    assert not is_completed("hand me the can", view())
    assert not is_completed("hand me the can", gripping((0.5, 0, 0.3)))
    assert not is_completed("hand me the can", view((0.5, 0, 0)))
    assert is_completed("hand me the can", view(can=None))


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        pytest.param(gripping((0.3, -0.3, 0.05)), True, id="lifted 5 cm"),
        pytest.param(gripping((0.3, -0.3, 0.003)), False, id="lifted 3 mm"),
        pytest.param(gripping((0.2, -0.3, 0)), False, id="dragged"),
        pytest.param(view(tool=(0.3, -0.3, 0.2), width=0.0), False, id="the hand rose without it"),
        pytest.param(view((0, 0.305, 0.1)), False, id="higher, but not in the hand"),
    ],
)
def test_pick_up(now, expected):
    assert is_completed("pick up the can", now) == expected


def test_an_object_that_was_in_the_hand_already_need_not_rise():
    held = gripping((0.3, -0.3, 0.1))
    assert is_completed("pick up the can", held, before=held)


@pytest.mark.parametrize(
    ("drawer_m", "is_open", "is_closed"),
    [(0.0, False, True), (0.005, False, False), (0.08, False, False), (0.155, True, False)],
)
def test_open_and_close_a_drawer(drawer_m, is_open, is_closed):
    half_open = view(drawer_m=DRAWER_TRAVEL_M / 2)
    assert is_completed("open the drawer", view(drawer_m=drawer_m), half_open) == is_open
    assert is_completed("close the drawer", view(drawer_m=drawer_m), half_open) == is_closed


@pytest.mark.parametrize(
    ("door_deg", "is_open", "is_closed"), [(0, False, True), (3, False, False), (45, False, False), (70, True, False)]
)
def test_open_and_close_a_door_whose_hinge_turns_the_negative_way(door_deg, is_open, is_closed):
    half_open = view(door_deg=45)
    assert is_completed("open the microwave", view(door_deg=door_deg), half_open) == is_open
    assert is_completed("close the microwave", view(door_deg=door_deg), half_open) == is_closed


@pytest.mark.parametrize(("knob_deg", "is_on", "is_off"), [(0, False, True), (10, False, False), (45, True, False)])
def test_turn_on_and_off(knob_deg, is_on, is_off):
    assert is_completed("turn on the stove", view(knob_deg=knob_deg)) == is_on
    assert is_completed("turn off the stove", view(knob_deg=knob_deg), view(knob_deg=45)) == is_off


def test_the_reason_gives_a_joints_share_of_its_travel():
    assert judge("open the drawer", view(drawer_m=0.04)).reason == "The drawer is at 25% of its travel."


@pytest.mark.parametrize(
    ("tool", "expected", "distance_cm"),
    [
        # The plate's top is at 1 cm, so the point is (0, 0, 0.21).
        ((0, 0, 0.21), True, 0),
        ((0.02, 0, 0.21), True, 2),
        ((0.03, 0.04, 0.21), False, 5),
        ((0, 0, 0.11), False, 10),
    ],
)
def test_hover(tool, expected, distance_cm):
    verdict = judge("move 20 cm above the plate", view(tool=tool))
    assert verdict.verdict == ("completed" if expected else "continue")
    assert verdict.reason == f"The hand is {distance_cm} cm from there."


def test_a_wave_leaves_nothing_to_see_so_the_goal_check_counts_the_steps():
    assert judge("wave", view()).verdict == "continue"
    wave = PlanStep("Wave.", "single")
    for waves, expected in ((1, "continue"), (2, "completed")):
        question = VerificationQuery("goal", PlanStep("wave, then wave", "single"), view(), view(), (wave,) * waves)
        assert SceneVerifier(Brief()).judge(question, None).verdict == expected


def test_every_lasting_part_of_a_step_must_hold():
    instruction = "turn on the stove and put the can on the plate"
    assert is_completed(instruction, view((0, 0, 0.01), knob_deg=45))
    assert not is_completed(instruction, view((0, 0, 0.01)))
    assert not is_completed(instruction, view(knob_deg=45))


def test_a_part_of_a_step_that_a_later_part_undoes_need_not_hold():
    assert is_completed("open the drawer, then close it", view())


def test_a_step_about_something_that_is_not_there_is_refused():
    with pytest.raises(Refused, match="no 'banana'"):
        judge("pick up the banana", view())


def test_a_robot_that_gives_no_scene_is_a_mistake_in_the_setup():
    with pytest.raises(BadSetup, match="--verifier vlm"):
        judge("wave", View(), View())


def changed(scene_view, name, **fields):
    objects = tuple(replace(item, **fields) if item.name == name else item for item in scene_view.scene.objects)
    return replace(scene_view, scene=Scene(objects))


@pytest.mark.parametrize("name", ["can", "bin"])
@pytest.mark.parametrize("evidence", ["predicted", "missing"])
def test_nothing_is_placed_until_images_show_both_it_and_its_destination(name, evidence):
    placed = view((0, 0.4, 0.01))
    unseen = changed(placed, name, evidence=evidence)
    for before in (view(), unseen):
        verdict = judge("put the can in the bin", unseen, before)
        assert verdict.verdict == "continue" and f"cannot see {name}" in verdict.reason
    assert is_completed("put the can in the bin", changed(placed, name, evidence="occluded"))


def test_an_object_that_has_left_the_scene_is_not_placed():
    assert judge("put the can in the bin", view(can=None)).verdict == "failed"


def test_a_load_is_held_by_the_evidence_of_the_fingers():
    lifted = changed(gripping((0.3, -0.3, 0.05)), "can", evidence="predicted")
    assert is_completed("pick up the can", lifted)
    for width in (0.0, OPEN_M):
        assert not is_completed("pick up the can", replace(lifted, state=replace(lifted.state, gripper_width=width)))


def test_a_joint_that_cameras_measured_may_be_off_by_its_uncertainty_but_must_have_been_seen():
    def measured(drawer_m, evidence="seen"):
        joint = replace(view(drawer_m=drawer_m).scene["drawer"].joint, uncertainty=0.005)
        return changed(view(), "drawer", joint=joint, evidence=evidence)

    opened = measured(DRAWER_TRAVEL_M)
    assert is_completed("close the drawer", measured(0.004), opened)
    assert not is_completed("close the drawer", measured(0.012), opened)
    assert not is_completed("close the drawer", measured(0.0, "predicted"), opened)
