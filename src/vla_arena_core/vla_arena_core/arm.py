"""The contest's four-joint arm. It is kinematic: no force acts on it, and only the table and the floor stop it."""

from collections.abc import Sequence
from math import acos, atan2, cos, hypot, pi, sin
from typing import NamedTuple

from vla_arena_core.rules import (
    ARENA_TABLE_HEIGHT_M,
    CUBE_EDGE_M,
    PHYSICS_HZ,
    TABLE_HALF_X_M,
    TABLE_HALF_Z_M,
    ArenaPoint,
)

Joints = tuple[float, ...]  # base yaw, then the pitch of shoulder, elbow and wrist, in rad

JOINT_NAMES = ("joint_1", "joint_2", "joint_3", "joint_4")
ARENA_JOINT_LIMITS_RAD = ((-pi, pi), (-0.35, 1.75), (-2.4, 0.15), (-1.6, 1.6))
START_JOINTS_RAD: Joints = (0.0, 0.97, -1.92, 0.83)
JOINT_SPEED_RAD_S = 3.4
GRIP_STROKES_PER_S = 3.6  # full strokes a second
GRIP_SNAP = 0.01  # a grip that is this near to its end stop jumps there

SHOULDER_POSITION = (-0.28, ARENA_TABLE_HEIGHT_M + 0.11, 0.0)
UPPER_ARM_LENGTH_M = 0.38
FOREARM_LENGTH_M = 0.32
WRIST_TO_JAWS_M = 0.13
WRIST_TO_TOOL_M = 0.18  # from the wrist to the tool point
JAW_LENGTH_M = 0.095
JAW_THICKNESS_M = 0.014
JAW_SPACING_OPEN_M = 0.125  # between the jaws' centres
JAW_SPACING_CLOSED_M = 0.069

EE_DELTA_PITCH_RAD = -0.12  # the hand's pitch under an `ee_delta`
WRIST_REACH_RANGE_M = (0.08, 0.68)  # from the shoulder, in the inverse kinematics
MIN_TARGET_HEIGHT_M = CUBE_EDGE_M / 2 + 0.008  # above the surface, in the inverse kinematics
FLOOR_HEIGHT_M = 0.05
TABLE_EDGE_MARGIN_M = 0.02
# The least heights above the surface.
HAND_CLEARANCE_M = 0.012
FOREARM_CLEARANCE_M = 0.02


def clamp(value: float, low: float, high: float) -> float:
    return min(high, max(low, value))


def _is_over_table(x: float, z: float) -> bool:
    return abs(x) <= TABLE_HALF_X_M + TABLE_EDGE_MARGIN_M and abs(z) <= TABLE_HALF_Z_M + TABLE_EDGE_MARGIN_M


def link_point(joints: Joints, along_forearm: float, along_hand: float = 0.0, sideways: float = 0.0) -> ArenaPoint:
    """Forward kinematics of a point, given by its offsets from the elbow."""
    yaw = joints[0]
    upper_pitch = joints[1]
    forearm_pitch = upper_pitch + joints[2]
    hand_pitch = forearm_pitch + joints[3]
    out = UPPER_ARM_LENGTH_M * cos(upper_pitch) + along_forearm * cos(forearm_pitch) + along_hand * cos(hand_pitch)
    up = UPPER_ARM_LENGTH_M * sin(upper_pitch) + along_forearm * sin(forearm_pitch) + along_hand * sin(hand_pitch)
    return (
        SHOULDER_POSITION[0] + out * cos(yaw) + sideways * sin(yaw),
        SHOULDER_POSITION[1] + up,
        sideways * cos(yaw) - out * sin(yaw),
    )


def tool_position(joints: Joints) -> ArenaPoint:
    return link_point(joints, FOREARM_LENGTH_M, WRIST_TO_TOOL_M)


def orientation(yaw: float, pitch: float) -> tuple[float, float, float, float]:
    """A link's quaternion, as xyzw. The link runs along its own x axis."""
    y, p = yaw / 2, pitch / 2
    return sin(y) * sin(p), sin(y) * cos(p), cos(y) * sin(p), cos(y) * cos(p)


