"""The python-can interface `vla_local`: a bus between processes, with the emulator as its hub."""

import os
import select
import struct
import time
from collections import deque
from typing import Any

import can

from piper_driver import sockets

FRAME = struct.Struct("<dIH8s")  # when, the sender's process, the id and the data
ERROR_FRAME = 0xFFFF  # as an id


def packed(identifier: int, data: bytes) -> bytes:
    return FRAME.pack(time.time(), os.getpid(), identifier, data)


class LocalBus(can.BusABC):
    def __init__(self, channel: str, local_loopback: bool = True, **options: Any) -> None:
        """Without `local_loopback` it does not hear this process's own frames."""
        try:
            self._hub = sockets.connect(channel)
        except ConnectionError as error:
            raise can.CanInitializationError(str(error)) from None
        self._ignored, self._heard = 0 if local_loopback else os.getpid(), deque[tuple[float, int, int, bytes]]()
        super().__init__(channel, **options)

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        try:
            self._hub.send(packed(msg.arbitration_id, bytes(msg.data)))
        except OSError as error:
            raise can.CanOperationError(str(error)) from None

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        if not self._heard and select.select([self._hub], [], [], timeout)[0]:
            try:
                for packet in sockets.waiting(self._hub):
                    self._heard.extend(frame for frame in FRAME.iter_unpack(packet) if frame[1] != self._ignored)
            except ConnectionError as error:
                raise can.CanOperationError(str(error)) from None
        if not self._heard:
            return None, False
        when, _, identifier, data = self._heard.popleft()
        return can.Message(when, identifier, False, is_error_frame=identifier == ERROR_FRAME, data=data), False

    def shutdown(self) -> None:
        super().shutdown()
        self._hub.close()
