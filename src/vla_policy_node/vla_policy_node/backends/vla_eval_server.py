"""The client for vla-eval's protocol, version 1. Its servers keep the chunk, and answer each step with one row."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import msgpack
import numpy as np
from websockets.exceptions import ConnectionClosed

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.status import Fault, Refused
from vla_policy_node.backends.model import (
    EpisodeOver,
    InferenceTimeout,
    Inputs,
    ModelInfo,
    Overlap,
    Predict,
    checked_rows,
)
from vla_policy_node.backends.websocket_client import PolicyWebSocket, connect_to_server, websocket_url
from vla_policy_node.profiles.profile import GripperProfile, Profile

HELLO_PAYLOAD = {"harness_version": "vla-stack", "protocol_version": 1}
IMAGE_KEY_PREFIX = "images."
WRIST_IMAGE_KEY = "images.wrist"
# Of a server's `observation_params`, those that shape the profile. The rest are requests to the benchmark.
PROFILE_PARAMS = ("send_wrist_image", "send_state", "quat_no_antipodal", "absolute_action")
GRIPPER_FORMATS = {
    "binary_close_positive": GripperProfile(open=-1, closed=1, binary=True),
    "binary_close_negative": GripperProfile(open=1, closed=-1, binary=True),
    "binary_close_01": GripperProfile(open=0, closed=1, binary=True),
    "continuous_01": GripperProfile(open=1, closed=0, binary=True),
}


class _VlaEvalConnection:
    """Numbered messages over a WebSocket, beginning with the `hello` exchange."""

    def __init__(self, websocket: PolicyWebSocket) -> None:
        self._websocket = websocket
        self._sequence = count(1)
        self.hello = self.request("hello", HELLO_PAYLOAD, "hello")

    def send(self, kind: str, payload: dict[str, Any]) -> int:
        """Returns the message's sequence number."""
        number = next(self._sequence)
        message = {"type": kind, "payload": payload, "seq": number, "timestamp": time.time()}
        self._websocket.send(msgpack.packb(message, default=_encode_array))
        return number

    def request(self, kind: str, payload: dict[str, Any], reply_kind: str) -> dict[str, Any]:
        number = self.send(kind, payload)
        match self._websocket.receive():
            case {"type": "error", "payload": {"error": error}}:
                raise Fault(f"{self._websocket.name} reported: {error}")
            case {"type": str(replied_kind), "seq": int(replied_number), "payload": dict(content)}:
                if replied_kind == reply_kind and replied_number == number:
                    return content
        raise Fault(f"{self._websocket.name} did not answer `{kind}` as a vla-eval server does.")


class VlaEvalModel:
    """A `Model` behind a vla-eval server."""

    def __init__(self, address: str, timeout: float, first_timeout: float = 0.0, suite: str = "") -> None:
        self._url = websocket_url(address)
        self._timeout = InferenceTimeout(timeout, first_timeout)
        self._suite = suite

    def negotiate(self, profile: Profile) -> Profile:
        """The profile, changed to send what the server asks for, and to read the gripper as the server declares it."""
        hello = self.handshake(Cancellation())
        try:
            return _adapted(profile, hello.get("observation_params") or {}, hello.get("action_spec") or {})
        except (AttributeError, TypeError):
            raise Fault(f"The policy server at {self._url} describes itself in a form of its own.") from None

    def handshake(self, canceled: Cancellation) -> Any:
        with connect_to_server(self._url, self._timeout, canceled) as websocket:
            return _VlaEvalConnection(websocket).hello

    def facts(self, canceled: Cancellation) -> ModelInfo:
        return ModelInfo(replan=1)

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        """The server is told the suite, and afterwards the result, but not the task's or the episode's index."""
        with connect_to_server(self._url, self._timeout, canceled) as websocket:
            connection = _VlaEvalConnection(websocket)
            began = time.monotonic()
            steps = 0

            def predict(inputs: Inputs, overlap: Overlap) -> Array:
                nonlocal steps
                if not steps:
                    task = {"name": inputs.get("task_description", ""), "suite": self._suite}
                    connection.send("episode_start", {"task": task})
                reply = connection.request("observation", _nest_images(inputs), "action")
                self._timeout.warmed_up()
                steps += 1
                return checked_rows(_decode_actions(reply.get("actions", reply.get("action"))), websocket.name)

            try:
                yield predict
            except EpisodeOver as over:  # after any other ending, the server sees the connection close
                elapsed_s = round(time.monotonic() - began, 3)
                result = {"metrics": {"success": over.succeeded}, "steps": steps, "elapsed_sec": elapsed_s}
                with suppress(ConnectionClosed):
                    connection.send("episode_end", result)
                raise

    def close(self) -> None:
        pass


def _nest_images(inputs: Inputs) -> dict[str, Any]:
    images = {key.removeprefix(IMAGE_KEY_PREFIX): inputs[key] for key in inputs if key.startswith(IMAGE_KEY_PREFIX)}
    others = {key: value for key, value in inputs.items() if not key.startswith(IMAGE_KEY_PREFIX)}
    return {"images": images, **others}


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    """As openpi encodes one, but with text for keys."""
    return {"__ndarray__": True, "data": array.tobytes(), "dtype": array.dtype.str, "shape": array.shape}


def _decode_actions(actions: Any) -> Any:
    """None if they cannot be read."""
    try:
        if isinstance(actions, dict):
            actions = np.frombuffer(actions["data"], actions["dtype"]).reshape(actions["shape"])
        return np.atleast_2d(actions)
    except (KeyError, TypeError, ValueError):
        return None


def _adapted(profile: Profile, observation_params: dict[str, Any], action_spec: dict[str, Any]) -> Profile:
    formats = {name: part.get("format", "") for name, part in action_spec.items()}
    is_absolute = observation_params.get("absolute_action") or formats.get("position") == "absolute_xyz"
    if is_absolute and profile.actions.mode not in ("robot", "tool_pose"):
        raise Refused("The server emits absolute tool poses, and the profile expects deltas.")
    if control_mode := observation_params.get("control_mode"):
        raise Refused(f"The server needs the controller {control_mode}, which is not the benchmark's own.")
    if observation_params.get("send_state") and not profile.state:
        raise Refused("The server asks for the robot's state. Give a profile with a `state`, and --checkpoint.")
    requests = {
        name: value if isinstance(value, int | float) else str(value)
        for name, value in observation_params.items()
        if name not in PROFILE_PARAMS and value is not None
    }
    profile = profile.with_fields(requests=profile.requests | requests)
    if not observation_params.get("send_wrist_image"):
        cameras = {name: camera for name, camera in profile.cameras.items() if camera.key != WRIST_IMAGE_KEY}
        profile = profile.with_fields(cameras=cameras)
    if not observation_params.get("send_state"):
        profile = profile.with_fields(state=())
    if not observation_params.get("quat_no_antipodal"):
        profile = profile.with_state_parts({"tool_rotation_vector_unwrapped": "tool_rotation_vector"})
    gripper = profile.actions.gripper
    if profile.actions.mode == "robot":  # a profile with another mode is written for one model, and knows better
        gripper = GRIPPER_FORMATS.get(formats.get("gripper", ""), gripper)
        if is_absolute:
            profile = profile.with_actions(mode="tool_pose", axes="controller")
    return profile.with_actions(gripper=gripper)
