import random

import pytest

from vla_core.language.grammar import Placement, parse_instruction, phrase_names_label
from vla_core.status import Refused


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Put the bottle into the white box.", ("bottle", "in", "white box")),
        ("  PLEASE drop a can   inside the bin! ", ("can", "in", "bin")),
        ("pick up the bbq sauce and place it in the basket", ("bbq sauce", "in", "basket")),
        ("grab the bowl, then set it on top of the plate, please", ("bowl", "on", "plate")),
        ("pick the pen up and put it onto the book", ("pen", "on", "book")),
    ],
)
def test_rewordings_give_the_same_placement(text, expected):
    assert parse_instruction(text) == Placement(*expected)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "do not put the can in the bin",
        "dance",
        "put the can",
        "open it and sing, then close it if you can, or not " * 5,
    ],
)
def test_other_sentences_are_not_placements(text):
    assert parse_instruction(text) is None


def test_any_jumble_of_words_is_parsed_or_refused():
    words, chance = ["put", "the", "in", "on", "pick", "up", "and", "place", "it", ",", ".", "can"], random.Random(0)
    parsed = [parse_instruction(" ".join(chance.choices(words, k=chance.randint(0, 9)))) for _ in range(3000)]
    assert {placement.relation for placement in parsed if isinstance(placement, Placement)} == {"in", "on"}
    with pytest.raises(Refused, match="limit is 1000"):
        parse_instruction("put " * 300)


def test_a_phrase_names_a_label_by_its_last_word():
    assert (
        phrase_names_label("box", "white box")
        and phrase_names_label("pens", "pen")
        and phrase_names_label("boxes", "box")
        and phrase_names_label("glasses", "glass")
    )
    assert not (
        phrase_names_label("pen", "pen holder")
        or phrase_names_label("red box", "white box")
        or phrase_names_label("", "box")
    )
