"""The client for OpenVLA-OFT's own server, `vla-scripts/deploy.py`: JSON over HTTP, with json_numpy's arrays."""

import json
import select
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.status import Fault
from vla_policy_node.backends.model import InferenceTimeout, Inputs, ModelInfo, Overlap, Predict, checked_rows
from vla_policy_node.backends.websocket_client import (
    MAX_POLICY_MESSAGE_BYTES,
    RECEIVE_POLL_S,
    explaining_server_errors,
    host_and_port,
)


class OpenvlaOftModel:
    """A `Model` behind that server, which has no handshake and keeps no state."""

    def __init__(self, address: str, timeout: float, first_timeout: float = 0.0) -> None:
        self._host_and_port = host_and_port(address)
        self._name = f"The policy server at http://{self._host_and_port}"
        self._timeout = InferenceTimeout(timeout, first_timeout)

    def handshake(self, canceled: Cancellation) -> Any:
        return {}

    def facts(self, canceled: Cancellation) -> ModelInfo:
        return ModelInfo()

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        def predict(inputs: Inputs, overlap: Overlap) -> Array:
            body = json.dumps({"encoded": json.dumps(inputs, default=_encode_array)})
            with explaining_server_errors(self._name, self._timeout):
                reply = self._post(body, canceled)
            self._timeout.warmed_up()
            return checked_rows(self._decode(reply), self._name)

        yield predict

    def close(self) -> None:
        pass

    def _post(self, body: str, canceled: Cancellation) -> bytes:
        deadline = time.monotonic() + self._timeout.seconds
        with closing(HTTPConnection(self._host_and_port, timeout=self._timeout.seconds)) as connection:
            connection.request("POST", "/act", body, {"Content-Type": "application/json"})
            while not select.select([connection.sock], [], [], RECEIVE_POLL_S)[0]:
                canceled.check()
                if time.monotonic() > deadline:
                    raise TimeoutError
            try:
                response = connection.getresponse()
                if response.status != HTTPStatus.OK:
                    raise Fault(f"{self._name} answered /act with status {response.status}.")
                return response.read(MAX_POLICY_MESSAGE_BYTES)
            except HTTPException as error:
                raise Fault(f"{self._name} did not answer in HTTP ({type(error).__name__}).") from None

    def _decode(self, reply: bytes) -> Any:
        try:
            text = json.loads(reply)
            if text == "error":
                raise Fault(f"{self._name} reported an error. Its own log has the cause.")
            return json.loads(text, object_hook=_decode_array)
        except (ValueError, TypeError, KeyError, RecursionError):
            raise Fault(f"{self._name} did not answer as OpenVLA-OFT's deploy.py does.") from None


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    return {"__numpy__": b64encode(array.tobytes()).decode(), "dtype": array.dtype.str, "shape": array.shape}


def _decode_array(value: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(b64decode(value["__numpy__"]), value["dtype"]).reshape(value["shape"])
