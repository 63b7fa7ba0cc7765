import random
from dataclasses import replace

import pytest

from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Give, Hold, Put
from vla_core.mission import Brief, History, PlanStep, View
from vla_core.robot import RobotState
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Refused
from vla_planner.planners.rules import RulePlanner

PEN, CAN, BOTTLE = "Put the pen in the pen holder.", "Put the can in the bin.", "Put the bottle into the white box."
GIVE_PEN, GIVE_BOTTLE, WAVE = "Hand me the pen.", "Place the bottle in front of the human.", "Wave hello."
VOCABULARY = (PEN, CAN, BOTTLE, GIVE_PEN, GIVE_BOTTLE, WAVE, "Put the mouse in the box.", "Close the laptop lid.")
PLANNER = RulePlanner(Brief(VOCABULARY))
HOLDER, BIN, BOX = 0, 1, 2
ALL, ONE = "until_clear", "single"


def thing(name, label, x, height, movable=True):
    shapes = (Shape("box", Pose(), (0.05, 0.05, height / 2)),)
    return SceneObject(name, label, movable, Pose((x, 0, height / 2)), shapes)


def desk(*more, can=4, pens=(5, 6), tool=(0, 0, 1), colours=("", "")):
    places = (("pen holder", HOLDER), ("trash bin", BIN), ("white box", BOX))
    fixed = [thing(label, label, x, 0.2, movable=False) for label, x in places]
    loose = [thing("bottle", "water bottle", 3, 0.15), thing("can", "soda can", can, 0.09)]
    loose += [replace(thing(f"pen_{n}", "pen", x, 0.01), colours=tuple(colours[n].split())) for n, x in enumerate(pens)]
    return View({}, RobotState([], [], Pose(tool), 0.1), Scene((*fixed, *loose, *more)))


def plan(goal, view=None, first=None, **history):
    view = view or desk()
    return PLANNER.plan(goal, view, History(first or view, **history), None)


def steps(*arguments, **history):
    return [(step.instruction, step.completion_mode) for step in plan(*arguments, **history).steps]


@pytest.mark.parametrize(
    "goal",
    [
        "Clean the desk",
        "please tidy up my desk.",
        "put everything away",
        "CLEAR THE TABLE!",
        "Clean up everything on the desk.",
        "Could you clear everything off the desk?",
    ],
)
def test_cleaning_covers_what_is_there_tallest_first(goal):
    assert steps(goal) == [(BOTTLE, ALL), (CAN, ALL), (PEN, ALL)] and not plan(goal).unmet


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("put a pen in the holder", [(PEN, ONE)]),
        ("put one of the pens away", [(PEN, ONE)]),
        ("put two pens away", [(PEN, ONE)] * 2),
        ("put the pens away", [(PEN, ALL)]),
        ("put only the pens away", [(PEN, ALL)]),
        ("just put away the pens, and nothing else", [(PEN, ALL)]),
        ("put nothing but the pens away", [(PEN, ALL)]),
        ("put away all the pens and the bottle", [(PEN, ALL), (BOTTLE, ONE)]),
        ("throw the soda can away, then put the bottle in the box", [(CAN, ONE), (BOTTLE, ONE)]),
        ("put the can in the bin and the pens in the holder", [(CAN, ONE), (PEN, ALL)]),
        ("pick up the can and drop it in the trash bin and put every pen away", [(CAN, ONE), (PEN, ALL)]),
        ("clear everything except the bottle", [(CAN, ALL), (PEN, ALL)]),
        ("put everything but the bottle away", [(CAN, ALL), (PEN, ALL)]),
        ("Clean the desk, but don't touch the bottle.", [(CAN, ALL), (PEN, ALL)]),
        ("tidy up apart from the pens and the can", [(BOTTLE, ALL)]),
        ("clean the desk but leave the pens where they are", [(BOTTLE, ALL), (CAN, ALL)]),
        ("clean the desk except the mouse", [(BOTTLE, ALL), (CAN, ALL), (PEN, ALL)]),
        ("Hand me the bottle", [(GIVE_BOTTLE, ONE)]),
        ("give me a pen and then wave", [(GIVE_PEN, ONE), (WAVE, ONE)]),
        ("close the laptop lid", [("Close the laptop lid.", ONE)]),
    ],
)
def test_a_goal_becomes_steps_from_the_vocabulary(goal, expected):
    assert steps(goal) == expected and not plan(goal).unmet