def above_surface(target: ArenaPoint) -> ArenaPoint:
    """The target, raised if necessary to the least height above the table or the ground."""
    x, y, z = target
    surface = ARENA_TABLE_HEIGHT_M if _is_over_table(x, z) else 0.0
    return x, max(y, surface + MIN_TARGET_HEIGHT_M), z


def inverse(target: ArenaPoint, pitch: float = EE_DELTA_PITCH_RAD) -> Joints:
    """Inverse kinematics, elbow up. Out of reach it gives the contest's solution, which need not be the nearest."""
    x, y, z = (value - origin for value, origin in zip(above_surface(target), SHOULDER_POSITION, strict=True))
    wrist_out = hypot(x, z) - WRIST_TO_TOOL_M * cos(pitch)
    wrist_up = y - WRIST_TO_TOOL_M * sin(pitch)
    span = clamp(hypot(wrist_out, wrist_up), *WRIST_REACH_RANGE_M)
    # The law of cosines, in the triangle of shoulder, elbow and wrist.
    upper, forearm = UPPER_ARM_LENGTH_M, FOREARM_LENGTH_M
    angle_at_elbow = acos((upper**2 + forearm**2 - span**2) / (2 * upper * forearm))
    angle_at_shoulder = acos((upper**2 + span**2 - forearm**2) / (2 * upper * span))
    elbow = clamp(angle_at_elbow - pi, *ARENA_JOINT_LIMITS_RAD[2])
    shoulder = clamp(atan2(wrist_up, wrist_out) + angle_at_shoulder, *ARENA_JOINT_LIMITS_RAD[1])
    wrist = clamp(pitch - shoulder - elbow, *ARENA_JOINT_LIMITS_RAD[3])
    return atan2(-z, x), shoulder, elbow, wrist


class ArenaArm(NamedTuple):
    """The arm's state at one tick."""

    joints: Joints = START_JOINTS_RAD
    grip: float = 0.0  # 0 is open, and 1 is closed

    @property
    def jaw_spacing(self) -> float:
        return JAW_SPACING_OPEN_M + self.grip * (JAW_SPACING_CLOSED_M - JAW_SPACING_OPEN_M)

    def after(self, targets: Sequence[float], closed: bool, ticks: int = 1) -> "ArenaArm":
        """The state after moving towards the targets. A tick that would collide is undone, for the gripper too."""
        arm = self
        max_step = JOINT_SPEED_RAD_S / PHYSICS_HZ
        grip_goal = float(closed)
        grip_step = (GRIP_STROKES_PER_S if closed else -GRIP_STROKES_PER_S) / PHYSICS_HZ
        goals = [clamp(target, *limits) for target, limits in zip(targets, ARENA_JOINT_LIMITS_RAD, strict=True)]
        for _ in range(ticks):
            joints = tuple(
                clamp(goal, angle - max_step, angle + max_step) for goal, angle in zip(goals, arm.joints, strict=True)
            )
            grip = clamp(arm.grip + grip_step, 0.0, 1.0)
            moved = ArenaArm(joints, grip_goal if abs(grip - grip_goal) < GRIP_SNAP else grip)
            if moved == arm or not moved.is_collision_free():
                break
            arm = moved
        return arm

    def is_collision_free(self) -> bool:
        """Whether the contest's check points are all clear of the table and the floor."""
        jaw_centre = WRIST_TO_JAWS_M + JAW_LENGTH_M / 2
        check_points = (
            (FOREARM_LENGTH_M, WRIST_TO_TOOL_M, 0, HAND_CLEARANCE_M),  # the tool point
            (FOREARM_LENGTH_M, 0, 0, HAND_CLEARANCE_M),  # the wrist
            (FOREARM_LENGTH_M / 2, 0, 0, FOREARM_CLEARANCE_M),
            (FOREARM_LENGTH_M, WRIST_TO_JAWS_M, 0, 0),
            (FOREARM_LENGTH_M, jaw_centre, self.jaw_spacing / 2, 0),
            (FOREARM_LENGTH_M, jaw_centre, -self.jaw_spacing / 2, 0),
        )
        for along_forearm, along_hand, sideways, clearance in check_points:
            x, y, z = link_point(self.joints, along_forearm, along_hand, sideways)
            surface = ARENA_TABLE_HEIGHT_M if _is_over_table(x, z) else FLOOR_HEIGHT_M
            if y < surface + clearance:
                return False
        return True
