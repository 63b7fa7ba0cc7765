"""Abstract Unix sockets between one user's processes. They have no file, so a killed process leaves nothing."""

import os
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import suppress

DEFAULT_LINK = "vla-piper"  # between a driver and a robot node that were started alone
MAX_PACKET_BYTES = 65536
CONNECT_RETRY_S = 0.05


def listen(name: str) -> socket.socket:
    """Raises OSError if the name is taken."""
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
    try:
        server.bind("\0" + name)
    except OSError:
        server.close()
        raise
    server.listen()
    return server


def accept_pending(server: socket.socket) -> Iterator[socket.socket]:
    """The connections that are waiting. Those of other users are closed."""
    with suppress(BlockingIOError):
        while True:
            peer, _ = server.accept()
            _, user, _ = struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user == os.getuid():
                peer.setblocking(False)
                yield peer
            else:
                peer.close()


def connect(name: str, timeout_s: float = 0.0) -> socket.socket:
    """Raises ConnectionRefusedError if nobody listens within `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while True:
        peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        if not peer.connect_ex("\0" + name):
            peer.setblocking(False)
            return peer
        peer.close()
        if time.monotonic() >= deadline:
            raise ConnectionRefusedError(f"Nothing listens on '{name}'.")
        time.sleep(CONNECT_RETRY_S)


def receive_pending(peer: socket.socket) -> Iterator[bytes]:
    """The packets that have come. Raises ConnectionError once the other end is gone."""
    with suppress(BlockingIOError):
        while packet := peer.recv(MAX_PACKET_BYTES):
            yield packet
        raise ConnectionResetError("The other end has closed.")


def send_or_drop(peer: socket.socket, packet: bytes) -> None:
    """Never blocks: a peer that does not read loses the packet. A peer that is gone is noticed on receiving."""
    with suppress(BlockingIOError, ConnectionError):
        peer.send(packet)
