"""Depth and intrinsics in the model's pixels: after the same flips, resizing and crop as the colour image."""

import numpy as np

from vla_core.geometry import Array
from vla_policy_node.profiles.profile import CameraProfile

Size = tuple[int, int]  # width, height


def padded_size(native_size: Size, size: Size) -> Size:
    """Of the picture within an image of `size`, with its aspect ratio kept."""
    ratio = max(native_size[0] / size[0], native_size[1] / size[1])
    return int(native_size[0] / ratio), int(native_size[1] / ratio)


def pixel_map(camera: CameraProfile, native_size: Size) -> Array:
    """The affine map (3, 3) from the camera's pixel coordinates to the model's. Pixel centres are whole numbers."""
    size = camera.size or native_size
    picture = np.array(padded_size(native_size, size) if camera.fit == "pad" else size)
    margin = (size - picture) // 2
    is_flipped = [camera.orientation in ("mirrored", "rotated"), camera.orientation in ("upside_down", "rotated")]
    zoom = camera.crop**-0.5
    scale = zoom * np.where(is_flipped, -1, 1) * picture / native_size
    centre = (np.array(size) - 1) / 2 + zoom * (margin + (picture - size) / 2)
    mapping = np.diag([*scale, 1.0])
    mapping[:2, 2] = centre - scale * (np.array(native_size) - 1) / 2
    return mapping


def preprocess_depth(camera: CameraProfile, depth: np.ndarray) -> np.ndarray:
    """Each pixel takes the nearest reading, because a mean across an edge lies on no surface. Padding is 0."""
    native_size = (depth.shape[1], depth.shape[0])
    to_native = np.linalg.inv(pixel_map(camera, native_size))
    indices = []
    for axis, count in enumerate(camera.size or native_size):
        nearest = np.floor(to_native[axis, axis] * np.arange(count) + to_native[axis, 2] + 0.5).astype(int)
        indices.append(np.clip(nearest, -1, native_size[axis]) + 1)  # into the image with a border of zeros
    columns, rows = indices
    return np.pad(depth, 1)[np.ix_(rows, columns)]
