import random

import pytest

from vla_core.language.parser import is_put_down, is_readable, parse, plainest_commands, same_meaning, sole_command
from vla_core.language.refusals import NotRead
from vla_core.language.subgoals import GoHome, Wave
from vla_core.language.syntax import (
    EVERYTHING,
    Handover,
    Lift,
    NounPhrase,
    Operation,
    Place,
    Placement,
    PutAway,
    Qualifier,
    Section,
    Shift,
    TakeOut,
)
from vla_core.status import Refused

CAN, PEN, BOX = NounPhrase("can"), NounPhrase("pen"), NounPhrase("box")


def put(thing, relation, target, section=None):
    return Placement((thing,), Place(relation, (target,), section))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Put the can into the white box.", put(CAN, "in", NounPhrase("box", colours=("white",)))),
        ("  PLEASE drop a can   inside the box! ", put(CAN, "in", BOX)),
        ("pick up the hot sauce and place it in the box", put(NounPhrase("hot sauce"), "in", BOX)),
        ("grab the can, then set it on top of the box, please", put(CAN, "on", BOX)),
        ("lift the can and set down on the box", put(CAN, "on", BOX)),
        ("Would you pick the pen up and put it onto the box?", put(PEN, "on", BOX)),
        ("put object_3 behind box", put(NounPhrase("object_3"), "back", BOX)),
        ("put the pen in the box's rear compartment", put(PEN, "in", BOX, Section("compartment", "back"))),
        ("put the pen between the can and the box", Placement((PEN,), Place("between", (CAN, BOX)))),
        ("slide the can 40 mm backwards", Shift((CAN,), "back", 0.04, pushed=True)),
        ("move the can to the right by 0.2 m", Shift((CAN,), "right", 0.2)),
        ("tidy the table", PutAway((EVERYTHING,))),
        ("lift the can and throw it out", PutAway((CAN,), discard=True)),
        ("get the pen out of the box", TakeOut((NounPhrase("pen", qualifiers=(Qualifier("from", (BOX,)),)),))),
        ("pass us the pen and the can", Handover((PEN, CAN))),
        ("switch the lamp off", Operation((NounPhrase("lamp"),), "off")),
        ("say hello", Wave()),
        ("return home", GoHome()),
    ],
)
def test_a_plain_command_becomes_its_syntax_tree(text, expected):
    assert sole_command(text) == expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("the pens", NounPhrase("pens", None)),
        ("every pen", NounPhrase("pen", None)),
        ("one of my pens", NounPhrase("pens", 1)),
        ("3 pens", NounPhrase("pens", 3)),
        ("both pens", NounPhrase("pens", 2, is_exact=True)),
        ("the small gray and red can", NounPhrase("can", 1, ("grey", "red"), ("small",))),
        ("the orange", NounPhrase("orange")),
        ("a bottle of red wine", NounPhrase("red wine bottle")),
        ("the roll of tape", NounPhrase("roll of tape")),
        ("the can at the back", NounPhrase("can", qualifiers=(Qualifier("position", position="back"),))),
        ("the can that is not in the box", NounPhrase("can", qualifiers=(Qualifier("in", (BOX,), negated=True),))),
    ],
)
def test_a_noun_phrase_keeps_its_count_colours_and_position(words, expected):
    assert sole_command(f"grab {words}") == Lift((expected,))


@pytest.mark.parametrize(
    "text",
    [
        "put everything in the box apart from the pen and the can",
        "put everything but the pen and the can in the box",
        "put everything in the box, but don't touch the pen and the can",
        "put everything in the box and leave the pen and the can where they are",
    ],
)
def test_an_exception_is_kept_wherever_it_stands(text):
    (clause,) = parse(text)
    assert clause.parses[0].commands == (put(EVERYTHING, "in", BOX),)
    assert clause.parses[0].exceptions == (PEN, CAN)


def test_clauses_come_in_the_order_of_time():
    in_order = [put(CAN, "in", BOX), Wave()]
    assert plainest_commands("wave after putting the can in the box") == in_order
    assert plainest_commands("before you wave, put the can in the box") == in_order
    assert plainest_commands("first put the can in the box; then wave") == in_order
    assert not is_readable("wave, and put the can in the box first")


@pytest.mark.parametrize("text", ["", "dance", "put the can", "put the can in the box and dance", "the can"])
def test_what_is_no_command_is_not_read(text):
    with pytest.raises(NotRead, match="not an instruction"):
        parse(text)


