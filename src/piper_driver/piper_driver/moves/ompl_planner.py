"""The built-in motion planner: a straight line in joint space if that is free, or else OMPL's RRT-Connect."""

import numpy as np
from ompl import base, geometric, util

from piper_driver.moves.problem import COLLISION_CHECK_STEP_RAD, Problem
from vla_core.geometry import Array
from vla_core.status import Failed

PLANNING_TIMEOUT_S = 10.0
OMPL_CHECK_STEP_RAD = 1.5 * COLLISION_CHECK_STEP_RAD  # OMPL measures a step over all joints together


class SamplingPlanner:
    """The motion planner `ompl`."""

    def __init__(self) -> None:
        util.setLogLevel(util.LOG_ERROR)

    def plan(self, problem: Problem, goal: Array) -> Array:
        if problem.is_free_between(problem.start, goal):
            return np.array([problem.start, goal])
        space = _joint_space(problem)
        setup = geometric.SimpleSetup(space)
        setup.setStateValidityChecker(lambda state: problem.is_free(_angles(state)))
        setup.getSpaceInformation().setStateValidityCheckingResolution(OMPL_CHECK_STEP_RAD / space.getMaximumExtent())
        ends = [space.allocState(), space.allocState()]
        for state, angles in zip(ends, (problem.start, goal), strict=True):
            for joint, angle in enumerate(angles.tolist()):
                state[joint] = angle
        setup.setStartAndGoalStates(*ends)
        setup.setPlanner(geometric.RRTConnect(setup.getSpaceInformation()))
        setup.solve(PLANNING_TIMEOUT_S)
        if not setup.haveExactSolutionPath():
            raise Failed(
                f"No free path was found within {PLANNING_TIMEOUT_S:g} s. Clear the space round the arm, and try again."
            )
        path = setup.getSolutionPath()
        geometric.PathSimplifier(setup.getSpaceInformation()).reduceVertices(path)
        return np.array([_angles(path.getState(index)) for index in range(path.getStateCount())])


def _joint_space(problem: Problem) -> base.RealVectorStateSpace:
    space = base.RealVectorStateSpace(6)
    bounds = base.RealVectorBounds(6)
    for joint, (lower, upper) in enumerate(zip(problem.chain.lower, problem.chain.upper, strict=True)):
        bounds.setLow(joint, lower)
        bounds.setHigh(joint, upper)
    space.setBounds(bounds)
    return space


def _angles(state: base.State) -> Array:
    return np.array([state[joint] for joint in range(6)])
