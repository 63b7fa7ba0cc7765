"""The four-joint arm. It is kinematic: nothing pushes back, and only the table stops it."""

from collections.abc import Sequence
from math import acos, atan2, cos, hypot, pi, sin
from typing import NamedTuple

from vla_arena_core.rules import EDGE, PHYSICS_HZ, TABLE_TOP, TABLE_X, TABLE_Z, Point

Joints = tuple[float, ...]

NAMES = ("joint_1", "joint_2", "joint_3", "joint_4")
LIMITS = ((-pi, pi), (-0.35, 1.75), (-2.4, 0.15), (-1.6, 1.6))
START: Joints = (0.0, 0.97, -1.92, 0.83)
JOINT_SPEED, GRIP_SPEED = 3.4, 3.6  # a second
SHOULDER = (-0.28, TABLE_TOP + 0.11, 0.0)
UPPER_ARM, FOREARM, PALM, HAND = 0.38, 0.32, 0.13, 0.18  # the last two from the wrist; the hand ends at the tool
JAW_LENGTH, JAW_THICKNESS, JAWS_OPEN, JAWS_CLOSED = 0.095, 0.014, 0.125, 0.069  # the last two between their centres
LEVEL = -0.12  # the hand's pitch under an `ee_delta`
REACH = (0.08, 0.68)  # from the shoulder to the wrist, in the inverse kinematics
HOVER = EDGE / 2 + 0.008  # the least height that those aim at
FLOOR = 0.05


def clamp(value: float, low: float, high: float) -> float:
    return min(high, max(low, value))


def _over_table(x: float, z: float) -> bool:
    return abs(x) <= TABLE_X + 0.02 and abs(z) <= TABLE_Z + 0.02


def point_on(joints: Joints, forearm: float, hand: float = 0.0, across: float = 0.0) -> Point:
    """So far along the forearm from the elbow, then along the hand, then to its side."""
    yaw, upper = joints[0], joints[1]
    lower = upper + joints[2]
    pitch = lower + joints[3]
    out = UPPER_ARM * cos(upper) + forearm * cos(lower) + hand * cos(pitch)
    up = UPPER_ARM * sin(upper) + forearm * sin(lower) + hand * sin(pitch)
    return SHOULDER[0] + out * cos(yaw) + across * sin(yaw), SHOULDER[1] + up, across * cos(yaw) - out * sin(yaw)


def tool(joints: Joints) -> Point:
    return point_on(joints, FOREARM, HAND)


def orientation(yaw: float, pitch: float) -> tuple[float, float, float, float]:
    """A link's quaternion, as xyzw. Its x runs along it."""
    y, p = yaw / 2, pitch / 2
    return sin(y) * sin(p), sin(y) * cos(p), cos(y) * sin(p), cos(y) * cos(p)


def aim(target: Point) -> Point:
    x, y, z = target
    return x, max(y, TABLE_TOP * _over_table(x, z) + HOVER), z


def inverse(target: Point, pitch: float = LEVEL) -> Joints:
    """Elbow up. Out of reach, it gives what the contest's own does, which need not be the nearest."""
    x, y, z = (value - origin for value, origin in zip(aim(target), SHOULDER, strict=True))
    out, up = hypot(x, z) - HAND * cos(pitch), y - HAND * sin(pitch)
    span = clamp(hypot(out, up), *REACH)
    elbow = clamp(acos((UPPER_ARM**2 + FOREARM**2 - span**2) / (2 * UPPER_ARM * FOREARM)) - pi, *LIMITS[2])
    shoulder = clamp(atan2(up, out) + acos((UPPER_ARM**2 + span**2 - FOREARM**2) / (2 * UPPER_ARM * span)), *LIMITS[1])
    return atan2(-z, x), shoulder, elbow, clamp(pitch - shoulder - elbow, *LIMITS[3])


class ArenaArm(NamedTuple):
    joints: Joints = START
    grip: float = 0.0  # from open to closed

    @property
    def jaws(self) -> float:
        return JAWS_OPEN + self.grip * (JAWS_CLOSED - JAWS_OPEN)

    def after(self, targets: Sequence[float], closed: bool, ticks: int = 1) -> "ArenaArm":
        """A tick that would take it into the table is undone, the gripper's share too."""
        arm, most = self, JOINT_SPEED / PHYSICS_HZ
        goals = [clamp(target, *limits) for target, limits in zip(targets, LIMITS, strict=True)]
        for _ in range(ticks):
            joints = tuple(clamp(goal, now - most, now + most) for goal, now in zip(goals, arm.joints, strict=True))
            grip = clamp(arm.grip + (GRIP_SPEED if closed else -GRIP_SPEED) / PHYSICS_HZ, 0.0, 1.0)
            moved = ArenaArm(joints, float(closed) if abs(grip - closed) < 0.01 else grip)
            if moved == arm or not moved.clears():
                break
            arm = moved
        return arm

    def clears(self) -> bool:
        jaw = PALM + JAW_LENGTH / 2
        places = (
            (FOREARM, HAND, 0, 0.012),
            (FOREARM, 0, 0, 0.012),
            (FOREARM / 2, 0, 0, 0.02),
            (FOREARM, PALM, 0, 0),
            (FOREARM, jaw, self.jaws / 2, 0),
            (FOREARM, jaw, -self.jaws / 2, 0),
        )
        for *place, margin in places:
            x, y, z = point_on(self.joints, *place)
            if y < (TABLE_TOP if _over_table(x, z) else FLOOR) + margin:
                return False
        return True
