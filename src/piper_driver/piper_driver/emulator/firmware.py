"""Emulated firmware: how a Piper's controller answers CAN frames, and what it reports.

It is no more forgiving than the real one. Its protocol constants are its own, so that it does not share the driver's
mistakes.
"""

import struct
from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from scipy.spatial.transform import Rotation

from piper_driver.emulator.motors import Motors
from piper_driver.local_bus import ERROR_FRAME_ID
from vla_core.geometry import Array
from vla_description import piper

FIRMWARE_PERIOD_S = 0.005
DRIVE_REPORT_PERIODS = 5  # between two reports of a drive's status
ANGLE_UNIT_RAD = np.radians(0.001)
SPEED_UNIT_RAD_S = 0.01  # in the reply with a joint's limits
TOP_SPEED_RAD_S = 3.0
TOP_ACCELERATION_RAD_S2 = 5.0
BRAKING_SHARE = 0.9  # of the top acceleration, with which a move is planned to stop
APPROACH_GAIN_PER_S = 25.0  # over the last part of a move
ENABLE_FRAMES_NEEDED = 3  # before the motors come on
COLLISION_TORQUE_NM = 60.0
TORQUE_CONSTANTS_NM_A = (1.18125,) * 3 + (0.95844,) * 3
HIGH_FOLLOW = 0xAD  # in the frame that sets the mode
FAULTY_JOINT_INDEX = 3  # the joint that fails: the forearm's roll

# In the status bits of a drive or the gripper
DRIVER_FAULT_BIT = 0x20
ENABLED_BIT = 0x40
ZEROED_BIT = 0x80

FIRMWARE_FAULTS = {
    "bus_loss": "no frame passes either way",
    "frozen_feedback": "the joints' reports keep coming, with the same values",
    "false_feedback": "joint 1 stands 8 degrees from where it is commanded and reported",
    "false_wrist_feedback": "so does joint 5, by 60 degrees",
    "partial_feedback": "joints 3 and 4 are no longer reported",
    "joint_fault": "joint 4's driver fails, and the joint goes limp",
    "dead_gripper": "the gripper ignores commands, and reports no fault",
    "gripper_fault": "the gripper's driver fails",
    "collision": "the arm detects a collision, and stops",
    "teach_mode": "the button on the arm is pressed",
    "corrupt_limits": "joint 2 reports impossible limits",
    "old_firmware": "S-V1.5-8, whose joints 2 and 3 have other zeros",
    "leader_mode": "the arm sends its pose as commands, and no feedback",
    "leader_arm": "a leader arm on the same bus drives the arm",
    "wrong_bitrate": "the adapter hears only error frames",
}
# The true angles less the reported ones
FEEDBACK_ERRORS_DEG = {"false_feedback": (8, 0, 0, 0, 0, 0), "false_wrist_feedback": (0, 0, 0, 0, 60, 0)}

CanFrame = tuple[int, bytes]  # the id and the data


class CanId(IntEnum):
    """The ids of the Piper's frames. Where a value takes several frames, the others follow the first."""

    EMERGENCY_STOP = 0x150
    SET_MODE = 0x151
    TARGET_JOINTS_12 = 0x155
    TARGET_JOINTS_34 = 0x156
    TARGET_JOINTS_56 = 0x157
    TARGET_GRIPPER = 0x159
    FIRST_MOTOR_REPORT = 0x251
    FIRST_DRIVE_REPORT = 0x261
    STATUS_REPORT = 0x2A1
    FIRST_POSE_REPORT = 0x2A2  # three frames of the flange's pose, and then three of the joints
    JOINTS_34_REPORT = 0x2A6
    GRIPPER_REPORT = 0x2A8
    ENABLE_MOTORS = 0x471
    QUERY_JOINT_LIMITS = 0x472
    JOINT_LIMITS_REPLY = 0x473
    CONFIGURE_JOINT = 0x475
    QUERY_PARAMETERS = 0x477
    GRIPPER_PARAMETERS_REPLY = 0x47E
    FIRMWARE_VERSION = 0x4AF


