"""CAN sender: the one loop that writes to the bus. It never resets or disables the arm unless it is asked to."""

import math
import socket
import time
from collections import deque
from threading import Event, RLock

import numpy as np

from piper_driver import sockets
from piper_driver.arm_info import read_arm_info
from piper_driver.cell import DRIVER_KEYS, CellConfig
from piper_driver.feedback import LOWERING_ADVICE, STATUS_DAMPED_STOP
from piper_driver.leader_monitor import LeaderMonitor
from piper_driver.safety_monitor import GRIPPER_INDEX, SETPOINT_PERIOD_S, SafetyMonitor
from piper_driver.sdk_adapter import SdkAdapter
from vla_core.ipc.serialization import pack, unpack
from vla_core.status import LATCHED_STOP, BadSetup, Refused
from vla_description import piper

ENABLE_TIMEOUT_S = 3.0
STANDSTILL_RAD_S = 0.02
FOLDED_TOLERANCE_RAD = 0.12  # from the rest posture, in the two joints that carry the arm
CATCH_UP_SPEED_PERCENT = 115  # of the setpoints' top speed, that the firmware may use to catch up with them
SHUTDOWN_HOLD_PERIODS = 5  # for which the hold is sent before the process ends
LATENESS_WINDOW_S = 60
PASSIVE_CAUSE = "This driver only reads the arm's state, and commands nothing."


