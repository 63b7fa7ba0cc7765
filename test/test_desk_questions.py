"""Questions to a running desk, and about the bag of its mission."""

import json

import numpy as np
import pytest
from graphs import NEVER, Watcher, eventually, live

from eqa_nodes.memory.mission_questions import answer_about_mission
from eqa_nodes.memory.recordings import RecordedMemory
from vla_core.models.stand_in import serving
from vla_core.status import Code
from vla_interfaces.action import AnswerQuestion, RunMission
from vla_ros.clients import BlockingActionClient
from vla_runs.run_folder import RunFolder


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A graph that has put the can in the bin, and the bag of that mission."""
    out = tmp_path_factory.mktemp("desk")
    with live(out, clock="lockstep", seed=3) as graph:
        result = BlockingActionClient(graph.node, RunMission, "run_mission")(NEVER, goal="put the can in the bin")
        assert result.outcome == "completed"
        run = RunFolder(out)
        eventually(lambda: any(out.glob("bags/*/metadata.yaml")))
        yield graph, run.bag(run.bag_ids()[0])


def test_a_running_desk_answers_from_its_scene_and_moves_nothing(desk):
    graph, _ = desk
    ask = BlockingActionClient(graph.node, AnswerQuestion, "answer_question")
    watcher = Watcher(graph.node)
    before = watcher.now().joint_positions
    can = ask(NEVER, question="Where is the can?").answer
    assert can.text == "The red soda can is in the yellow trash bin." and can.basis == "seen" and can.evidence
    assert "screwdriver is in the tool tray" in ask(NEVER, question="Where is the screwdriver?").answer.text
    assert ask(NEVER, question="How many cans are left?", choices=["one", "none"]).answer.choice == 1
    assert ask(NEVER, question="Where is the stapler?").answer.basis == "guessed"
    assert ask(NEVER, question="Could you put the bottle in the bin?").status.code == Code.REFUSED
    np.testing.assert_allclose(watcher.now().joint_positions, before, atol=1e-3)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Where did the can end up?", "can is in the yellow trash bin."),
        ("Where was the can at the start?", "can is on the desk"),
        ("Did anything fail?", "No."),
        ("Did the mission succeed?", "Yes."),
        ("Was the screwdriver moved?", "No."),
        ("How many steps were there?", "Steps begun: 1. Completed: 1."),
    ],
)
def test_the_rules_read_a_missions_bag(desk, question, words):
    assert words in answer_about_mission(question, RecordedMemory(str(desk[1])).mission()).text


def test_a_model_is_given_the_steps_the_verdicts_and_both_cameras(desk, vla, tmp_path):
    asked = []

    def answer(body):
        asked.append(" ".join(part.get("text", "<picture>") for part in body["messages"][-1]["content"]))
        return "In the bin.\nFrames: 2 and 3"

    with serving(answer) as url:
        printed = vla("ask", "Where did the can go?", "--bag", desk[1], "--model=m", "--out=run", OPENAI_BASE_URL=url)
    (text,) = asked
    assert "Step 1: Put the can in the bin. Verdict completed" in text and text.count("<picture>") == 3
    assert "Seen." in printed and "after step 1, main camera" in printed and "after step 1, wrist camera" in printed
    assert json.loads((tmp_path / "run/run.json").read_text())["track"] == "state"
