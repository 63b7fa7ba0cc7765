"""Open-set labelling, with a namer whose logits each test states."""

import numpy as np
import pytest
from PIL import Image

from vla_perception.naming.crops import ObjectCrop
from vla_perception.naming.labelling import NamingSubject, OpenSetLabeller
from vla_perception.naming.phrase_embeddings import PhraseEmbeddings
from vla_perception.naming.queries import ObjectQuery
from vla_perception.naming.taught_objects import TaughtObjects

CAN_SIZE, BIN_SIZE, CUP_SIZE = (0.06, 0.06, 0.1), (0.18, 0.18, 0.15), (0.08, 0.08, 0.1)
PEN_SIZE = (0.012, 0.012, 0.14)


class TableNamer:
    """A picture of the grey level n has the logits `looks[n]`, and 0 for any other phrase."""

    model = "table"

    def __init__(self, looks):
        self.looks = looks
        self.pictures = 0
        self.phrases = 0

    def embed_pictures(self, pictures):
        self.pictures += len(pictures)
        return np.eye(len(self.looks))[[picture[128, 128, 0] for picture in pictures]]

    def embed_phrases(self, phrases):
        self.phrases += len(phrases)
        return np.array([[logits.get(phrase, 0.0) + 1e-3 for logits in self.looks] for phrase in phrases])


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def crop(look, area=0.01):
    return ObjectCrop.of(np.full((20, 20, 3), look, np.uint8), np.pad(np.ones((10, 10), bool), 5), area)


def subject(look, size=CAN_SIZE, structure=""):
    return NamingSubject(look, {0: crop(look)}, np.array(size), structure)


def labeller_of(namer, photos=None):
    labeller = OpenSetLabeller(namer, PhraseEmbeddings(namer), TaughtObjects(namer, photos))
    return lambda subjects, queries: [label.phrase for label in labeller(subjects, queries)]


def labels(looks, *phrases, subjects=None, is_container=False):
    subjects = subjects or [subject(index) for index in range(len(looks))]
    return labeller_of(TableNamer(looks))(subjects, [ObjectQuery(phrase, is_container) for phrase in phrases])


def test_the_best_of_the_words_asked_for_is_no_name_if_an_everyday_word_fits_better():
    can = {"soda can": 17, "flashlight": 13}
    assert labels([can], "flashlight") == [""]
    assert labels([can], "flashlight", "can") == ["can"]


def test_a_close_second_is_accepted_for_one_object_only():
    assert labels([{"glue stick": 15, "marker": 14.5}, {"crayon": 15, "marker": 14.2}], "marker") == ["marker", ""]


def test_every_object_that_a_phrase_wins_takes_it():
    assert labels([{"soup can": 18}, {"tuna can": 14}, {"apple": 16}], "can") == ["can", "can", ""]


def test_a_phrase_gives_up_an_object_that_it_only_just_won_if_it_has_a_better_one():
    can, bottle = {"soda can": 18}, {"spray can": 15, "bottle": 14.8}
    assert labels([can, bottle], "can", "bottle") == ["can", "bottle"]
    assert labels([bottle], "can", "bottle") == ["can"]
    assert labels([can, {"spray can": 15, "bottle": 13}], "can", "bottle") == ["can", "can"]


def test_an_open_container_is_not_named_after_the_bottle_in_front_of_it():
    looks = [{"bottle": 12, "bin": 11}, {"bottle": 17}]
    assert labels(looks, "bin", "bottle", subjects=[subject(0, BIN_SIZE, "open"), subject(1)]) == ["bin", "bottle"]


def test_a_patch_of_a_few_pixels_gets_no_name():
    speck = ObjectCrop.of(np.zeros((20, 20, 3), np.uint8), np.pad(np.ones((6, 6), bool), 7), 0.001)
    assert labels([{"can": 18}], "can", subjects=[NamingSubject(0, {0: speck}, np.array(CAN_SIZE))]) == [""]


def test_a_label_comes_with_its_close_rivals_and_an_unnamed_object_with_its_likeliest_names():
    namer = TableNamer([{"pen": 15, "pencil": 14.5, "straw": 9}, {"apple": 16, "peach": 14, "pear": 12, "mango": 8}])
    labeller = OpenSetLabeller(namer, PhraseEmbeddings(namer), TaughtObjects(namer))
    pen, fruit = labeller([subject(0), subject(1)], [ObjectQuery("pen", False)])
    assert pen == ("pen", pytest.approx(1 / (1 + np.exp(-0.5))), ("pencil",))
    assert (fruit.phrase, fruit.runners_up) == ("", ("apple", "peach", "pear"))


def test_goods_are_found_by_their_package():
    soup = {"soup can": 18, "tin can": 18, "lentil soup can": 17, "lentil soup": 9, "tuna can": 14}
    assert labels([soup], "lentil soup") == ["lentil soup"]
    assert labels([soup], "tuna") == [""]


def test_of_two_nested_phrases_an_object_takes_the_fuller():
    assert labels([{"soda can": 16, "can": 17}], "can", "soda can") == ["soda can"]