def test_what_is_already_in_place_needs_no_step():
    met = plan("put the can in the bin", desk(can=BIN))
    assert not met.steps and not met.unmet


@pytest.mark.parametrize(
    ("goal", "view", "expected", "why"),
    [
        ("put the mouse in the box", desk(), [], "no 'mouse' in the scene"),
        ("put the can in the box", desk(), [], "No skill can put the soda can in the white box"),
        ("throw the pens away", desk(), [], "No skill can put every pen in the trash bin"),
        ("put the blue pen in the holder", desk(), [], "no 'blue pen'"),
        ("put the can in the red bin", desk(), [], "no 'red bin'"),
        ("clean the desk except the botle", desk(), [], "no 'botle'"),
        ("clean the desk except one pen", desk(), [], "does not say which pen"),
        ("clean the desk except the red bottle", desk(), [], "no 'red bottle'"),
        ("put the pens away except the blue one", desk(), [], "no 'blue pens'"),
        ("put the pen next to the can away", desk(), [], "no 'pen next to the can'"),
        ("put pen_1 away", desk(), [], "would move other objects too"),
        ("pick up the can", desk(), [], "No skill can pick up the soda can"),
        ("put the pens and the laptop away", desk(), [(PEN, ALL)], "laptop"),
        ("put three pens away", desk(), [(PEN, ONE)] * 2, "holds 2 of the 3"),
        ("clear everything but the pens", desk(thing("cup", "cup", 9, 0.1)), [(BOTTLE, ALL), (CAN, ALL)], "cup"),
    ],
)
def test_what_cannot_be_done_is_named(goal, view, expected, why):
    (unmet,) = plan(goal, view).unmet
    assert steps(goal, view) == expected and why in unmet


@pytest.mark.parametrize(
    "goal",
    [
        "",
        "make coffee",
        "don't clean the desk",
        "put the pens and not the can away",
        "put the can in the bin and dance",
        "put the can in the bin if it is empty",
        "do not hand me the bottle",
    ],
)
def test_a_goal_that_is_not_wholly_understood_is_refused(goal):
    with pytest.raises(Refused):
        plan(goal)


def changed(view, name, **fields):
    objects = tuple(replace(item, **fields) if item.name == name else item for item in view.scene.objects)
    return replace(view, scene=Scene(objects))


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("put the green pen in the holder", [("Put the green pen in the pen holder.", ONE)]),
        ("hand me the blue pen", [("Hand me the blue pen.", ONE)]),
        ("put the green and white pen away", [("Put the green pen in the pen holder.", ONE)]),
        ("put a pen in the holder", [(PEN, ONE)]),
        ("tidy up except the green pen", [(BOTTLE, ALL), (CAN, ALL), ("Put the blue pen in the pen holder.", ALL)]),
    ],
)
def test_a_colour_narrows_a_skill_to_the_object_that_is_meant(goal, expected):
    view = desk(colours=("blue", "green white"))
    assert steps(goal, view) == expected and not plan(goal, view).unmet


def test_a_colour_that_no_pen_has_is_refused_with_the_colours_that_there_are():
    refused = plan("put the red pen away", desk(colours=("blue", "green")))
    assert not refused.steps and "blue pen, green pen" in refused.unmet[0]


def test_an_open_vocabulary_step_names_the_pen_of_that_colour():
    view = desk(colours=("blue", "green"))
    (step,) = RulePlanner(Brief()).plan("put the green pen in the bin", view, History(view), None).steps
    assert step.instruction == "Put the green pen in the trash bin."


def test_a_skills_colour_word_fits_an_object_whose_colour_was_measured():
    view = changed(desk(), "white box", label="box", colours=("white",), movable=True)
    assert steps("tidy up", view) == [(BOTTLE, ALL), (CAN, ALL), (PEN, ALL)] and not plan("tidy up", view).unmet


UNNAMED = [thing(f"object_{n}", "unknown object", 8 + n, 0.05, movable=False) for n in range(2)]


@pytest.mark.parametrize("planner", [PLANNER, RulePlanner(Brief())], ids=["vocabulary", "any"])
@pytest.mark.parametrize(("goal", "absent"), [("put the mouse in the box", "mouse"), ("put the can in the bin", "bin")])
def test_a_request_for_something_absent_says_what_is_seen(planner, goal, absent):
    view = desk(*UNNAMED)
    view = replace(view, scene=view.scene.without("trash bin"))
    refused = planner.plan(goal, view, History(view), None)
    assert not refused.steps
    assert refused.unmet == (
        f"There is no '{absent}' in the scene. "
        "It holds: pen, pen holder, soda can, water bottle, white box, 2 objects that could not be named.",
    )


