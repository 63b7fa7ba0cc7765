"""SDK adapter: piper_sdk, kept to one thread.

The SDK's own reader thread would hide which frames are stale, and change values in mid-read.
"""

import json
import struct
import subprocess
import time
from contextlib import suppress

import can
import numpy as np
from piper_sdk import C_PiperInterface_V2, LogLevel

from piper_driver import sockets
from piper_driver.cell import CanBusConfig
from piper_driver.feedback import FIRST_JOINTS_REPORT_ID, MODE_CAN_CONTROL, REPORT_NAMES, Feedback
from vla_core.geometry import Array
from vla_core.status import BadSetup

BITRATE = 1_000_000
MILLIDEGREE_RAD = np.radians(0.001)
SPEED_UNIT_RAD_S = 0.01  # in the reply with a joint's limits. The SDK's comments say 0.001, which is wrong
BUS_EVENT_MEMORY_S = 1.0  # for which another program's command or an error frame counts
MAX_POLL_GAP_S = 0.02  # a longer gap between two polls counts as this long
MAX_FRAMES_PER_POLL = 2000  # so that a flood cannot hold the sender up
TORQUE_CONSTANTS_NM_A = np.repeat([1.18125, 0.95844], 3)  # as the SDK has them

# CAN ids
COMMAND_IDS = range(0x150, 0x160)
JOINT_TARGET_IDS = (0x155, 0x156, 0x157)
GRIPPER_TARGET_ID = 0x159
MOTOR_REPORT_IDS = range(0x251, 0x257)
END_POSE_IDS = (0x2A2, 0x2A3, 0x2A4)
QUERY_REPLY_IDS = (0x47E, 0x4AF)  # the gripper's parameters, and the firmware's version
JOINT_LIMITS_ID = 0x473

# The SDK's codes
ALL_JOINTS = 7
CLEAR_ERRORS = 0xAE
MOVE_J = 1
POSITION_CONTROL = 0
ENTER_DAMPED_STOP = 1
GRIPPER_ENABLE = 1
GRIPPER_ENABLE_AND_CLEAR = 3


