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
from vla_core.config.files import write_atomically
from vla_core.digests import digest
from vla_core.geometry import Array
from vla_core.ipc.serialization import pack, unpack
from vla_core.redaction import redact_values
from vla_core.status import BadSetup, Fault
from vla_policy_node.backends.model import Inputs, Model, ModelInfo, Overlap, Predict
from vla_policy_node.backends.openpi import EXTENSION_KEY, WEIGHTS_DIGEST_KEY
from vla_runs.run_folder import SERVER_FILE

SAME_ANSWER_RTOL = 1e-3  # rounding differs with a batch's size
SAME_ANSWER_ATOL = 1e-5
WEIGHTS_ENTRY = f"{EXTENSION_KEY}.{WEIGHTS_DIGEST_KEY}"  # of a handshake


@runtime_checkable
class ServedModel(Model, Protocol):
    """A model behind a policy server."""

    def handshake(self, canceled: Cancellation) -> Any:
        """The metadata that the server sends to a new connection."""


class IdentityEvidence(Enum):
    """What shows that a server still holds the run's model. Each value is a message for the user."""

    WEIGHTS = "The policy server holds the same weights as before."
    ANSWER = "The policy server says nothing of its weights. It answers the run's first observation as it did then."
    NONE = (
        "The policy server says nothing of its weights, and its answers do not repeat, "
        "so nothing shows that it holds the same model as before."
    )


@dataclass(frozen=True)
class FirstCall:
    """A run's first inference, and the handshake of the server that answered it."""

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

    def verify(self, server: ServedModel, canceled: Cancellation) -> IdentityEvidence:
        """Raises `BadSetup` for another model."""
        self.require_handshake(server, canceled)
        if WEIGHTS_ENTRY in self.handshake:
            return IdentityEvidence.WEIGHTS
        answer = self._repeat(server, canceled)
        if _is_same_answer(answer, self.rows):
            return IdentityEvidence.ANSWER
        if _is_same_answer(answer, self._repeat(server, canceled)):
            raise _other_model("it answers the run's first observation differently")
        return IdentityEvidence.NONE

    def require_handshake(self, server: ServedModel, canceled: Cancellation) -> None:
        now = _handshake_digests(server, canceled)
        changed = changed_entries(self.handshake, now)
        if changed:  # an entry that is new for each connection, such as a session's id, says nothing of the model
            changed -= changed_entries(now, _handshake_digests(server, canceled))
        if changed:
            names = ", ".join(sorted(changed))
            raise _other_model(f"its handshake differs in {names}")

    def _repeat(self, server: ServedModel, canceled: Cancellation) -> Array:
        with server.session(self.seed, canceled) as predict:
            return predict(self.inputs, Overlap(**self.overlap))


class IdentityCheckedModel:
    """A `Model` that makes sure that its server holds the same model throughout a run.

    It stores the run's first call. Then it checks the handshake before each skill, and the answer after an outage.
    """

    def __init__(self, server: ServedModel, run: Path) -> None:
        self._server = server
        self._run = run
        self._first_call: FirstCall | None = None
        self._had_outage = False

    def facts(self, canceled: Cancellation) -> ModelInfo:
        with self._detecting_outage():
            return self._server.facts(canceled)

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        with self._detecting_outage():
            self._first_call = self._first_call or FirstCall.read(self._run)
            handshake = {}
            if self._first_call is None:
                handshake = _handshake_digests(self._server, canceled)
            elif self._had_outage:
                self._first_call.verify(self._server, canceled)
            else:
                self._first_call.require_handshake(self._server, canceled)
            self._had_outage = False
            with self._server.session(seed, canceled) as predict:

                def predict_and_record(inputs: Inputs, overlap: Overlap) -> Array:
                    rows = predict(inputs, overlap)
                    if self._first_call is None:
                        self._store(FirstCall(handshake, seed, inputs, vars(overlap), rows))
                    return rows

                yield predict_and_record

    def close(self) -> None:
        self._server.close()

    def _store(self, call: FirstCall) -> None:
        """Another worker may have been first. The call is read back, because its frames are soon overwritten."""
        if not (self._run / SERVER_FILE).exists():
            write_atomically(self._run / SERVER_FILE, pack(redact_values(vars(call))))
        self._first_call = FirstCall.read(self._run)

    @contextmanager
    def _detecting_outage(self) -> Iterator[None]:
        try:
            yield
        except Fault:
            self._had_outage = True
            raise


def _other_model(reason: str) -> BadSetup:
    return BadSetup(
        f"The policy server holds another model: {reason}. Serve the run's own model, or choose another --out."
    )


def _handshake_digests(server: ServedModel, canceled: Cancellation) -> dict[str, str]:
    """Only digests are kept, because a server may repeat a key."""
    return dict(_flattened_digests("", redact_values(server.handshake(canceled))))


def _flattened_digests(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flattened_digests(f"{name}.{key}" if name else str(key), each)
    else:
        yield name, digest(pack(value))


def changed_entries(old: dict[str, str], new: dict[str, str]) -> set[str]:
    return {name for name in old | new if old.get(name) != new.get(name)}


def _is_same_answer(a: Array, b: Array) -> bool:
    return a.shape == b.shape and np.allclose(a, b, SAME_ANSWER_RTOL, SAME_ANSWER_ATOL, equal_nan=True)
