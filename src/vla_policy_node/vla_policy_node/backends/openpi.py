"""A client of openpi's websocket server. Whatever goes wrong with the server is a `Fault`."""

import os
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from vla_core.geometry import Array
from vla_core.status import Code, Ended, Fault
from vla_core.wire import pack, unpack

MAX_REPLY_BYTES = 64 * 2**20
POLL = 0.1  # s between looks at whether the skill was canceled


class _Misbehaved(Exception):
    """Ends the sentence "The policy server ..."."""


class OpenpiClient:
    def __init__(self, connection: ClientConnection, timeout: float, canceled: threading.Event) -> None:
        self._connection, self._timeout, self._canceled = connection, timeout, canceled
        self._receive()  # the server speaks first, with its metadata

    def infer(self, observation: dict[str, Any], action_size: int, at_least: int) -> Array:
        self._connection.send(pack(observation))
        reply = self._receive()
        if not isinstance(reply, dict) or "actions" not in reply:
            raise _Misbehaved("sent a reply with no `actions`.")
        try:
            actions = np.asarray(reply["actions"])
        except ValueError:
            raise _Misbehaved("sent `actions` whose rows differ in length.") from None
        if actions.dtype.kind not in "fiu":
            raise _Misbehaved(f"sent `actions` that are not numbers ({actions.dtype}).")
        if actions.ndim != 2 or actions.shape[1] != action_size:
            raise _Misbehaved(f"sent `actions` of shape {actions.shape}; the robot takes (steps, {action_size}).")
        if len(actions) < at_least:
            raise _Misbehaved(f"sent {len(actions)} actions, fewer than --replan {at_least}.")
        if not np.isfinite(actions).all():
            raise _Misbehaved("sent `actions` that are not finite.")
        return actions.astype(float)

    def _receive(self) -> Any:
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline:
            if self._canceled.is_set():
                raise Ended("Canceled.", Code.CANCELED)
            with suppress(TimeoutError):
                return _decode(self._connection.recv(POLL))
        raise TimeoutError


def _decode(message: str | bytes) -> Any:
    if isinstance(message, str):  # a traceback
        raise _Misbehaved(f"reported: {message.strip().rpartition(chr(10))[2]}")
    try:
        return unpack(message)
    except (ValueError, TypeError, KeyError, SyntaxError) as error:
        raise _Misbehaved(f"sent a message that is not openpi's msgpack ({type(error).__name__}).") from None


@contextmanager
def openpi_client(server: str, timeout: float, canceled: threading.Event) -> Iterator[OpenpiClient]:
    key = os.environ.get("OPENPI_API_KEY", "").strip()
    try:
        with connect(
            server,
            additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
            compression=None,
            proxy=None,
            max_size=MAX_REPLY_BYTES,
            ping_interval=None,  # a server answers no ping while it infers
            open_timeout=timeout,
            close_timeout=1,
        ) as connection:
            # A server that has stopped reading would block `send` for ever.
            connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", int(timeout) + 1, 0))
            yield OpenpiClient(connection, timeout, canceled)
        return
    except TimeoutError:
        problem = f"did not answer within {timeout:g} s. If it needs longer, raise --policy-timeout."
    except (OSError, WebSocketException) as error:
        problem = f"cannot be reached, or closed the connection: {error}"
    except _Misbehaved as fault:
        problem = str(fault)
    problem = problem.replace(key, "***") if key else problem
    raise Fault(f"The policy server at {server} {problem[:500]}")
