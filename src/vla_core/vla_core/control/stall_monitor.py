"""Stall detection: a skill that commands the arm and does not move it loses its lease."""

import numpy as np

from vla_core.geometry import Array
from vla_core.status import Code, Status

MIN_PROGRESS = 0.01  # rad, or m for a finger


class StallMonitor:
    """Counts the time for which no joint has moved."""

    def __init__(self) -> None:
        self.reference: Array = np.empty(0)  # the joint positions that progress is measured from
        self._timeout_s = 0.0
        self._still_s = 0.0

    def start(self, timeout_s: float) -> None:
        """A timeout of 0 switches it off."""
        self._timeout_s = timeout_s
        self._still_s = 0.0

    def update(self, joint_positions: Array, period_s: float) -> Status | None:
        """After each commanded step. Returns why the lease must end, if it must."""
        if not self._timeout_s > 0:
            return None
        self._still_s += period_s
        if np.abs(joint_positions - self.reference).max() > MIN_PROGRESS:
            self.reference = joint_positions
            self._still_s = 0.0
        elif self._still_s >= self._timeout_s:
            return Status(Code.TIMEOUT, f"The skill stalled: the arm stood still for {self._timeout_s:g} s.")
        return None
