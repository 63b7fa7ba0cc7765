import pytest

from vla_core.mission import PlanStep, Verdict
from vla_core.status import Code, Ended
from vla_planner.mission import MAX_RUNS, Mission


class ScriptedCrew:
    def __init__(self, verdicts, trouble=None):
        self.verdicts, self.trouble, self.ran = iter(verdicts), trouble, []

    def execute(self, instruction):
        self.ran.append(instruction)
        if self.trouble:
            raise self.trouble

    def verify(self, step, baseline):
        return Verdict(next(self.verdicts), "because")


def run(crew):
    plan = [PlanStep("pens", "until_clear"), PlanStep("can", "single")]
    return Mission(plan, crew, lambda *_: None, lambda *_: None).run()


def test_a_skill_runs_until_its_step_is_verified():
    crew = ScriptedCrew(["continue", "continue", "completed", "continue", "completed", "completed"])
    assert "2 of 2" in run(crew) and crew.ran == ["pens", "pens", "can"]


@pytest.mark.parametrize(
    ("crew", "code", "message", "runs"),
    [
        (ScriptedCrew(["continue", "failed"]), Code.FAILED, "Step 1 .*because", 1),
        (ScriptedCrew(["continue"], Ended("gone", Code.ERROR)), Code.ERROR, "Step 1 .*gone", 1),
        (ScriptedCrew(["continue"] * 999), Code.FAILED, "Step 1", MAX_RUNS),
        (ScriptedCrew(["completed", "continue", "completed", "continue"]), Code.FAILED, "undone later", 1),
    ],
)
def test_a_mission_that_goes_wrong_ends_and_says_why(crew, code, message, runs):
    with pytest.raises(Ended, match=message) as raised:
        run(crew)
    assert (raised.value.status.code, len(crew.ran)) == (code, runs)
