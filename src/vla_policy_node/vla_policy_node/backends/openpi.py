"""A model behind openpi's protocol: openpi's own server, or `vla serve`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import TypeAdapter, ValidationError

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.ipc.serialization import pack
from vla_core.status import Fault
from vla_policy_node.backends.model import Inputs, ModelInfo, Overlap, Predict, rows_of
from vla_policy_node.backends.websocket_client import PolicyWebSocket, line_to, server_of

KEY_VARIABLE = "OPENPI_API_KEY"
OURS = "vla"  # in the metadata of `vla serve`: its profile and facts; in a request to it: seed and overlap
WEIGHTS = "weights"  # within that metadata: a digest of the model's files


def api_key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


class OpenpiModel:
    def __init__(self, address: str, timeout: float) -> None:
        self._server, self._timeout = server_of(address), timeout

    def introduction(self, canceled: Cancellation) -> dict[str, Any]:
        """Empty from a stock server."""
        return _ours(self.handshake(canceled))

    def handshake(self, canceled: Cancellation) -> Any:
        with self._open(canceled) as (_, metadata):
            return metadata

    def facts(self, canceled: Cancellation) -> ModelInfo:
        try:
            return TypeAdapter(ModelInfo).validate_python(self.introduction(canceled).get("facts", {}))
        except ValidationError:
            raise Fault(f"The policy server at {self._server} describes its model in a form of its own.") from None

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        with self._open(canceled) as (line, metadata):
            ours = _ours(metadata)

            def predict(inputs: Inputs, overlap: Overlap) -> Array:
                line.send(pack(inputs | {OURS: {"seed": seed, **vars(overlap)}} if ours else inputs))
                if not isinstance(reply := line.receive(), dict) or "actions" not in reply:
                    raise Fault(f"{line.name} sent a reply with no `actions`.")
                return rows_of(reply["actions"], line.name)

            yield predict

    def close(self) -> None:
        pass

    @contextmanager
    def _open(self, canceled: Cancellation) -> Iterator[tuple[PolicyWebSocket, Any]]:
        with line_to(self._server, self._timeout, canceled, api_key()) as line:
            yield line, line.receive()  # the server speaks first


def _ours(metadata: Any) -> dict[str, Any]:
    ours = metadata.get(OURS) if isinstance(metadata, dict) else None
    return ours if isinstance(ours, dict) else {}
