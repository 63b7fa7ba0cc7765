"""The policy server of `vla serve`, which speaks openpi's protocol. Each connection has a session of its own."""

import hmac
import time
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from vla_core.cancellation import Cancellation
from vla_core.ipc.serialization import pack, unpack
from vla_core.status import Ended, Refused
from vla_policy_node.backends.model import Inputs, Overlap, Predict, require_finite
from vla_policy_node.backends.openpi import EXTENSION_KEY, WEIGHTS_DIGEST_KEY
from vla_policy_node.backends.websocket_client import MAX_POLICY_MESSAGE_BYTES
from vla_policy_node.pipeline import Pipeline, stack_history
from vla_policy_node.profiles.profile import CameraProfile
from vla_policy_node.stages.inputs import preprocess_image

# The keys that openpi's own LIBERO client sends, which are accepted beside the profile's.
CAMERA_ALIASES = {"main": "observation/image", "wrist": "observation/wrist_image"}
STATE_ALIAS = "observation/state"
PROMPT_ALIAS = "prompt"
MAX_PROMPT_CHARACTERS = 4096


class _Extras(BaseModel):
    """What a request may hold under `EXTENSION_KEY`: control of the session, and the fields of `Overlap`."""

    seed: int | None = Field(default=None, ge=0, lt=2**63)
    reset: bool = False
    consumed: int = Field(default=0, ge=0)
    delay: int = Field(default=0, ge=0)
    guide: bool = False


