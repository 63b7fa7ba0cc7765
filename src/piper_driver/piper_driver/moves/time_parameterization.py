"""From the corners of a path to one target for each control period."""

from itertools import pairwise

import numpy as np

from vla_core.geometry import Array
from vla_core.spec import RobotSpec

SPEED_SHARE = 0.6  # of each joint's limit
ACCELERATION = 2.0  # rad/s^2
PAUSE = 0.3  # s at each corner, so that an arm that trails its targets does not cut it


def timed(corners: Array, spec: RobotSpec) -> Array:
    """Straight lines in joint space, each with a half cosine's speed. It ends on the last corner, at rest."""
    period, chain, legs = spec.action_space.period, spec.chain, [corners[:1]]
    for start, end in pairwise(corners):
        way = np.abs(end - start)
        tool = chain.forward(np.linspace(start, end, 20))[:, :3, 3]
        travel = 19 * np.linalg.norm(np.diff(tool, axis=0), axis=1).max()
        steady = max((way / (SPEED_SHARE * chain.max_velocity)).max(), travel / spec.tool_speed)
        seconds = np.pi * max(steady / 2, np.sqrt(way.max() / (2 * ACCELERATION)))
        shares = (1 - np.cos(np.linspace(0, np.pi, int(seconds / period) + 2)[1:])) / 2
        legs += [start + np.outer(shares, end - start), np.tile(end, (round(PAUSE / period), 1))]
    return np.clip(np.vstack(legs), chain.lower, chain.upper)
