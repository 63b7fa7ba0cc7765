import pytest

from vla_core.mission import PlanStep
from vla_planner.mcp.backend.goal_check import goal_verdict

CAN, WAVE = PlanStep("Put the can in the bin.", "single"), PlanStep("Wave hello.", "single")


@pytest.mark.parametrize(
    ("goal", "verified", "verdict"),
    [
        ("Put the can in the bin.", [CAN], "completed"),
        ("throw the can away, then wave", [CAN, WAVE], "completed"),
        ("put the can in the bin", [WAVE], "failed"),
        ("throw the can away, then wave", [CAN], "failed"),
        ("clean the desk", [CAN], "failed"),
        ("put the can in the bin", [], "failed"),
    ],
)
def test_behind_a_back_end_only_a_goal_whose_own_words_were_verified_is_completed(goal, verified, verdict):
    assert goal_verdict(goal, verified).verdict == verdict
