"""Inverse kinematics with a free hand pitch. The contest's level hand cannot reach the cubes near the base."""

from math import dist

from vla_arena_core import arm
from vla_arena_core.arm import Joints
from vla_arena_core.rules import ArenaPoint

PREFERRED_PITCH_RAD = -0.6
# Within 1 rad of the preferred pitch, nearest first.
CANDIDATE_PITCHES_RAD = sorted(
    (PREFERRED_PITCH_RAD + step / 50 for step in range(-50, 51)), key=lambda pitch: abs(pitch - PREFERRED_PITCH_RAD)
)
EXACT_SOLUTION_M = 1e-9


def solve_with_free_pitch(point: ArenaPoint) -> Joints:
    """The joint angles of the first pitch that reaches the point, or else of the one that comes nearest."""
    goal = arm.above_surface(point)
    inexact = []
    for pitch in CANDIDATE_PITCHES_RAD:
        joints = arm.inverse(goal, pitch)
        error = dist(arm.tool_position(joints), goal)
        if error < EXACT_SOLUTION_M:
            return joints
        inexact.append((error, joints))
    _, nearest = min(inexact)
    return nearest
