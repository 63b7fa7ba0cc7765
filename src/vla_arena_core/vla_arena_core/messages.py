"""The JSON that a harness and an agent exchange."""

import base64
import time
from collections.abc import Mapping, Sequence
from math import pi
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from vla_arena_core import arm
from vla_arena_core.arm import Joints
from vla_arena_core.rules import CUBES, INSTRUCTION, SLOTS

Message = dict[str, Any]
MAX_DELTA = 0.25  # m along each axis
Reach = Annotated[float, Field(ge=-MAX_DELTA, le=MAX_DELTA)]
JointName = Literal["joint_1", "joint_2", "joint_3", "joint_4"]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True)


class Delta(_Strict):
    dx: Reach
    dy: Reach
    dz: Reach


class ArenaAction(_Strict):
    gripper_state: Literal["open", "closed"]
    joint_targets: dict[JointName, Annotated[float, Field(ge=-2 * pi, le=2 * pi)]] = {}
    ee_delta: Delta | None = None

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if self.ee_delta is None and (not self.joint_targets or "ee_delta" in self.model_fields_set):
            raise ValueError("it needs `joint_targets` or an `ee_delta`, and neither may be null")
        return self

    @classmethod
    def parse(cls, sent: Any) -> "ArenaAction":
        """Raises `ValueError`."""
        try:
            return cls.model_validate(sent)
        except ValidationError as invalid:
            raise ValueError(first_problem(invalid, "the action")) from None

    @property
    def closed(self) -> bool:
        return self.gripper_state == "closed"

    def targets(self, now: Joints) -> Joints:
        if delta := self.ee_delta:
            x, y, z = arm.tool(now)
            return arm.inverse((x + delta.dx, y + delta.dy, z + delta.dz))
        given: Mapping[Any, float] = self.joint_targets
        return tuple(given.get(name, angle) for name, angle in zip(arm.NAMES, now, strict=True))


def first_problem(invalid: ValidationError, whole: str) -> str:
    error = invalid.errors()[0]
    return f"{'.'.join(map(str, error['loc']))[:80] or whole}: {error['msg'].removeprefix('Value error, ')}"


def to_joints(targets: Sequence[float], closed: bool) -> Message:
    return {
        "joint_targets": dict(zip(arm.NAMES, targets, strict=True)),
        "gripper_state": "closed" if closed else "open",
    }


def by_delta(delta: Sequence[float], closed: bool) -> Message:
    moves = dict(zip(("dx", "dy", "dz"), delta, strict=True))
    return {"ee_delta": moves, "gripper_state": "closed" if closed else "open"}


def failure(code: str, text: str, recoverable: bool = False) -> Message:
    return {"code": code, "domain": code.partition(".")[0], "message": f"{code}: {text}", "recoverable": recoverable}


def error(code: str, text: str, recoverable: bool = False) -> Message:
    return {"type": "error", **failure(code, text, recoverable)}


def name_of(cube: int | None) -> str | None:
    return None if cube is None else list(CUBES)[cube]


def seen_state(match_id: str, tick: int, joints: Joints, image: np.ndarray) -> Message:
    """Of the `vla` track. It is made without the cubes' poses, so it cannot give them away."""
    height, width, _ = image.shape
    picture = {
        "mime": "image/rgb8",
        "width": width,
        "height": height,
        "b64": base64.b64encode(image.tobytes()).decode(),
    }
    return _state(match_id, tick, "vla", joints, [], None) | {"images": {"scene": picture}}


def known_state(match_id: str, tick: int, joints: Joints, cubes: list[list[float]], held: int | None) -> Message:
    blocks = [
        {"id": name, "pose": pose, "target_pose": [*slot, 0, 0, 0, 1]}
        for name, pose, slot in zip(CUBES, cubes, SLOTS, strict=True)
    ]
    return _state(match_id, tick, "state", joints, blocks, name_of(held))


def _state(match_id: str, tick: int, mode: str, joints: Joints, blocks: list[Message], held: str | None) -> Message:
    return {
        "type": "state",
        "match_id": match_id,
        "tick": tick,
        "timestamp_ms": round(1000 * time.time()),
        "observation_mode": mode,
        "instruction": INSTRUCTION,
        "scene": {
            "gripper_pose": [*arm.tool(joints), *arm.orientation(joints[0], sum(joints[1:]))],
            "blocks": blocks,
            "joint_states": dict(zip(arm.NAMES, joints, strict=True)),
            "grasped_block_id": held,
        },
    }


def joints_in(state: Mapping[str, Any]) -> Joints:
    return tuple(float(state["scene"]["joint_states"][name]) for name in arm.NAMES)


def image_in(state: Mapping[str, Any]) -> np.ndarray:
    picture = state["images"]["scene"]
    return np.frombuffer(base64.b64decode(picture["b64"]), np.uint8).reshape(picture["height"], picture["width"], 3)
