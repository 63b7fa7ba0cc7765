"""The picture of a plan marks what each step would move, and where to."""

import numpy as np

from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import GroundedGoal, Put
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


def test_a_steps_data_is_outlined_whatever_its_sentence_says():
    goal = GroundedGoal(Put(("sponge_3",), Destination("on", "phone_1")), left_alone=("sponge_1",))
    roles = step_roles(PlanStep("Put the phone on the book.", "single", grounded=goal), SCENE)
    assert {(role.name, role.prefix) for role in roles} == {("sponge_3", ""), ("phone_1", "on"), ("sponge_1", "leave")}


def test_a_point_is_shown_as_the_object_standing_there():
    goal = GroundedGoal(Put(("phone_1",), Destination("at", "book_1", point=(0.5, 0.0, 0.0))))
    steps = {1: PlanStep("Shift it.", "single", grounded=goal)}
    row = plan_picture(GREY, INTRINSICS, LOOKING_DOWN, SCENE, steps, False)[240]
    assert tuple(row[492]) == OBJECT_STYLE.colour and tuple(row[592]) == DESTINATION_STYLE.colour
