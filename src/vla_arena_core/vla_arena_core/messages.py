"""VSArena's protocol: the JSON messages between a harness and an agent."""

import base64
import time
from collections.abc import Mapping, Sequence
from math import pi
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from vla_arena_core import arm
from vla_arena_core.arm import Joints
from vla_arena_core.rules import CUBE_COLOURS, INSTRUCTION, TOWER_SLOTS

Message = dict[str, Any]
MAX_EE_DELTA_M = 0.25  # along each axis
DeltaComponent = Annotated[float, Field(ge=-MAX_EE_DELTA_M, le=MAX_EE_DELTA_M)]
JointName = Literal["joint_1", "joint_2", "joint_3", "joint_4"]


class _StrictModel(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True)


class EndEffectorDelta(_StrictModel):
    """An action's `ee_delta`: a displacement of the tool point, in metres."""

    dx: DeltaComponent
    dy: DeltaComponent
    dz: DeltaComponent


class ArenaAction(_StrictModel):
    """An agent's action, validated as the contest does. An `ee_delta` takes precedence over `joint_targets`."""

    gripper_state: Literal["open", "closed"]
    joint_targets: dict[JointName, Annotated[float, Field(ge=-2 * pi, le=2 * pi)]] = {}
    ee_delta: EndEffectorDelta | None = None

    @model_validator(mode="after")
    def _require_target(self) -> Self:
        if self.ee_delta is None and (not self.joint_targets or "ee_delta" in self.model_fields_set):
            raise ValueError("it needs `joint_targets` or an `ee_delta`, and neither may be null")
        return self

    @classmethod
    def parse(cls, sent: Any) -> "ArenaAction":
        """Raises `ValueError` for an action that a harness would reject."""
        try:
            return cls.model_validate(sent)
        except ValidationError as invalid:
            raise ValueError(first_validation_error(invalid, "the action")) from None

    @property
    def closed(self) -> bool:
        return self.gripper_state == "closed"

    def targets(self, current: Joints) -> Joints:
        """The joint targets that the action gives from the `current` joint angles."""
        if delta := self.ee_delta:
            x, y, z = arm.tool_position(current)
            return arm.inverse((x + delta.dx, y + delta.dy, z + delta.dz))
        given: Mapping[Any, float] = self.joint_targets
        return tuple(given.get(name, angle) for name, angle in zip(arm.JOINT_NAMES, current, strict=True))


def first_validation_error(invalid: ValidationError, subject: str) -> str:
    """The first error, as "field: message". `subject` stands in if the error names no field."""
    error = invalid.errors()[0]
    return f"{'.'.join(map(str, error['loc']))[:80] or subject}: {error['msg'].removeprefix('Value error, ')}"


def joint_action(targets: Sequence[float], closed: bool) -> Message:
    return {
        "joint_targets": dict(zip(arm.JOINT_NAMES, targets, strict=True)),
        "gripper_state": "closed" if closed else "open",
    }


def delta_action(delta: Sequence[float], closed: bool) -> Message:
    moves = dict(zip(("dx", "dy", "dz"), delta, strict=True))
    return {"ee_delta": moves, "gripper_state": "closed" if closed else "open"}


def failure(code: str, text: str, recoverable: bool = False) -> Message:
    return {"code": code, "domain": code.partition(".")[0], "message": f"{code}: {text}", "recoverable": recoverable}


def error(code: str, text: str, recoverable: bool = False) -> Message:
    return {"type": "error", **failure(code, text, recoverable)}


def cube_name(cube: int | None) -> str | None:
    return None if cube is None else list(CUBE_COLOURS)[cube]


def vision_state(match_id: str, tick: int, joints: Joints, image: np.ndarray) -> Message:
    """A state of the `vla` track. It is built without the cubes' poses, so it cannot leak them."""
    height, width, _ = image.shape
    encoded_image = {
        "mime": "image/rgb8",
        "width": width,
        "height": height,
        "b64": base64.b64encode(image.tobytes()).decode(),
    }
    return _state(match_id, tick, "vla", joints, [], None) | {"images": {"scene": encoded_image}}


def privileged_state(match_id: str, tick: int, joints: Joints, cubes: list[list[float]], held: int | None) -> Message:
    """A state of the `state` track, which has the cubes' poses and no image."""
    blocks = [
        {"id": name, "pose": pose, "target_pose": [*slot, 0, 0, 0, 1]}
        for name, pose, slot in zip(CUBE_COLOURS, cubes, TOWER_SLOTS, strict=True)
    ]
    return _state(match_id, tick, "state", joints, blocks, cube_name(held))


def _state(match_id: str, tick: int, mode: str, joints: Joints, blocks: list[Message], held: str | None) -> Message:
    return {
        "type": "state",
        "match_id": match_id,
        "tick": tick,
        "timestamp_ms": round(1000 * time.time()),
        "observation_mode": mode,
        "instruction": INSTRUCTION,
        "scene": {
            "gripper_pose": [*arm.tool_position(joints), *arm.orientation(joints[0], sum(joints[1:]))],
            "blocks": blocks,
            "joint_states": dict(zip(arm.JOINT_NAMES, joints, strict=True)),
            "grasped_block_id": held,
        },
    }


def joints_in(state: Mapping[str, Any]) -> Joints:
    return tuple(float(state["scene"]["joint_states"][name]) for name in arm.JOINT_NAMES)


def image_in(state: Mapping[str, Any]) -> np.ndarray:
    encoded_image = state["images"]["scene"]
    return np.frombuffer(base64.b64decode(encoded_image["b64"]), np.uint8).reshape(
        encoded_image["height"], encoded_image["width"], 3
    )
