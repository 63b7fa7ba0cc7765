"""The client for vla-eval's protocol, version 1. Its servers keep the chunk, and answer each step with one row."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import msgpack
import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.status import Fault, Refused
from vla_policy_node.backends.model import Inputs, ModelInfo, Overlap, Predict, checked_rows
from vla_policy_node.backends.websocket_client import PolicyWebSocket, connect_to_server, websocket_url
from vla_policy_node.profiles.profile import GripperProfile, Profile

HELLO_PAYLOAD = {"harness_version": "vla-stack", "protocol_version": 1}
IMAGE_KEY_PREFIX = "images."
WRIST_IMAGE_KEY = "images.wrist"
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

    def __init__(self, address: str, timeout: float) -> None:
        self._url = websocket_url(address)
        self._timeout = timeout

    def negotiate(self, profile: Profile) -> Profile:
        """The profile, changed to send what the server asks for, and to read the gripper as the server declares it."""
        hello = self.handshake(Cancellation())
        try:
            return _adapted(profile, hello.get("observation_params", {}), hello.get("action_spec", {}))
        except (AttributeError, TypeError):
            raise Fault(f"The policy server at {self._url} describes itself in a form of its own.") from None

    def handshake(self, canceled: Cancellation) -> Any:
        with connect_to_server(self._url, self._timeout, canceled) as websocket:
            return _VlaEvalConnection(websocket).hello

    def facts(self, canceled: Cancellation) -> ModelInfo:
        return ModelInfo(replan=1)

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        """The server ends the episode when the connection closes."""
        with connect_to_server(self._url, self._timeout, canceled) as websocket:
            connection = _VlaEvalConnection(websocket)
            has_started = False

            def predict(inputs: Inputs, overlap: Overlap) -> Array:
                nonlocal has_started
                if not has_started:
                    connection.send("episode_start", {"task": {"name": inputs.get("task_description", "")}})
                    has_started = True
                reply = connection.request("observation", _nest_images(inputs), "action")
                return checked_rows(_decode_actions(reply.get("actions", reply.get("action"))), websocket.name)

            yield predict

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
    if is_absolute and profile.actions.mode != "tool_pose":
        raise Refused("The server emits absolute tool poses, and the profile expects deltas.")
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
    return profile.with_actions(gripper=gripper)
