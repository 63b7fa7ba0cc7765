"""`vsarena-demo-v1` files. In one, a frame's action is what led to that frame, not what followed it."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from vla_arena_core import arm, messages
from vla_arena_core.camera import SIZE, draw
from vla_arena_core.layouts import Layout
from vla_arena_core.messages import Message
from vla_arena_core.rules import INSTRUCTION, TASK
from vla_arena_core.world import Snapshot
from vla_core.files import read_text
from vla_core.status import Refused

FORMAT, RATE, MAX_FRAMES = "vsarena-demo-v1", 5, 300
MAX_BYTES = 64 * 2**20


class Recording:
    def __init__(self, layout: Layout) -> None:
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
    name = "The demonstration"
    episode: Any = source
    if not isinstance(source, Mapping):
        try:
            name, episode = str(source), json.loads(read_text(Path(source), MAX_BYTES))
        except Refused as refusal:
            raise ValueError(str(refusal)) from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{source} is not JSON: {error}.") from None
    match episode:
        case {"format": str(given), "observation_mode": "vla", "frames": [*frames]} if given == FORMAT and frames:
            for number, frame in enumerate(frames):
                match frame:
                    case {"images": _, "action": {"gripper_state": "open" | "closed"}}:
                        continue
                raise ValueError(
                    f"{name}: frame {number} needs `images`, and an `action` whose gripper is open or closed."
                )
            return dict(episode)
    raise ValueError(f"{name} needs the format '{FORMAT}', the observation_mode 'vla', and at least one frame.")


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
