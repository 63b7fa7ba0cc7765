"""Time parameterization: from the corners of a path to one target for each control period."""

from itertools import pairwise

import numpy as np

from vla_core.geometry import Array
from vla_core.spec import RobotSpec

MOVE_SPEED_SHARE = 0.6  # of each joint's limit
MOVE_ACCELERATION_RAD_S2 = 2.0
CORNER_PAUSE_S = 0.3  # so that an arm that trails its targets does not cut the corner
TOOL_SPEED_SAMPLES = 20  # along a segment


def parameterize_path(corners: Array, spec: RobotSpec) -> Array:
    """Straight lines in joint space, each with a half cosine's profile. The result ends on the last corner, at rest."""
    period = spec.action_space.period
    pieces = [corners[:1]]
    for start, end in pairwise(corners):
        steps = int(_duration(start, end, spec) / period) + 2
        progress = (1 - np.cos(np.linspace(0, np.pi, steps)[1:])) / 2
        pieces.append(start + np.outer(progress, end - start))
        pieces.append(np.tile(end, (round(CORNER_PAUSE_S / period), 1)))
    return np.clip(np.vstack(pieces), spec.chain.lower, spec.chain.upper)


def _duration(start: Array, end: Array, spec: RobotSpec) -> float:
    """The seconds in which a segment keeps the limits of joint speed, tool speed and acceleration."""
    distances = np.abs(end - start)
    tool_path = spec.chain.forward(np.linspace(start, end, TOOL_SPEED_SAMPLES))[:, :3, 3]
    # As if the tool moved throughout as fast as it does in the fastest part.
    tool_distance = (TOOL_SPEED_SAMPLES - 1) * np.linalg.norm(np.diff(tool_path, axis=0), axis=1).max()
    joint_time = (distances / (MOVE_SPEED_SHARE * spec.chain.max_velocity)).max()
    constant_speed_time = max(joint_time, tool_distance / spec.tool_speed)
    return float(np.pi * max(constant_speed_time / 2, np.sqrt(distances.max() / (2 * MOVE_ACCELERATION_RAD_S2))))
