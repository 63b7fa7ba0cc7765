"""The client for openpi's protocol, which openpi's own server and `vla serve` speak."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import TypeAdapter, ValidationError

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.ipc.serialization import pack
from vla_core.status import Fault
from vla_policy_node.backends.model import InferenceTimeout, Inputs, ModelInfo, Overlap, Predict, checked_rows
from vla_policy_node.backends.websocket_client import PolicyWebSocket, connect_to_server, websocket_url

OPENPI_KEY_VARIABLE = "OPENPI_API_KEY"
# The entry by which `vla serve` extends the protocol. In its handshake, it holds the profile and the `ModelInfo`.
# In a request, it holds the seed and the `Overlap`.
EXTENSION_KEY = "vla"
WEIGHTS_DIGEST_KEY = "weights"  # within the handshake's entry


def api_key() -> str:
    return os.environ.get(OPENPI_KEY_VARIABLE, "").strip()


class OpenpiModel:
    """A `Model` behind an openpi server. Each session has a connection of its own."""

    def __init__(self, address: str, timeout: float, first_timeout: float = 0.0) -> None:
        self._url = websocket_url(address)
        self._timeout = InferenceTimeout(timeout, first_timeout)

    def extension_metadata(self, canceled: Cancellation) -> dict[str, Any]:
        """What `vla serve` says of its model. It is empty for a stock server."""
        return _extension_of(self.handshake(canceled))

    def handshake(self, canceled: Cancellation) -> Any:
        with self._connect(canceled) as (_, metadata):
            return metadata

    def facts(self, canceled: Cancellation) -> ModelInfo:
        try:
            return TypeAdapter(ModelInfo).validate_python(self.extension_metadata(canceled).get("facts", {}))
        except ValidationError:
            raise Fault(f"The policy server at {self._url} describes its model in a form of its own.") from None

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        with self._connect(canceled) as (websocket, metadata):
            is_extended = bool(_extension_of(metadata))

            def predict(inputs: Inputs, overlap: Overlap) -> Array:
                if is_extended:
                    inputs = inputs | {EXTENSION_KEY: {"seed": seed, **vars(overlap)}}
                websocket.send(pack(inputs))
                reply = websocket.receive()
                self._timeout.warmed_up()
                if not isinstance(reply, dict) or "actions" not in reply:
                    raise Fault(f"{websocket.name} sent a reply with no `actions`.")
                return checked_rows(reply["actions"], websocket.name)

            yield predict

    def close(self) -> None:
        pass

    @contextmanager
    def _connect(self, canceled: Cancellation) -> Iterator[tuple[PolicyWebSocket, Any]]:
        with connect_to_server(self._url, self._timeout, canceled, api_key()) as websocket:
            yield websocket, websocket.receive()  # the server speaks first


def _extension_of(metadata: Any) -> dict[str, Any]:
    extension = metadata.get(EXTENSION_KEY) if isinstance(metadata, dict) else None
    return extension if isinstance(extension, dict) else {}
