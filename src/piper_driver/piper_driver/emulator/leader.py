"""Emulated leader arm: a second Piper on the bus, which a scripted hand moves and whose frames drive the follower."""

import struct

import numpy as np
from scipy.interpolate import PchipInterpolator

from piper_driver.emulator.firmware import ANGLE_UNIT_RAD, HIGH_FOLLOW, CanFrame, CanId, integer_pairs
from vla_description import piper

GRIP_EFFORT = 1000  # in 0.001 N m
UNFOLDING_S = 3.0
# Seconds, the joints' offsets from home in rad, and the gripper's width in m. It repeats once the arm has unfolded.
CYCLE = (
    (0.0, (0, 0, 0, 0, 0, 0), 0.06),
    (1.5, (0.5, 0.1, -0.1, 0.2, -0.2, 0.4), 0.06),
    (2.0, (0.5, 0.1, -0.1, 0.2, -0.2, 0.4), 0.01),
    (2.5, (0.5, 0.1, -0.1, 0.2, -0.2, 0.4), 0.01),
    (4.5, (-0.4, -0.1, -0.1, -0.2, -0.1, -0.4), 0.01),
    (6.0, (0, 0, 0, 0, 0, 0), 0.06),
)


class LeaderArm:
    """Gives the frames that the vendor documents for a leader: a mode, three of joints and one of the gripper."""

    def __init__(self) -> None:
        times = [0.0, *(UNFOLDING_S + time_s for time_s, _, _ in CYCLE)]
        poses = [(*piper.REST, 0.02), *((*np.add(piper.HOME, offsets), width) for _, offsets, width in CYCLE)]
        self._pose_at = PchipInterpolator(times, poses)
        self._time_s = 0.0
        self._last_frames: list[CanFrame] = []

    def tick(self, period_s: float) -> list[CanFrame]:
        """None while it is held still. The vendor does not promise any then, so a listener must do without."""
        self._time_s += period_s
        if self._time_s > UNFOLDING_S + CYCLE[-1][0]:
            self._time_s = UNFOLDING_S
        pose = self._pose_at(self._time_s)
        pairs = enumerate(integer_pairs(pose[:6] / ANGLE_UNIT_RAD), start=CanId.TARGET_JOINTS_12)
        frames: list[CanFrame] = [
            (CanId.SET_MODE, bytes([1, 1, 100, HIGH_FOLLOW, 0, 0, 0, 0])),
            *((identifier, struct.pack(">ii", *pair)) for identifier, pair in pairs),
            (CanId.TARGET_GRIPPER, struct.pack(">iHBx", round(1e6 * pose[6]), GRIP_EFFORT, 1)),
        ]
        has_moved = frames != self._last_frames
        self._last_frames = frames
        return frames if has_moved else []
