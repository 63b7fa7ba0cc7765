"""Server identity: keeps a run from going on with another model behind the same address.

The run keeps the server's handshake, and the first observation with its answer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.config.files import write_whole
from vla_core.digests import digest
from vla_core.geometry import Array
from vla_core.ipc.serialization import pack, unpack
from vla_core.redaction import redact_values
from vla_core.status import BadSetup, Fault
from vla_policy_node.backends.model import Inputs, Model, ModelInfo, Overlap, Predict
from vla_policy_node.backends.openpi import OURS, WEIGHTS
from vla_runs.run_folder import SERVER_FILE

SAME_ANSWER_RTOL = 1e-3  # rounding differs with a batch's size
SAME_ANSWER_ATOL = 1e-5
ADVICE = "Serve the run's own model, or choose another --out."


@runtime_checkable
class Server(Model, Protocol):
    def handshake(self, canceled: Cancellation) -> Any:
        """All that it says of itself to a new connection."""


class Evidence(Enum):
    """That a server still holds the run's model."""

    WEIGHTS = "The policy server holds the same weights as before."
    ANSWER = "The policy server says nothing of its weights. It answers the run's first observation as it did then."
    NONE = (
        "The policy server says nothing of its weights, and its answers do not repeat, "
        "so nothing shows that it holds the same model as before."
    )


@dataclass(frozen=True)
class FirstCall:
    handshake: dict[str, str]  # a digest of each entry
    seed: int
    inputs: Inputs
    overlap: dict[str, Any]
    rows: Array

    @classmethod
    def read(cls, run: Path) -> "FirstCall | None":
        file = run / SERVER_FILE
        if not file.exists():
            return None
        try:
            return cls(**unpack(file.read_bytes()))
        except (ValueError, TypeError, KeyError):
            raise BadSetup(f"{file} is damaged. Put it back, or choose another --out.") from None

    def verify(self, server: Server, canceled: Cancellation) -> Evidence:
        """Raises `BadSetup` for another model."""
        self.require_handshake(server, canceled)
        if f"{OURS}.{WEIGHTS}" in self.handshake:
            return Evidence.WEIGHTS
        answer = self._ask(server, canceled)
        if _same(answer, self.rows):
            return Evidence.ANSWER
        if _same(answer, self._ask(server, canceled)):
            raise BadSetup(
                f"The policy server holds another model: it answers the run's first observation differently. {ADVICE}"
            )
        return Evidence.NONE

    def require_handshake(self, server: Server, canceled: Cancellation) -> None:
        now = _handshake_digests(server, canceled)
        changed = _changed(self.handshake, now)
        if changed:  # an entry that is new for each connection, such as a session's id, says nothing of the model
            changed -= _changed(now, _handshake_digests(server, canceled))
        if changed:
            names = ", ".join(sorted(changed))
            raise BadSetup(f"The policy server holds another model: its handshake differs in {names}. {ADVICE}")

    def _ask(self, server: Server, canceled: Cancellation) -> Array:
        with server.session(self.seed, canceled) as predict:
            return predict(self.inputs, Overlap(**self.overlap))


class CheckedServer:
    """Notes the run's first call. Then it checks the handshake before each skill, and the answer after an outage."""

    def __init__(self, server: Server, run: Path) -> None:
        self._server = server
        self._run = run
        self._first: FirstCall | None = None
        self._was_lost = False

    def facts(self, canceled: Cancellation) -> ModelInfo:
        with self._noting_outage():
            return self._server.facts(canceled)

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        with self._noting_outage():
            self._first = self._first or FirstCall.read(self._run)
            handshake = {}
            if self._first is None:
                handshake = _handshake_digests(self._server, canceled)
            elif self._was_lost:
                self._first.verify(self._server, canceled)
            else:
                self._first.require_handshake(self._server, canceled)
            self._was_lost = False
            with self._server.session(seed, canceled) as predict:

                def noting(inputs: Inputs, overlap: Overlap) -> Array:
                    rows = predict(inputs, overlap)
                    if self._first is None:
                        self._keep(FirstCall(handshake, seed, inputs, vars(overlap), rows))
                    return rows

                yield noting

    def close(self) -> None:
        self._server.close()

    def _keep(self, call: FirstCall) -> None:
        """Another worker may have been first. It is read back, because frames lie in a buffer that is overwritten."""
        if not (self._run / SERVER_FILE).exists():
            write_whole(self._run / SERVER_FILE, pack(redact_values(vars(call))))
        self._first = FirstCall.read(self._run)

    @contextmanager
    def _noting_outage(self) -> Iterator[None]:
        try:
            yield
        except Fault:
            self._was_lost = True
            raise


def _handshake_digests(server: Server, canceled: Cancellation) -> dict[str, str]:
    """Only digests are kept, because a server may repeat a key."""
    return dict(_entries("", redact_values(server.handshake(canceled))))


def _entries(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _entries(f"{name}.{key}" if name else str(key), each)
    else:
        yield name, digest(pack(value))


def _changed(old: dict[str, str], new: dict[str, str]) -> set[str]:
    return {name for name in old | new if old.get(name) != new.get(name)}


def _same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and np.allclose(a, b, SAME_ANSWER_RTOL, SAME_ANSWER_ATOL, equal_nan=True)
