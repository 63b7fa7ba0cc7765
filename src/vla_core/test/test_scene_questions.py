"""Questions about a scene, answered by rule."""

from dataclasses import replace

import pytest

from vla_core.answering.choices import matching_choice, nearest_count
from vla_core.answering.scene_facts import SceneFacts
from vla_core.answering.scene_questions import answer_about_scene
from vla_core.geometry import Pose
from vla_core.scene import Scene, SceneObject, Shape


def box(name, position, half_size, movable=True, colours=()):
    label = name.rstrip("_12")
    return SceneObject(name, label, movable, Pose(position), (Shape("box", Pose(), half_size),), colours=colours)


PEN = (0.06, 0.005, 0.005)
SCENE = Scene(
    (
        box("desk", (0, 0, -0.02), (0.6, 0.6, 0.02), movable=False),
        box("tray", (0.3, 0.3, 0.005), (0.1, 0.1, 0.005), movable=False),
        box("pen_1", (0.3, 0.3, 0.015), PEN, colours=("blue",)),
        box("pen_2", (0.2, -0.2, 0.005), PEN, colours=("green",)),
        box("screwdriver", (0.2, -0.3, 0.005), PEN, colours=("yellow",)),
    )
)
FACTS = SceneFacts(SCENE, perceived=True)


@pytest.mark.parametrize(
    ("question", "start"),
    [
        ("Where is the screwdriver?", "The yellow screwdriver is on the desk, 10 cm from the green pen."),
        ("where's the blue pen", "The blue pen is on the tray."),
        ("How many pens are left?", "1 out on the table, of 2: the green pen."),
        ("How many pens are there?", "2: "),
        ("What colour is the screwdriver?", "Yellow."),
        ("Is the green pen on the tray?", "No."),
        ("Is there a pen on the tray?", "Yes."),
        ("What is on the tray?", "In or on the tray: the blue pen."),
        ("What do you see?", "I see the blue pen, the green pen and the yellow screwdriver."),
    ],
)
def test_a_plain_question_is_answered_as_seen(question, start):
    answer = answer_about_scene(question, FACTS)
    assert answer.text.startswith(start) and answer.seen


@pytest.mark.parametrize(
    "question",
    [
        "Which pen is not on the tray?",
        "Are there more pens than screwdrivers?",
        "Why is the pen on the tray?",
        "Is the screwdriver sharp?",
        "Could you put the screwdriver on the tray?",
        "How many pens are in the drawer?",
    ],
)
def test_a_question_that_the_rules_cannot_read_gets_no_answer(question):
    assert answer_about_scene(question, FACTS) is None


def test_an_absent_thing_and_a_place_that_no_camera_confirmed_are_guesses():
    absent = answer_about_scene("Where is the stapler?", FACTS)
    assert absent.text.startswith("I see no stapler.") and not absent.seen
    unconfirmed = Scene(tuple(replace(item, evidence="predicted") for item in SCENE.objects))
    assert not answer_about_scene("Where is the screwdriver?", SceneFacts(unconfirmed, perceived=True)).seen


def test_two_pens_that_touch_in_a_holder_are_in_the_holder_and_not_in_each_other():
    upright = (0.005, 0.005, 0.06)
    pens = (box("pen_1", (0, 0, 0.065), upright), box("pen_2", (0.004, 0, 0.065), upright))
    scene = Scene((SCENE["desk"], box("holder", (0, 0, 0.04), (0.04, 0.04, 0.04)), *pens))
    assert answer_about_scene("Where are the pens?", SceneFacts(scene, False)).text == "The pen is in the holder."


def test_a_choice_is_matched_only_if_it_alone_fits_best():
    assert matching_choice("in the bin", ["the tray", "The bin"]) == "The bin"
    assert matching_choice("2", ["one", "two"]) == "two"
    assert matching_choice("pen", ["the blue pen", "the green pen"]) is None
    assert nearest_count(7, ["one", "four"]) == "four"
    assert nearest_count(1, ["one", "several"]) is None
