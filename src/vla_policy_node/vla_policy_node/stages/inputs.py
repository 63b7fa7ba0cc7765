"""Stage 2: the model's inputs, made from a canonical observation as the profile says."""

import io
from typing import Any

import numpy as np
from PIL import Image

from vla_core.geometry import Array, Pose
from vla_policy_node.profiles.profile import CameraProfile, Profile, StateProfile
from vla_policy_node.stages.canonical import CanonicalObservation
from vla_policy_node.stages.depth import Size, padded_size, pixel_map, preprocess_depth
from vla_policy_node.stages.rotations import encode_rotation

FLIPS = {
    "mirrored": Image.Transpose.FLIP_LEFT_RIGHT,
    "upside_down": Image.Transpose.FLIP_TOP_BOTTOM,
    "rotated": Image.Transpose.ROTATE_180,
}
TRAINING_JPEG_QUALITY = 95  # TensorFlow's default, with which such data sets were written


def to_model(profile: Profile, observation: CanonicalObservation) -> dict[str, Any]:
    inputs: dict[str, Any] = {}
    for name, camera in profile.cameras.items():
        inputs[camera.key] = preprocess_image(camera, observation.images[name])
        if camera.geometry_keys:
            inputs |= _camera_geometry(profile, observation, name)
    for state in profile.state:
        inputs[state.key] = np.concatenate([_state_part(profile, observation, state, name) for name in state.parts])
    prompt = profile.prompt
    instruction = observation.instruction.lower() if prompt.lower_case else observation.instruction
    inputs[prompt.key] = prompt.template.replace("{instruction}", instruction)
    return inputs


def preprocess_image(camera: CameraProfile, pixels: np.ndarray) -> np.ndarray:
    """The frame as the model saw them in training. One that needs no change is not copied."""
    native_size = pixels.shape[1::-1]
    size = camera.size or native_size
    if size != native_size or camera.orientation in FLIPS or camera.jpeg or camera.crop < 1:
        pixels = np.asarray(_transform(camera, Image.fromarray(pixels), size))
    return pixels[..., ::-1] if camera.channels == "bgr" else pixels


def _camera_geometry(profile: Profile, observation: CanonicalObservation, name: str) -> dict[str, Array]:
    camera = profile.cameras[name]
    view = observation.depth_views[name]
    height, width = view.depth.shape
    by_key = {
        camera.depth_key: preprocess_depth(camera, view.depth),
        camera.intrinsics_key: pixel_map(camera, (width, height)) @ observation.intrinsics[name],
        camera.pose_key: _in_frame(profile, observation, view.pose).matrix,
    }
    return {key: by_key[key] for key in camera.geometry_keys}


def _in_frame(profile: Profile, observation: CanonicalObservation, pose: Pose) -> Pose:
    return observation.base.inverse() @ pose if profile.frame == "base" else pose


def _state_part(profile: Profile, observation: CanonicalObservation, state: StateProfile, name: str) -> Array:
    match name:
        case "joints":
            return np.degrees(observation.joints) if profile.angles == "degrees" else observation.joints
        case "gripper":
            gripper = profile.actions.gripper
            return np.array([gripper.closed + observation.opening * (gripper.open - gripper.closed)])
        case "gripper_width":
            return np.array([observation.gripper_width])
        case "fingers":
            return observation.fingers
    tool = _in_frame(profile, observation, observation.tool)
    if state.axes == "controller":
        tool = tool @ observation.controller_axes
    return tool.position if name == "tool_position" else encode_rotation(name.removeprefix("tool_"), tool.xyzw)


def _transform(camera: CameraProfile, image: Image.Image, size: Size) -> Image.Image:
    if camera.orientation in FLIPS:
        image = image.transpose(FLIPS[camera.orientation])
    if camera.jpeg:
        image = _jpeg_round_trip(image)
    resample = Image.Resampling[camera.filter.upper()]
    image = _resize_with_padding(image, size, resample) if camera.fit == "pad" else _resize(image, size, resample)
    return _centre_crop(image, camera.crop) if camera.crop < 1 else image


def _jpeg_round_trip(image: Image.Image) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=TRAINING_JPEG_QUALITY)
    return Image.open(file)


def _resize(image: Image.Image, size: Size, resample: Image.Resampling) -> Image.Image:
    width, height = size
    if resample == Image.Resampling.BOX and image.width % width == 0 and image.height % height == 0:
        return image.reduce((image.width // width, image.height // height))  # the same means, four times as fast
    return image.resize(size, resample)


def _resize_with_padding(image: Image.Image, size: Size, resample: Image.Resampling) -> Image.Image:
    """Keeps the aspect ratio, and centres the image on black."""
    width, height = size
    resized = image.resize(padded_size(image.size, size), resample)
    padded = Image.new("RGB", size)
    padded.paste(resized, ((width - resized.width) // 2, (height - resized.height) // 2))
    return padded


def _centre_crop(image: Image.Image, area_share: float) -> Image.Image:
    """Keeps a share of the area, enlarged to the whole size."""
    left, top = (side * (1 - area_share**0.5) / 2 for side in image.size)
    return image.resize(image.size, Image.Resampling.BILINEAR, (left, top, image.width - left, image.height - top))
