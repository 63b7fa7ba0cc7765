"""Image encoding: RGB arrays to JPEG or PNG, and image files to RGB arrays."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from vla_core.geometry import Array, Pose

JPEG_QUALITY = 85


@dataclass(frozen=True, eq=False)
class CameraPicture:
    """A colour frame, and where it was taken from."""

    rgb: np.ndarray
    intrinsics: Array
    pose: Pose  # of the optical frame, in the world
    camera: str = "main"


def to_jpeg(rgb: np.ndarray, long_edge: int | None = None) -> bytes:
    """A frame is shrunk to `long_edge`, and never enlarged."""
    image = Image.fromarray(rgb)
    if long_edge:
        image.thumbnail((long_edge, long_edge))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()


def to_png(rgb: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "PNG")
    return file.getvalue()


def decode_image(content: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))
