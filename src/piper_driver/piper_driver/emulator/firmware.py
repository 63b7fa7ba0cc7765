"""What a Piper's controller does with frames, and the frames that it sends. It is no kinder than the real one."""

import struct
from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from piper_driver.emulator.motors import Motors
from piper_driver.local_bus import ERROR_FRAME
from vla_core.geometry import Array
from vla_description import piper

PERIOD = 0.005  # s
UNIT = np.radians(0.001)
TOP_SPEED, ACCELERATION = 3.0, 5.0  # rad/s and rad/s^2
CLOSING_IN = 25.0  # 1/s, over the last bit of a move
ENABLES = 3  # frames before the motors come on
COLLIDING = 60.0  # N m
SPEED_UNIT_RAD_S = 0.01  # in the reply with a joint's limits
GRIPPER_READY = 0xC0  # enabled and zeroed
DRIVER_FAULT = 0x20
FAULTED = 3  # the joint that fails: the forearm's roll
FAULTS = {
    "bus_loss": "no frame passes either way",
    "frozen_feedback": "the joints' reports keep coming, with the same values",
    "partial_feedback": "joints 3 and 4 are no longer reported",
    "joint_fault": "joint 4's driver fails, and the joint goes limp",
    "dead_gripper": "the gripper ignores commands, and reports no fault",
    "gripper_fault": "the gripper's driver fails",
    "collision": "the arm detects a collision, and stops",
    "teach_mode": "the button on the arm is pressed",
    "corrupt_limits": "joint 2 reports impossible limits",
    "old_firmware": "S-V1.5-8, whose joints 2 and 3 have other zeros",
    "leader_mode": "the arm sends its pose as commands, and no feedback",
    "wrong_bitrate": "the adapter hears only error frames",
}

Frame = tuple[int, bytes]


