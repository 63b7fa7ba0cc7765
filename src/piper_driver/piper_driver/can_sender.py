"""The one loop that writes to the bus. It never resets or disables the arm unless it is asked to."""

import math
import socket
import time
from collections import deque
from threading import Event, RLock

import numpy as np

from piper_driver import sockets
from piper_driver.arm_info import identify
from piper_driver.cell import Cell
from piper_driver.feedback import DAMPED, LOWERING
from piper_driver.safety_monitor import PERIOD, SafetyMonitor
from piper_driver.sdk_adapter import SdkAdapter
from vla_core.ipc.serialization import pack, unpack
from vla_core.status import LATCHED_STOP, BadSetup, Refused
from vla_description import piper

ENABLING = 3.0  # s
STILL = 0.02  # rad/s
FOLDED = 0.12  # rad from the rest posture, in the two joints that carry the arm
SPEED_PERCENT = 115  # of the stream's top speed, that the firmware may use to catch up with it
FAREWELL = 5  # periods of holding before the process ends


class CanSender:
    """`run` takes a thread of its own; the other methods are for any other."""

    def __init__(self, cell: Cell, link: str) -> None:
        """Switches the motors on, in place. The robot node connects to `link`."""
        self._arm, self._effort, self._lock = SdkAdapter(cell.can), cell.limits.grip_effort, RLock()
        self._commander: socket.socket | None = None
        self.lateness = deque[float](maxlen=round(60 / PERIOD))
        try:
            self.identity, self.feedback = identify(self._arm)
            self.keeper = SafetyMonitor(self.identity, cell.limits, self.feedback)
            if fault := self.feedback.fault():  # clearing one is the user's to ask for
                self.keeper.cause = fault
            else:
                self.resume()
        except (BadSetup, Refused) as problem:
            self._arm.close()
            raise BadSetup(str(problem)) from None
        self._server = sockets.listen(link)

    def run(self, stopping: Event) -> None:
        due, left = time.monotonic(), FAREWELL
        try:
            while left:
                time.sleep(max(0.0, due - time.monotonic()))
                with self._lock:
                    if stopping.is_set():
                        self.keeper.latch("The driver has ended. The arm holds its last target.")
                        left -= 1
                    self._tick(due)
                due = max(due + PERIOD, time.monotonic() + PERIOD / 2)  # no burst, which would be a jump
        finally:
            for each in (self._commander, self._server, self._arm):
                if each:
                    each.close()

    def stop(self) -> None:
        with self._lock:
            self.keeper.latch(LATCHED_STOP.message)

    def resume(self) -> None:
        """Raises `Refused` while the cause remains."""
        with self._lock:
            keeper, arm, deadline = self.keeper, self._arm, time.monotonic() + ENABLING
            if not keeper.cause:
                return
            self._catch_up()
            if self.feedback.status == DAMPED:
                raise Refused(self.feedback.fault())
            keeper.prepare(self.feedback)
            arm.send(keeper.stream, self._effort, keeper.grips)  # first, or the firmware would go for its last target
            if self.feedback.fault():
                arm.clear_errors()
            if self.feedback.gripper_faulted:
                arm.clear_gripper_errors(keeper.stream[6], self._effort)
            # Even where nothing seems wrong: a driver that was killed may have left another speed or mode.
            trouble = "not asked yet"
            while trouble:
                if time.monotonic() > deadline:
                    raise Refused(f"The arm was not ready within {ENABLING:g} s. {trouble}")
                arm.enable(min(100, math.ceil(SPEED_PERCENT * (keeper.speeds / self.identity.speeds).max())))
                self._catch_up()
                keeper.prepare(self.feedback)
                arm.send(keeper.stream, self._effort, keeper.grips)
                trouble = self.feedback.trouble()
            keeper.release()
            self._report()

    def damped_stop(self) -> None:
        with self._lock:
            self._arm.sink()
            self.keeper.latch(
                "The damped stop was asked for. Once the arm lies still, call `power_off`, then `resume`."
            )

    def power_off(self) -> None:
        """Only where the arm cannot fall: folded, or after it has sunk in a damped stop."""
        with self._lock:
            feedback = self.feedback
            folded = np.abs(feedback.joints - piper.REST)[1:3].max() < FOLDED
            if silence := feedback.silence():
                raise Refused(silence)
            if not (folded or feedback.status == DAMPED) or np.abs(self.keeper.velocities).max() > STILL:
                if feedback.status == DAMPED:
                    raise Refused("The arm is still sinking. Call `power_off` again once it lies still.")
                raise Refused(
                    "The arm would fall, so it stays powered. Move it to `rest` first. "
                    f"If it cannot get there, support it, {LOWERING}."
                )
            self.keeper.latch("The motors were switched off. Call `resume` to switch them on.")
            self._arm.cut_power()

    def _catch_up(self) -> None:
        """Frames that waited unread would pass for fresh."""
        self._arm.poll()
        time.sleep(PERIOD)
        self.feedback = self._arm.poll()

    def _tick(self, due: float) -> None:
        self._take_commands()
        self.feedback, keeper = self._arm.poll(), self.keeper
        if (target := keeper.tick(self.feedback, time.monotonic())) is not None:
            self._arm.send(target, self._effort, keeper.grips)
        self.lateness.append(time.monotonic() - due)
        self._report()

    def _report(self) -> None:
        if self._commander:
            keeper = self.keeper
            report = {
                "at": time.monotonic(),
                "cause": keeper.cause,
                "epoch": keeper.epoch,
                "grip": keeper.stream[6].item(),
            }
            report |= {"joints": self.feedback.joints, "velocities": keeper.velocities, "width": self.feedback.width}
            sockets.offer(self._commander, pack(report))

    def _take_commands(self) -> None:
        for peer in sockets.accepted(self._server):
            if self._commander:
                peer.close()
            else:
                self._commander = peer
                sockets.offer(peer, pack(vars(self.identity) | {"speeds": self.keeper.speeds}))
        if not (commander := self._commander):
            return
        try:
            for message in map(unpack, sockets.waiting(commander)):
                if "latch" in message:
                    self.keeper.latch(str(message["latch"]))
                else:
                    values = np.array(message["target"], float)
                    self.keeper.command(values, message["epoch"], message["at"], time.monotonic())
        except (ConnectionError, ValueError, TypeError, KeyError) as error:
            how = "has ended" if isinstance(error, ConnectionError) else "sent something that is not a target"
            self.keeper.latch(f"The robot node {how}. The arm holds.")
            commander.close()
            self._commander = None
