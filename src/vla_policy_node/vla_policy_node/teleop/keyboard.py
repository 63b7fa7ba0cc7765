"""Keyboard teleoperation. A terminal does not report a key's release, so each press or repeat is one small step."""

import os
import re
import termios
from contextlib import suppress

import numpy as np

from vla_core.status import Failed
from vla_policy_node.teleop.controller import TeleopCommand

KEY_STEP_M = 0.01
KEY_TURN_RAD = 0.06
AXIS_KEYS = ("ws", "ad", "rf", "jl", "ik", "qe")  # plus and minus: along x, y and z, then about them
KEY_LEGEND = (
    "w/s forward/back, a/d left/right, r/f up/down; j/l roll, i/k pitch, q/e yaw; space: the gripper.\n"
    "Enter keeps the episode, and x marks it as failed."
)
ESCAPE_SEQUENCE = re.compile(r"\x1b(\[[0-9;]*|O)?.?")  # an arrow key's last letter is not a key of ours


class Keyboard:
    """Reads the operator's keys from a terminal, without blocking."""

    def __init__(self, path: str) -> None:
        self._terminal = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        termios.tcflush(self._terminal, termios.TCIFLUSH)  # what was typed earlier must move nothing
        self.has_ended = False  # by Enter

    def read_command(self) -> TeleopCommand:
        """The keys since the last call, up to Enter. Raises `Failed` for x."""
        if self.has_ended:
            return TeleopCommand()
        keys = ""
        with suppress(BlockingIOError):
            keys = ESCAPE_SEQUENCE.sub("", os.read(self._terminal, 4096).decode(errors="replace")).lower()
        if "x" in keys:
            raise Failed("The operator marked it as failed.")
        keys, enter, _ = keys.partition("\n")
        self.has_ended = bool(enter)
        presses = np.array([keys.count(plus) - keys.count(minus) for plus, minus in map(tuple, AXIS_KEYS)])
        jog = presses * np.repeat([KEY_STEP_M, KEY_TURN_RAD], 3)
        return TeleopCommand(jog, toggles_gripper=keys.count(" ") % 2 == 1)

    def close(self) -> None:
        os.close(self._terminal)
