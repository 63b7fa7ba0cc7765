import pytest

from vla_core.language.subgoals import Give, GroundedGoal
from vla_core.mission import Plan, PlanStep
from vla_core.status import Failed
from vla_planner.goal_reading import MissionGoal


def giving(*things):
    return Plan((PlanStep("Here you are.", "single", grounded=GroundedGoal(Give(things))),))


def test_no_planner_may_move_what_the_words_say_to_leave_alone():
    goal = MissionGoal("", "", "", protected=("vase",))
    goal.check(giving("cup"))
    with pytest.raises(Failed, match="would move vase"):
        goal.check(giving("cup", "vase"))
