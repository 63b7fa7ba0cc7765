"""The whole-goal check behind a back end, whose own verifier judges single steps only."""

from collections.abc import Sequence

from vla_core.cancellation import Cancellation
from vla_core.mission import Brief, History, PlanStep, Verdict, View, goal_of
from vla_core.status import Refused
from vla_planner.planners.rules import RulePlanner


def goal_verdict(goal: str, verified: Sequence[PlanStep]) -> Verdict:
    """Completed only if the goal's own words ask for nothing but steps that were verified."""
    if verified and (goal == goal_of(verified) or _is_covered(goal, tuple(verified))):
        return Verdict("completed", "The back end verified each thing that the goal asks for.")
    return Verdict("failed", "The back end verified steps that are not the goal's own. Add --verifier vlm.")


def _is_covered(goal: str, verified: tuple[PlanStep, ...]) -> bool:
    planner = RulePlanner(Brief(tuple(step.instruction for step in verified)))
    try:
        rest = planner.plan(goal, View(), History(View(), verified), Cancellation())
    except Refused:
        return False
    return not (rest.steps or rest.unmet)