class PolicyServer:
    """Serves stage 3 of a pipeline over a WebSocket. Its handshake holds the profile, so a client needs none."""

    def __init__(self, pipeline: Pipeline, api_key: str = "", weights_digest: str = "") -> None:
        self._pipeline = pipeline
        self._api_key = api_key
        self._history_length = pipeline.profile.history or 1
        profile = pipeline.profile.for_server("")
        info = asdict(pipeline.model_info) | {"statistics": pipeline.statistics}
        metadata: dict[str, Any] = {"profile": profile.model_dump(mode="json"), "facts": info}
        if weights_digest:
            metadata[WEIGHTS_DIGEST_KEY] = weights_digest
        self._handshake = pack({EXTENSION_KEY: metadata})

    def listen(self, host: str, port: int) -> Server:
        return serve(
            self._handle_connection,
            host,
            port,
            process_request=self._check_http_request,
            ping_interval=None,
            compression=None,
            max_size=MAX_POLICY_MESSAGE_BYTES,
            max_queue=2,
            origins=[None],  # a web page sends an origin, and is turned away
        )

    def _check_http_request(self, connection: ServerConnection, request: Request) -> Response | None:
        """Returning None lets the connection become a WebSocket."""
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        authorization = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._api_key and not hmac.compare_digest(authorization, f"Api-Key {self._api_key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "Send the server's key.\n")
        return None

    def _handle_connection(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed), ExitStack() as open_session:
            connection.send(self._handshake)
            try:
                self._answer_requests(connection, open_session)
            except Ended as ended:
                connection.send(str(ended))
                connection.close(CloseCode.INTERNAL_ERROR)

    def _answer_requests(self, connection: ServerConnection, open_session: ExitStack) -> None:
        seed = 0
        session: Predict | None = None
        history: deque[Inputs] = deque(maxlen=self._history_length)
        while True:
            message = connection.recv(decode=False)
            began = time.monotonic()
            sent, extras = _decode_request(message)
            observations = self._observations(sent)
            if session is None or extras.reset or extras.seed not in (None, seed):
                open_session.close()
                history.clear()
                if extras.seed is not None:
                    seed = extras.seed
                session = open_session.enter_context(self._pipeline.model.session(seed, Cancellation()))
            history.extend(observations)
            overlap = Overlap(extras.consumed, extras.delay, extras.guide)
            rows = self._pipeline.predict(session, stack_history(history, self._history_length), overlap)
            if extras.seed is None:  # our own client scores such rows as a failure; another might carry them out
                require_finite(rows)
            timing = {"infer_ms": 1000 * (time.monotonic() - began)}
            connection.send(pack({"actions": rows, "server_timing": timing, "policy_timing": timing}))

    def _observations(self, sent: dict[str, Any]) -> list[Inputs]:
        """Those of one request, oldest first. They are checked here, so that no caller's mistake reaches a batch."""
        profile = self._pipeline.profile
        columns = {}
        for name, camera in profile.cameras.items():
            frames = _time_series(sent, camera.key, CAMERA_ALIASES.get(name), axes=3)
            columns[camera.key] = self._checked_frames(camera, frames)
            for key in camera.geometry_keys:
                columns[key] = list(_time_series(sent, key, None, axes=2)[-self._history_length :])
        for state in profile.state:
            columns[state.key] = self._checked_states(state.key, _time_series(sent, state.key, STATE_ALIAS, axes=1))
        if len({len(column) for column in columns.values()}) > 1:
            raise Refused("The arrays hold different numbers of observations.")
        prompt = {profile.prompt.key: self._checked_prompt(sent)}
        return [dict(zip(columns, row, strict=True)) | prompt for row in zip(*columns.values(), strict=True)]

    def _checked_prompt(self, sent: dict[str, Any]) -> Any:
        profile = self._pipeline.profile
        default = "" if profile.instructions else None  # a model that reads no language needs none
        prompt = sent.get(profile.prompt.key, sent.get(PROMPT_ALIAS, default))
        if not isinstance(prompt, str) or len(prompt) > MAX_PROMPT_CHARACTERS:
            raise Refused(
                f"'{PROMPT_ALIAS}' must be the instruction, as text of at most {MAX_PROMPT_CHARACTERS} characters."
            )
        return prompt

    def _checked_frames(self, camera: CameraProfile, frames: np.ndarray) -> list[np.ndarray]:
        """They are only resized: the client has already oriented them as in training."""
        if frames.dtype != np.uint8 or frames.shape[-1] != 3:
            raise Refused(f"'{camera.key}' must be bytes of height x width x 3, not {frames.dtype} {frames.shape[1:]}.")
        resizing = CameraProfile(key=camera.key, size=camera.size, fit=camera.fit, filter=camera.filter)
        return [preprocess_image(resizing, frame) for frame in frames[-self._history_length :]]

    def _checked_states(self, key: str, states: np.ndarray) -> list[np.ndarray]:
        info = self._pipeline.model_info
        if not (info.takes_state(key, states.shape[1]) and np.isfinite(states).all()):
            size = info.shapes.get(key, states.shape[1:])[0]
            raise Refused(f"'{key}' must be {size} finite numbers; its shape is {states.shape[1:]}.")
        return list(states[-self._history_length :].astype(float))


def _decode_request(message: bytes) -> tuple[dict[str, Any], _Extras]:
    try:
        sent = dict(unpack(message))
        return sent, _Extras.model_validate(sent.get(EXTENSION_KEY, {}))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise Refused(f"In '{EXTENSION_KEY}', {error['loc'] or 'the whole'}: {error['msg']}.") from None
    except (ValueError, TypeError, KeyError, SyntaxError):
        raise Refused("The message is not a map in openpi's msgpack.") from None


def _time_series(sent: dict[str, Any], key: str, alias: str | None, axes: int) -> np.ndarray:
    """The array under `key` or `alias`, with a first axis for time whether or not it was sent with one."""
    value = sent.get(key, sent.get(alias or key))
    if value is None:
        raise Refused(f"The observation lacks '{key}'.")
    with suppress(ValueError):
        array = np.asarray(value)
        if array.dtype.kind in "fiu" and array.size and array.ndim in (axes, axes + 1):
            return array.reshape(-1, *array.shape[-axes:])
    raise Refused(f"'{key}' must be an array of numbers with {axes} {'axis' if axes == 1 else 'axes'}.")
