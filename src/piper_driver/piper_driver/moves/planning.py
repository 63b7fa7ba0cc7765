"""Move planning: a retreat from any margin that the arm starts in, and then the planner's path."""

from itertools import pairwise

import numpy as np

from piper_driver.moves.problem import PLANNING_MARGINS_M, MotionPlanner, Problem
from piper_driver.moves.retreat import retreat
from piper_driver.safety_envelope import ENVELOPE_VIOLATIONS
from vla_core.geometry import Array
from vla_core.status import Failed

PATH_CHECK_MARGIN_SHARE = 0.5  # of the planning margins: a planner checks other points along its path


def plan_move(planner: MotionPlanner, problem: Problem, goal: Array) -> Array:
    """Corners (n, 6) from the start to the goal. Raises `Failed`."""
    retreat_path = _retreat_path(problem, goal)
    onward = problem.starting_at(retreat_path[-1])
    corners = planner.plan(onward, goal)
    if not all(onward.is_free_between(*leg, share=PATH_CHECK_MARGIN_SHARE) for leg in pairwise(corners)):
        raise Failed("The planner's path is not free, so nothing moved.")
    return np.vstack([retreat_path[:-1], corners])


def _retreat_path(problem: Problem, goal: Array) -> Array:
    margins = problem.margins(problem.start)
    wanted = np.minimum(PLANNING_MARGINS_M, problem.margins(goal))
    corners = retreat(problem, wanted)
    if corners is None and margins[-1] < wanted[-1]:  # an object beside the base cannot be left behind
        corners = retreat(problem, np.append(wanted[:-1], problem.least[-1]))
    if corners is None:
        violation = ENVELOPE_VIOLATIONS[(margins - wanted)[:-1].argmin()]
        raise Failed(
            f"The arm's posture {violation}, and every way out that was tried goes deeper first. Support the arm, "
            "switch it off, fold it by hand with the gripper pointing forward, and switch it on."
        )
    return corners
