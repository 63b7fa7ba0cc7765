"""Keys from a terminal. A terminal tells of no key's release, so each press, and each repeat, is one small step."""

import os
import re
import termios
from contextlib import suppress

import numpy as np

from vla_core.status import Failed
from vla_policy_node.teleop.controller import TeleopCommand

STEP, TURN = 0.01, 0.06  # m and rad
AXES = ("ws", "ad", "rf", "jl", "ik", "qe")  # plus and minus: along x, y and z, then about them
LEGEND = (
    "w/s forward/back, a/d left/right, r/f up/down; j/l roll, i/k pitch, q/e yaw; space: the gripper.\n"
    "Enter keeps the episode, and x marks it as failed."
)
ESCAPES = re.compile(r"\x1b(\[[0-9;]*|O)?.?")  # an arrow key's last letter is not a key of ours


class Keyboard:
    def __init__(self, path: str) -> None:
        """What was typed before now moves nothing."""
        self._terminal = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        termios.tcflush(self._terminal, termios.TCIFLUSH)

    def wish(self) -> TeleopCommand | None:
        """None when the episode is to be kept. Raises `Failed` when it is not."""
        keys = ""
        with suppress(BlockingIOError):
            keys = ESCAPES.sub("", os.read(self._terminal, 4096).decode(errors="replace")).lower()
        if "x" in keys:
            raise Failed("The operator marked it as failed.")
        if "\n" in keys:
            return None
        presses = np.array([keys.count(plus) - keys.count(minus) for plus, minus in map(tuple, AXES)])
        return TeleopCommand(presses * np.repeat([STEP, TURN], 3), toggles=keys.count(" ") % 2 == 1)

    def close(self) -> None:
        os.close(self._terminal)