def test_size_tells_two_containers_apart_that_look_alike():
    looks = [{"bin": 11, "pen holder": 11.5}, {"bin": 11.5, "pen holder": 11}]
    subjects = [subject(0, BIN_SIZE, "open"), subject(1, CUP_SIZE, "open")]
    assert labels(looks, "bin", "pen holder", subjects=subjects, is_container=True) == ["bin", "pen holder"]


def test_a_solid_rival_does_not_count_against_a_container_that_is_seen_to_be_open():
    looks = [{"wooden board": 14, "bin": 11}]
    assert labels(looks, "bin", subjects=[subject(0, BIN_SIZE)]) == [""]
    assert labels(looks, "bin", subjects=[subject(0, BIN_SIZE, "open")]) == ["bin"]


def test_a_name_does_not_pass_to_a_look_alike_when_its_object_leaves():
    labeller = labeller_of(TableNamer([{"pen": 16}, {"pencil": 15, "pen": 14.4}]))
    pen, pencil = subject(0), subject(1)
    assert labeller([pen, pencil], [ObjectQuery("pen", False)]) == ["pen", ""]
    assert labeller([pencil], [ObjectQuery("pen", False)]) == [""]


def test_a_second_camera_is_consulted_only_in_doubt_and_no_crop_is_embedded_twice():
    namer = TableNamer([{"apple": 14, "lemon": 12}, {"lemon": 18, "apple": 8}, {"sponge": 18}])
    doubtful = NamingSubject("doubtful", {0: crop(0), 1: crop(1)}, np.array(CAN_SIZE))
    plain = NamingSubject("plain", {0: crop(2), 1: crop(2)}, np.array(CAN_SIZE))
    labeller = labeller_of(namer)
    for _ in range(2):
        assert labeller([doubtful, plain], [ObjectQuery("lemon", False)]) == ["lemon", ""]
    assert namer.pictures == 3


def test_a_taught_object_is_known_by_its_photos_and_not_by_its_words(tmp_path):
    (tmp_path / "photos/mug").mkdir(parents=True)
    Image.new("RGB", (40, 30), (1, 1, 1)).save(tmp_path / "photos/mug/1.png")
    labeller = labeller_of(TableNamer([{"mug": 18}, {"vase": 18}]), tmp_path / "photos")
    assert labeller([subject(0), subject(1)], [ObjectQuery("mug", False)]) == ["", "mug"]


def test_the_vocabulary_is_embedded_again_only_if_its_cache_is_damaged_or_the_model_has_changed(tmp_path):
    def phrases_embedded(looks):
        namer = TableNamer(looks)
        assert len(PhraseEmbeddings(namer).everyday) > 500
        return namer.phrases

    assert phrases_embedded([{"mug": 9}, {}]) > 500
    assert phrases_embedded([{"mug": 9}, {}]) == 1
    assert phrases_embedded([{}, {"mug": 9}]) > 500
    (cached,) = tmp_path.rglob("*.npy")
    cached.write_bytes(cached.read_bytes()[:200])
    assert phrases_embedded([{}, {"mug": 9}]) > 500


def test_a_thing_as_thin_as_a_pen_is_no_can_whatever_stands_before_it():
    looks = [{"can": 12, "pipe": 12, "pen": 11.5}]
    assert labels(looks, "can", "pen", subjects=[subject(0, PEN_SIZE, "slender")]) == ["pen"]
    assert labels(looks, "can", subjects=[subject(0, PEN_SIZE, "slender")]) == [""]


def test_each_thing_of_a_mission_gets_an_object_although_the_pen_holder_looks_more_like_a_can_or_a_bin():
    holder = {"tin can": 12, "trash bin": 14.3, "pen holder": 9.8}
    labeller = labeller_of(TableNamer([holder, {"soda can": 15, "chips tube": 15.2}, {"bucket": 13, "bin": 11.9}]))
    subjects = [subject(0, CUP_SIZE, "open"), subject(1), subject(2, BIN_SIZE, "open")]
    queries = [ObjectQuery(phrase, phrase != "can", is_expected=True) for phrase in ("can", "bin", "pen holder")]
    assert labeller(subjects, queries) == ["pen holder", "can", "bin"]


def test_a_pen_keeps_its_twins_name_although_depth_doubles_its_width():
    namer = TableNamer([{"pen": 12}, {"pen": 7, "marker": 14}])  # mixed below: 15.5 and 7, then 13 and 14
    namer.embed_pictures = lambda pictures: np.array([[1, 0.5], [0.5, 1]])[[each[128, 128, 0] for each in pictures]]
    subjects = [subject(0, PEN_SIZE, "slender"), subject(1, (0.012, 0.024, 0.14), "slender")]
    assert labeller_of(namer)(subjects, [ObjectQuery("pen", False)]) == ["pen", "pen"]


def test_a_name_whose_object_is_hidden_does_not_take_one_that_fits_another_name_better():
    labeller = labeller_of(TableNamer([{"pen": 16}, {"crayon": 15, "pen": 14.2, "screwdriver": 12.7}]))
    queries = [ObjectQuery(phrase, False, is_expected=True) for phrase in ("pen", "screwdriver")]
    assert labeller([subject(0, PEN_SIZE, "slender"), subject(1, PEN_SIZE, "slender")], queries) == ["pen", "pen"]
