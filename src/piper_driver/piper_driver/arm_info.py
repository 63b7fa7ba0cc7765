"""Which arm is on the bus: its firmware, kinematics, limits and gripper. It only asks, and moves nothing."""

import re
import time
from dataclasses import dataclass

import numpy as np

from piper_driver.feedback import Feedback
from piper_driver.sdk_adapter import END_POSE, REPLIES, SdkAdapter
from vla_core.geometry import Array
from vla_core.status import BadSetup
from vla_description import piper

PATIENCE, REPLY = 2.0, 0.2  # s in all, and for one round of questions
NEW_KINEMATICS, HAS_STROKE = (1, 6, 3), (1, 5, 2)  # the firmware that brought each
OLD_OFFSETS = np.radians([0, -2, 2, 0, 0, 0])
AGREEING = 0.003  # m between the flange by our kinematics and by the arm's own
WIDER = np.radians(65)  # by which some models' limits pass those of the plain one
JOINTS = range(1, 7)
STROKES = (70, 100)  # mm
MAX_REPORTED_SPEED_RAD_S = 30.0  # the SDK's `MotorMaxSpdSet` writes up to 3000, in the belief that this is 3 rad/s


@dataclass(frozen=True, eq=False)
class ArmInfo:
    firmware: str
    lower: Array  # rad, within both the arm's own limits and the model's
    upper: Array
    speeds: Array  # rad/s
    stroke: float  # m


def identify(arm: SdkAdapter) -> tuple[ArmInfo, Feedback]:
    """Sets the arm's offsets. Raises `BadSetup` with the cause and the next step."""
    sdk, feedback = arm.sdk, _listen(arm, REPLY)
    deadline = time.monotonic() + PATIENCE
    while silence := feedback.silence():
        if time.monotonic() > deadline:
            raise BadSetup(silence)
        feedback = _listen(arm, REPLY)
    version = stroke = None
    while not (version and arm.limits.keys() >= set(JOINTS) and (stroke or version < HAS_STROKE)):
        if time.monotonic() > deadline + PATIENCE:
            raise BadSetup("The arm does not answer questions. Check that the adapter is not in listen-only mode.")
        sdk.SearchPiperFirmwareVersion()
        sdk.ArmParamEnquiryAndConfig(4)
        sdk.SearchAllMotorMaxAngleSpd()
        _listen(arm, REPLY)
        firmware = str(sdk.GetPiperFirmwareVersion())
        version = tuple(map(int, found.groups())) if (found := re.fullmatch(r"S-V(\d)\.(\d)-(\d)", firmware)) else None
        stroke = reply if (reply := sdk.GetGripperTeachingPendantParamFeedback()).time_stamp else None
    arm.offsets = OLD_OFFSETS * (version < NEW_KINEMATICS)
    feedback = _listen(arm, REPLY / 4)
    _check_kinematics(arm, feedback, firmware)
    millimetres = stroke.arm_gripper_teaching_param_feedback.max_range_config if stroke else STROKES[0]
    if millimetres not in STROKES:
        raise BadSetup(
            "The gripper's stroke was never set, so it ignores commands. "
            "Set it to 70 or 100 mm with the SDK's GripperTeachingPendantParamConfig."
        )
    rows, chain = np.array([arm.limits[joint] for joint in JOINTS]), piper.CHAIN
    (lower, upper), speeds = np.radians(rows[:, :2].T) + arm.offsets, rows[:, 2]
    sane = (lower > chain.lower - WIDER) & (upper < chain.upper + WIDER)
    sane &= (speeds >= 0.1) & (speeds <= MAX_REPORTED_SPEED_RAD_S)
    speeds = np.minimum(speeds, chain.max_velocity)
    lower, upper = np.maximum(lower, chain.lower), np.minimum(upper, chain.upper)
    sane &= (lower < piper.HOME) & (upper > piper.HOME)
    if not sane.all():
        low, high, speed = rows[joint := int(sane.argmin())]
        raise BadSetup(
            f"Joint {joint + 1} reports limits that cannot be right: {low:g} to {high:g} degrees, and "
            f"{speed:g} rad/s. Restore them with the SDK's ArmParamEnquiryAndConfig(0, 2)."
        )
    return ArmInfo(firmware, lower, upper, speeds, millimetres / 1000), feedback


def _listen(arm: SdkAdapter, seconds: float) -> Feedback:
    for _ in range(round(seconds / 0.01)):
        time.sleep(0.01)
        feedback = arm.poll(also=(*END_POSE, *REPLIES))
    return feedback


def _check_kinematics(arm: SdkAdapter, feedback: Feedback, firmware: str) -> None:
    reported = arm.sdk.GetArmEndPoseMsgs().end_pose
    flange = piper.CHAIN.link_frames(feedback.joints)[-2, :3, 3]
    apart = np.linalg.norm(flange - 1e-6 * np.array([reported.X_axis, reported.Y_axis, reported.Z_axis]))
    if apart > AGREEING:
        raise BadSetup(
            f"The arm puts its flange {1000 * apart:.0f} mm from where a Piper with firmware {firmware} has it. "
            "It is moving, or is another model: only the plain Piper is supported."
        )
