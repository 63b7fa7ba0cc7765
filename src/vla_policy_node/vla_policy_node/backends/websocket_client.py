"""The WebSocket client for policy servers. Whatever goes wrong with a server is a `Fault`."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from vla_core.cancellation import Cancellation
from vla_core.ipc.serialization import unpack
from vla_core.redaction import public_url, redact
from vla_core.status import Fault, Refused
from vla_policy_node.backends.model import InferenceTimeout

MAX_POLICY_MESSAGE_BYTES = 64 * 2**20
RECEIVE_POLL_S = 0.1  # between checks of whether the skill was canceled
MAX_PROBLEM_CHARACTERS = 600


class PolicyWebSocket:
    """An open connection to a policy server, with a time-out and cancellation on receiving."""

    def __init__(
        self, connection: ClientConnection, name: str, timeout: InferenceTimeout, canceled: Cancellation
    ) -> None:
        self.name = name  # of the server, as the subject of a sentence
        self.send = connection.send
        self._connection = connection
        self._timeout = timeout
        self._canceled = canceled

    def receive(self) -> Any:
        deadline = time.monotonic() + self._timeout.seconds
        while time.monotonic() < deadline:
            self._canceled.check()
            with suppress(TimeoutError):
                return self._decode(self._connection.recv(RECEIVE_POLL_S))
        raise TimeoutError

    def _decode(self, message: str | bytes) -> Any:
        if isinstance(message, str):  # a traceback
            last_line = message.strip().rpartition("\n")[2]
            raise Fault(f"{self.name} reported: {last_line}")
        try:
            return unpack(message)
        except (ValueError, TypeError, KeyError, SyntaxError) as error:
            raise Fault(f"{self.name} sent a message that is not its protocol's ({type(error).__name__}).") from None


def websocket_url(address: str) -> str:
    return f"ws://{host_and_port(address)}"


def host_and_port(address: str) -> str:
    """Of an address of the form SCHEME://HOST:PORT."""
    if any(mark in address for mark in "@?#"):
        raise Refused("The policy's address is stored with the run, so it may hold no key. Set OPENPI_API_KEY instead.")
    with suppress(ValueError):
        url = urlsplit(address)
        if url.hostname and url.port and not url.path.strip("/"):
            return url.netloc
    raise Refused(f"'{public_url(address)}' is not a server's address. Write {address.partition(':')[0]}://HOST:PORT.")


@contextmanager
def connect_to_server(
    url: str, timeout: InferenceTimeout, canceled: Cancellation, key: str = ""
) -> Iterator[PolicyWebSocket]:
    name = f"The policy server at {url}"
    with (
        explaining_server_errors(name, timeout),
        connect(
            url,
            additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
            compression=None,
            proxy=None,
            max_size=MAX_POLICY_MESSAGE_BYTES,
            ping_interval=None,  # a server answers no ping while it infers
            open_timeout=timeout.seconds,
            close_timeout=1,
        ) as connection,
    ):
        # A server that has stopped reading would block `send` for ever.
        send_timeout = struct.pack("ll", int(timeout.seconds) + 1, 0)
        connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, send_timeout)
        yield PolicyWebSocket(connection, name, timeout, canceled)


@contextmanager
def explaining_server_errors(name: str, timeout: InferenceTimeout) -> Iterator[None]:
    """`name` is the server's, as the subject of a sentence."""
    try:
        yield
        return
    except TimeoutError:
        problem = f"{name} did not answer within {timeout.seconds:g} s. If it needs longer, raise --policy-timeout."
    except (OSError, WebSocketException) as error:
        problem = f"{name} cannot be reached, or closed the connection: {error}"
    except Fault as fault:
        if type(fault) is not Fault:  # a subclass keeps its type
            raise
        problem = str(fault)
    raise Fault(redact(problem)[:MAX_PROBLEM_CHARACTERS])
