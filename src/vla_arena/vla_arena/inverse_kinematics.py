"""Joint angles for a point. The contest's level hand cannot reach near cubes, so this tilts it as far as it must."""

from math import dist

from vla_arena_core import arm
from vla_arena_core.arm import Joints
from vla_arena_core.rules import Point

EASIEST = -0.6  # rad
PITCHES = sorted((EASIEST + step / 50 for step in range(-50, 51)), key=lambda pitch: abs(pitch - EASIEST))


def reach(point: Point) -> Joints:
    """Or as near as the arm gets."""
    goal, tried = arm.aim(point), []
    for pitch in PITCHES:
        joints = arm.inverse(goal, pitch)
        if (miss := dist(arm.tool(joints), goal)) < 1e-9:
            return joints
        tried.append((miss, joints))
    return min(tried)[1]
