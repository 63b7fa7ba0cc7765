"""The emulator's loop: the hub of its bus, and a second socket for the cameras, the scoring and the faults."""

import select
import socket
import time
from contextlib import suppress
from threading import Event
from typing import Any

from piper_driver import sockets
from piper_driver.emulator.firmware import PERIOD, Firmware
from piper_driver.emulator.motors import Motors
from piper_driver.local_bus import FRAME, packed
from vla_core.ipc.serialization import pack, unpack
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup

CATCHING_UP = 0.05  # s behind the wall's clock, past which the time is given up
PATIENCE = 60.0  # s


class EmulatorServer:
    def __init__(self, channel: str, faults: list[str]) -> None:
        self._motors = Motors()
        self.firmware = Firmware(self._motors)
        for fault in faults:
            self.firmware.inject(fault)
        self.firmware.tick()  # loads the kernels before anyone waits for a frame
        self._servers = sockets.listen(channel), sockets.listen(f"{channel}-bench")
        self._peers: tuple[list[socket.socket], list[socket.socket]] = [], []

    def run(self, stopping: Event) -> None:
        due, motors, (adapters, clients) = time.monotonic(), self._motors, self._peers
        until = motors.time
        while not stopping.is_set():
            for peer in select.select([*adapters, *clients], [], [], max(0.0, due - time.monotonic()))[0]:
                self._serve(peer)
            if time.monotonic() >= due:
                for server, peers in zip(self._servers, self._peers, strict=True):
                    peers += sockets.accepted(server)
                self._broadcast(b"".join(packed(*frame) for frame in self.firmware.tick()))
                motors.run_until(until := until + PERIOD)
                due = max(due + PERIOD, time.monotonic() - CATCHING_UP)

    def _serve(self, peer: socket.socket) -> None:
        adapters, clients = self._peers
        try:
            packets = list(sockets.waiting(peer))
        except ConnectionError:
            (adapters if peer in adapters else clients).remove(peer)
            return peer.close()
        if peer in clients:
            for packet in packets:
                sockets.offer(peer, pack(self._answer(**unpack(packet))))
            return
        heard = b"".join(packets)
        replies = [reply for *_, number, data in FRAME.iter_unpack(heard) for reply in self.firmware.hear(number, data)]
        self._broadcast(heard, but=peer)
        self._broadcast(b"".join(packed(*reply) for reply in replies))

    def _broadcast(self, frames: bytes, but: socket.socket | None = None) -> None:
        for adapter in self._peers[0] if frames else ():
            if adapter is not but:
                sockets.offer(adapter, frames)

    def _answer(
        self, lay_out: dict[str, Any] | None = None, inject: str = "", judge: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        desk = self._motors.desk
        if lay_out:
            desk.lay_out(lay_out)
        if inject:
            self.firmware.inject(inject)
        succeeded = judge and desk.fulfils(EpisodeSetup(**judge))
        return {"qpos": desk.data.qpos, "mocap": desk.data.mocap_pos, "succeeded": succeeded}


class EmulatorClient:
    """For the emulated cameras, the scoring and tests. Nothing of it reaches a skill, planner or verifier."""

    def __init__(self, channel: str) -> None:
        self._bench = sockets.connect(f"{channel}-bench", PATIENCE)

    def ask(self, **request: Any) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            self._bench.send(pack(request))
            select.select([self._bench], [], [], PATIENCE)
            return dict(unpack(self._bench.recv(sockets.LARGEST)))
        raise Fault("The emulator does not answer.")

    def close(self) -> None:
        self._bench.close()
