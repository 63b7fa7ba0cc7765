"""What openpi's LIBERO checkpoints were trained to see."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from vla_core.geometry import Array
from vla_core.robot import RobotState

IMAGE_KEYS = {"main": "observation/image", "wrist": "observation/wrist_image"}
STATE_KEY = "observation/state"
SIZE = 224


def observation(state: RobotState, images: Mapping[str, np.ndarray], prompt: str) -> dict[str, Any]:
    """`images` are square, upright and unmirrored."""
    pose, fingers = state.tool_pose, state.joint_positions[-2:]
    return {
        **{key: _as_trained(images[camera]) for camera, key in IMAGE_KEYS.items()},
        STATE_KEY: np.concatenate([pose.xyz, rotation_vector(pose.xyzw), fingers]),
        "prompt": prompt,
    }


def rotation_vector(xyzw: tuple[float, float, float, float]) -> Array:
    """The angle runs from 0 to 2 pi. A downward gripper sits near pi, where the shorter form would flip its sign."""
    w = min(max(xyzw[3], -1.0), 1.0)
    sine = math.sqrt(1.0 - w * w)
    return np.array(xyzw[:3]) * 2.0 * math.acos(w) / sine if sine else np.zeros(3)


def _as_trained(upright: np.ndarray) -> np.ndarray:
    """Training turned the raw, upside-down frame by 180 degrees, which leaves the true view mirrored."""
    mirrored = Image.fromarray(upright).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return np.asarray(mirrored.resize((SIZE, SIZE), Image.Resampling.BILINEAR))
