"""A stand-in for an openpi server, for tests and benchmarks. It has no model, and solves no task.

`python -m vla_policy_node.stand_in PORT` serves `wander` on loopback.
"""

import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from vla_core.ipc.serialization import pack, unpack

Observation = dict[str, Any]
WANDER_CHUNK_ROWS = 10
WANDER_AMPLITUDES = (0.6, 0.6, 0.6, 0.15, 0.15, 0.3, 1)  # translation, rotation and gripper, in LIBERO's units


def digest(observation: Observation) -> str:
    return hashlib.sha256(pack(dict(sorted(observation.items())))).hexdigest()


def wander(observation: Observation) -> Observation:
    """Random tool deltas that drift to the table's centre. Every bit of the observation seeds them."""
    random = np.random.default_rng(int(digest(observation), 16))
    x, y = observation["observation/state"][:2]
    drift = np.array([-2 * x, -2 * y, -0.25, 0, 0, 0, 0])
    action = drift + random.uniform(-1, 1, 7) * WANDER_AMPLITUDES
    return {"actions": (action + random.normal(0, 0.05, (WANDER_CHUNK_ROWS, 7))).astype(np.float32)}


@contextmanager
def serving(policy: Callable[[Observation], Any] = wander, port: int = 0) -> Iterator[str]:
    """Yields the address for --policy. A reply that is text or bytes is sent as it is."""

    def answer(connection: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            connection.send(pack({}))
            while True:
                reply = policy(unpack(connection.recv(decode=False)))
                connection.send(reply if isinstance(reply, str | bytes) else pack(reply))

    with serve(answer, "127.0.0.1", port, compression=None, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"openpi://127.0.0.1:{server.socket.getsockname()[1]}"


if __name__ == "__main__":
    with serving(port=int(sys.argv[1])) as address:
        print(address, flush=True)
        threading.Event().wait()
