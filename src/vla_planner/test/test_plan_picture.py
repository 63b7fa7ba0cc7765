"""The picture of a plan marks what each step would move, and where to."""

import numpy as np

from vla_core.geometry import Pose
from vla_core.mission import PlanStep
from vla_core.overlay import BACKGROUND_STYLE, DESTINATION_STYLE, OBJECT_STYLE
from vla_core.scene import Scene, SceneObject, Shape
from vla_planner.plan_picture import plan_picture, step_roles

INTRINSICS = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]])
LOOKING_DOWN = Pose((0, 0, 1.02), (1, 0, 0, 0))
GREY = np.full((480, 640, 3), 80, np.uint8)


def slab(name, x, y, half_side=0.04, z=0.01):
    return SceneObject(name, name[:-2], True, Pose((x, y, z)), (Shape("box", Pose(), (half_side, half_side, 0.01)),))


SCENE = Scene(
    (
        slab("sponge_1", -0.3, 0.0),
        slab("sponge_2", 0.0, 0.0, z=0.03),  # on the book already
        slab("sponge_3", -0.3, 0.3),
        slab("book_1", 0.0, 0.0, half_side=0.1),
        slab("phone_1", 0.3, 0.0),
    )
)


def test_candidates_that_still_wait_are_marked_as_a_choice_unless_all_are_moved():
    for mode, prefix in (("single", "any"), ("until_clear", "")):
        roles = step_roles(PlanStep("Put a sponge on the book.", mode), SCENE)
        marked = {(role.name, role.prefix) for role in roles}
        assert marked == {("sponge_1", prefix), ("sponge_3", prefix), ("book_1", "on")}


def test_the_object_and_its_destination_are_outlined_and_the_rest_only_for_corrections():
    steps = {1: PlanStep("Put the phone on the book.", "single")}
    for names, sponge_colour in ((False, (80, 80, 80)), (True, BACKGROUND_STYLE.colour)):
        row = plan_picture(GREY, INTRINSICS, LOOKING_DOWN, SCENE, steps, names)[240]
        assert tuple(row[492]) == OBJECT_STYLE.colour and tuple(row[268]) == DESTINATION_STYLE.colour
        assert tuple(row[149]) == sponge_colour


def test_a_step_that_cannot_be_grounded_gets_a_note_and_no_outline():
    picture = plan_picture(GREY, INTRINSICS, LOOKING_DOWN, SCENE, {1: PlanStep("Fold the towel.", "single")}, False)
    assert (picture[:40] != 80).any() and (picture[40:] == 80).all()
