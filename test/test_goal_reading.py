"""Goals that are no plain commands, on whole graphs. A scripted endpoint stands in for the reader's model."""

import os
from types import SimpleNamespace

import pytest
from graphs import NEVER, Watcher, events, live, records
from scripted_reader import LOOSE, ScriptedReader

from vla_core.models.stand_in import serving
from vla_core.status import Code
from vla_interfaces import msg
from vla_interfaces.action import ExecuteSkill, RunMission
from vla_interfaces.srv import Approve
from vla_ros.clients import BlockingActionClient, BlockingServiceClient


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A graph whose reader is never sure. No test here lets its arm move."""
    reader = ScriptedReader(sure=False)
    with serving(reader) as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", address)
        patch.chdir(tmp_path_factory.mktemp("reading"))
        with live("", reader_model="m", clock="lockstep", record=False) as graph:
            yield SimpleNamespace(
                reader=reader,
                mission=BlockingActionClient(graph.node, RunMission, "run_mission"),
                skill=BlockingActionClient(graph.node, ExecuteSkill, "execute_skill"),
                approve=BlockingServiceClient(graph.node, Approve, "approve"),
            )
            assert Watcher(graph.node).now().step == 0


def run_until_approval(desk, goal, means_it=True, **fields):
    """The result, and the events by their kinds. Any plan is rejected."""
    heard = {}
    desk.approve.wait()

    def answer(feedback):
        event = heard[feedback.event.kind] = feedback.event
        if event.kind in (event.AWAITING_CLARIFICATION, event.AWAITING_APPROVAL):
            desk.approve.send(plan_id=event.plan_id, reject=event.kind == event.AWAITING_APPROVAL or not means_it)

    return desk.mission(NEVER, answer, goal=goal, approval="ask", **fields), heard


def test_a_plain_command_asks_no_model_and_its_step_is_data(desk):
    requests_before = desk.reader.requests
    _, heard = run_until_approval(desk, "move the bottle into the bin")
    ((goal,),) = (step.grounded for step in heard["planned"].plan)
    assert (goal.action, goal.objects, goal.destination.target) == ("put", ["bottle"], "bin")
    assert desk.reader.requests == requests_before and "goal_read" not in heard


def test_a_reading_in_doubt_is_planned_only_once_it_is_confirmed(desk):
    _, heard = run_until_approval(desk, LOOSE, attended=True)
    assert "Did you mean" in heard["awaiting_clarification"].message and heard["goal_read"].author.startswith("m at")
    assert [step.grounded[0].objects for step in heard["planned"].plan] == [["can"]]
    assert heard["awaiting_clarification"].plan_id != heard["awaiting_approval"].plan_id

    result, heard = run_until_approval(desk, LOOSE, means_it=False, attended=True)
    assert result.status.code == Code.REFUSED and "planned" not in heard


def test_a_reading_in_doubt_is_refused_where_nobody_can_answer(desk):
    result, heard = run_until_approval(desk, LOOSE)
    assert "awaiting_clarification" not in heard and "planned" not in heard
    for status in (result.status, desk.skill(NEVER, instruction=LOOSE).status):
        assert status.code == Code.REFUSED and "Did you mean" in status.message


def test_a_question_is_no_action_and_no_success(desk):
    result, _ = run_until_approval(desk, "Which side is the bottle on?", attended=True)
    assert (result.outcome, result.status.code) == ("no_action", Code.REFUSED)


def test_the_skill_takes_a_steps_data_and_not_its_sentence(desk):
    place = msg.Destination(relation="in", target="bin")
    goal = msg.GroundedGoal(action="put", objects=["bottle"], destination=place, left_alone=["bottle"])
    status = desk.skill(NEVER, instruction="Wave.", grounded=[goal]).status
    assert (status.code, status.message) == (Code.REFUSED, "bottle is to be left alone.")


def loose_mission(vla, sure, *words, **options):
    with serving(ScriptedReader(sure)) as address:
        said = vla("mission", LOOSE, "--reader-model", "m", "--out", "run", *words, OPENAI_BASE_URL=address, **options)
    (record,) = records(vla.folder / "run")
    return said, record


@pytest.mark.slow
def test_a_confirmed_reading_is_carried_out_and_the_results_name_its_reader(vla, tmp_path):
    said, record = loose_mission(vla, False, typed="y\n")
    assert said.index("Read by m at") < said.index("Did you mean") < said.index("Step 1")
    assert (record["outcome"], record["reader"][:4], record["mission"]["model_calls"]) == ("success", "m at", 1)
    assert "Words read by: m at" in (tmp_path / "run" / "report.html").read_text()
    (planned,) = (event for event in events(tmp_path / "run" / record["bag"]) if event["type"] == "plan_created")
    assert planned["steps"][0]["grounded"]["objects"] == ["can"]


@pytest.mark.slow
def test_neither_the_option_yes_nor_the_end_of_the_input_confirms_a_reading(vla):
    said, record = loose_mission(vla, False, "--yes", status=2)
    assert "Did you mean" in said and (record["outcome"], record["steps"]) == ("failure", 0)


@pytest.mark.slow
def test_a_sweeps_instruction_is_read_by_the_skill(vla, tmp_path):
    with serving(ScriptedReader(sure=True)) as address:
        sweep = ("eval", "desk_skills", "--policy", "voxposer", "--tasks", 1, "--episodes", 1, "--out", "run")
        said = vla(*sweep, "--instruction", LOOSE, "--reader-model", "m", OPENAI_BASE_URL=address)
    assert "Words read by: m at" in said and records(tmp_path / "run")[0]["outcome"] == "success"


OWN_PLUG_INS = """
from vla_core.mission import Plan, PlanStep, Verdict

class Own:
    track = "vision"
    needs_model = False

    def __init__(self, brief):
        pass

    def check(self, goal):
        assert goal == "greet the guests"

    def plan(self, goal, view, history, canceled):
        return Plan(() if history.done else (PlanStep("Wave hello.", "single"),))

    def judge(self, question, canceled):
        is_met = question.moment == "goal" and question.step.instruction == "greet the guests"
        return Verdict("completed" if is_met else "continue", "So it seems.")
"""


@pytest.mark.slow
def test_a_users_own_planner_and_verifier_get_the_words_as_typed(vla, tmp_path):
    (tmp_path / "site" / "own-1.dist-info").mkdir(parents=True)
    (tmp_path / "site" / "own-1.dist-info" / "METADATA").write_text("Name: own\nVersion: 1\n")
    entry_points = "[vla.planners]\nown = own:Own\n[vla.verifiers]\nown = own:Own\n"
    (tmp_path / "site" / "own-1.dist-info" / "entry_points.txt").write_text(entry_points)
    (tmp_path / "site" / "own.py").write_text(OWN_PLUG_INS)
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    vla("mission", "greet the guests", "--planner=own", "--verifier=own", "--out=run", PYTHONPATH=path)
    (record,) = records(tmp_path / "run")
    assert record["outcome"] == "success" and record["steps"] > 0
