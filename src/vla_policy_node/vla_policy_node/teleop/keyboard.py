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
MOTION_LEGEND = "w/s forward/back, a/d left/right, r/f up/down; j/l roll, i/k pitch, q/e yaw; space: the gripper."
TAKEOVER_LEGEND = "Tab gives the arm to the policy. Any other key takes it back."
ENDING_LEGEND = "Enter keeps the episode, and x marks it as failed."
ESCAPE_SEQUENCE = re.compile(r"\x1b(\[[0-9;]*|O)?.?")  # an arrow key's last letter is not a key of ours
ESCAPE = "\x1b"


class Keyboard:
    """Reads the operator's keys from a terminal, without blocking, and writes messages to it."""

    def __init__(self, path: str) -> None:
        self._terminal = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        self.has_ended = False  # by Enter
        self.keys = ""  # that the last read found

    @property
    def asks_for_policy(self) -> bool:
        """Whether the last key was Tab."""
        return self.keys.endswith("\t")

    def prompt(self, line: str) -> None:
        """What was typed before the operator saw this line must move nothing."""
        termios.tcflush(self._terminal, termios.TCIFLUSH)
        self.say(line)

    def say(self, line: str) -> None:
        with suppress(BlockingIOError):
            os.write(self._terminal, f"{line}\n".encode())

    def read_command(self) -> TeleopCommand:
        """The keys since the last call, up to Enter. Raises `Failed` for x."""
        self.keys = ""
        if self.has_ended:
            return TeleopCommand()
        typed = ""
        with suppress(BlockingIOError):
            typed = ESCAPE_SEQUENCE.sub(ESCAPE, os.read(self._terminal, 4096).decode(errors="replace")).lower()
        if "x" in typed:
            raise Failed("The operator marked it as failed.")
        keys, enter, _ = typed.partition("\n")
        self.keys = keys
        self.has_ended = bool(enter)
        presses = np.array([keys.count(plus) - keys.count(minus) for plus, minus in map(tuple, AXIS_KEYS)])
        jog = presses * np.repeat([KEY_STEP_M, KEY_TURN_RAD], 3)
        return TeleopCommand(jog, toggles_gripper=keys.count(" ") % 2 == 1)

    def close(self) -> None:
        os.close(self._terminal)
