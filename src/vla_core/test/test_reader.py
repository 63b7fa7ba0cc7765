"""The reader, with scripted models. Most of them misread on purpose: the checks must not rest on the model."""

import random
from contextlib import closing

import pytest

from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.language.grounding import ground_parts
from vla_core.language.parser import is_readable
from vla_core.language.reading.local_proposer import LocalProposer
from vla_core.language.reading.reader import read_goal
from vla_core.language.reading.reader_model import ReaderModel
from vla_core.language.subgoals import Give, Hold, Put
from vla_core.mission import BUILT_IN_AUTHOR
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Fault, Refused


def solid(name, label, xy, colours=(), half=(0.02, 0.02, 0.02), z=0.0, movable=True):
    return SceneObject(name, label, movable, Pose((*xy, z + half[2])), (Shape("box", Pose(), half),), colours=colours)


def container(name, label, xy):
    walls = [Shape("box", Pose((x, 0, 0.05)), (0.003, 0.06, 0.05)) for x in (-0.06, 0.06)]
    walls += [Shape("box", Pose((0, y, 0.05)), (0.06, 0.003, 0.05)) for y in (-0.06, 0.06)]
    floor = Shape("box", Pose((0, 0, 0.003)), (0.06, 0.06, 0.003))
    return SceneObject(name, label, False, Pose((*xy, 0)), (floor, *walls))


SCENE = Scene(
    (
        solid("desk", "desk", (0, 0), half=(0.6, 0.6, 0.02), z=-0.04, movable=False),
        container("bin", "trash bin", (0.3, -0.3)),
        container("crate", "crate", (0.3, 0.3)),
        solid("wrapper", "wrapper", (0, -0.3)),
        solid("marker_1", "marker", (0, -0.22), ("blue",)),
        solid("marker_2", "marker", (0, 0.22), ("green",)),
        solid("stapler", "stapler", (0, 0.3)),
    )
)
FROM_CAMERAS = Scene((*SCENE.objects, solid("thing", "unknown object", (-0.3, 0))))
VOCABULARY = ("Put the marker in the crate.", "Put the stapler in the crate.", "Put the wrapper in the bin.")
TIDIED = {"wrapper": "bin", "marker_1": "crate", "marker_2": "crate", "stapler": "crate"}


class LocalScript:
    """A local model that writes as much of one command as the grammar allows, and knows some phrases."""

    author = "script"

    def __init__(self, command="", meanings=None):
        self.command = f" {command}"
        self.meanings = meanings or {}

    def open(self, before_loading):
        return LocalProposer(self)

    def choose(self, preamble, text, options, canceled):
        last_line = text.splitlines()[-1]
        if last_line.startswith("Command:"):
            wanted = self.command[len(last_line.removeprefix("Command:")) :]
        else:
            meanings = (label for phrase, label in self.meanings.items() if phrase in last_line)
            wanted = f" {next(meanings, 'missing object')}"
        best = max(options, key=lambda option: len(option) if wanted.startswith(option) else -1)
        return [float(option == best) for option in options]


