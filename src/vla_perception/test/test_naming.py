import pytest

from vla_perception.naming.queries import MAX_QUERIES, ObjectQuery, queries_in


@pytest.mark.parametrize(
    ("sentence", "queries"),
    [
        ("Put the pen in the pen holder.", [("pen", False), ("pen holder", True)]),
        ("pick up the alphabet soup and place it in the basket", [("alphabet soup", False), ("basket", True)]),
        ("PUT BOTH RED CANS INTO THE LEFT BIN, please", [("can", False), ("bin", True)]),
        ("set the bowl down to the right of the plate", [("bowl", False), ("plate", False)]),
        ("put the bottle of wine in the top drawer of the cabinet", [("wine bottle", False), ("cabinet", False)]),
        ("put the yellow and white mug next to the orange juice", [("mug", False), ("orange juice", False)]),
        ("Hand me the screwdriver", [("screwdriver", False)]),
        ("Clean the desk", []),
        ("", []),
    ],
)
def test_a_sentences_noun_phrases_become_queries(sentence, queries):
    assert queries_in([sentence]) == tuple(ObjectQuery(*query) for query in queries)


def test_the_vocabulary_is_expected_and_a_declared_place_is_not_looked_for():
    queries = queries_in(["put the mug in the bin"], ["Put the can in the bin."], declared=["parts bin"])
    assert queries == (ObjectQuery("mug", False), ObjectQuery("can", False, is_expected=True))


def test_the_number_of_queries_is_bounded():
    assert len(queries_in(f"take the part{number}" for number in range(500))) == MAX_QUERIES
