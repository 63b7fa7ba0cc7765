import pytest

from vla_perception.naming.queries import MOST_KINDS, ObjectQuery, kinds_in
from vla_perception.naming.size_priors import doubt


@pytest.mark.parametrize(
    ("sentence", "kinds"),
    [
        ("Put the pen in the pen holder.", [("pen", False), ("pen holder", True)]),
        ("pick up the alphabet soup and place it in the basket", [("alphabet soup", False), ("basket", True)]),
        ("PUT BOTH RED CANS INTO THE LEFT BIN, please", [("can", False), ("bin", True)]),
        ("set the bowl down to the right of the plate", [("bowl", False), ("plate", False)]),
        ("Hand me the screwdriver", [("screwdriver", False)]),
        ("Clean the desk", []),
        ("", []),
    ],
)
def test_the_things_of_a_sentence_are_found(sentence, kinds):
    assert kinds_in([sentence]) == tuple(ObjectQuery(*kind) for kind in kinds)


def test_the_number_of_kinds_is_bounded():
    assert len(kinds_in(f"take the part{number}" for number in range(500))) == MOST_KINDS


def test_a_size_that_does_not_suit_a_word_counts_against_it():
    assert doubt("pen", 0.14, 0.012, hollow=False) == 0 == doubt("widget", 0.2, 0.1, hollow=False)
    assert doubt("pen", 0.2, 0.1, hollow=False) > 4 and doubt("coffee mug", 0.09, 0.06, hollow=False) > 4
