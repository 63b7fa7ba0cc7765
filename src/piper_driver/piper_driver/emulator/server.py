"""Emulator server: the hub of the emulated CAN bus, and a control socket for cameras, scoring and faults."""

import select
import socket
import time
from contextlib import suppress
from threading import Event
from typing import Any

from piper_driver import sockets
from piper_driver.emulator.conditions import CAMERA_CONDITIONS, require_known
from piper_driver.emulator.firmware import FIRMWARE_PERIOD_S, Firmware
from piper_driver.emulator.leader import LeaderArm
from piper_driver.emulator.motors import BUILT_IN_SUITE, Motors
from piper_driver.local_bus import FRAME_STRUCT, pack_frame
from vla_core.ipc.serialization import pack, unpack
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup

MAX_LAG_S = 0.05  # behind the wall clock. Beyond it the simulation does not try to catch up
EMULATOR_TIMEOUT_S = 60.0


class EmulatorServer:
    """Steps the firmware and the physics in real time, and relays frames between the adapters on its bus."""

    def __init__(self, channel: str, faults: list[str], suite: str = BUILT_IN_SUITE, at_home: bool = False) -> None:
        """The arm starts folded and unpowered, or `at_home` and powered, as a calibration leaves it."""
        self._motors = Motors(suite)
        if at_home:
            self._motors.desk.reset(EpisodeSetup(suite))
        self.firmware = Firmware(self._motors, enabled=at_home)
        self._leader = LeaderArm()
        self._camera_conditions: list[str] = []
        for fault in faults:
            self.inject(fault)
        self.firmware.tick()  # loads the kernels before anyone waits for a frame
        self._bus_server = sockets.listen(channel)
        self._control_server = sockets.listen(_control_socket_name(channel))
        self._adapters: list[socket.socket] = []
        self._clients: list[socket.socket] = []

    def inject(self, fault: str) -> None:
        """From any thread. `none` ends all faults."""
        require_known(fault)
        if fault in CAMERA_CONDITIONS:
            self._camera_conditions.append(fault)
            return
        self.firmware.inject(fault)
        if fault == "none":
            self._camera_conditions = []

    def run(self, stopping: Event) -> None:
        due = time.monotonic()
        simulated_time = self._motors.time
        while not stopping.is_set():
            readable, _, _ = select.select([*self._adapters, *self._clients], [], [], max(0.0, due - time.monotonic()))
            for peer in readable:
                self._serve(peer)
            if time.monotonic() >= due:
                self._adapters += sockets.accept_pending(self._bus_server)
                self._clients += sockets.accept_pending(self._control_server)
                if "leader_arm" in self.firmware.faults:
                    self._relay(b"".join(pack_frame(*frame) for frame in self._leader.tick(FIRMWARE_PERIOD_S)))
                self._broadcast(b"".join(pack_frame(*frame) for frame in self.firmware.tick()))
                simulated_time += FIRMWARE_PERIOD_S
                self._motors.run_until(simulated_time)
                due = max(due + FIRMWARE_PERIOD_S, time.monotonic() - MAX_LAG_S)

    def _serve(self, peer: socket.socket) -> None:
        is_client = peer in self._clients
        try:
            packets = list(sockets.receive_pending(peer))
        except ConnectionError:
            peers = self._clients if is_client else self._adapters
            peers.remove(peer)
            peer.close()
            return
        if is_client:
            for packet in packets:
                sockets.send_or_drop(peer, pack(self._answer(**unpack(packet))))
        else:
            self._relay(b"".join(packets), peer)

    def _relay(self, frames: bytes, source: socket.socket | None = None) -> None:
        """Pass an adapter's frames to the firmware and the other adapters, and the firmware's replies to all."""
        replies = []
        for *_, identifier, data in FRAME_STRUCT.iter_unpack(frames):
            replies += self.firmware.receive(identifier, data)
        self._broadcast(frames, skip=source)
        self._broadcast(b"".join(pack_frame(*reply) for reply in replies))

    def _broadcast(self, frames: bytes, skip: socket.socket | None = None) -> None:
        if not frames:
            return
        for adapter in self._adapters:
            if adapter is not skip:
                sockets.send_or_drop(adapter, frames)

    def _answer(
        self,
        layout: dict[str, Any] | None = None,
        inject: str = "",
        settled: bool = False,
        judge: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        desk = self._motors.desk
        if layout:
            desk.apply_layout(layout)
        if settled:
            desk.note_start()
        if inject:
            self.inject(inject)
        succeeded = judge and desk.task_succeeded(EpisodeSetup(**judge))
        return {
            "at": time.time(),
            "qpos": desk.data.qpos,
            "mocap": desk.data.mocap_pos,
            "succeeded": succeeded,
            "conditions": self._camera_conditions,
        }


class EmulatorClient:
    """The control socket's client, for cameras, scoring and tests. No skill, planner or verifier sees its data."""

    def __init__(self, channel: str) -> None:
        self._socket = sockets.connect(_control_socket_name(channel), EMULATOR_TIMEOUT_S)

    def ask(self, **request: Any) -> dict[str, Any]:
        """The world's state, after an optional `layout` or fault to `inject`.

        `settled` marks the start from which objects count as moved, and `judge` names an episode to score.
        """
        with suppress(OSError, ValueError):
            self._socket.send(pack(request))
            select.select([self._socket], [], [], EMULATOR_TIMEOUT_S)
            return dict(unpack(self._socket.recv(sockets.MAX_PACKET_BYTES)))
        raise Fault("The emulator does not answer.")

    def close(self) -> None:
        self._socket.close()


def _control_socket_name(channel: str) -> str:
    return f"{channel}-bench"
