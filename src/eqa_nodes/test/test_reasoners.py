import json
from types import SimpleNamespace

import numpy as np
import pytest
from eqa_fixtures import CRATE, Room, inquiry, likely

from eqa_nodes import early_stopping
from eqa_nodes.exploration import CoverageStrategy, Exploration
from eqa_nodes.frontier_marks import marked_view
from eqa_nodes.inquiry import Answer, Shot
from eqa_nodes.mapping.kernels import FREE, OCCUPIED
from eqa_nodes.prompts import answer_from, choice_likelihoods, was_seen
from eqa_nodes.reasoners.explore_eqa import EXPLORE_EQA
from eqa_nodes.reasoners.frontier import FRONTIER
from eqa_nodes.reasoners.grapheqa import GRAPHEQA
from eqa_nodes.reasoners.graphpad import GRAPHPAD
from eqa_nodes.reasoners.tooleqa import TOOLEQA
from vla_core.answering.question_parsing import mentioned_objects
from vla_core.images import decode_image
from vla_core.sites import BENCHMARK_CAMERAS
from vla_core.status import Refused

COLOURS = ("blue", "red")
GREY = [Shot(f"shot {number}", np.full((30, 40, 3), number, np.uint8)) for number in range(3)]


def agreeable(text):
    return (
        likely(A=0.6, B=0.3, C=0.1)
        if "letter" in text or "marked" in text
        else likely(yes=0.9, no=0.1, red=0.9, blue=0.1)
    )


@pytest.mark.parametrize("small", [1000, 0], ids=["searching everywhere", "by what places last offered"])
def test_coverage_maps_the_walls_the_crate_and_the_floor_between(monkeypatch, small):
    monkeypatch.setattr("eqa_nodes.mapping.viewpoints.SMALL_MAP_VIEWPOINTS", small)
    with inquiry(agreeable, walker=Room()) as asked:
        (walk := Exploration(asked)).run(CoverageStrategy())
    floor, points = walk.floor, np.random.default_rng(0).uniform((0.2, 0.2), (5.3, 4.8), (500, 2))
    assert np.mean(floor.states[tuple(floor.cell(points).T)] == FREE) > 0.95
    occupied = floor.point(np.argwhere(floor.states == OCCUPIED))
    inside = occupied[np.all((occupied > 0.15) & (occupied < (6.85, 4.85)), axis=1)]
    np.testing.assert_allclose([inside.min(axis=0), inside.max(axis=0)], CRATE[:, :2], atol=0.16)
    assert len(occupied) - len(inside) > 200 and len(walk.steps) < walk.budget


def test_frontier_answers_from_where_the_thing_shows_and_stops_there_if_calibrated():
    looks = []
    for stop_at in (1.0, 0.5):
        with inquiry(agreeable, choices=COLOURS, walker=Room(), stop_at=stop_at) as asked:
            answer = FRONTIER.answer(asked)
        assert answer.text == "red" and (answer.evidence[-1].rgb[..., 0] > 200).mean() > 0.1
        looks.append(asked.walker.looks)
    assert looks[1] < looks[0]


def test_a_thing_that_never_showed_is_denied_whatever_the_model_affirms():
    with inquiry(
        agreeable, "Is there a piano anywhere?", ("Yes", "No, there is not"), walker=Room(), max_steps=3
    ) as asked:
        answer = FRONTIER.answer(asked)
    assert (answer.text, answer.seen) == ("No, there is not", False)


def test_a_thing_that_shows_in_many_views_is_counted_once():
    with inquiry(agreeable, "How many crates do we have?", ("two", "one", "none"), walker=Room()) as asked:
        answer = FRONTIER.answer(asked)
    assert (answer.text, answer.seen, len(answer.evidence)) == ("one", True, 1)


def test_the_colour_of_a_thing_that_never_showed_is_a_guess():
    with inquiry(agreeable, "What color is the piano?", COLOURS, walker=Room(), max_steps=3) as asked:
        assert FRONTIER.answer(asked).seen is False


def test_a_level_camera_explores_too():
    with inquiry(agreeable, choices=COLOURS, walker=Room(BENCHMARK_CAMERAS["express"])) as asked:
        answer = FRONTIER.answer(asked)
    assert answer.seen and (answer.evidence[-1].rgb[..., 0] > 200).mean() > 0.1


def test_a_model_is_shown_the_frontiers_with_their_bearings_and_the_steps_left():
    class FirstView(CoverageStrategy):
        def assess(self, exploration):
            self.view = marked_view(exploration)
            return Answer("")

    with inquiry(agreeable, walker=Room(), max_steps=9) as asked:
        Exploration(asked).run(strategy := FirstView())
    _, picture, listing, budget = strategy.view.parts
    assert budget == "Steps left: 8 of 9."
    assert (decode_image(picture).min(axis=2) > 240).any()  # the room has nothing white
    for (letter, viewpoint), line in zip(strategy.view.frontiers.items(), listing.splitlines()[1:], strict=True):
        leftwards = 1.5 - viewpoint.goal.y - np.sin(viewpoint.goal.yaw)  # the robot faces -x
        assert line.startswith(letter) and ("right" if leftwards > 0 else "left") not in line


def test_explore_eqa_needs_only_the_model():
    heard = []
    with inquiry(
        lambda text: heard.append(text) or agreeable(text), choices=COLOURS, walker=Room(), max_steps=4
    ) as asked:
        asked.finder = None
        assert EXPLORE_EQA.answer(asked).likelihoods == pytest.approx([0.1, 0.9])
    assert any("marked direction" in text for text in heard)


