"""Stage 2: what the model is sent."""

import io
from typing import Any

import numpy as np
from PIL import Image

from vla_core.geometry import Array
from vla_policy_node.profiles.profile import CameraProfile, Profile
from vla_policy_node.stages.canonical import Canonical
from vla_policy_node.stages.rotations import encoded

FLIPS = {
    "mirrored": Image.Transpose.FLIP_LEFT_RIGHT,
    "upside_down": Image.Transpose.FLIP_TOP_BOTTOM,
    "rotated": Image.Transpose.ROTATE_180,
}
JPEG_QUALITY = 95  # TensorFlow's, with which such data sets were written


def to_model(profile: Profile, seen: Canonical) -> dict[str, Any]:
    prompt = profile.prompt
    instruction = seen.instruction.lower() if prompt.lower_case else seen.instruction
    return {
        **{camera.key: as_trained(camera, seen.images[name]) for name, camera in profile.cameras.items()},
        **{each.key: np.concatenate([part(profile, seen, name) for name in each.parts]) for each in profile.state},
        prompt.key: prompt.template.replace("{instruction}", instruction),
    }


def part(profile: Profile, seen: Canonical, name: str) -> Array:
    gripper = profile.actions.gripper
    match name:
        case "joints":
            return np.degrees(seen.joints) if profile.angles == "degrees" else seen.joints
        case "gripper":
            return np.array([gripper.closed + seen.opening * (gripper.open - gripper.closed)])
        case "gripper_width":
            return np.array([seen.gripper_width])
        case "fingers":
            return seen.fingers
    tool = seen.base.inverse() @ seen.tool if profile.frame == "base" else seen.tool
    return tool.position if name == "tool_position" else encoded(name.removeprefix("tool_"), tool.xyzw)


def as_trained(camera: CameraProfile, pixels: np.ndarray) -> np.ndarray:
    size = camera.size or pixels.shape[1::-1]
    if size != pixels.shape[1::-1] or camera.orientation in FLIPS or camera.jpeg or camera.crop < 1:
        pixels = np.asarray(_reworked(camera, Image.fromarray(pixels), size))
    return pixels[..., ::-1] if camera.channels == "bgr" else pixels


def _reworked(camera: CameraProfile, image: Image.Image, size: tuple[int, int]) -> Image.Image:
    resample = Image.Resampling[camera.filter.upper()]
    if camera.orientation in FLIPS:
        image = image.transpose(FLIPS[camera.orientation])
    if camera.jpeg:
        image.save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        image = Image.open(file)
    if camera.fit == "pad":
        ratio = max(image.width / size[0], image.height / size[1])
        inner, image_on_black = (int(image.width / ratio), int(image.height / ratio)), Image.new("RGB", size)
        image_on_black.paste(image.resize(inner, resample), ((size[0] - inner[0]) // 2, (size[1] - inner[1]) // 2))
        image = image_on_black
    elif resample == Image.Resampling.BOX and not (image.width % size[0] or image.height % size[1]):
        image = image.reduce((image.width // size[0], image.height // size[1]))  # the same means, four times as fast
    else:
        image = image.resize(size, resample)
    if camera.crop < 1:
        left, top = (side * (1 - camera.crop**0.5) / 2 for side in size)
        image = image.resize(size, Image.Resampling.BILINEAR, (left, top, size[0] - left, size[1] - top))
    return image