@pytest.mark.parametrize("text", ["put in the box", "wave and put in the box", "open the box and put in the bin"])
def test_only_what_has_just_been_lifted_may_go_unnamed(text):
    assert not is_readable(text)


COMMANDS = (
    *("put the can in the box", "put the pens away", "throw the can away", "tidy up", "clean the desk"),
    *("hand me the pen", "pick up the can", "open the top drawer", "turn on the lamp", "move the can 5 cm left"),
    *("take the pen out of the box", "put it down", "wave", "go home", "tidy up except the pen"),
    *("put the can and the pen on the tray", "grab the can and put it behind the box", "move above the box"),
)
NOT_COMMANDS = {
    "negation": (
        *("do not {}", "don't {}", "dont {}", "never {}", "no need to {}", "please don\u2019t {}", "could you not {}"),
        *("{}, not", "{} or not", "{}. No, wait", "{} never", "you must not {}", "wave, but do not {}", "stop, {}"),
    ),
    "condition": (
        *("if it is dirty, {}", "{} if it is dirty", "{} unless I say so", "{} only if possible", "{} or wave"),
        *("{} provided the lid is off", "{} as long as nobody minds", "{} in case of rain", "maybe {}", "{} maybe"),
    ),
    "question": ("{}?", "did you {}", "should I {}", "why {}", "how do you {}", "can it {}", "what if you {}"),
    "statement": ("I will {}", "I {}", "they {}", "my son said {}", "'{}' is a command", "{} is what he said"),
    "time": (
        *("{} tomorrow", "{} later", "{} tonight", "{} in 10 minutes", "{} in an hour", "{} at 5", "{} at five"),
        *("{} at 5pm", "{} at 17:30", "{} at noon", "{} on Monday", "{} in the morning", "{} by the evening"),
        *("{} when I am gone", "{} after lunch", "{} before I return", "{} once I leave", "{} every day"),
        *("{} after I open the door", "{} until it rings", "in two minutes {}", "tomorrow, {}", "{} next week"),
        *("{} in a second", "{} in a bit", "{} at lunch", "{} during the break", "{} at the weekend", "{} sometime"),
    ),
}


@pytest.mark.parametrize("kind", NOT_COMMANDS)
def test_a_negation_condition_question_statement_or_time_is_never_read_as_a_command(kind):
    chance = random.Random(0)
    assert all(map(is_readable, COMMANDS))
    for frame in NOT_COMMANDS[kind]:
        for command in COMMANDS:
            text = frame.format(command)
            assert not is_readable(text), text
            longer = chance.choice((" and ", ", then ", ". ")).join(chance.sample([text, chance.choice(COMMANDS)], 2))
            assert not is_readable(longer), longer


def test_a_function_word_put_anywhere_in_a_command_is_never_skipped():
    for command in COMMANDS:
        words = command.split()
        for stray in ("not", "never", "if", "unless", "when", "was", "or", "without"):
            for index in range(len(words) + 1):
                text = " ".join([*words[:index], stray, *words[index:]])
                assert not same_meaning(text, command), text


def test_any_jumble_of_words_is_parsed_or_not_read():
    words = ["put", "the", "in", "on", "pick", "up", "and", "place", "it", ",", ".", "can", "but", "2", "of", "\u00b2"]
    chance = random.Random(0)
    jumbles = [" ".join(["put", *chance.choices(words, k=chance.randint(0, 8))]) for _ in range(3000)]
    placements = [command for command in map(sole_command, jumbles) if isinstance(command, Placement)]
    assert {placement.place.relation for placement in placements} == {"in", "on"}


def test_the_number_of_parses_and_the_length_of_a_sentence_are_limited():
    (clause,) = parse("put can" + " on can" * 19)
    assert len(clause.parses) == 64
    assert not is_readable("put can" + " on can" * 20)
    with pytest.raises(Refused, match="limit is 1000"):
        parse("put " * 300)


def test_two_wordings_of_one_command_have_the_same_meaning():
    assert same_meaning("Clean the desk.", "put everything away")
    assert same_meaning("Juggle!", "juggle")
    assert not same_meaning("clean the desk", "clean the desk except the can")
    assert not same_meaning("put a pen away", "put the pens away")
    assert not same_meaning("juggle", "dance")


def test_putting_down_is_a_goal_only_without_a_place():
    assert all(map(is_put_down, ["Put it down.", "let go", "set the red pen down"]))
    assert not any(map(is_put_down, ["put it down on the box", "put down the pen in the box", "put it down and wave"]))
