"""Only the first answer to an open prompt counts."""

import pytest

from vla_core.cancellation import Cancellation
from vla_ros.operator_prompts import OperatorPrompts, PromptWithdrawn


def test_a_withdrawn_prompt_cannot_be_approved():
    prompts = OperatorPrompts()

    def withdraw_and_approve():
        assert prompts.withdraw() and not prompts.give("plan", True)

    with pytest.raises(PromptWithdrawn):
        prompts.wait("plan", withdraw_and_approve, Cancellation())


def test_an_approved_prompt_cannot_be_withdrawn():
    prompts = OperatorPrompts()

    def approve_and_withdraw():
        assert not prompts.give("another plan", True)
        assert prompts.give("plan", True) and not prompts.withdraw()

    assert prompts.wait("plan", approve_and_withdraw, Cancellation())
    assert not prompts.give("plan", True) and not prompts.withdraw()
