"""Retreat from a start that is inside a safety margin, on a path along which no margin shrinks.

The safety monitor lets an arm that is outside its envelope only come back. A sampling planner seldom finds such a path.
"""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np

from piper_driver.moves.problem import PLANNING_MARGINS_M, Problem
from vla_core.geometry import Array
from vla_description import piper

RETREAT_STEP_RAD = 0.002  # between checks
MAX_LEG_RAD = 0.8
RANDOM_DIRECTIONS = 36  # from each corner, besides the joints' own and the one to `home`
MAX_EXPANSIONS = 40
MIN_GAIN_M = 2e-4  # for which a leg is kept
MARGIN_NOISE_M = 1e-4  # by which a margin may fall below its best. The safety monitor allows five times as much
# The robot node allows no step further out of the workspace at all, so that margin must grow from the first one.
FIRST_STEP_GAIN_M = np.array([3e-5, -MARGIN_NOISE_M, -MARGIN_NOISE_M, -MARGIN_NOISE_M])


def retreat(problem: Problem, wanted: Array = PLANNING_MARGINS_M) -> Array | None:
    """Corners (n, 6) from the start to a posture with the `wanted` margins. A best-first search over straight legs."""
    random = np.random.default_rng(0)
    order = count()
    margins = problem.margins(problem.start)
    if (margins >= wanted).all():
        return problem.start[None]
    min_margins = np.minimum(margins + FIRST_STEP_GAIN_M, wanted)
    frontier = [(_shortfall(margins, wanted), next(order), [problem.start], min_margins)]
    for _ in range(MAX_EXPANSIONS):
        if not frontier:
            break
        shortfall, _, corners, min_margins = heapq.heappop(frontier)
        for direction in _directions(problem, corners[-1], random):
            end, end_min_margins = _extend(problem, corners[-1], direction, min_margins, wanted)
            remaining = _shortfall(problem.margins(end), wanted)
            if remaining == 0:
                return np.array([*corners, end])
            if remaining < shortfall - MIN_GAIN_M:
                heapq.heappush(frontier, (remaining, next(order), [*corners, end], end_min_margins))
    return None


def _shortfall(margins: Array, wanted: Array) -> float:
    return float(np.maximum(wanted - margins, 0).sum())


def _directions(problem: Problem, start: Array, random: np.random.Generator) -> Iterator[Array]:
    """With a largest component of 1, and none that pushes a joint against its limit."""
    chain = problem.chain
    for direction in (piper.HOME - start, *np.eye(6), *-np.eye(6), *random.normal(size=(RANDOM_DIRECTIONS, 6))):
        room = np.where(direction > 0, chain.upper - start, start - chain.lower)
        free = np.where(room > RETREAT_STEP_RAD, direction, 0.0)
        if free.any():
            yield free / np.abs(free).max()


def _extend(problem: Problem, start: Array, direction: Array, min_margins: Array, wanted: Array) -> tuple[Array, Array]:
    """How far the arm can go in one direction, and the least margins that it may have from there on."""
    steps = [(start, min_margins)]
    for distance in np.arange(RETREAT_STEP_RAD, MAX_LEG_RAD, RETREAT_STEP_RAD):
        joints = start + distance * direction
        if (joints < problem.chain.lower).any() or (joints > problem.chain.upper).any():
            break
        margins = problem.margins(joints)
        if (margins < min_margins).any():
            break
        min_margins = np.maximum(min_margins, np.minimum(margins - MARGIN_NOISE_M, wanted))
        if (margins >= wanted).all():
            return joints, min_margins
        steps.append((joints, min_margins))
    return steps[max(len(steps) - 2, 0)]  # the last step may have passed a margin's peak
