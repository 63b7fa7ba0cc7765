"""Arm identification: the firmware, kinematics, limits and gripper of the arm on the bus. Nothing is moved."""

import re
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from piper_driver.feedback import Feedback
from piper_driver.sdk_adapter import END_POSE_IDS, QUERY_REPLY_IDS, SdkAdapter
from vla_core.geometry import Array
from vla_core.status import BadSetup
from vla_description import piper

IDENTIFY_TIMEOUT_S = 2.0  # for the first feedback, and as much again for the replies to queries
QUERY_ROUND_S = 0.2
FEEDBACK_POLL_S = 0.01
NEW_KINEMATICS_FIRMWARE = (1, 6, 3)  # from this version on, joints 2 and 3 have the model's zeros
STROKE_QUERY_FIRMWARE = (1, 5, 2)  # from this version on, the gripper's stroke can be read
OLD_FIRMWARE_OFFSETS_RAD = np.radians([0, -2, 2, 0, 0, 0])
FLANGE_TOLERANCE_M = 0.003  # between the flange by our kinematics and by the arm's own
MAX_LIMIT_EXCESS_RAD = np.radians(65)  # by which some models' limits pass those of the plain one
JOINT_NUMBERS = range(1, 7)
GRIPPER_STROKES_MM = (70, 100)
QUERY_GRIPPER_PARAMETERS = 4  # the code for the SDK's `ArmParamEnquiryAndConfig`
MIN_REPORTED_SPEED_RAD_S = 0.1
MAX_REPORTED_SPEED_RAD_S = 30.0  # the SDK's `MotorMaxSpdSet` writes up to 3000, in the belief that this is 3 rad/s


@dataclass(frozen=True, eq=False)
class ArmInfo:
    """The connected arm's firmware version, joint limits and gripper stroke."""

    firmware: str
    lower: Array  # rad, within both the arm's own limits and the model's
    upper: Array
    speeds: Array  # rad/s
    stroke: float  # m


def read_arm_info(arm: SdkAdapter) -> tuple[ArmInfo, Feedback]:
    """Also sets the adapter's joint offsets. Raises `BadSetup` with the cause and the next step."""
    feedback = _poll_for(arm, QUERY_ROUND_S)
    deadline = time.monotonic() + IDENTIFY_TIMEOUT_S
    while reason := feedback.stale_reason():
        if time.monotonic() > deadline:
            raise BadSetup(reason)
        feedback = _poll_for(arm, QUERY_ROUND_S)
    firmware, version, gripper_reply = _query(arm, deadline + IDENTIFY_TIMEOUT_S)
    arm.offsets = OLD_FIRMWARE_OFFSETS_RAD if version < NEW_KINEMATICS_FIRMWARE else np.zeros(6)
    feedback = _poll_for(arm, QUERY_ROUND_S / 4)
    _check_kinematics(arm, feedback, firmware)
    stroke = _gripper_stroke(gripper_reply)
    lower, upper, speeds = _joint_limits(arm)
    return ArmInfo(firmware, lower, upper, speeds, stroke), feedback


def _poll_for(arm: SdkAdapter, seconds: float) -> Feedback:
    for _ in range(round(seconds / FEEDBACK_POLL_S)):
        time.sleep(FEEDBACK_POLL_S)
        feedback = arm.poll(extra_ids=(*END_POSE_IDS, *QUERY_REPLY_IDS))
    return feedback


def _query(arm: SdkAdapter, deadline: float) -> tuple[str, tuple[int, ...], Any]:
    """Ask until all is answered. Returns the firmware's name and version, and the gripper's reply if one came."""
    sdk = arm.sdk
    while True:
        if time.monotonic() > deadline:
            raise BadSetup("The arm does not answer questions. Check that the adapter is not in listen-only mode.")
        sdk.SearchPiperFirmwareVersion()
        sdk.ArmParamEnquiryAndConfig(QUERY_GRIPPER_PARAMETERS)
        sdk.SearchAllMotorMaxAngleSpd()
        _poll_for(arm, QUERY_ROUND_S)
        firmware = str(sdk.GetPiperFirmwareVersion())
        match = re.fullmatch(r"S-V(\d)\.(\d)-(\d)", firmware)
        gripper_reply = sdk.GetGripperTeachingPendantParamFeedback()
        if not match or not arm.joint_limits.keys() >= set(JOINT_NUMBERS):
            continue
        version = tuple(map(int, match.groups()))
        if gripper_reply.time_stamp:
            return firmware, version, gripper_reply
        if version < STROKE_QUERY_FIRMWARE:
            return firmware, version, None


def _check_kinematics(arm: SdkAdapter, feedback: Feedback, firmware: str) -> None:
    reported = arm.sdk.GetArmEndPoseMsgs().end_pose  # in micrometres
    flange = piper.CHAIN.link_frames(feedback.joints)[-2, :3, 3]
    error_m = np.linalg.norm(flange - 1e-6 * np.array([reported.X_axis, reported.Y_axis, reported.Z_axis]))
    if error_m > FLANGE_TOLERANCE_M:
        raise BadSetup(
            f"The arm puts its flange {1000 * error_m:.0f} mm from where a Piper with firmware {firmware} has it. "
            "It is moving, or is another model: only the plain Piper is supported."
        )


def _gripper_stroke(reply: Any) -> float:
    """In metres. Firmware that cannot be asked is taken to have the small gripper."""
    stroke_mm: int = reply.arm_gripper_teaching_param_feedback.max_range_config if reply else GRIPPER_STROKES_MM[0]
    if stroke_mm not in GRIPPER_STROKES_MM:
        raise BadSetup(
            "The gripper's stroke was never set, so it ignores commands. "
            "Set it to 70 or 100 mm with the SDK's GripperTeachingPendantParamConfig."
        )
    return stroke_mm / 1000


def _joint_limits(arm: SdkAdapter) -> tuple[Array, Array, Array]:
    """The lower and upper angles and the top speeds that both the arm and the model allow."""
    chain = piper.CHAIN
    reported = np.array([arm.joint_limits[joint] for joint in JOINT_NUMBERS])
    lower, upper = np.radians(reported[:, :2].T) + arm.offsets
    speeds = reported[:, 2]
    plausible = (lower > chain.lower - MAX_LIMIT_EXCESS_RAD) & (upper < chain.upper + MAX_LIMIT_EXCESS_RAD)
    plausible &= (speeds >= MIN_REPORTED_SPEED_RAD_S) & (speeds <= MAX_REPORTED_SPEED_RAD_S)
    lower = np.maximum(lower, chain.lower)
    upper = np.minimum(upper, chain.upper)
    plausible &= (lower < piper.HOME) & (upper > piper.HOME)
    if not plausible.all():
        joint = int(plausible.argmin())
        low, high, speed = reported[joint]
        raise BadSetup(
            f"Joint {joint + 1} reports limits that cannot be right: {low:g} to {high:g} degrees, and "
            f"{speed:g} rad/s. Restore them with the SDK's ArmParamEnquiryAndConfig(0, 2)."
        )
    return lower, upper, np.minimum(speeds, chain.max_velocity)