class FirmwareMode(IntEnum):
    """Who controls the arm."""

    STANDBY = 0
    CAN_CONTROL = 1
    TEACH = 2


class FirmwareStatus(IntEnum):
    """The status codes that the emulator can report."""

    NORMAL = 0
    DAMPED_STOP = 1
    TARGET_BEYOND_LIMIT = 4
    COLLISION = 7
    JOINT_FAULT = 9


FOLLOWING_STATUSES = (FirmwareStatus.NORMAL, FirmwareStatus.TARGET_BEYOND_LIMIT)
CLEARABLE_STATUSES = (FirmwareStatus.TARGET_BEYOND_LIMIT, FirmwareStatus.COLLISION, FirmwareStatus.JOINT_FAULT)


class Firmware:
    """The controller's state machine and motion generator, with faults that can be injected."""

    def __init__(self, motors: Motors, enabled: bool = False) -> None:
        self.faults: set[str] = set()
        self._motors = motors
        self._mode: int = FirmwareMode.STANDBY
        self._status = FirmwareStatus.NORMAL
        self._enable_frames = ENABLE_FRAMES_NEEDED if enabled else 0
        self._ticks = 0
        self._speed_limit = 0.0
        self._target: Array = np.zeros(6)  # pursued as soon as it may be, however old it is
        self._partial_target = np.zeros(6)  # until its third frame has come
        self._velocity = np.zeros(6)
        self._setpoint = motors.joints
        self._reported_joints = self._setpoint
        self._target_width = motors.width
        self._grip_effort = 0  # as commanded, in 0.001 N m
        self._gripper_faulted = False

    def inject(self, fault: str) -> None:
        """Add one of FIRMWARE_FAULTS. Any other name ends them all, but a latched status stays until it is cleared."""
        self.faults = self.faults | {fault} if fault in FIRMWARE_FAULTS else set()
        if fault == "gripper_fault":
            self._gripper_faulted = True
        elif fault == "leader_arm":  # a linked follower needs no enable frame
            self._enable_frames = ENABLE_FRAMES_NEEDED
        elif fault == "teach_mode":
            self._mode = FirmwareMode.TEACH
        elif fault == "collision":
            self._status = FirmwareStatus.COLLISION
        elif fault == "joint_fault":
            self._status = FirmwareStatus.JOINT_FAULT

    def receive(self, identifier: int, data: bytes) -> list[CanFrame]:
        """Act on one frame, and return the replies."""
        if self.faults & {"bus_loss", "wrong_bitrate", "leader_mode"}:
            return []
        match identifier, *data[:2]:
            case CanId.EMERGENCY_STOP, 1, _:
                self._status = FirmwareStatus.DAMPED_STOP
            case CanId.EMERGENCY_STOP, 2, _:  # a reset, which lets the arm fall
                self._mode = FirmwareMode.STANDBY
                self._status = FirmwareStatus.NORMAL
                self._enable_frames = 0
            case CanId.SET_MODE, mode, _ if self._mode != FirmwareMode.TEACH:  # only a reset ends teach mode
                self._mode = mode
                speed_percent = 100 if data[3] == HIGH_FOLLOW else min(data[2], 100)
                self._speed_limit = TOP_SPEED_RAD_S * speed_percent / 100
            case CanId.TARGET_JOINTS_12 | CanId.TARGET_JOINTS_34 | CanId.TARGET_JOINTS_56, _, _:
                first = 2 * (identifier - CanId.TARGET_JOINTS_12)
                self._partial_target[first : first + 2] = ANGLE_UNIT_RAD * np.array(struct.unpack(">ii", data))
                if identifier == CanId.TARGET_JOINTS_56:
                    self._set_target(self._partial_target + self._offsets)
            case CanId.TARGET_GRIPPER, _, _ if "dead_gripper" not in self.faults:
                self._set_gripper(*struct.unpack(">iHBx", data))
            case CanId.ENABLE_MOTORS, _, switch:  # 2 is on, and 1 is off
                self._enable_frames = self._enable_frames + 1 if switch == 2 else 0
            case CanId.CONFIGURE_JOINT, _, _ if data[5] == 0xAE and self._status in CLEARABLE_STATUSES:  # clear errors
                self._status = FirmwareStatus.JOINT_FAULT if "joint_fault" in self.faults else FirmwareStatus.NORMAL
            case CanId.QUERY_JOINT_LIMITS, joint, 1 if 1 <= joint <= 6:
                return [self._joint_limits_reply(joint)]
            case CanId.QUERY_PARAMETERS, 4, _:  # those of the gripper
                return [(CanId.GRIPPER_PARAMETERS_REPLY, bytes([100, round(1000 * piper.GRIPPER.max_width), 1]))]
            case CanId.FIRMWARE_VERSION, 1, _:
                text = b"H-V1.2-1 10 ARM_MC S-V" + (b"1.5-8" if "old_firmware" in self.faults else b"1.8-2")
                return [(CanId.FIRMWARE_VERSION, text[start : start + 8]) for start in range(0, len(text), 8)]
        return []

    def tick(self) -> list[CanFrame]:
        """Drive the motors for one period, and return the reports."""
        motors = self._motors
        if self._status == FirmwareStatus.NORMAL and np.abs(motors.torques).max() > COLLISION_TORQUE_NM:
            self._status = FirmwareStatus.COLLISION
            self._setpoint = motors.joints
        enabled = np.full(6, self._enable_frames >= ENABLE_FRAMES_NEEDED)
        if self._status == FirmwareStatus.JOINT_FAULT:
            enabled[FAULTY_JOINT_INDEX] = False
        damped = self._status == FirmwareStatus.DAMPED_STOP
        powered = enabled & (not damped)
        following = enabled.all() and self._mode == FirmwareMode.CAN_CONTROL and self._status in FOLLOWING_STATUSES
        desired_velocity = self._velocity_to_target() if following else np.zeros(6)
        max_change = TOP_ACCELERATION_RAD_S2 * FIRMWARE_PERIOD_S
        self._velocity += np.clip(desired_velocity - self._velocity, -max_change, max_change)
        self._setpoint = np.where(powered, self._setpoint + self._velocity * FIRMWARE_PERIOD_S, motors.joints)
        motors.drive(self._setpoint, self._target_width, powered, damped)
        self._ticks += 1
        if "frozen_feedback" not in self.faults:
            self._reported_joints = motors.joints - self._feedback_errors
        return [] if "bus_loss" in self.faults else list(self._reports(enabled))

    @property
    def _offsets(self) -> Array:
        """The model's angles less the firmware's."""
        return np.radians([0, -2, 2, 0, 0, 0]) if "old_firmware" in self.faults else np.zeros(6)

    @property
    def _feedback_errors(self) -> Array:
        errors_deg = (errors for fault, errors in FEEDBACK_ERRORS_DEG.items() if fault in self.faults)
        return np.radians(sum(errors_deg, np.zeros(6)))

    def _velocity_to_target(self) -> Array:
        """Along a straight line in joint space, no faster than lets the arm stop on the target."""
        error = self._target + self._feedback_errors - self._setpoint
        distance = max(np.abs(error).max(), 1e-12)
        braking_speed = np.sqrt(2 * BRAKING_SHARE * TOP_ACCELERATION_RAD_S2 * distance)
        velocity: Array = error / distance * min(self._speed_limit, braking_speed, APPROACH_GAIN_PER_S * distance)
        return velocity

    def _set_gripper(self, micrometres: int, effort: int, code: int) -> None:
        """Bit 0 of `code` enables the gripper, and bit 1 clears its errors."""
        if code & 2:
            self._gripper_faulted = "gripper_fault" in self.faults
        if code & 1 and not self._gripper_faulted:
            self._target_width = min(max(1e-6 * micrometres, 0.0), piper.GRIPPER.max_width)
            self._grip_effort = effort

    def _set_target(self, target: Array) -> None:
        beyond_limit = np.maximum(piper.CHAIN.lower - target, target - piper.CHAIN.upper).max() > 2 * ANGLE_UNIT_RAD
        if self._status in FOLLOWING_STATUSES:
            self._status = FirmwareStatus.TARGET_BEYOND_LIMIT if beyond_limit else FirmwareStatus.NORMAL
        if not beyond_limit:
            self._target = target

    def _joint_limits_reply(self, joint: int) -> CanFrame:
        """The angles are in tenths of a degree."""
        high = round(10 * np.degrees(piper.CHAIN.upper[joint - 1]))
        low = round(10 * np.degrees(piper.CHAIN.lower[joint - 1]))
        if joint == 2 and "corrupt_limits" in self.faults:
            high, low = -0x7FFF, 0x7FFF
        speed = round(TOP_SPEED_RAD_S / SPEED_UNIT_RAD_S)
        return CanId.JOINT_LIMITS_REPLY, struct.pack(">BhhHx", joint, high, low, speed)

    def _reports(self, enabled: np.ndarray) -> Iterator[CanFrame]:
        if "wrong_bitrate" in self.faults:
            yield ERROR_FRAME_ID, b""
            return
        angles = integer_pairs((self._reported_joints - self._offsets) / ANGLE_UNIT_RAD)
        if "leader_mode" in self.faults:
            for identifier, pair in enumerate(angles, start=CanId.TARGET_JOINTS_12):
                yield identifier, struct.pack(">ii", *pair)
            return
        yield CanId.STATUS_REPORT, bytes([self._mode, self._status, 1, 0, 0, 0, 0, 0])
        for identifier, pair in enumerate([*self._flange_pose(), *angles], start=CanId.FIRST_POSE_REPORT):
            if identifier != CanId.JOINTS_34_REPORT or "partial_feedback" not in self.faults:
                yield identifier, struct.pack(">ii", *pair)
        yield self._gripper_report()
        yield from self._motor_reports(enabled)

    def _flange_pose(self) -> list[list[int]]:
        """In micrometres and millidegrees."""
        flange = piper.CHAIN.link_frames(self._reported_joints)[-2]
        euler = Rotation.from_matrix(flange[:3, :3], assume_valid=True).as_euler("xyz", suppress_warnings=True)
        return integer_pairs(np.concatenate([1e6 * flange[:3, 3], euler / ANGLE_UNIT_RAD]))

    def _gripper_report(self) -> CanFrame:
        effort = round(self._grip_effort * self._motors.grip_load)
        bits = ENABLED_BIT | ZEROED_BIT
        if self._gripper_faulted:
            bits |= DRIVER_FAULT_BIT
        return CanId.GRIPPER_REPORT, struct.pack(">ihBx", round(1e6 * self._motors.width), effort, bits)

    def _motor_reports(self, enabled: np.ndarray) -> Iterator[CanFrame]:
        speeds = self._motors.speeds.tolist()
        torques = (self._motors.torques + self._motors.gravity_torques).tolist()
        for joint in range(6):
            speed = round(1000 * min(max(speeds[joint], -30), 30))  # mrad/s, within 16 bits
            current = round(1000 * min(max(torques[joint] / TORQUE_CONSTANTS_NM_A[joint], -30), 30))  # mA
            yield CanId.FIRST_MOTOR_REPORT + joint, struct.pack(">hhi", speed, current, 0)
            if self._ticks % DRIVE_REPORT_PERIODS == 0:
                bits = ENABLED_BIT if enabled[joint] else 0
                if self._status == FirmwareStatus.JOINT_FAULT and joint == FAULTY_JOINT_INDEX:
                    bits |= DRIVER_FAULT_BIT
                # 24.0 V, the driver's and the motor's temperatures, the status bits and the bus current
                yield CanId.FIRST_DRIVE_REPORT + joint, struct.pack(">HhbBH", 240, 35, 30, bits, 0)


def integer_pairs(values: Array) -> list[list[int]]:
    """Six values, rounded, as the contents of three frames."""
    pairs: list[list[int]] = np.rint(values).astype(int).reshape(3, 2).tolist()
    return pairs
