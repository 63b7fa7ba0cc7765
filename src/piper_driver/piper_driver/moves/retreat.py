"""Retreat from a start that is inside a safety margin, on a path along which no margin shrinks.

The guard lets an arm that is outside its envelope only come back. A sampling planner seldom finds such a path.
"""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np

from piper_driver.moves.problem import ROOM, Problem
from vla_core.geometry import Array
from vla_description import piper

STEP_RAD = 0.002  # between checks
MAX_LEG_RAD = 0.8
RANDOM_DIRECTIONS = 36  # from each corner, besides the joints' own and the one to `home`
MAX_EXPANSIONS = 40
MIN_GAIN_M = 2e-4  # for which a leg is kept
NOISE_M = 1e-4  # by which a margin may fall below its best so far. The guard allows five times as much
# The robot node allows no step further out of the workspace at all, so that margin must grow from the first one.
FIRST_STEP_M = np.array([3e-5, -NOISE_M, -NOISE_M, -NOISE_M])


def retreat(problem: Problem, wanted: Array = ROOM) -> Array | None:
    """Corners (n, 6) from the start to a posture with the `wanted` margins. A best-first search over straight legs."""
    random = np.random.default_rng(0)
    order = count()
    margins = problem.margins(problem.start)
    if (margins >= wanted).all():
        return problem.start[None]
    floors = np.minimum(margins + FIRST_STEP_M, wanted)
    frontier = [(_shortfall(margins, wanted), next(order), [problem.start], floors)]
    for _ in range(MAX_EXPANSIONS):
        if not frontier:
            break
        shortfall, _, corners, floors = heapq.heappop(frontier)
        for direction in _directions(problem, corners[-1], random):
            end, end_floors = _leg(problem, corners[-1], direction, floors, wanted)
            left = _shortfall(problem.margins(end), wanted)
            if left == 0:
                return np.array([*corners, end])
            if left < shortfall - MIN_GAIN_M:
                heapq.heappush(frontier, (left, next(order), [*corners, end], end_floors))
    return None


def _shortfall(margins: Array, wanted: Array) -> float:
    return float(np.maximum(wanted - margins, 0).sum())


def _directions(problem: Problem, start: Array, random: np.random.Generator) -> Iterator[Array]:
    """With a largest component of 1, and none that pushes a joint against its limit."""
    chain = problem.chain
    for direction in (piper.HOME - start, *np.eye(6), *-np.eye(6), *random.normal(size=(RANDOM_DIRECTIONS, 6))):
        room = np.where(direction > 0, chain.upper - start, start - chain.lower)
        free = np.where(room > STEP_RAD, direction, 0.0)
        if free.any():
            yield free / np.abs(free).max()


def _leg(problem: Problem, start: Array, direction: Array, floors: Array, wanted: Array) -> tuple[Array, Array]:
    """How far the arm can go in one direction, and the least margins that it may have from there on."""
    steps = [(start, floors)]
    for distance in np.arange(STEP_RAD, MAX_LEG_RAD, STEP_RAD):
        joints = start + distance * direction
        if (joints < problem.chain.lower).any() or (joints > problem.chain.upper).any():
            break
        margins = problem.margins(joints)
        if (margins < floors).any():
            break
        floors = np.maximum(floors, np.minimum(margins - NOISE_M, wanted))
        if (margins >= wanted).all():
            return joints, floors
        steps.append((joints, floors))
    return steps[max(len(steps) - 2, 0)]  # the last step may have passed a margin's peak
