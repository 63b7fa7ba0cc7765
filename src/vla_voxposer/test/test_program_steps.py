"""A caller's program as steps."""

import pytest

from vla_core.geometry import Bounds, Pose
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Put
from vla_core.scene import Scene, SceneObject, Shape
from vla_voxposer.programs.program_steps import phrases_in, plan_program
from vla_voxposer.programs.sandbox import BadProgram, run_program

WORKSPACE = Bounds((-0.1, -0.3, 0.02), (0.5, 0.3, 0.4))


def box(name, position, half_size, movable=True):
    return SceneObject(name, name.split("_")[0], movable, Pose(position), (Shape("box", Pose(), half_size),))


def scene_with_cup_at(y):
    table = box("table", (0, 0, -0.02), (0.8, 0.8, 0.02), movable=False)
    mat = box("mat_1", (0.4, 0, 0.002), (0.06, 0.06, 0.002), movable=False)
    return Scene((table, mat, box("cup_1", (0.2, y, 0.03), (0.03, 0.03, 0.03))))


SCENE = scene_with_cup_at(0)


def test_each_call_that_moves_is_a_step_and_only_a_move_has_nothing_to_verify():
    source = """
cup = find("the cup")
print(cup)
for height in (0.1, 0.2):
    move(zone([0.2, 0, height], 0.01), gripper=[(zone(cup, 0.1), "open")])
put(cup, "on", "mat_1")
"""
    (low, high, put), output = plan_program(source, SCENE, WORKSPACE)
    assert output == "cup_1\n"
    assert (low.grounded, high.grounded) == (None, None)
    assert high.instruction == "Move the hand to within 0.01 m of [0.2, 0.0, 0.2], opening the gripper on the way."
    assert put.grounded.subgoal == Put(("cup_1",), Destination("on", "mat_1"), every=True)
    assert put.program == "put('cup_1', 'on', 'mat_1')"


def test_a_step_that_is_tried_again_keeps_the_place_that_was_approved():
    (step,), _ = plan_program('put("cup_1", "at", offset("cup_1", right=0.1))', SCENE, WORKSPACE)
    (again,) = run_program(step.program, scene_with_cup_at(0.06))
    assert again.subgoal.destination.point[:2] == pytest.approx((0.2, 0.1))


@pytest.mark.parametrize("call", ["move(zone([0.2, 0, 0.6], 0.1))", 'put("cup_1", "at", [0.2, 0.5, 0])'])
def test_a_place_out_of_reach_refuses_the_whole_program_and_gives_the_workspace(call):
    with pytest.raises(BadProgram, match=r"out of reach.*\[-0.1, -0.3, 0.02\] to \[0.5, 0.3, 0.4\]"):
        plan_program(f"wave()\n{call}", SCENE, WORKSPACE)


LIFT = "move(zone([0.2, 0, 0.2], 0.01))"


@pytest.mark.parametrize(("source", "held"), [("wave()", ("cup_1",)), (f'pick("cup_1")\n{LIFT}\nwave()', ())])
def test_a_call_that_a_load_would_be_in_the_way_of_refuses_the_whole_program(source, held):
    with pytest.raises(BadProgram, match=r"wave\(\) needs an empty hand, which by then holds cup_1"):
        plan_program(source, SCENE, WORKSPACE, held)


def test_the_hand_is_free_again_once_its_load_has_been_put_down():
    steps, _ = plan_program(f'{LIFT}\nput("cup_1", "on", "mat_1")\nwave()', SCENE, WORKSPACE, held=("cup_1",))
    assert len(steps) == 3


def test_a_zone_that_reaches_into_the_workspace_is_accepted():
    steps, _ = plan_program("move(zone([0.2, 0, 0.45], 0.1))", SCENE, WORKSPACE)
    assert len(steps) == 1


def test_perception_is_told_the_phrases_of_the_queries_and_no_other_text():
    source = """put(find("cook's knife"), "on", find( phrase='mat' ))\nfind_all("cups")\nfind("cups")"""
    assert phrases_in(source) == ["cook's knife", "mat", "cups"]
