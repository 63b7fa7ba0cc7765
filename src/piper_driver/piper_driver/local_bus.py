"""The python-can interface `vla_local`: a bus between processes, with the emulator as its hub."""

import os
import select
import struct
import time
from collections import deque
from typing import Any

import can

from piper_driver import sockets

FRAME_STRUCT = struct.Struct("<dIH8s")  # the time, the sender's process id, the CAN id and the data
ERROR_FRAME_ID = 0xFFFF


def pack_frame(identifier: int, data: bytes) -> bytes:
    return FRAME_STRUCT.pack(time.time(), os.getpid(), identifier, data)


class LocalBus(can.BusABC):
    """A CAN bus over a Unix socket to the emulator."""

    def __init__(self, channel: str, local_loopback: bool = True, **options: Any) -> None:
        """Without `local_loopback` it does not receive this process's own frames."""
        try:
            self._hub = sockets.connect(channel)
        except ConnectionError as error:
            raise can.CanInitializationError(str(error)) from None
        self._ignored_pid = 0 if local_loopback else os.getpid()
        self._received = deque[tuple[float, int, int, bytes]]()
        super().__init__(channel, **options)

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        try:
            self._hub.send(pack_frame(msg.arbitration_id, bytes(msg.data)))
        except OSError as error:
            raise can.CanOperationError(str(error)) from None

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        if not self._received and select.select([self._hub], [], [], timeout)[0]:
            try:
                for packet in sockets.receive_pending(self._hub):
                    self._received.extend(
                        frame for frame in FRAME_STRUCT.iter_unpack(packet) if frame[1] != self._ignored_pid
                    )
            except ConnectionError as error:
                raise can.CanOperationError(str(error)) from None
        if not self._received:
            return None, False
        timestamp, _, identifier, data = self._received.popleft()
        is_error = identifier == ERROR_FRAME_ID
        return can.Message(timestamp, identifier, is_extended_id=False, is_error_frame=is_error, data=data), False

    def shutdown(self) -> None:
        super().shutdown()
        self._hub.close()
