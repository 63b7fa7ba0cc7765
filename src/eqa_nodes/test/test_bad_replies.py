import math

import pytest
from eqa_fixtures import inquiry

from eqa_nodes.inquiry import Answer
from eqa_nodes.prompts import ask_json
from eqa_nodes.reasoners.memory_baselines import BLIND
from vla_core.models.replies import text
from vla_core.models.stand_in import completion
from vla_core.status import Fault


def test_thinking_that_was_cut_off_is_no_answer():
    reply = completion("<think>Crates are often", finish_reason="length")
    with inquiry(lambda _: reply) as asked, pytest.raises(Fault, match="cut off"):
        BLIND.answer(asked)


@pytest.mark.parametrize("value", [None, ["a", "b"], "red " * 200], ids=["null", "list", "long"])
def test_a_field_that_is_no_short_text_is_sent_back_and_at_last_an_error(value):
    with inquiry([{"input": value}] * 3) as asked, pytest.raises(Fault, match="`input` must be a string"):
        ask_json(asked, ["Answer."], input=text(80))


def test_an_answer_without_likelihoods_is_the_choice_that_it_names():
    assert Answer("red").choice_among(("red", "blue")) == 0
    for answer in (Answer("green"), Answer("red", likelihoods=[0.9, math.nan]), Answer("red", likelihoods=[1.0])):
        with pytest.raises(Fault):
            answer.choice_among(("red", "blue"))
