from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.images import CameraPicture
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import GroundedGoal, Put
from vla_core.mission import Brief, PlanStep, Verdict, VerificationQuery, View
from vla_core.models.client import ModelClient, UnusableReply
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Fault
from vla_verifier.vlm import VlmVerifier, read_verdict

VIEW = View(dict.fromkeys(("main", "wrist"), np.zeros((8, 8, 3), np.uint8)))
CHANGED = View(dict.fromkeys(("main", "wrist"), np.full((8, 8, 3), 200, np.uint8)))
DONE = {"reason": "It is there.", "verdict": "completed"}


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


def judge(answer, prompt="My criteria", **fields):
    question = replace(VerificationQuery("ended", PlanStep("Put it away.", "until_clear"), VIEW, CHANGED), **fields)
    with serving(answer) as url, closing(ModelClient(ModelSettings(name="m", base_url=url))) as model:
        return VlmVerifier(Brief(prompt=prompt, model=model)).judge(question, Cancellation())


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


def request_for(**fields):
    """The text of the one request, and its pictures."""
    seen = []
    judge(lambda body: seen.append(body) or DONE, prompt="", **fields)
    ((_, user),) = [body["messages"] for body in seen]
    text = "\n".join(part["text"] for part in user["content"] if part["type"] == "text")
    return text, [part["image_url"]["url"] for part in user["content"] if part["type"] == "image_url"]


def test_the_model_is_told_the_goal_the_skill_s_report_and_a_confirmed_hand_over():
    text, pictures = request_for(goal="I need a pen", skill_report="Handed pen_1 over.", handovers_confirmed=1)
    assert "I need a pen" in text and "Handed pen_1 over." in text and "A person confirmed" in text
    assert len(pictures) == 3 and "baseline_wrist" not in text
    assert "A person confirmed" not in request_for()[0]
    assert "A person confirmed" in request_for(moment="goal", handovers_confirmed=1)[0]


def test_a_baseline_that_is_the_same_as_the_present_frame_is_not_sent():
    text, pictures = request_for(now=VIEW)
    assert len(pictures) == 2 and "nothing has changed" in text


def test_an_unchanged_scene_is_not_asked_about_again_but_a_changed_one_is():
    earlier = Verdict("continue", "Not yet.")
    assert judge(lambda body: DONE, moment="running", previous=(CHANGED, earlier)) == earlier
    at_the_wrist = View({**CHANGED.frames, "wrist": VIEW.frames["wrist"]})
    assert judge(lambda body: DONE, moment="running", previous=(at_the_wrist, earlier)).verdict == "completed"


def test_the_step_s_objects_are_named_and_drawn_on_the_baseline_alone():
    shapes = (Shape("box", Pose(), (0.1, 0.1, 0.1)),)
    pen = SceneObject("pen_2", "pen", True, Pose((0, 0, 1)), shapes, colours=("green",))
    intrinsics = np.array([[100.0, 0, 80], [0, 100, 60], [0, 0, 1]])
    picture = CameraPicture(np.zeros((120, 160, 3), np.uint8), intrinsics, Pose())
    before = replace(VIEW, scene=Scene((pen,)), picture=picture)

    def request_for_point(x):
        put = Put(("pen_2",), Destination("at", "table", point=(x, 0, 1)))
        return request_for(step=PlanStep("Move it.", "single", grounded=GroundedGoal(put)), before=before)

    text, (baseline, *present) = request_for_point(0.4)
    assert "pen_2 (green pen)" in text and present == request_for()[1][1:]
    assert baseline != request_for_point(-0.4)[1][0]
