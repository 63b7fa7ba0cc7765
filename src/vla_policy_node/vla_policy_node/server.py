"""`vla serve`: a model behind openpi's protocol. Each connection has a memory and noise of its own."""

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
from vla_policy_node.backends.openpi import OURS, WEIGHTS
from vla_policy_node.backends.websocket_client import MAX_MESSAGE_BYTES
from vla_policy_node.pipeline import Pipeline, with_history
from vla_policy_node.profiles.profile import CameraProfile
from vla_policy_node.stages.inputs import as_trained

# What openpi's own LIBERO client sends.
CAMERA_ALIASES = {"main": "observation/image", "wrist": "observation/wrist_image"}
STATE_ALIAS, PROMPT_ALIAS = "observation/state", "prompt"
MAX_PROMPT = 4096  # characters


class _Extras(BaseModel):
    seed: int | None = Field(default=None, ge=0, lt=2**63)
    reset: bool = False
    consumed: int = Field(default=0, ge=0)
    delay: int = Field(default=0, ge=0)
    guide: bool = False


class PolicyServer:
    def __init__(self, pipeline: Pipeline, key: str = "", weights: str = "") -> None:
        """`weights` is a digest that tells this model from any other."""
        self._pipeline, self._key = pipeline, key
        profile = pipeline.profile.but(checkpoint="", statistics="", normalisation="model", options={})
        facts = asdict(pipeline.facts) | {"statistics": pipeline.statistics}
        introduction: dict[str, Any] = {"profile": profile.model_dump(mode="json"), "facts": facts}
        if weights:
            introduction[WEIGHTS] = weights
        self._metadata = pack({OURS: introduction})

    def listen(self, host: str, port: int) -> Server:
        """A web page has an origin, and is turned away."""
        options: dict[str, Any] = {
            "compression": None,
            "max_size": MAX_MESSAGE_BYTES,
            "max_queue": 2,
            "origins": [None],
        }
        return serve(self._converse, host, port, process_request=self._admit, ping_interval=None, **options)

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._key and not hmac.compare_digest(given, f"Api-Key {self._key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "Send the server's key.\n")
        return None

    def _converse(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed), ExitStack() as sessions:
            connection.send(self._metadata)
            try:
                self._answer(connection, sessions)
            except Ended as ended:
                connection.send(str(ended))
                connection.close(CloseCode.INTERNAL_ERROR)

    def _answer(self, connection: ServerConnection, sessions: ExitStack) -> None:
        pipeline, seed, history = self._pipeline, 0, self._pipeline.profile.history or 1
        session: Predict | None = None
        seen: deque[Inputs] = deque(maxlen=history)
        while True:
            message = connection.recv(decode=False)
            began, (moments, extras) = time.monotonic(), self._read(message)
            if session is None or extras.reset or extras.seed not in (None, seed):
                sessions.close()
                seen.clear()
                seed = seed if extras.seed is None else extras.seed
                session = sessions.enter_context(pipeline.model.session(seed, Cancellation()))
            seen.extend(moments)
            overlap = Overlap(extras.consumed, extras.delay, extras.guide)
            rows = pipeline.predict(session, with_history(seen, history), overlap)
            if extras.seed is None:  # our own client scores such rows as a failure; another might carry them out
                require_finite(rows)
            timing = {"infer_ms": 1000 * (time.monotonic() - began)}
            connection.send(pack({"actions": rows, "server_timing": timing, "policy_timing": timing}))

    def _read(self, message: bytes) -> tuple[list[Inputs], _Extras]:
        """Checked here, so that one caller's mistake never reaches a batch."""
        profile = self._pipeline.profile
        try:
            sent = dict(unpack(message))
            extras = _Extras.model_validate(sent.get(OURS, {}))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise Refused(f"In '{OURS}', {error['loc'] or 'the whole'}: {error['msg']}.") from None
        except (ValueError, TypeError, KeyError, SyntaxError):
            raise Refused("The message is not a map in openpi's msgpack.") from None
        columns = {
            camera.key: self._frames(camera, _array(sent, camera.key, CAMERA_ALIASES.get(name), 3))
            for name, camera in profile.cameras.items()
        }
        columns |= {each.key: self._states(each.key, _array(sent, each.key, STATE_ALIAS, 1)) for each in profile.state}
        if len({len(column) for column in columns.values()}) > 1:
            raise Refused("The arrays hold different numbers of observations.")
        prompt = sent.get(profile.prompt.key, sent.get(PROMPT_ALIAS, "" if profile.instructions else None))
        if not isinstance(prompt, str) or len(prompt) > MAX_PROMPT:
            raise Refused(f"'{PROMPT_ALIAS}' must be the instruction, as text of at most {MAX_PROMPT} characters.")
        moments = zip(*columns.values(), strict=True)
        return [{**dict(zip(columns, each, strict=True)), profile.prompt.key: prompt} for each in moments], extras

    def _frames(self, camera: CameraProfile, frames: np.ndarray) -> list[np.ndarray]:
        """The caller has turned them as in training. Only their size is seen to."""
        if frames.dtype != np.uint8 or frames.shape[-1] != 3:
            raise Refused(f"'{camera.key}' must be bytes of height x width x 3, not {frames.dtype} {frames.shape[1:]}.")
        resizing = CameraProfile(key=camera.key, size=camera.size, fit=camera.fit, filter=camera.filter)
        return [as_trained(resizing, frame) for frame in frames[-(self._pipeline.profile.history or 1) :]]

    def _states(self, key: str, states: np.ndarray) -> list[np.ndarray]:
        size = self._pipeline.facts.shapes.get(key, states.shape[1:])[0]
        if states.shape[1] != size or not np.isfinite(states).all():
            raise Refused(f"'{key}' must be {size} finite numbers; its shape is {states.shape[1:]}.")
        return list(states[-(self._pipeline.profile.history or 1) :].astype(float))


def _array(sent: dict[str, Any], key: str, alias: str | None, axes: int) -> np.ndarray:
    """With a first axis for time."""
    if (value := sent.get(key, sent.get(alias or key))) is None:
        raise Refused(f"The observation lacks '{key}'.")
    with suppress(ValueError):
        array = np.asarray(value)
        if array.dtype.kind in "fiu" and array.size and array.ndim in (axes, axes + 1):
            return array.reshape(-1, *array.shape[-axes:])
    raise Refused(f"'{key}' must be an array of numbers with {axes} {'axis' if axes == 1 else 'axes'}.")