def test_cleaning_counts_what_it_could_not_name_and_never_calls_such_a_desk_clean_already():
    cleaning = plan("tidy up", desk(*UNNAMED))
    assert len(cleaning.steps) == 3 and "2 objects" in cleaning.remark and not cleaning.unmet
    only_unnamed = View({}, desk().state, Scene(tuple(UNNAMED)))
    assert "2 objects" in plan("tidy up", only_unnamed).unmet[0]
    assert not plan("put the can away", desk(*UNNAMED)).remark


def test_a_desk_is_not_called_clean_while_a_small_unnamed_thing_lies_on_it():
    pen = SceneObject(
        "object_3", "unknown object", False, Pose((12, 0, 0)), (Shape("box", Pose(), (0.07, 0.006, 0.006)),)
    )
    done = (PlanStep(CAN, ALL),)
    assert not plan("tidy up", View({}, desk().state, Scene(tuple(UNNAMED))), done=done).unmet
    assert "object_3" in plan("tidy up", View({}, desk().state, Scene((*UNNAMED, pen))), done=done).unmet[0]
    cap = replace(pen, name="object_4", pose=Pose((12.14, 0, 0)))
    assert "object_3, object_4" in plan("tidy up", View({}, desk().state, Scene((pen, cap))), done=done).unmet[0]


@pytest.mark.parametrize(("evidence", "place"), [("predicted", HOLDER), ("missing", HOLDER), ("missing", 7)])
def test_no_second_pen_is_taken_in_place_of_one_that_the_cameras_lost(evidence, place):
    now = changed(desk(pens=(place, 6)), "pen_0", evidence=evidence)
    assert steps("put a pen away", now, desk(), failed=(PlanStep(PEN, ONE),)) == []


def test_no_jumble_of_words_moves_an_object_that_it_sets_apart():
    chance, understood = random.Random(0), 0
    words = ["clean", "clear", "put", "away", "everything", "the desk", "the pens", "and", "only", "up", ","]
    negations = ["except", "but not", "but leave", "not", "without", "never", "apart from", "don't touch"]
    for _ in range(6000):
        goal = [*chance.choices(words, k=chance.randint(0, 4))]
        goal.insert(chance.randint(0, len(goal)), f"{chance.choice(negations)} the bottle")
        try:
            planned = steps(" ".join(goal))
        except Refused:
            continue
        understood += bool(planned)
        assert BOTTLE not in dict(planned), goal
    assert understood > 50


def test_a_second_plan_holds_only_what_is_still_to_do():
    one_pen, first = PlanStep(PEN, ONE), desk()
    assert steps("put a pen away", desk(pens=(HOLDER, 6)), first, done=(one_pen,)) == []
    assert steps("put a pen away", desk(), first, done=(one_pen,)) == [(PEN, ONE)]
    assert steps("put a pen away, then put a pen away", desk(pens=(HOLDER, 6)), first) == [(PEN, ONE)]
    assert steps("put the can away", desk(), desk(can=BIN)) == [(CAN, ONE)]
    assert steps("hand me a pen", desk(pens=(5,)), first, done=(PlanStep(GIVE_PEN, ONE),)) == []
    assert steps("wave", done=(PlanStep(WAVE, ONE),)) == []


def test_what_is_in_the_hand_goes_first_and_what_failed_goes_last():
    assert steps("tidy up", desk(tool=(5, 0, 0.005)))[0] == (PEN, ALL)
    assert steps("tidy up", failed=(PlanStep(BOTTLE, ALL),))[-1] == (BOTTLE, ALL)


def test_without_a_scene_only_named_objects_can_be_planned_for():
    assert steps("put the pens away", View()) == [(PEN, ALL)]
    assert steps("put the pens away", View(), done=(PlanStep(PEN, ALL),)) == []
    assert plan("put the blue pen away", View()).unmet
    with pytest.raises(Refused, match="no object poses"):
        plan("tidy up", View())


