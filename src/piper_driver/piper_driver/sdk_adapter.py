"""piper_sdk, kept to one thread. Its own reader would hide which frames are stale, and change values in mid-read."""

import json
import struct
import subprocess
import time
from contextlib import suppress

import can
import numpy as np
from piper_sdk import C_PiperInterface_V2, LogLevel

from piper_driver import sockets
from piper_driver.cell import Bus
from piper_driver.feedback import DRIVES, REPORTS, Feedback
from vla_core.geometry import Array
from vla_core.status import BadSetup

BITRATE = 1_000_000
MILLIDEGREE = np.radians(0.001)
COMMANDS = range(0x150, 0x160)
END_POSE, REPLIES, LIMITS = (0x2A2, 0x2A3, 0x2A4), (0x47E, 0x4AF), 0x473
LINGERING = 1.0  # s for which a rival's command or an error frame counts
LISTENING = 0.02  # s between two polls, at most
BACKLOG = 2000  # frames read in one go, so that a flood cannot hold the sender up
YES = 0xAE
SPEED_UNIT_RAD_S = 0.01  # in the reply with a joint's limits. The SDK's comments say 0.001, which is wrong
GRIPPER_ENABLE_AND_CLEAR = 3


class SdkAdapter:
    """Opening it sends nothing."""

    def __init__(self, bus: Bus) -> None:
        _check_adapter(bus)
        # On SocketCAN the SDK turns local loopback off, so two drivers on one machine cannot hear each other.
        try:
            self._claim = sockets.listen(f"vla-piper-{bus.interface}-{bus.channel}"[:100])
        except OSError:
            raise BadSetup(f"Another driver has the bus {bus.channel}. End it first.") from None
        C_PiperInterface_V2._instances.pop(bus.channel, None)  # or it hands back an earlier arm's state
        self.sdk = C_PiperInterface_V2(bus.channel, False, can_auto_init=False, logger_level=LogLevel.SILENT)
        with suppress(ConnectionError):
            self.sdk.CreateCanBus(bus.channel, bus.interface, BITRATE)
        self._port = self.sdk.GetCanBus()
        if self._port is None or self._port.recv_bus is None:  # the SDK drops the status of opening
            self._claim.close()
            raise BadSetup(f"There is no CAN adapter '{bus.channel}' for {bus.interface}. Plug it in, or name it.")
        self.offsets: Array = np.zeros(6)  # the stack's angles less the firmware's
        self.limits: dict[int, tuple[float, float, float]] = {}  # by joint, once asked: degrees, degrees and rad/s
        self._heard = dict.fromkeys(REPORTS, -np.inf)
        self._clock, self._polled_at = 0.0, time.monotonic()
        self._rival_at = self._error_at = -np.inf

    def poll(self, also: tuple[int, ...] = ()) -> Feedback:
        """Take in what has come. The SDK parses the newest of each report, and each frame with an id in `also`."""
        # Only the time spent listening counts: a stall of this process says nothing about the arm.
        before, self._polled_at = self._polled_at, time.monotonic()
        self._clock += min(self._polled_at - before, LISTENING)
        now, newest = self._clock, {}
        with suppress(can.CanError):  # an unplugged adapter shows as silence
            for _ in range(BACKLOG):
                if (frame := self._port.recv_bus.recv(0)) is None:
                    break
                if frame.is_error_frame:
                    self._error_at = now
                elif frame.arbitration_id in COMMANDS:
                    self._rival_at = now
                elif len(frame.data) == 8 and frame.arbitration_id in REPORTS:
                    newest[frame.arbitration_id] = frame
                elif len(frame.data) == 8 and frame.arbitration_id == LIMITS:
                    # The SDK's table of them holds one object six times, and so the last joint's limits for all.
                    joint, high, low, speed = struct.unpack(">BhhHx", frame.data)
                    self.limits[joint] = low / 10, high / 10, speed * SPEED_UNIT_RAD_S
                elif frame.arbitration_id in also:
                    self.sdk.ParseCANFrame(frame)
        for identifier, frame in newest.items():
            with suppress(ValueError):  # a code that the SDK does not know; the report then ages
                self.sdk.ParseCANFrame(frame)
                self._heard[identifier] = now
        joints, status = self.sdk.GetArmJointMsgs().joint_state, self.sdk.GetArmStatus().arm_status
        gripper, drives = self.sdk.GetArmGripperMsgs().gripper_state, self.sdk.GetArmLowSpdInfoMsgs()
        return Feedback(
            MILLIDEGREE * np.array([getattr(joints, f"joint_{number}") for number in range(1, 7)]) + self.offsets,
            1e-6 * gripper.grippers_angle,
            {report: now - heard for report, heard in self._heard.items()},
            int(status.ctrl_mode),
            int(status.arm_status),
            status.err_code,
            tuple(getattr(drives, f"motor_{index + 1}").foc_status_code for index in range(len(DRIVES))),
            gripper.status_code,
            now - self._rival_at < LINGERING,
            now - self._error_at < LINGERING,
            grip_effort=gripper.grippers_effort / 1000,
        )

    def send(self, target: Array, effort: float, grips: bool) -> None:
        """Six angles and a width. The SDK clamps nothing, and only logs a failed send, which shows as silence."""
        self.sdk.JointCtrl(*np.rint((target[:6] - self.offsets) / MILLIDEGREE).astype(int).tolist())
        if grips:
            self.sdk.GripperCtrl(round(1e6 * target[6]), round(1000 * effort), 1, 0)

    def enable(self, speed_percent: int) -> None:
        """In MOVE J's normal mode, where the firmware's own limits stay in force."""
        self.sdk.EnablePiper()
        self.sdk.MotionCtrl_2(1, 1, speed_percent, 0)

    def clear_errors(self) -> None:
        self.sdk.JointConfig(7, clear_err=YES)

    def clear_gripper_errors(self, width: float, effort: float) -> None:
        """The joints' command does not reach the gripper, which has its own."""
        self.sdk.GripperCtrl(round(1e6 * width), round(1000 * effort), GRIPPER_ENABLE_AND_CLEAR, 0)

    def sink(self) -> None:
        self.sdk.EmergencyStop(1)

    def cut_power(self) -> None:
        """The arm falls, unless it is at rest."""
        self.sdk.ResetPiper()
        self.sdk.DisablePiper()

    def close(self) -> None:
        self._port.Close()
        self._claim.close()


def _check_adapter(bus: Bus) -> None:
    """Only SocketCAN has settings that can be read."""
    if bus.interface != "socketcan":
        return
    name = bus.channel
    try:
        shown = subprocess.run(["ip", "-json", "-details", "link", "show", "dev", name], capture_output=True, timeout=5)
    except FileNotFoundError:
        raise BadSetup("The `ip` command is missing. Install iproute2.") from None
    if shown.returncode:
        raise BadSetup(
            f"There is no CAN adapter '{name}'. Plug it in, or name yours as can.channel in the cell's file."
        )
    (link,) = json.loads(shown.stdout)
    mend = f"Run: sudo ip link set {name} down && sudo ip link set {name} up type can bitrate {BITRATE}"
    details = link.get("linkinfo", {}).get("info_data", {})
    if "UP" not in link["flags"] or details.get("state") == "BUS-OFF":
        raise BadSetup(f"The adapter {name} is down. {mend}")
    if (bitrate := details.get("bittiming", {}).get("bitrate", BITRATE)) != BITRATE:
        raise BadSetup(f"The adapter {name} has the bitrate {bitrate}, and the arm speaks only {BITRATE}. {mend}")
