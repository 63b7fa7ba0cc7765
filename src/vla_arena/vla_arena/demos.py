"""Demonstrations: `vsarena-demo-v1` files. A frame's action is the one that led to that frame, not the next one."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vla_arena_core import arm, messages
from vla_arena_core.camera import ARENA_IMAGE_SIZE_PX, render_image
from vla_arena_core.layouts import CubeLayout
from vla_arena_core.messages import Message
from vla_arena_core.rules import ARENA_TASK, INSTRUCTION
from vla_arena_core.world import Snapshot
from vla_core.config.files import read_json
from vla_core.config.spelling import with_known_keys
from vla_core.status import Refused

DEMO_FORMAT = "vsarena-demo-v1"
DEMO_RATE_HZ = 5
MAX_DEMO_FRAMES = 300
CLOSED_FROM_GRIP = 0.5
MAX_DEMO_FILE_BYTES = 64 * 2**20
DEMO_KEYS = ("format", "observation_mode", "instruction", "hz", "layout", "frames")


class DemoRecording:
    """A demonstration that is being recorded, frame by frame."""

    def __init__(self, layout: CubeLayout) -> None:
        self.frames: list[Message] = []
        self._layout = layout

    def add(self, snapshot: Snapshot) -> None:
        joints = snapshot.arm.joints
        tool = arm.tool_position(joints)
        state = messages.vision_state("", snapshot.tick, joints, render_image(snapshot.cubes, tool))
        previous_tool = self.frames[-1]["scene"]["gripper_pose"][:3] if self.frames else tool
        closed = snapshot.arm.grip >= CLOSED_FROM_GRIP
        self.frames.append(
            {
                "t": len(self.frames),
                **{key: state[key] for key in ("tick", "timestamp_ms", "images")},
                "scene": {key: state["scene"][key] for key in ("gripper_pose", "joint_states")},
                "action": messages.joint_action(joints, closed)
                | messages.delta_action(np.subtract(tool, previous_tool).tolist(), closed),
            }
        )

    def episode(self) -> Message:
        return {
            "format": DEMO_FORMAT,
            "task": ARENA_TASK,
            "observation_mode": "vla",
            "instruction": INSTRUCTION,
            "hz": DEMO_RATE_HZ,
            "created_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "layout": self._layout.to_message(),
            "frames": self.frames,
        }


def load_episode(source: str | Path | Mapping[str, Any]) -> Message:
    """Read and validate a demonstration, from a file or a mapping. Anything else raises `ValueError`."""
    name = "The demonstration" if isinstance(source, Mapping) else str(source)
    try:
        episode = source if isinstance(source, Mapping) else read_json(Path(source), MAX_DEMO_FILE_BYTES)
    except Refused as refusal:
        raise ValueError(str(refusal)) from None
    episode = _with_canonical_keys(episode, DEMO_KEYS, name)
    match episode:
        case {"format": str(given), "observation_mode": "vla", "frames": [*frames]} if given == DEMO_FORMAT and frames:
            frames = [_parse_frame(frame, f"{name}: frame {n}") for n, frame in enumerate(frames)]
            _check_order(frames, name)
            if episode.get("instruction"):
                episode = {**episode, "instruction": _parse_instruction(episode["instruction"], name)}
            if "layout" in episode:
                episode = {**episode, "layout": _parse_layout(episode["layout"], name)}
            return {**episode, "frames": frames}
    raise ValueError(f"{name} needs the format '{DEMO_FORMAT}', the observation_mode 'vla', and at least one frame.")


def _parse_frame(frame: Any, location: str) -> Message:
    frame = _with_canonical_keys(frame, ("images", "scene", "action"), location)
    action = None
    if isinstance(frame, Mapping) and "images" in frame:
        action = _with_canonical_keys(frame.get("action"), messages.ArenaAction.model_fields, location)
    if not isinstance(action, Mapping) or action.get("gripper_state") not in ("open", "closed"):
        raise ValueError(f"{location} needs `images`, and an `action` whose gripper is open or closed.")
    _check_joints(action.get("joint_targets"), f"{location}: joint_targets")
    scene = frame.get("scene")
    if isinstance(scene, Mapping):
        _check_joints(scene.get("joint_states"), f"{location}: joint_states")
    return {**frame, "action": action}


def _check_joints(joints: Any, location: str) -> None:
    if not joints:
        return
    try:
        messages.ArenaAction.parse({"gripper_state": "open", "joint_targets": joints})
    except ValueError:
        raise ValueError(
            f"{location} takes {', '.join(arm.JOINT_NAMES)}, as numbers in radians within a turn of 0."
        ) from None


def _check_order(frames: list[Message], name: str) -> None:
    indices = [frame["t"] for frame in frames if isinstance(frame.get("t"), int)]
    for earlier, later in pairwise(indices):
        if later <= earlier:
            raise ValueError(f"{name}: the frame with t = {later} comes after t = {earlier}. Each `t` must be greater.")


def _parse_instruction(instruction: Any, name: str) -> str:
    if not isinstance(instruction, str):
        raise ValueError(f"{name}: the `instruction` must be text.")
    return " ".join(instruction.split())


def _parse_layout(layout: Any, name: str) -> Message:
    layout = _with_canonical_keys(layout, ("set", "seed"), f"{name}: layout")
    if not isinstance(layout, Mapping) or type(layout.get("seed", 0)) is not int:
        raise ValueError(f"{name}: `layout` holds a `set`, and a whole number as its `seed`.")
    if layout and "set" not in layout:
        raise ValueError(f"{name}: `layout` names no `set`.")
    return dict(layout)


def _with_canonical_keys(values: Any, known: Collection[str], location: str) -> Any:
    try:
        return with_known_keys(values, known, others=True) if isinstance(values, Mapping) else values
    except ValueError as problem:
        raise ValueError(f"{location}: {problem}") from None


def samples(episode: Message) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training samples: the image, the joints and the next action of each frame but the last. Raises `ValueError`."""
    frames = episode["frames"]
    if episode.get("hz", DEMO_RATE_HZ) != DEMO_RATE_HZ or len(frames) < 2:
        raise ValueError(f"A data set needs at least two frames, at {DEMO_RATE_HZ} a second.")
    images = []
    rows = []  # the joints, then the gripper
    for number, frame in enumerate(frames):
        try:
            closed = frame["action"]["gripper_state"] == "closed"
            rows.append(np.asarray_chkfinite([*messages.joints_in(frame), closed]))
            images.append(messages.image_in(frame).reshape(ARENA_IMAGE_SIZE_PX, ARENA_IMAGE_SIZE_PX, 3))
        except (KeyError, TypeError, ValueError):
            raise ValueError(
                f"Frame {number} lacks its four joints, "
                f"or an image of {ARENA_IMAGE_SIZE_PX}x{ARENA_IMAGE_SIZE_PX} pixels."
            ) from None
    values = np.array(rows, np.float32)
    return np.array(images)[:-1], values[:-1, :-1], values[1:]
