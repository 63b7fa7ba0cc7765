import pytest

from vla_core.geometry import Pose
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Refused
from vla_planner.rules import RulePlanner

PEN, CAN, BOTTLE = "Put the pen in the pen holder.", "Put the can in the bin.", "Put the bottle into the white box."
PLANNER = RulePlanner([PEN, CAN, BOTTLE, "Put the mouse in the box.", "Wave hello."])


def thing(name, label, x, height):
    return SceneObject(name, label, True, Pose((x, 0, height / 2)), (Shape("box", Pose(), (0.05, 0.05, height / 2)),))


def desk(can_at=4):
    fixed = thing("holder", "pen holder", 0, 0.1), thing("bin", "trash bin", 1, 0.2), thing("box", "white box", 2, 0.1)
    loose = thing("bottle", "water bottle", 3, 0.15), thing("can", "soda can", can_at, 0.09)
    return Scene((*fixed, *loose, thing("pen_1", "pen", 5, 0.01), thing("pen_2", "pen", 6, 0.01)))


def plan(goal, scene=None):
    return [(step.instruction, step.completion_mode) for step in PLANNER.plan(goal, scene or desk())]


@pytest.mark.parametrize(
    "goal", ["Clean the desk", "please tidy up my desk.", "put everything away", "CLEAR THE TABLE!"]
)
def test_cleaning_covers_what_is_there_tallest_first(goal):
    assert plan(goal) == [(BOTTLE, "until_clear"), (CAN, "until_clear"), (PEN, "until_clear")]


@pytest.mark.parametrize(
    ("goal", "steps"),
    [
        ("put a pen in the holder", [(PEN, "single")]),
        ("put the pens away", [(PEN, "until_clear")]),
        ("put away all the pens and the bottle", [(PEN, "until_clear"), (BOTTLE, "single")]),
        ("throw the soda can away, then put the bottle in the box", [(CAN, "single"), (BOTTLE, "single")]),
        (
            "pick up the can and drop it in the trash bin and put every pen away",
            [(CAN, "single"), (PEN, "until_clear")],
        ),
        ("wave hello", [("Wave hello.", "single")]),
    ],
)
def test_a_goal_becomes_steps_from_the_vocabulary(goal, steps):
    assert plan(goal) == steps


def test_what_is_already_in_place_needs_no_step():
    assert plan("put the can in the bin", desk(can_at=1)) == []


@pytest.mark.parametrize(
    "goal",
    [
        "",
        "make coffee",
        "don't clean the desk",
        "clean the desk except the bottle",
        "put everything except the bottle away",
        "put the can in the box",
        "throw the pens away",
        "put the blue pen in the holder",
        "put two pens away",
        "put the can in the bin and dance",
        "put the can in the red bin",
        "put the mouse in the box",
    ],
)
def test_a_goal_that_is_not_wholly_understood_is_refused(goal):
    with pytest.raises(Refused):
        plan(goal)
