"""The check of a goal's words before a mission begins, which needs neither a scene nor a model."""

from collections.abc import Callable

from vla_core.language.grammar import normalise
from vla_core.status import Refused


def check_goal(planner_check: Callable[[str], None], goal: str, may_be_reworded: bool) -> None:
    """A goal that a model may yet turn into a plain command is refused only if it is empty or too long."""
    if not may_be_reworded:
        planner_check(goal)
    elif not normalise(goal):
        raise Refused("The goal is empty.")