def test_with_any_instruction_allowed_each_part_of_the_goal_is_a_step_until_it_holds():
    def free(view, *done):
        goal, history = "put the can in the bin and the bottle in the box", History(desk(), done)
        return RulePlanner(Brief()).plan(goal, view, history, None).steps

    can, bottle = free(desk())
    assert (can.instruction, bottle.instruction) == (
        "Put the soda can in the trash bin.",
        "Put the water bottle in the white box.",
    )
    assert free(desk(can=BIN), can) == (bottle,) and free(desk(), can) == (can, bottle)
    assert "no 'cup'" in RulePlanner(Brief()).plan("put the cup in the bin", desk(), History(desk()), None).unmet[0]


def test_an_object_that_comes_into_view_during_the_mission_is_planned_for():
    now = desk()
    first = View({}, now.state, now.scene.without("can"))
    later = plan("Clean the desk", now, first)
    assert CAN in [step.instruction for step in later.steps] and not later.unmet


OPEN = RulePlanner(Brief(VOCABULARY, takes_objects=True, is_open=True))
IN_BIN, IN_HOLDER = Destination("in", "trash bin"), Destination("in", "pen holder")


def open_steps(goal, view=None, first=None, planner=OPEN, **history):
    view = view or desk(colours=("blue", "green"))
    made = planner.plan(goal, view, History(first or view, **history), None)
    assert not made.unmet
    return made.steps


@pytest.mark.parametrize(
    ("goal", "instruction", "subgoal"),
    [
        ("drop the bottle into the bin", "Put the water bottle in the trash bin.", Put(("bottle",), IN_BIN)),
        ("lift the can", "Pick up the soda can.", Hold(("can",))),
        ("give me the can", "Hand me the soda can.", Give(("can",))),
        ("put the green pen away", "Put the green pen in the pen holder.", Put(("pen_1",), IN_HOLDER)),
        ("throw the pens away", "Put every pen in the trash bin.", Put(("pen_0", "pen_1"), IN_BIN, every=True)),
        ("throw the can away", CAN, Put(("can",), IN_BIN)),
    ],
)
def test_in_an_open_mission_any_object_goes_to_any_place_and_the_step_holds_its_data(goal, instruction, subgoal):
    (step,) = open_steps(goal)
    assert (step.instruction, step.grounded.subgoal) == (instruction, subgoal)


def test_an_open_mission_is_tidied_by_its_entries_and_each_step_says_what_stays():
    cleaning = open_steps("tidy up, except the can")
    assert [(step.instruction, step.completion_mode) for step in cleaning] == [(BOTTLE, ALL), (PEN, ALL)]
    assert [step.grounded.left_alone for step in cleaning] == [("can",)] * 2


def test_a_closed_vocabulary_serves_one_of_two_like_objects_only_to_a_skill_that_takes_objects():
    (step,) = open_steps("put pen_1 away", desk(), planner=RulePlanner(Brief(VOCABULARY, takes_objects=True)))
    assert (step.instruction, step.grounded.subgoal) == (PEN, Put(("pen_1",), IN_HOLDER))


def test_two_of_a_kind_are_two_different_objects_and_a_second_plan_means_the_same_ones():
    first = desk(colours=("blue", "green"))
    blue, green = open_steps("throw two pens away", first)
    assert (blue.grounded.subgoal.things, green.grounded.subgoal.things) == (("pen_0",), ("pen_1",))
    now = desk(pens=(BIN, 3.5), colours=("blue", "green"))
    assert open_steps("throw two pens away", now, first, done=(blue,)) == (green,)
    assert open_steps("throw a pen away", desk(pens=(7, 3.5), colours=("blue", "green")), first) == (blue,)


def test_an_offset_is_from_where_the_object_first_was_so_a_second_plan_does_not_move_it_twice():
    table = SceneObject("desk", "desk", False, Pose((4, 0, -0.02)), (Shape("box", Pose(), (5, 1, 0.02)),))
    first = desk(table)
    (step,) = open_steps("move the can 20 cm forward", first)
    assert step.grounded.subgoal.destination.point == pytest.approx((4.2, 0, 0))
    assert open_steps("move the can 20 cm forward", desk(table, can=4.1), first, failed=(step,)) == (step,)
    assert open_steps("move the can 20 cm forward", desk(table, can=4.2), first, done=(step,)) == ()


def test_a_step_that_holds_now_is_planned_if_an_earlier_step_undoes_it():
    goal = "put the can in the box, then put it back in the bin"
    away, back = open_steps(goal, desk(can=BIN))
    assert back.grounded.subgoal == Put(("can",), IN_BIN)
    assert open_steps(goal, desk(can=BIN), desk(can=BIN), done=(away, back)) == ()
