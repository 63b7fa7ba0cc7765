"""The model planner where the skill takes objects."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Give, GoHome, GroundedGoal, Put
from vla_core.mission import Brief, History, Plan, View
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.scene import Scene, SceneObject, Shape
from vla_planner.planners.vlm import VlmPlanner


def block(name, label, xy, side=0.04, movable=True, colours=(), bottom=0.0):
    shape = Shape("box", Pose(), (side / 2, side / 2, 0.01))
    return SceneObject(name, label, movable, Pose((*xy, bottom + 0.01)), (shape,), colours=colours)


TABLE = block("table", "table", (0, 0), side=2, movable=False, bottom=-0.02)
MAT = block("mat", "mat", (0.5, 0), side=0.2, movable=False)
BLUE = block("pen_1", "pen", (0, 0), colours=("blue",))
GREEN = block("pen_2", "pen", (0.2, 0), colours=("green",))
UNKNOWN = block("object_1", "unknown object", (-0.2, 0), movable=False)
FRAMES = {"main": np.zeros((8, 8, 3), np.uint8)}
VIEW = View(FRAMES, scene=Scene((TABLE, MAT, BLUE, GREEN, UNKNOWN)), perceived=True)
ENTRY = "Put the pen on the mat."
OPEN = Brief((ENTRY,), takes_objects=True, is_open=True)
CLOSED = Brief((ENTRY,), takes_objects=True)
ON_MAT = {"rationale": "Asked.", "action": "put", "objects": ["pen_2"], "relation": "on", "targets": ["mat"]}
TO_THE_RIGHT = {"rationale": "Asked.", "action": "put", "objects": ["pen_2"], "relation": "at", "right": 0.1}
BY_ENTRY = {"instruction": ENTRY, "completion_mode": "single", "rationale": "Asked."}
GREEN_ON_MAT = Put(("pen_2",), Destination("on", "mat"), every=True)


def plan(*replies, brief=OPEN, view=VIEW, **history):
    """With the requests."""
    seen, answers = [], iter(replies)
    with (
        serving(lambda body: seen.append(body) or next(answers)) as url,
        closing(ModelClient(ModelSettings(name="m", base_url=url))) as model,
    ):
        planner = VlmPlanner(replace(brief, model=model))
        return planner.plan("the green one", view, History(VIEW, **history), Cancellation()), seen


def test_the_first_request_lists_the_objects_and_the_steps_come_back_as_data():
    others = [{"rationale": "Asked.", "action": "hand_over", "objects": ["pen_2"]}, {**ON_MAT, "action": "go_home"}]
    made, (request,) = plan({"leave_alone": ["pen_1"], "steps": [ON_MAT, *others], "cannot_do": ["No lamp."]})
    assert all(shown in str(request["messages"]) for shown in ("pen_2: pen; colour green", "guesses", ENTRY))
    subgoals = (GREEN_ON_MAT, Give(("pen_2",), every=True), GoHome())
    assert [step.grounded for step in made.steps] == [GroundedGoal(each, left_alone=("pen_1",)) for each in subgoals]
    assert made.steps[0].instruction == "Put the green pen on the mat." and made.unmet == ("No lamp.",)


def test_the_model_may_name_what_the_detector_could_not_and_nothing_else():
    labels = [{"id": "object_1", "label": "a Stapler"}, {"id": "pen_1", "label": "knife"}]
    made, _ = plan({"labels": labels, "steps": [{**ON_MAT, "objects": ["object_1"]}]})
    assert made.labels == (("object_1", "stapler"),) and made.steps[0].instruction == "Put the stapler on the mat."


def test_an_offset_counts_from_where_the_object_stood_at_first():
    halfway = View(FRAMES, scene=Scene((TABLE, replace(GREEN, pose=GREEN.pose.moved((0, 0.05, 0))))))
    for view in (VIEW, halfway):
        made, _ = plan({"steps": [TO_THE_RIGHT]}, view=view, problem="It slipped.")
        assert made.steps[0].grounded.subgoal.destination == Destination("at", "table", point=(0.2, 0.1, 0))


def test_a_point_is_free_once_an_earlier_step_has_cleared_it():
    where_green_is = {**TO_THE_RIGHT, "objects": ["pen_1"], "right": 0, "point": [0.2, 0]}
    made, seen = plan({"steps": [where_green_is]}, {"steps": [ON_MAT, where_green_is]})
    assert "(pen_2) is in the way" in seen[1]["messages"][-1]["content"] and len(made.steps) == 2


@pytest.mark.parametrize(
    ("reply", "lesson"),
    [
        ({"steps": [{**ON_MAT, "objects": ["green pen"]}]}, "The ids are: table, mat, pen_1"),
        ({"steps": [{**ON_MAT, "objects": "pen_2"}]}, '"objects" takes a list of the ids'),
        ({"steps": [{**ON_MAT, "objects": ["object_1"]}]}, "has no label"),
        ({"steps": [{**ON_MAT, "action": "throw"}]}, '"action" takes one of put, push'),
        ({"steps": [{**ON_MAT, "action": "open"}]}, "has no joint"),
        ({"steps": [{**TO_THE_RIGHT, "right": 10}]}, "Points are in metres"),
        ({"steps": [{**TO_THE_RIGHT, "right": float("nan")}]}, '"right" takes'),
        ({"steps": [{**TO_THE_RIGHT, "right": 0, "point": [0, float("inf")]}]}, '"point" takes'),
        ({"steps": [ON_MAT], "leave_alone": ["pen_2"]}, "pen_2, which must be left alone"),
        ({"steps": [BY_ENTRY], "leave_alone": ["pen_1"]}, "pen_1, which must be left alone"),
        ({"steps": [{**BY_ENTRY, "instruction": "Juggle."}]}, 'Give it as an "action"'),
        ({"steps": [ON_MAT], "labels": [{"id": "object_1", "label": "<b>"}]}, "is not a label"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_step_is_sent_back_with_what_would_be_right(reply, lesson):
    made, seen = plan(reply, {"steps": [ON_MAT]})
    assert lesson in seen[1]["messages"][-1]["content"] and made.steps[0].grounded.subgoal == GREEN_ON_MAT


def test_what_was_to_be_left_alone_stays_so_in_a_later_plan():
    first, _ = plan({"leave_alone": ["pen_1"], "steps": [ON_MAT]})
    blue_instead = {"steps": [{**ON_MAT, "objects": ["pen_1"]}]}
    _, seen = plan(blue_instead, {"steps": [ON_MAT]}, failed=first.steps, problem="It slipped.")
    assert "Tried and failed: Put the green pen on the mat. (pen_2)" in str(seen[0]["messages"])
    assert "must be left alone" in seen[1]["messages"][-1]["content"]


def test_a_closed_vocabulary_takes_only_its_entries_but_for_chosen_objects():
    made, seen = plan({"steps": [ON_MAT]}, {"steps": [{**BY_ENTRY, "objects": ["pen_2"]}]}, brief=CLOSED)
    assert len(seen) == 2 and (made.steps[0].instruction, made.steps[0].grounded.subgoal) == (ENTRY, GREEN_ON_MAT)


def test_a_sentence_is_still_a_step_in_an_open_mission():
    made, _ = plan({"steps": [BY_ENTRY, {"rationale": "Asked.", "action": "other", "instruction": "Pick up pen_1."}]})
    assert [step.instruction for step in made.steps] == [ENTRY, "Pick up pen_1."]


def test_an_entry_for_all_of_a_kind_is_grounded_to_all_of_them():
    made, _ = plan({"steps": [{**BY_ENTRY, "completion_mode": "until_clear"}]}, brief=CLOSED)
    assert made.steps[0].grounded.subgoal == replace(GREEN_ON_MAT, things=("pen_1", "pen_2"))


def test_a_cabinet_is_no_container_but_its_drawer_is():
    drawer = replace(block("drawer_1", "drawer", (0.5, 0), side=0.15, movable=False), parent="mat")
    view = View(FRAMES, scene=Scene((*VIEW.scene.objects, drawer)))
    _, seen = plan({"steps": [{**ON_MAT, "relation": "in"}]}, {"steps": [ON_MAT]}, view=view)
    assert "as the target: drawer_1" in seen[1]["messages"][-1]["content"]


def test_the_scene_is_never_shown_where_the_skill_takes_no_objects():
    _, (request,) = plan({"steps": [BY_ENTRY]}, brief=Brief((ENTRY,)))
    assert "pen_1" not in str(request["messages"]) + str(request["response_format"])


def test_no_call_is_made_once_the_goal_is_verified():
    assert plan(goal_verified=True) == (Plan(), [])