class SdkAdapter:
    """Reads the arm's feedback and sends it commands, in SI units. Opening the adapter sends nothing."""

    def __init__(self, bus: CanBusConfig) -> None:
        _check_adapter(bus)
        # On SocketCAN the SDK turns local loopback off, so two drivers on one machine cannot hear each other.
        try:
            self._bus_lock = sockets.listen(f"vla-piper-{bus.interface}-{bus.channel}"[:100])
        except OSError:
            raise BadSetup(f"Another driver has the bus {bus.channel}. End it first.") from None
        C_PiperInterface_V2._instances.pop(bus.channel, None)  # or it hands back an earlier arm's state
        self.sdk = C_PiperInterface_V2(bus.channel, False, can_auto_init=False, logger_level=LogLevel.SILENT)
        with suppress(ConnectionError):
            self.sdk.CreateCanBus(bus.channel, bus.interface, BITRATE)
        self._port = self.sdk.GetCanBus()
        if self._port is None or self._port.recv_bus is None:  # the SDK drops the status of opening
            self._bus_lock.close()
            raise BadSetup(f"There is no CAN adapter '{bus.channel}' for {bus.interface}. Plug it in, or name it.")
        self.offsets: Array = np.zeros(6)  # the stack's angles less the firmware's
        self.joint_limits: dict[int, tuple[float, float, float]] = {}  # once asked: degrees, degrees and rad/s
        # The times below are on a clock that runs only while the bus is polled: a stall of this process says nothing
        # about the arm.
        self._clock = 0.0
        self._received_at = dict.fromkeys(REPORT_NAMES, -np.inf)
        self._foreign_command_at = -np.inf
        self._error_frame_at = -np.inf
        self._polled_at = time.monotonic()
        self._measured_at = time.time()
        self._currents_ma = np.zeros(6)
        self._foreign_targets: dict[int, bytes] = {}  # the newest command's data, by its CAN id

    def poll(self, extra_ids: tuple[int, ...] = ()) -> Feedback:
        """Read the frames that have come. The SDK parses the newest of each report, and all with `extra_ids`."""
        now = time.monotonic()
        wall_now = time.time()
        gap_s = now - self._polled_at
        self._clock += min(gap_s, MAX_POLL_GAP_S)
        self._polled_at = now
        for identifier, frame in self._read_frames(extra_ids).items():
            with suppress(ValueError):  # a code that the SDK does not know; the report then ages
                self.sdk.ParseCANFrame(frame)
                self._received_at[identifier] = self._clock
            if identifier == FIRST_JOINTS_REPORT_ID:
                # It came since the last poll. Some adapters stamp frames on a clock of their own.
                self._measured_at = min(max(frame.timestamp, wall_now - gap_s), time.time())
        return self._feedback()

    def _read_frames(self, extra_ids: tuple[int, ...]) -> dict[int, can.Message]:
        """Returns the newest frame of each periodic report. Other frames are handled as they come."""
        newest = {}
        with suppress(can.CanError):  # an unplugged adapter shows as stale feedback
            for _ in range(MAX_FRAMES_PER_POLL):
                frame = self._port.recv_bus.recv(0)
                if frame is None:
                    break
                if frame.is_error_frame:
                    self._error_frame_at = self._clock
                elif frame.arbitration_id in COMMAND_IDS:
                    self._foreign_command_at = self._clock
                    if len(frame.data) == 8:
                        self._foreign_targets[frame.arbitration_id] = bytes(frame.data)
                elif len(frame.data) == 8 and frame.arbitration_id in MOTOR_REPORT_IDS:
                    (current_ma,) = struct.unpack(">2xh4x", frame.data)
                    self._currents_ma[frame.arbitration_id - MOTOR_REPORT_IDS.start] = current_ma
                elif len(frame.data) == 8 and frame.arbitration_id in REPORT_NAMES:
                    newest[frame.arbitration_id] = frame
                elif len(frame.data) == 8 and frame.arbitration_id == JOINT_LIMITS_ID:
                    # The SDK's table of them holds one object six times, and so the last joint's limits for all.
                    joint, high, low, speed = struct.unpack(">BhhHx", frame.data)
                    self.joint_limits[joint] = low / 10, high / 10, speed * SPEED_UNIT_RAD_S
                elif frame.arbitration_id in extra_ids:
                    self.sdk.ParseCANFrame(frame)
        return newest

    def _feedback(self) -> Feedback:
        joints = self.sdk.GetArmJointMsgs().joint_state
        status = self.sdk.GetArmStatus().arm_status
        gripper = self.sdk.GetArmGripperMsgs().gripper_state
        drives = self.sdk.GetArmLowSpdInfoMsgs()
        millidegrees = np.array([getattr(joints, f"joint_{number}") for number in range(1, 7)])
        return Feedback(
            joints=MILLIDEGREE_RAD * millidegrees + self.offsets,
            width=1e-6 * gripper.grippers_angle,
            ages={report: self._clock - received_at for report, received_at in self._received_at.items()},
            mode=int(status.ctrl_mode),
            status=int(status.arm_status),
            error_bits=status.err_code,
            drive_bits=tuple(getattr(drives, f"motor_{number}").foc_status_code for number in range(1, 7)),
            gripper_bits=gripper.status_code,
            foreign_commands=self._clock - self._foreign_command_at < BUS_EVENT_MEMORY_S,
            bus_errors=self._clock - self._error_frame_at < BUS_EVENT_MEMORY_S,
            grip_effort=gripper.grippers_effort / 1000,
            efforts=TORQUE_CONSTANTS_NM_A * self._currents_ma / 1000,
            measured_at=self._measured_at,
            commanded_joints=self._commanded_joints(),
            commanded_width=self._commanded_width(),
        )

    def _commanded_joints(self) -> Array | None:
        """None until all three frames have come. The SDK would give zeros, which look like a pose."""
        if not self._foreign_targets.keys() >= set(JOINT_TARGET_IDS):
            return None
        data = b"".join(self._foreign_targets[identifier] for identifier in JOINT_TARGET_IDS)
        return MILLIDEGREE_RAD * np.frombuffer(data, ">i4") + self.offsets

    def _commanded_width(self) -> float | None:
        data = self._foreign_targets.get(GRIPPER_TARGET_ID)
        return 1e-6 * int.from_bytes(data[:4], "big", signed=True) if data else None

    def send(self, target: Array, effort: float, with_gripper: bool) -> None:
        """Six angles and a width. The SDK clamps nothing, and only logs a failed send, so feedback must show it."""
        self.sdk.JointCtrl(*np.rint((target[:6] - self.offsets) / MILLIDEGREE_RAD).astype(int).tolist())
        if with_gripper:
            self.sdk.GripperCtrl(round(1e6 * target[6]), round(1000 * effort), GRIPPER_ENABLE, 0)

    def enable(self, speed_percent: int) -> None:
        """In MOVE J's normal mode, where the firmware's own limits stay in force."""
        self.sdk.EnablePiper()
        self.sdk.MotionCtrl_2(MODE_CAN_CONTROL, MOVE_J, speed_percent, POSITION_CONTROL)

    def clear_joint_errors(self) -> None:
        self.sdk.JointConfig(ALL_JOINTS, clear_err=CLEAR_ERRORS)

    def clear_gripper_errors(self, width: float, effort: float) -> None:
        """The joints' command does not reach the gripper, which has its own."""
        self.sdk.GripperCtrl(round(1e6 * width), round(1000 * effort), GRIPPER_ENABLE_AND_CLEAR, 0)

    def damped_stop(self) -> None:
        self.sdk.EmergencyStop(ENTER_DAMPED_STOP)

    def cut_power(self) -> None:
        """The arm falls, unless it is at rest."""
        self.sdk.ResetPiper()
        self.sdk.DisablePiper()

    def close(self) -> None:
        self._port.Close()
        self._bus_lock.close()


def _check_adapter(bus: CanBusConfig) -> None:
    """Only SocketCAN has settings that can be read."""
    if bus.interface != "socketcan":
        return
    name = bus.channel
    try:
        result = subprocess.run(
            ["ip", "-json", "-details", "link", "show", "dev", name], capture_output=True, timeout=5
        )
    except FileNotFoundError:
        raise BadSetup("The `ip` command is missing. Install iproute2.") from None
    if result.returncode:
        raise BadSetup(
            f"There is no CAN adapter '{name}'. Plug it in, or name yours as can.channel in the cell's file."
        )
    (link,) = json.loads(result.stdout)
    advice = f"Run: sudo ip link set {name} down && sudo ip link set {name} up type can bitrate {BITRATE}"
    details = link.get("linkinfo", {}).get("info_data", {})
    if "UP" not in link["flags"] or details.get("state") == "BUS-OFF":
        raise BadSetup(f"The adapter {name} is down. {advice}")
    bitrate = details.get("bittiming", {}).get("bitrate", BITRATE)
    if bitrate != BITRATE:
        raise BadSetup(f"The adapter {name} has the bitrate {bitrate}, and the arm speaks only {BITRATE}. {advice}")