def test_tooleqa_walks_locates_crops_and_answers():
    def call(tool, given, image):
        return {"thought": "so", "tool": tool, "input": given, "image": image}

    calls = [call("locate_2d", "crate", "step 1"), call("go_next", "A", "step 1")]
    calls += [call(tool, "crate", "step 2") for tool in ("locate_3d", "crop")]
    calls += [
        call("visual_question", "Colour?", "step 2, cropped"),
        call("final_answer", "It is red.", "step 2, cropped"),
    ]
    room = Room()
    walk = room.look
    room.look = lambda goal: walk(goal and goal._replace(x=3.0, y=2.0, yaw=0.5))
    with inquiry(calls, walker=room) as asked:
        answer = TOOLEQA.answer(asked)
    assert (answer.text, answer.evidence[-1].name) == ("It is red.", "step 2, cropped")
    assert asked.notes[1] == "no crate is there" and asked.notes[4].startswith("centre [5.")


def test_tooleqa_needs_one_call_for_a_view_and_sees_it():
    heard = []

    def reply(text):
        heard.append(text)
        tool = "go_next" if len(heard) < 4 else "best_guess"
        return json.dumps({"thought": "so", "tool": tool, "input": "A", "image": f"step {len(heard)}"})

    with inquiry(reply, walker=Room()) as asked:
        assert TOOLEQA.answer(asked).seen is False
    assert len(heard) == asked.walker.looks == 4
    assert all(text.count("<picture>") == 1 and "Steps left" in text for text in heard)


def test_grapheqa_goes_to_a_thing_of_its_graph_which_it_keeps_once():
    calls = [
        {"reason": "so", "certain": "no", "go_to": name}
        for name in ("frontier A", "frontier A", "frontier A", "frontier A", "crate 1", "crate 1")
    ]
    with inquiry([*calls, {"reason": "so", "certain": "yes", "go_to": "frontier A"}], walker=Room()) as asked:
        assert GRAPHEQA.answer(asked).text == "red"
    assert asked.notes[-1] == "crate 1: in room 1"
    assert np.hypot(*(CRATE.mean(axis=0)[:2] - asked.walker.stand[:2])) < 2.5


def test_graphpad_notes_what_it_asks_about_a_frame():
    room = Room()
    shots = [room.look(room.stand._replace(x=3, yaw=yaw)) for yaw in (3, 3.1, 3.2, 0.5, 3.3, 3.4)]
    calls = [
        {"tool": tool, "frame": "step 4", "query": "What color is the crate?"} for tool in ("analyze_frame", "answer")
    ]
    with inquiry(calls, memory=SimpleNamespace(spread=lambda count: shots)) as asked:
        assert shots[3] in GRAPHPAD.answer(asked).evidence
        assert asked.notes[-1] == "crate 1: seen in step 4; note from step 4: red"


@pytest.mark.parametrize(
    ("reply", "text", "cited"),
    [
        ("In the bin.\nFrames: 3 and 1", "In the bin.", [0, 2]),
        ("<think>hm</think>Two. (frame: 2)", "Two.", [1]),
        ("Picture frames", "Picture frames", [0, 1, 2]),
        ("Red\nFrames: 9", "Red", [0, 1, 2]),
    ],
)
def test_an_answer_cites_the_frames_it_names_or_else_all(reply, text, cited):
    with inquiry(lambda _: reply) as asked:
        answer = answer_from(asked, GREY)
    assert (answer.text, answer.evidence) == (text, [GREY[index] for index in cited])


@pytest.mark.parametrize(
    ("reply", "is_in_sight", "seen"),
    [("Red\nFrames: 2", "no", True), ("Red\nFrames: none", "yes", False), ("Red", "yes", True), ("Red", "no", False)],
)
def test_an_answer_was_seen_if_it_cites_frames_or_else_if_they_show_its_subject(reply, is_in_sight, seen):
    with inquiry(lambda text: is_in_sight if "Can you see the crate?" in text else reply) as asked:
        assert was_seen(asked, answer_from(asked, GREY)) is seen
        assert not was_seen(asked, answer_from(asked, []))


def test_choices_that_begin_alike_go_by_letter():
    with inquiry(agreeable) as asked:
        assert choice_likelihoods(asked, [], "Where?", ("in the red box", "in the blue box")) == pytest.approx(
            [2 / 3, 1 / 3]
        )


def test_the_calibrated_threshold_keeps_the_true_answer_as_often_as_promised():
    draws = np.random.default_rng(0).beta(1, 3, (2000, 20))
    assert np.mean([row[-1] <= early_stopping.conformal_threshold(row[:-1], 0.2) for row in draws]) == pytest.approx(
        0.8, abs=0.025
    )
    with pytest.raises(Refused, match="at least 9"):
        early_stopping.conformal_threshold([0.1] * 8, 0.1)


@pytest.mark.parametrize(
    ("question", "things"),
    [
        ("Where did the pen end up?", ["pen"]),
        ("What is the colour of my teddy bear?", ["teddy bear"]),
        ("How many chairs are next to the dining table?", ["chairs", "dining table"]),
        ("Is there an umbrella in the house?", ["umbrella"]),
        ("Why?", ["Why"]),
    ],
)
def test_a_questions_subject_comes_first(question, things):
    assert mentioned_objects(question) == things