class Firmware:
    def __init__(self, motors: Motors) -> None:
        self.faults: set[str] = set()
        self._motors, self._mode, self._status, self._enables, self._speed, self._ticks = motors, 0, 0, 0, 0.0, 0
        self._target: Array = np.zeros(6)  # pursued as soon as it may be, however old it is
        self._pending, self._velocity = np.zeros(6), np.zeros(6)
        self._reported = self._setpoint = motors.joints
        self.width = motors.width
        self._grip_effort = 0  # as commanded, in 0.001 N m
        self._gripper_faulted = False

    def inject(self, fault: str) -> None:
        """Any other name ends them all, but what the arm has latched stays until it is cleared."""
        self.faults = self.faults | {fault} if fault in FAULTS else set()
        if fault == "gripper_fault":
            self._gripper_faulted = True
        if fault == "teach_mode":
            self._mode = 2
        self._status = {"collision": 7, "joint_fault": 9}.get(fault, self._status)

    def hear(self, identifier: int, data: bytes) -> list[Frame]:
        """Its replies."""
        if self.faults & {"bus_loss", "wrong_bitrate", "leader_mode"}:
            return []
        match identifier, *data[:2]:
            case 0x150, 1, _:
                self._status = 1
            case 0x150, 2, _:
                self._mode = self._status = self._enables = 0
            case 0x151, mode, _ if self._mode != 2:  # only a reset ends teach mode
                self._mode, self._speed = mode, TOP_SPEED * min(data[2], 100) / 100
            case 0x155 | 0x156 | 0x157, _, _:
                first = 2 * (identifier - 0x155)
                self._pending[first : first + 2] = UNIT * np.array(struct.unpack(">ii", data))
                if identifier == 0x157:
                    self._aim(self._pending + self._offsets)
            case 0x159, _, _ if "dead_gripper" not in self.faults:
                self._grip(*struct.unpack(">iHBx", data))
            case 0x471, _, switch:
                self._enables = self._enables + 1 if switch == 2 else 0
            case 0x475, _, _ if data[5] == 0xAE and self._status in (4, 7, 9):
                self._status = 9 if "joint_fault" in self.faults else 0
            case 0x472, joint, 1 if 1 <= joint <= 6:
                high, low = (round(10 * np.degrees(ends[joint - 1])) for ends in (piper.CHAIN.upper, piper.CHAIN.lower))
                if joint == 2 and "corrupt_limits" in self.faults:
                    high, low = -0x7FFF, 0x7FFF
                return [(0x473, struct.pack(">BhhHx", joint, high, low, round(TOP_SPEED / SPEED_UNIT_RAD_S)))]
            case 0x477, 4, _:
                return [(0x47E, bytes([100, round(1000 * piper.GRIPPER.max_width), 1]))]
            case 0x4AF, 1, _:
                text = b"H-V1.2-1 10 ARM_MC S-V" + (b"1.5-8" if "old_firmware" in self.faults else b"1.8-2")
                return [(0x4AF, text[start : start + 8]) for start in range(0, len(text), 8)]
        return []

    def tick(self) -> list[Frame]:
        """Drives the motors for one period, and returns the reports."""
        motors, on = self._motors, np.full(6, self._enables >= ENABLES)
        if self._status == 0 and np.abs(motors.torques).max() > COLLIDING:
            self._status, self._setpoint = 7, motors.joints
        on[FAULTED] &= self._status != 9
        powered = on & (self._status != 1)
        wanted: Array = np.zeros(6)
        if on.all() and self._mode == 1 and self._status in (0, 4):
            way = self._target - self._setpoint
            longest = max(np.abs(way).max(), 1e-12)
            wanted = way / longest * min(self._speed, np.sqrt(1.8 * ACCELERATION * longest), CLOSING_IN * longest)
        self._velocity += np.clip(wanted - self._velocity, -ACCELERATION * PERIOD, ACCELERATION * PERIOD)
        self._setpoint = np.where(powered, self._setpoint + self._velocity * PERIOD, motors.joints)
        motors.drive(self._setpoint, self.width, powered, damped=self._status == 1)
        self._ticks += 1
        if "frozen_feedback" not in self.faults:
            self._reported = motors.joints
        return [] if "bus_loss" in self.faults else list(self._reports(on))

    @property
    def _offsets(self) -> Array:
        return np.radians([0, -2, 2, 0, 0, 0]) * ("old_firmware" in self.faults)

    def _grip(self, micrometres: int, effort: int, code: int) -> None:
        if code & 2:
            self._gripper_faulted = "gripper_fault" in self.faults
        if code & 1 and not self._gripper_faulted:
            self.width = min(max(1e-6 * micrometres, 0.0), piper.GRIPPER.max_width)
            self._grip_effort = effort

    def _aim(self, target: Array) -> None:
        beyond = np.maximum(piper.CHAIN.lower - target, target - piper.CHAIN.upper).max() > 2 * UNIT
        if self._status in (0, 4):
            self._status = 4 * int(beyond)
        if not beyond:
            self._target = target

    def _reports(self, on: np.ndarray) -> Iterator[Frame]:
        if "wrong_bitrate" in self.faults:
            yield ERROR_FRAME, b""
            return
        angles = np.rint((self._reported - self._offsets) / UNIT).astype(int).reshape(3, 2).tolist()
        if "leader_mode" in self.faults:
            yield from ((0x155 + index, struct.pack(">ii", *pair)) for index, pair in enumerate(angles))
            return
        yield 0x2A1, bytes([self._mode, self._status, 1, 0, 0, 0, 0, 0])
        flange = piper.CHAIN.link_frames(self._reported)[-2]
        turn = Rotation.from_matrix(flange[:3, :3], assume_valid=True).as_euler("xyz", suppress_warnings=True)
        pose = np.rint([*1e6 * flange[:3, 3], *turn / UNIT]).astype(int).reshape(3, 2).tolist()
        for index, pair in enumerate([*pose, *angles]):
            if index != 4 or "partial_feedback" not in self.faults:
                yield 0x2A2 + index, struct.pack(">ii", *pair)
        effort = round(self._grip_effort * self._motors.grip_load)
        gripper = GRIPPER_READY | DRIVER_FAULT if self._gripper_faulted else GRIPPER_READY
        yield 0x2A8, struct.pack(">ihBx", round(1e6 * self._motors.width), effort, gripper)
        for joint, (speed, torque) in enumerate(
            zip(self._motors.speeds.tolist(), self._motors.torques.tolist(), strict=True)
        ):
            yield 0x251 + joint, struct.pack(">hhi", round(1000 * min(max(speed, -30), 30)), round(300 * torque), 0)
            if self._ticks % 5 == 0:
                bits = 0x40 * bool(on[joint]) | 0x20 * (self._status == 9 and joint == FAULTED)
                yield 0x261 + joint, struct.pack(">HhbBH", 240, 35, 30, bits, 0)
