"""Gripper values that are only ever open or closed, for a gripper that also takes "stay", as LIBERO's does.

Public data sets have no such value, and evaluators round it to "close".
"""

from itertools import groupby

import numpy as np

from vla_core.control.servoing import GRIPPER_CLOSED_M, aperture_after
from vla_core.geometry import Array
from vla_core.spec import RobotSpec

CLOSE, STAY, OPEN = -1, 0, 1


def with_whole_strokes(spec: RobotSpec, actions: Array) -> Array:
    """The gripper is wide open unless it grips. The arm waits while the fingers cover the longer way."""
    space = spec.action_space
    apertures = _apertures(spec, actions)
    directions = _directions(spec, actions)
    rows = []
    is_closed = False
    start = 0
    for direction, run in groupby(directions):
        end = start + len(list(run))
        if direction != STAY:
            stops_short = end < len(actions) and directions[end] == STAY and apertures[end] > GRIPPER_CLOSED_M
            is_closed = direction == CLOSE and not stops_short
        stroke = actions[start:end].copy()
        stroke[:, -1] = space.gripper_closed if is_closed else space.gripper_open
        if direction == CLOSE and is_closed and STAY in directions[:start]:
            waiting = stroke[0].copy()
            if space.mode == "tool_delta":
                waiting[:-1] = 0
            rows += [waiting] * round((spec.gripper.max_width - apertures[start]) / space.gripper_step)
        rows += list(stroke)
        start = end
    return np.array(rows)


def with_alternation(spec: RobotSpec, actions: Array) -> Array:
    """The fingers keep within a step of their recorded width, by opening and closing in turn."""
    space = spec.action_space
    converted = actions.copy()
    aperture = spec.gripper.max_width
    for action, wanted in zip(converted, _apertures(spec, actions)[1:], strict=True):
        closes = wanted < GRIPPER_CLOSED_M or aperture > wanted + GRIPPER_CLOSED_M
        action[-1] = space.gripper_closed if closes else space.gripper_open
        aperture = aperture_after(spec, aperture, action[-1])
    return converted


def alternates(actions: Array) -> bool:
    """Whether the gripper's value changes in several steps running, as after `with_alternation`."""
    changes = np.diff(actions[:, -1]) != 0
    return bool((changes[:-2] & changes[1:-1] & changes[2:]).any())


def _directions(spec: RobotSpec, actions: Array) -> list[int]:
    space = spec.action_space
    opening = (actions[:, -1] - space.gripper_closed) / (space.gripper_open - space.gripper_closed)
    return [int(sign) for sign in np.sign(opening - 0.5)]


def _apertures(spec: RobotSpec, actions: Array) -> list[float]:
    """The width that the fingers go for before each action, and after the last."""
    apertures = [spec.gripper.max_width]
    for value in actions[:, -1]:
        apertures.append(aperture_after(spec, apertures[-1], value))
    return apertures
