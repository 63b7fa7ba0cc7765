from contextlib import closing

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.mission import Brief, PlanStep, Verdict, VerificationQuery, View
from vla_core.models.client import ModelClient, UnusableReply
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.status import Fault
from vla_verifier.vlm import VlmVerifier, read_verdict

VIEW = View(dict.fromkeys(("main", "wrist"), np.zeros((8, 8, 3), np.uint8)))


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("completed", "completed"),
        ("**Completed.**", "completed"),
        ("The can is on the desk.\nVerdict: continue", "continue"),
        ('Well: ```json\n{"reason": "It is not completed.", "verdict": "Failed"}\n```', "failed"),
    ],
)
def test_a_verdict_is_read_from_json_or_from_a_line_of_its_own(reply, verdict):
    assert read_verdict(reply).verdict == verdict


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "not completed",
        "completed?",
        "The task is completed.",
        "completed\ncontinue",
        'The "verdict" cannot be "completed".',
        '{"verdict": "not completed"}',
        '{"verdict": "completed"} {"verdict": "continue"}',
    ],
)
def test_anything_less_plain_is_no_verdict(reply):
    with pytest.raises(UnusableReply):
        read_verdict(reply)


def judge(answer):
    with serving(answer) as url, closing(ModelClient(ModelSettings(name="m", base_url=url))) as model:
        question = VerificationQuery("ended", PlanStep("Put it away.", "until_clear"), VIEW, VIEW)
        return VlmVerifier(Brief(prompt="My criteria", model=model)).judge(question, Cancellation())


def test_the_model_gets_the_mission_s_prompt_and_labelled_frames():
    seen = []
    assert judge(lambda body: seen.append(body) or {"reason": "Dropped.", "verdict": "failed"}) == Verdict(
        "failed", "Dropped."
    )
    system, user = seen[0]["messages"]
    assert system["content"] == "My criteria" and "until_clear" in user["content"][0]["text"]
    labels = [part["text"] for part in user["content"][1:-1:2]]
    assert labels == ["baseline_main:", "baseline_wrist:", "current_main:", "current_wrist:"]


def test_a_model_that_cannot_be_read_is_an_error_not_a_continue():
    with pytest.raises(Fault, match="cannot judge"):
        judge(lambda body: "Hmm.")
