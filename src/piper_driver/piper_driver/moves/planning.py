"""The whole path of a move: a retreat from any margin that the arm starts in, and then the planner's path."""

from itertools import pairwise

import numpy as np

from piper_driver.moves.problem import ROOM, MotionPlanner, Problem
from piper_driver.moves.retreat import retreat
from piper_driver.safety_envelope import RULES
from vla_core.geometry import Array
from vla_core.status import Failed


def plan_move(planner: MotionPlanner, problem: Problem, goal: Array) -> Array:
    """Corners (n, 6) from the start to the goal. Raises `Failed`."""
    way_out = _way_out(problem, goal)
    onward = problem.starting_at(way_out[-1])
    corners = planner.plan(onward, goal)
    if not all(onward.is_free_between(*leg, share=0.5) for leg in pairwise(corners)):
        raise Failed("The planner's path is not free, so nothing moved.")
    return np.vstack([way_out[:-1], corners])


def _way_out(problem: Problem, goal: Array) -> Array:
    margins = problem.margins(problem.start)
    wanted = np.minimum(ROOM, problem.margins(goal))
    corners = retreat(problem, wanted)
    if corners is None and margins[-1] < wanted[-1]:  # an object beside the base cannot be left behind
        corners = retreat(problem, np.append(wanted[:-1], problem.least[-1]))
    if corners is None:
        rule = RULES[(margins - wanted)[:-1].argmin()]
        raise Failed(
            f"The arm's posture {rule}, and every way out that was tried goes deeper first. Support the arm, "
            "switch it off, fold it by hand with the gripper pointing forward, and switch it on."
        )
    return corners
