import json
from contextlib import closing

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.mission import Brief, History, Plan, PlanStep, View
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.status import Failed
from vla_planner.planners.vlm import VlmPlanner

CAN, PEN = "Put the can in the bin.", "Hand me the pen."
STEP = {"step": 1, "instruction": CAN, "completion_mode": "single", "rationale": "It is there."}
GOOD, PLAN = json.dumps({"steps": [STEP]}), Plan((PlanStep(CAN, "single"),))
VIEW = View(dict.fromkeys(("main", "wrist"), np.zeros((8, 8, 3), np.uint8)))


def plan(*answers, prompt="", seen=None, **history):
    seen = [] if seen is None else seen

    def answer(body):
        seen.append(body["messages"])
        return answers[min(len(seen), len(answers)) - 1]

    with serving(answer) as url, closing(ModelClient(ModelSettings(name="m", base_url=url))) as model:
        planner = VlmPlanner(Brief((CAN, PEN), prompt, model))
        return planner.plan("tidy up", VIEW, History(VIEW, **history), Cancellation())


@pytest.mark.parametrize(
    "reply", [GOOD, f"```json\n{GOOD}\n```", f"Sure [1]! Here is the {{plan}}:\n{GOOD}\nGood luck.", [STEP]], ids=str
)
def test_a_plan_is_read_with_or_without_prose_round_it(reply):
    assert plan(reply) == PLAN


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"steps": [STEP, {**STEP, "instruction": "Pour the coffee."}]}, "Step 2: 'Pour the coffee.' is not in"),
        ({"steps": [{**STEP, "instruction": CAN.lower()}]}, f"The nearest is '{CAN}'"),
        ({"steps": [{**STEP, "completion_mode": ["twice"]}]}, "completion_mode"),
        ({"steps": [{**STEP, "rationale": " "}]}, "rationale"),
        ({"steps": [CAN]}, "not an object"),
        ({"steps": [STEP] * 51}, "at most 50"),
        ({"steps": [], "cannot_do": 3}, "list of sentences"),
        ("I would put the can in the bin.", "no JSON"),
        (GOOD[:-2], "no JSON"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_invalid_plan_is_sent_back_with_the_reason(reply, reason):
    seen = []
    assert plan(reply, GOOD, seen=seen) == PLAN and reason in seen[1][-1]["content"]


def test_a_model_that_keeps_inventing_steps_gives_no_plan():
    with pytest.raises(Failed, match="no usable reply in 3 tries"):
        plan({"steps": [{**STEP, "instruction": "Dance."}]})


def test_an_empty_plan_means_impossible_unless_the_model_says_that_nothing_is_left_out():
    assert plan({"steps": []}).unmet and plan("[]").unmet
    assert plan({"steps": [], "cannot_do": []}) == Plan()
    assert plan({"steps": [STEP], "cannot_do": ["No laptop."]}) == Plan(PLAN.steps, ("No laptop.",))


def test_the_prompt_is_the_mission_s_with_the_vocabulary_in_it():
    seen = []
    plan(GOOD, prompt="Before {tasks_yaml_injected_here} after", seen=seen)
    plan(GOOD, prompt="No marker", seen=seen)
    listed = f"tasks:\n- instruction: {CAN}\n- instruction: {PEN}\n"
    assert [messages[0]["content"] for messages in seen] == [f"Before {listed} after", f"No marker\n\n{listed}"]
    assert [part["type"] for part in seen[0][1]["content"]].count("image_url") == 2


def test_a_verified_step_is_planned_again_only_after_an_objection():
    seen = []
    assert plan(GOOD, done=PLAN.steps) == Plan()
    assert plan(GOOD, done=PLAN.steps, problem="It fell out.", seen=seen) == PLAN and "It fell out." in str(seen)
