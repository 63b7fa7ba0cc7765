"""What an MCP client is told of a program."""

import pytest

from vla_core.language.subgoals import GroundedGoal, Hold, Wave
from vla_core.mission import PlanStep, Verdict
from vla_core.status import Code, Status
from vla_interfaces.msg import MissionEvent
from vla_planner.mcp.program_report import program_report
from vla_ros import convert

PICK = PlanStep("Pick up the cup.", "single", grounded=GroundedGoal(Hold(("cup_1",))), program="pick('cup_1')")
WAVE = PlanStep("Wave.", "single", grounded=GroundedGoal(Wave()), program="wave()")
MOVE = PlanStep("Move the hand.", "single", program="move(…)")


def events_of(steps, *verdicts):
    messages = [convert.step_message(step) for step in steps]
    events = [MissionEvent(kind="planned", plan=messages)]
    for number, word in enumerate(verdicts, start=1):
        step = {"step": number, "plan": [messages[number - 1]]}
        verdict = convert.verdict_message(Verdict(word, "why"))
        events.append(MissionEvent(kind="step_started", **step))
        events.append(MissionEvent(kind="step_ended", message="why", verdict=verdict, **step))
    return events


def results(report):
    return [step["result"] for step in report["steps"]]


@pytest.mark.parametrize("last", [WAVE, MOVE], ids=["wave", "move"])
def test_a_step_that_leaves_nothing_to_see_is_not_called_verified(last):
    steps = [PICK, last]
    said = Status(message="2 of 2 steps completed and verified.")
    report = program_report(steps, events_of(steps, "completed", "completed"), "completed", said)
    assert (report["verified"], results(report)) == (False, ["verified", "ran, unchecked"])
    assert "verified" not in report["message"]


def test_verified_steps_are_no_success_if_the_last_check_fails():
    status = Status(Code.FAILED, "The last check failed: the jar was moved.")
    report = program_report([PICK], events_of([PICK], "completed"), "failed", status)
    assert (report["state"], report["verified"], report["message"]) == ("failed", False, status.message)


def test_the_steps_after_a_failure_are_not_run():
    report = program_report([PICK, WAVE], events_of([PICK, WAVE], "failed"), "failed", Status(Code.FAILED, "No."))
    assert results(report) == ["failed", "not run"]


def test_a_program_that_waits_for_a_person_says_so():
    report = program_report([PICK], [*events_of([PICK]), MissionEvent(kind="awaiting_approval")], "running", None)
    assert (report["state"], report["verified"], results(report)) == ("awaiting_approval", False, ["waiting"])
