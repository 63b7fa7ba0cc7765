"""Sockets between this user's processes on this machine. They have no file, so a killed process leaves nothing."""

import os
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import suppress

LARGEST = 65536  # bytes in a packet
RETRY = 0.05  # s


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


def accepted(server: socket.socket) -> Iterator[socket.socket]:
    with suppress(BlockingIOError):
        while True:
            peer, _ = server.accept()
            _, user, _ = struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user == os.getuid():
                peer.setblocking(False)
                yield peer
            else:
                peer.close()


def connect(name: str, patience: float = 0.0) -> socket.socket:
    """Raises ConnectionRefusedError if nobody listens within `patience` seconds."""
    deadline = time.monotonic() + patience
    while True:
        peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        if not peer.connect_ex("\0" + name):
            peer.setblocking(False)
            return peer
        peer.close()
        if time.monotonic() >= deadline:
            raise ConnectionRefusedError(f"Nothing listens on '{name}'.")
        time.sleep(RETRY)


def waiting(peer: socket.socket) -> Iterator[bytes]:
    """The packets that have come. Raises ConnectionError once the other end is gone."""
    with suppress(BlockingIOError):
        while packet := peer.recv(LARGEST):
            yield packet
        raise ConnectionResetError("The other end has closed.")


def offer(peer: socket.socket, packet: bytes) -> None:
    """One who does not read loses the packet, and holds nobody up. One who is gone is noticed by `waiting`."""
    with suppress(BlockingIOError, ConnectionError):
        peer.send(packet)