class CanSender:
    """Passes the robot node's targets through the safety monitor to the arm, and serves the stops.

    `run` takes a thread of its own. The other public methods may be called from any other thread.
    """

    def __init__(self, cell: CellConfig, socket_name: str, passive: bool = False, leader: bool = False) -> None:
        """Switches the motors on, in place, unless it is `passive`: then it only reports the arm's state.

        With `leader` it is passive, and reports a leader arm's commands too. The robot node connects to `socket_name`.
        """
        self._passive = passive or leader
        self._arm = SdkAdapter(cell.can)
        self._cell_in_force = cell.model_dump(mode="json", include=DRIVER_KEYS)
        self._lock = RLock()
        self._client: socket.socket | None = None  # the robot node
        self.lateness_s = deque[float](maxlen=round(LATENESS_WINDOW_S / SETPOINT_PERIOD_S))
        try:
            self.arm_info, self.feedback = read_arm_info(self._arm)
            self.monitor = SafetyMonitor(self.arm_info, cell.limits, self.feedback, cell.tool_offset)
            self._leader = LeaderMonitor(self.arm_info) if leader else None
            if self._passive:
                self.monitor.cause = PASSIVE_CAUSE
            elif fault := self.feedback.fault():  # a fault is cleared only when the user asks
                self.monitor.cause = fault
            else:
                self.resume()
        except (BadSetup, Refused) as problem:
            self._arm.close()
            raise BadSetup(str(problem)) from None
        self._server = sockets.listen(socket_name)

    def run(self, stopping: Event) -> None:
        due = time.monotonic()
        hold_periods_left = SHUTDOWN_HOLD_PERIODS
        try:
            while hold_periods_left:
                time.sleep(max(0.0, due - time.monotonic()))
                with self._lock:
                    if stopping.is_set():
                        self.monitor.latch("The driver has ended. The arm holds its last target.")
                        hold_periods_left -= 1
                    self._tick(due)
                due = max(
                    due + SETPOINT_PERIOD_S, time.monotonic() + SETPOINT_PERIOD_S / 2
                )  # no burst, which would be a jump
        finally:
            for connection in (self._client, self._server, self._arm):
                if connection:
                    connection.close()

    def stop(self) -> None:
        """Latch a powered hold."""
        with self._lock:
            self.monitor.latch(LATCHED_STOP.message)

    def resume(self) -> None:
        """Clear faults, switch the motors on and release the hold. Raises `Refused` while its cause remains."""
        if self._passive:
            raise Refused(PASSIVE_CAUSE)
        with self._lock:
            deadline = time.monotonic() + ENABLE_TIMEOUT_S
            if not self.monitor.cause:
                return
            self._refresh_feedback()
            if self.feedback.status == STATUS_DAMPED_STOP:
                raise Refused(self.feedback.fault())
            self._send_measured_pose()  # first, or the firmware would go for its last target
            if self.feedback.fault():
                self._arm.clear_joint_errors()
            if self.feedback.gripper_faulted:
                self._arm.clear_gripper_errors(self.monitor.setpoint[GRIPPER_INDEX], self.monitor.grip_effort)
            # Even where nothing seems wrong: a driver that was killed may have left another speed or mode.
            self._enable(deadline)
            self.monitor.release()
            self._report_state()

    def damped_stop(self) -> None:
        """The vendor's emergency stop, in which the arm does not hold but sinks."""
        with self._lock:
            self._arm.damped_stop()
            self.monitor.latch(
                "The damped stop was asked for. Once the arm lies still, call `power_off`, then `resume`."
            )

    def power_off(self) -> None:
        """Raises `Refused` unless the arm cannot fall: it is folded, or it has sunk in a damped stop."""
        with self._lock:
            feedback = self.feedback
            if reason := feedback.stale_reason():
                raise Refused(reason)
            folded = np.abs(feedback.joints - piper.REST)[1:3].max() < FOLDED_TOLERANCE_RAD
            damped = feedback.status == STATUS_DAMPED_STOP
            moving = np.abs(self.monitor.velocities).max() > STANDSTILL_RAD_S
            if damped and moving:
                raise Refused("The arm is still sinking. Call `power_off` again once it lies still.")
            if moving or not (folded or damped):
                raise Refused(
                    "The arm would fall, so it stays powered. Move it to `rest` first. "
                    f"If it cannot get there, support it, {LOWERING_ADVICE}."
                )
            self.monitor.latch("The motors were switched off. Call `resume` to switch them on.")
            self._arm.cut_power()

    def _enable(self, deadline: float) -> None:
        """Send the enable command, at least once, until the arm is ready."""
        speed_share = (self.monitor.max_velocities / self.arm_info.speeds).max()
        speed_percent = min(100, math.ceil(CATCH_UP_SPEED_PERCENT * speed_share))
        reason = "not asked yet"
        while reason:
            if time.monotonic() > deadline:
                raise Refused(f"The arm was not ready within {ENABLE_TIMEOUT_S:g} s. {reason}")
            self._arm.enable(speed_percent)
            self._refresh_feedback()
            self._send_measured_pose()
            reason = self.feedback.not_ready_reason()

    def _send_measured_pose(self) -> None:
        self.monitor.prepare_to_enable(self.feedback)
        self._arm.send(self.monitor.setpoint, self.monitor.grip_effort, self.monitor.gripper_active)

    def _refresh_feedback(self) -> None:
        """The first poll drains frames that waited unread, which would pass for fresh."""
        self._arm.poll()
        time.sleep(SETPOINT_PERIOD_S)
        self.feedback = self._arm.poll()

    def _tick(self, due: float) -> None:
        self._accept_client()
        self._receive_commands()
        self.feedback = self._arm.poll()
        setpoint = self.monitor.tick(self.feedback, time.monotonic())
        if setpoint is not None and not self._passive:
            self._arm.send(setpoint, self.monitor.grip_effort, self.monitor.gripper_active)
        self.lateness_s.append(time.monotonic() - due)
        self._report_state()

    def _report_state(self) -> None:
        if not self._client:
            return
        report = {
            "at": time.monotonic(),
            "cause": self.monitor.cause,
            "epoch": self.monitor.epoch,
            "grip": self.monitor.setpoint[GRIPPER_INDEX].item(),
            "joints": self.feedback.joints,
            "velocities": self.monitor.velocities,
            "width": self.feedback.width,
            "efforts": self.feedback.efforts,
            "grip_effort": self.feedback.grip_effort,
            "measured_at": self.feedback.measured_at,
        }
        if self._leader:
            report |= self._leader.report(self.feedback, time.monotonic())
        sockets.send_or_drop(self._client, pack(report))

    def _accept_client(self) -> None:
        """Only one client may command the arm. It is first sent the limits that are in force."""
        for peer in sockets.accept_pending(self._server):
            if self._client:
                peer.close()
            else:
                self._client = peer
                in_force = {"speeds": self.monitor.max_velocities, "passive": self._passive}
                sockets.send_or_drop(peer, pack(vars(self.arm_info) | in_force | {"cell": self._cell_in_force}))

    def _receive_commands(self) -> None:
        if not self._client:
            return
        try:
            for message in map(unpack, sockets.receive_pending(self._client)):
                if "latch" in message and self._leader:
                    self._leader.note_problem(str(message["latch"]), time.monotonic())
                elif "latch" in message:
                    self.monitor.latch(str(message["latch"]))
                else:
                    target = np.array(message["target"], float)
                    effort = float(message.get("grip_effort", 0.0))
                    self.monitor.command(target, message["epoch"], message["at"], time.monotonic(), effort)
        except (ConnectionError, ValueError, TypeError, KeyError) as error:
            what = "has ended" if isinstance(error, ConnectionError) else "sent something that is not a target"
            self.monitor.latch(f"The robot node {what}. The arm holds.")
            self._client.close()
            self._client = None
