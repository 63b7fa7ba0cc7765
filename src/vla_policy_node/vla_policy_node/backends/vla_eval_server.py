"""A model behind vla-eval's protocol, version 1. Its servers keep the chunk, and answer each step with one row."""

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
from vla_policy_node.backends.model import Inputs, ModelInfo, Overlap, Predict, rows_of
from vla_policy_node.backends.websocket_client import PolicyWebSocket, line_to, server_of
from vla_policy_node.profiles.profile import GripperProfile, Profile

HELLO = {"harness_version": "vla-stack", "protocol_version": 1}
IMAGES, WRIST = "images.", "images.wrist"
GRIPPERS = {
    "binary_close_positive": GripperProfile(open=-1, closed=1, binary=True),
    "binary_close_negative": GripperProfile(open=1, closed=-1, binary=True),
    "binary_close_01": GripperProfile(open=0, closed=1, binary=True),
    "continuous_01": GripperProfile(open=1, closed=0, binary=True),
}


class _Conversation:
    def __init__(self, line: PolicyWebSocket) -> None:
        self.line, self._numbers = line, count(1)
        self.hello = self.ask("hello", HELLO, "hello")

    def tell(self, kind: str, payload: dict[str, Any]) -> int:
        def array(value: np.ndarray) -> dict[str, Any]:  # as openpi's, but with text for keys
            return {"__ndarray__": True, "data": value.tobytes(), "dtype": value.dtype.str, "shape": value.shape}

        message = {"type": kind, "payload": payload, "seq": (number := next(self._numbers)), "timestamp": time.time()}
        self.line.send(msgpack.packb(message, default=array))
        return number

    def ask(self, kind: str, payload: dict[str, Any], answer: str) -> dict[str, Any]:
        number, reply = self.tell(kind, payload), self.line.receive()
        match reply:
            case {"type": "error", "payload": {"error": error}}:
                raise Fault(f"{self.line.name} reported: {error}")
            case {"type": str(given), "seq": int(echo), "payload": dict(content)} if (given, echo) == (answer, number):
                return content
        raise Fault(f"{self.line.name} did not answer `{kind}` as a vla-eval server does.")


class VlaEvalModel:
    def __init__(self, address: str, timeout: float) -> None:
        self._server, self._timeout = server_of(address), timeout

    def conventions(self, profile: Profile) -> Profile:
        """The profile, sending what the server asks for and reading the gripper as the server declares it."""
        hello = self.handshake(Cancellation())
        try:
            return _agreed(profile, hello.get("observation_params", {}), hello.get("action_spec", {}))
        except (AttributeError, TypeError):
            raise Fault(f"The policy server at {self._server} describes itself in a form of its own.") from None

    def handshake(self, canceled: Cancellation) -> Any:
        with line_to(self._server, self._timeout, canceled) as line:
            return _Conversation(line).hello

    def facts(self, canceled: Cancellation) -> ModelInfo:
        return ModelInfo(replan=1)

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        """A server ends the episode when the connection closes."""
        with line_to(self._server, self._timeout, canceled) as line:
            talk, begun = _Conversation(line), False

            def predict(inputs: Inputs, overlap: Overlap) -> Array:
                nonlocal begun
                if not begun:
                    begun = bool(talk.tell("episode_start", {"task": {"name": inputs.get("task_description", "")}}))
                images = {key.removeprefix(IMAGES): inputs[key] for key in inputs if key.startswith(IMAGES)}
                others = {key: value for key, value in inputs.items() if not key.startswith(IMAGES)}
                reply = talk.ask("observation", {"images": images, **others}, "action")
                return rows_of(_decoded(reply.get("actions", reply.get("action"))), line.name)

            yield predict

    def close(self) -> None:
        pass


def _decoded(actions: Any) -> Any:
    try:
        if isinstance(actions, dict):
            actions = np.frombuffer(actions["data"], actions["dtype"]).reshape(actions["shape"])
        return np.atleast_2d(actions)
    except (KeyError, TypeError, ValueError):
        return None


def _agreed(profile: Profile, wishes: dict[str, Any], emits: dict[str, Any]) -> Profile:
    formats = {name: part.get("format", "") for name, part in emits.items()}
    absolute = bool(wishes.get("absolute_action")) or formats.get("position") == "absolute_xyz"
    if absolute and profile.actions.mode != "tool_pose":
        raise Refused("The server emits absolute tool poses, and the profile expects deltas.")
    cameras = profile.cameras
    if not wishes.get("send_wrist_image"):
        cameras = {name: camera for name, camera in cameras.items() if camera.key != WRIST}
    short = {} if wishes.get("quat_no_antipodal") else {"tool_rotation_vector_unwrapped": "tool_rotation_vector"}
    state = tuple(
        each.model_copy(update={"parts": tuple(short.get(part, part) for part in each.parts)})
        for each in profile.state
        if wishes.get("send_state")
    )
    gripper = profile.actions.gripper
    if profile.actions.mode == "robot":  # otherwise the profile is about one model, and knows better
        gripper = GRIPPERS.get(formats.get("gripper", ""), gripper)
    return profile.but(cameras=cameras, state=state).acting(gripper=gripper)
