"""`vsarena-demo-v1` files. In one, a frame's action is what led to that frame, not what followed it."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vla_arena_core import arm, messages
from vla_arena_core.camera import SIZE, draw
from vla_arena_core.layouts import CubeLayout
from vla_arena_core.messages import Message
from vla_arena_core.rules import INSTRUCTION, TASK
from vla_arena_core.world import Snapshot
from vla_core.config.files import read_json
from vla_core.config.spelling import with_known_keys
from vla_core.status import Refused

FORMAT, RATE, MAX_FRAMES = "vsarena-demo-v1", 5, 300
MAX_BYTES = 64 * 2**20
KEYS = ("format", "observation_mode", "instruction", "hz", "layout", "frames")


class Recording:
    def __init__(self, layout: CubeLayout) -> None:
        self.frames: list[Message] = []
        self._layout = layout

    def add(self, shown: Snapshot) -> None:
        joints, tool = shown.arm.joints, arm.tool(shown.arm.joints)
        state = messages.seen_state("", shown.tick, joints, draw(shown.cubes, tool))
        before = self.frames[-1]["scene"]["gripper_pose"][:3] if self.frames else tool
        closed = shown.arm.grip >= 0.5
        self.frames.append(
            {
                "t": len(self.frames),
                **{key: state[key] for key in ("tick", "timestamp_ms", "images")},
                "scene": {key: state["scene"][key] for key in ("gripper_pose", "joint_states")},
                "action": messages.to_joints(joints, closed)
                | messages.by_delta(np.subtract(tool, before).tolist(), closed),
            }
        )

    def episode(self) -> Message:
        return {
            "format": FORMAT,
            "task": TASK,
            "observation_mode": "vla",
            "instruction": INSTRUCTION,
            "hz": RATE,
            "created_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "layout": self._layout.described(),
            "frames": self.frames,
        }


def load_episode(source: str | Path | Mapping[str, Any]) -> Message:
    """Raises `ValueError` for anything but a demonstration."""
    name = "The demonstration" if isinstance(source, Mapping) else str(source)
    try:
        episode = source if isinstance(source, Mapping) else read_json(Path(source), MAX_BYTES)
    except Refused as refusal:
        raise ValueError(str(refusal)) from None
    match episode := _spelt(episode, KEYS, name):
        case {"format": str(given), "observation_mode": "vla", "frames": [*frames]} if given == FORMAT and frames:
            frames = [_frame(frame, f"{name}: frame {n}") for n, frame in enumerate(frames)]
            _check_order(frames, name)
            if episode.get("instruction"):
                episode = {**episode, "instruction": _instruction(episode["instruction"], name)}
            if "layout" in episode:
                episode = {**episode, "layout": _layout(episode["layout"], name)}
            return {**episode, "frames": frames}
    raise ValueError(f"{name} needs the format '{FORMAT}', the observation_mode 'vla', and at least one frame.")


def _frame(frame: Any, where: str) -> Message:
    match frame := _spelt(frame, ("images", "scene", "action"), where):
        case {"images": _, "action": action}:
            match action := _spelt(action, messages.ArenaAction.model_fields, where):
                case {"gripper_state": "open" | "closed"}:
                    _check_joints(action.get("joint_targets"), f"{where}: joint_targets")
                    if isinstance(scene := frame.get("scene"), Mapping):
                        _check_joints(scene.get("joint_states"), f"{where}: joint_states")
                    return {**frame, "action": action}
    raise ValueError(f"{where} needs `images`, and an `action` whose gripper is open or closed.")


def _check_joints(joints: Any, where: str) -> None:
    if not joints:
        return
    try:
        messages.ArenaAction.parse({"gripper_state": "open", "joint_targets": joints})
    except ValueError:
        raise ValueError(f"{where} takes {', '.join(arm.NAMES)}, as numbers in radians within a turn of 0.") from None


def _check_order(frames: list[Message], name: str) -> None:
    indices = [frame["t"] for frame in frames if isinstance(frame.get("t"), int)]
    for earlier, later in pairwise(indices):
        if later <= earlier:
            raise ValueError(f"{name}: the frame with t = {later} comes after t = {earlier}. Each `t` must be greater.")


def _instruction(instruction: Any, name: str) -> str:
    if not isinstance(instruction, str):
        raise ValueError(f"{name}: the `instruction` must be text.")
    return " ".join(instruction.split())


def _layout(layout: Any, name: str) -> Message:
    layout = _spelt(layout, ("set", "seed"), f"{name}: layout")
    if not isinstance(layout, Mapping) or type(layout.get("seed", 0)) is not int:
        raise ValueError(f"{name}: `layout` holds a `set`, and a whole number as its `seed`.")
    if layout and "set" not in layout:
        raise ValueError(f"{name}: `layout` names no `set`.")
    return dict(layout)


def _spelt(values: Any, known: Collection[str], where: str) -> Any:
    try:
        return with_known_keys(values, known, others=True) if isinstance(values, Mapping) else values
    except ValueError as problem:
        raise ValueError(f"{where}: {problem}") from None


def samples(episode: Message) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images, joints, and the actions that followed them. The last frame has none. Raises `ValueError`."""
    frames, rows = episode["frames"], []
    if episode.get("hz", RATE) != RATE or len(frames) < 2:
        raise ValueError(f"A data set needs at least two frames, at {RATE} a second.")
    for number, frame in enumerate(frames):
        try:
            joints, closed = messages.joints_in(frame), frame["action"]["gripper_state"] == "closed"
            rows.append((messages.image_in(frame).reshape(SIZE, SIZE, 3), np.asarray_chkfinite([*joints, closed])))
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"Frame {number} lacks its four joints, or an image of {SIZE}x{SIZE} pixels.") from None
    images, values = np.array([image for image, _ in rows]), np.array([row for _, row in rows], np.float32)
    return images[:-1], values[:-1, :-1], values[1:]