class LocalGuesser(LocalScript):
    """It chooses at random, and is certain."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def choose(self, preamble, text, options, canceled):
        best = "" if "" in options and self.random.random() < 0.7 else self.random.choice(options)
        return [float(option == best) for option in options]


class NeverOpened:
    def open(self, before_loading):
        raise AssertionError("A model was loaded.")


def read(words, model, perceived=False):
    return read_goal(
        words, FROM_CAMERAS if perceived else SCENE, model, Cancellation(), VOCABULARY, perceived=perceived
    )


def moves(reading):
    """Where each object would go, if the reading were carried out."""
    found = {}
    for subgoal in (goal.subgoal for goal in ground_parts(reading.command, SCENE, VOCABULARY).goals):
        if isinstance(subgoal, Put | Give | Hold):
            to = subgoal.destination.target if isinstance(subgoal, Put) else type(subgoal).__name__
            found |= dict.fromkeys(subgoal.things, to)
    return found


def moves_without_asking(reading):
    try:
        return moves(reading) if reading.command and reading.sure else {}
    except Refused:
        return {}


def without(*names):
    return {name: place for name, place in TIDIED.items() if name not in names}


@pytest.mark.parametrize("words", ["put the stapler in the bin", "tidy up except the markers", "put it down"])
def test_a_plain_command_comes_back_as_it_is_and_loads_no_model(words):
    reading = read(words, NeverOpened())
    assert (reading.command, reading.sure, reading.reader) == (words, True, BUILT_IN_AUTHOR)


@pytest.mark.parametrize(
    ("words", "command", "expected"),
    [
        ("the stapler belongs in the crate, I think", "put the stapler in the crate", {"stapler": "crate"}),
        ("stapler => bin", "put the stapler in the bin", {"stapler": "bin"}),
        ("I really want the green marker", "hand me the green marker", {"marker_2": "Give"}),
        ("please get rid of the garbage", "throw away the garbage", {"wrapper": "bin"}),
        ("I'd like the markers put back", "put away the markers", without("wrapper", "stapler")),
        ("I want a marker in the bin", "put a marker in the bin", {"marker_1": "bin"}),
        (
            "make sure the marker near the stapler ends up in the bin",
            "put the marker that is next to the stapler in the bin",
            {"marker_2": "bin"},
        ),
        (
            "the wrapper goes in the crate and the stapler goes in the bin",
            "put the wrapper in the crate; put the stapler in the bin",
            {"wrapper": "crate", "stapler": "bin"},
        ),
        (
            "would you mind lifting the stapler and dropping it in the bin",
            "pick up the stapler; put the stapler in the bin",
            {"stapler": "bin"},
        ),
        ("don't forget to stash the stapler in the crate", "put the stapler in the crate", {"stapler": "crate"}),
    ],
)
def test_a_reading_that_the_words_bear_out_is_sure(words, command, expected):
    reading = read(words, LocalScript(command))
    assert (reading.sure, reading.reader) == (True, "script"), reading.reason
    assert moves(reading) == expected


def test_slips_and_descriptions_are_replaced_by_names():
    model = LocalScript(meanings={"device for fastening sheets": "stapler"})
    assert moves_without_asking(read("put the device for fastening sheets in teh crate", model)) == {"stapler": "crate"}
    assert moves_without_asking(read("put the wraper in the bni", model)) == {"wrapper": "bin"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("sort this mess out, but never touch the stapler", without("stapler")),
        ("dont move the markers straighten up the rest", without("marker_1", "marker_2")),
        ("declutter, I'm still working with the green marker", without("marker_2")),
        ("straighten up without disturbing the wrapper or the stapler", without("wrapper", "stapler")),
        ("declutter but do not discard anything", without("wrapper")),
    ],
)
def test_what_the_words_protect_is_left_out_though_the_model_takes_everything(words, expected):
    reading = read(words, LocalScript("put away everything"))
    assert moves_without_asking(reading) == expected, reading.reason
    assert set(reading.protected) == set(TIDIED) - set(expected)


@pytest.mark.parametrize(
    "words",
    [
        "Has the stapler gone in the bin?",
        "did you toss the wrapper in the bin",
        "should I put the stapler in the crate",
        "can you see the stapler?",
        "please don't put the stapler in the bin",
        "the stapler must not go in the bin",
        "no need to straighten up",
        "toss the wrapper if it is torn",
        "toss the wrapper in ten minutes",
        "when I have gone, put the stapler in the crate",
    ],
)
def test_questions_prohibitions_and_conditions_are_declined_without_a_model(words):
    reading = read(words, NeverOpened())
    assert not reading.command
    assert reading.reason


@pytest.mark.parametrize(
    "words",
    [
        "the stapler was in the crate",
        "Sam put the stapler in the bin",
        "I just put the stapler in the bin",
        "I came in and put the stapler in the bin",
        "we always toss the wrapper in the bin",
        "I will put the stapler in the crate",
        "stapler in the bin?",
        "do not, whatever happens, put the stapler in the bin",
        "put the stapler in the bin. Actually, don't",
        "put the stapler in the bin later",
        "after lunch, put the stapler in the bin",
        "remind me to put the stapler in the bin",
        "crush the wrapper",
        "no pongas la grapadora en la papelera",
        "zet de stapler niet in de crate",
    ],
)
def test_no_model_can_make_motion_of_words_that_do_not_ask_for_it_now(words):
    commands = ["put the stapler in the bin", "put the stapler in the crate", "throw away the wrapper"]
    for model in [*map(LocalScript, commands), *map(LocalGuesser, range(10))]:
        assert not moves_without_asking(read(words, model))


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("stash the stapler in the crate", "throw away the stapler"),
        ("stash the stapler in the crate", "put the stapler next to the crate"),
        ("stash the stapler in the crate", "pick up the stapler"),
        ("stash the stapler and the wrapper in the crate", "put the stapler in the crate"),
        ("stash the stapler and the torch in the crate", "put the stapler in the crate"),
        ("stash the stapler in the fridge", "put away the stapler"),
        ("stash the torch that is by the stapler in the crate", "put the stapler in the crate"),
        ("stash the torch in the crate", "put the stapler in the crate"),
        ("stash the red marker in the crate", "put the blue marker in the crate"),
        ("stash the marker in the crate", "put the marker in the crate"),
        ("straighten the stapler", "put away everything"),
        ("declutter, but leave my favourite", "put away everything"),
    ],
)
def test_a_reading_that_departs_from_the_words_is_not_carried_out(words, command):
    assert not moves_without_asking(read(words, LocalScript(command)))


def test_a_protected_object_is_in_no_reading_even_an_unsure_one():
    for seed in range(30):
        reading = read("hands off the stapler, but stash the wrapper in the crate", LocalGuesser(seed))
        assert not reading.command or "stapler" not in moves(reading)


def test_an_unsure_reading_is_a_question_in_plain_words():
    reading = read("I am out of staples", LocalScript("hand me the stapler"))
    assert not reading.sure
    assert reading.question == "Did you mean 'Hand me the stapler.'?"


def test_a_plain_command_for_something_absent_comes_back_for_the_usual_refusal():
    reading = read("put the torch in the bin", LocalScript("put the wrapper in the bin"))
    assert (reading.command, reading.reader) == ("put the torch in the bin", BUILT_IN_AUTHOR)


def test_from_cameras_a_name_that_needed_the_model_is_never_sure():
    model = LocalScript(meanings={"pencil": "stapler"})
    reading = read("the pencil goes in the crate", model, perceived=True)
    assert (reading.sure, moves(reading)) == (False, {"stapler": "crate"})


def test_from_cameras_a_plain_command_for_something_absent_loads_no_model():
    assert read("put the pencil in the crate", NeverOpened(), perceived=True).command == "put the pencil in the crate"
    assert moves(read("put the stapelr in the crate", NeverOpened(), perceived=True)) == {"stapler": "crate"}


def test_any_string_of_words_gives_a_reading_that_the_parser_takes():
    words = "the a marker green stapler bin crate not don't put toss in on next to and , ? it except leave 5 cm left é"
    generator = random.Random(0)
    for seed in range(150):
        text = " ".join(generator.choices(words.split(), k=generator.randrange(12)))
        reading = read(text, LocalGuesser(seed))
        assert reading.reason if not reading.command else is_readable(reading.command)


def test_a_goal_that_is_too_long_is_refused_before_a_model_is_loaded():
    with pytest.raises(Refused, match="limit"):
        read("stash it " * 200, NeverOpened())


def test_without_a_model_a_loose_goal_is_declined_with_the_way_to_get_one(monkeypatch):
    monkeypatch.setenv("VLA_READER_MODEL", "none")
    assert "No model" in read("stash the stapler", ReaderModel()).reason
    monkeypatch.delenv("VLA_READER_MODEL")
    monkeypatch.delenv("VLA_MODELS_PYTHON", raising=False)
    assert "setup models" in read("stash the stapler", ReaderModel()).reason


def endpoint_step(name, place):
    def reference(text):
        return {"name": text, "relation": "", "landmarks": []}

    return {"action": "put", "things": [reference(name)], "relation": "in", "places": [reference(place)]}


def read_at_endpoint(words, replies):
    requests = []

    def answer(request):
        requests.append(request)
        return replies[min(len(requests), len(replies)) - 1]

    with (
        serving(answer) as url,
        closing(ReaderModel(lambda: ModelClient(ModelSettings(name="m", base_url=url)))) as model,
    ):
        return read(words, model), requests, model.take_calls()


def test_a_configured_model_reads_by_a_schema_of_the_scenes_names_and_needs_no_logprobs():
    replies = [
        {"phrases": [{"means": "stapler", "sure": True}]},
        {"kind": "steps", "steps": [endpoint_step("the hammer", "the crate")], "sure": True},
        {"kind": "steps", "steps": [endpoint_step("the stapler", "the crate")], "sure": True},
    ]
    reading, requests, calls = read_at_endpoint("I want the fastening gadget in the crate", replies)
    assert moves_without_asking(reading) == {"stapler": "crate"}
    assert reading.reader.startswith("m at ")
    assert [bool(call.problem) for call in calls] == [False, True, False]
    schemas = str([request["response_format"] for request in requests])
    assert "the green marker" in schemas
    assert not any(request.get("logprobs") for request in requests)


def test_a_configured_model_that_swaps_a_thing_and_its_place_is_not_believed():
    reply = {"kind": "steps", "steps": [endpoint_step("the wrapper", "the stapler")], "sure": True}
    reading, _, _ = read_at_endpoint("stash the stapler in the wrapper", [reply])
    assert not reading.sure


def test_a_configured_model_that_is_unsure_asks():
    reply = {"kind": "steps", "steps": [endpoint_step("the stapler", "the crate")], "sure": False}
    reading, _, _ = read_at_endpoint("stash the stapler in the crate", [reply])
    assert (reading.sure, moves(reading)) == (False, {"stapler": "crate"})


@pytest.mark.parametrize("reply", ["Certainly!", {"kind": "steps", "steps": [7], "sure": True}])
def test_a_configured_model_that_never_keeps_to_the_form_is_a_fault(reply):
    with pytest.raises(Fault, match="no usable reply"):
        read_at_endpoint("stash the stapler in the crate", [reply])


class LocalOdds(LocalScript):
    """It gives each phrase the stated probabilities for the labels."""

    def choose(self, preamble, text, options, canceled):
        last_line = text.splitlines()[-1]
        if last_line.startswith("Command:"):
            return super().choose(preamble, text, options, canceled)
        odds = next(odds for phrase, odds in self.meanings.items() if phrase in last_line)
        return [odds.get(option.strip(), 0.0) for option in options]


def test_two_descriptions_in_one_request_are_of_two_objects():
    meanings = {"crinkly": {"stapler": 0.7, "wrapper": 0.3}, "joining": {"stapler": 0.97, "wrapper": 0.03}}
    words = "put the crinkly shiny foil thing and the tool for joining paper in the crate"
    assert moves_without_asking(read(words, LocalOdds(meanings=meanings))) == {"wrapper": "crate", "stapler": "crate"}


def test_a_bare_name_that_the_model_only_mostly_takes_for_an_object_is_asked_about():
    reading = read("put the puncher in the crate", LocalOdds(meanings={"puncher": {"stapler": 0.85, "marker": 0.15}}))
    assert (moves(reading), reading.sure) == ({"stapler": "crate"}, False)


def test_a_thing_is_not_taken_from_where_it_is_to_go():
    meanings = {"wooden": {"crate": 0.7, "desk": 0.3}}
    words = "take the stapler from the big wooden thing and put it in the crate"
    assert "from the desk" in read(words, LocalOdds(meanings=meanings)).command
