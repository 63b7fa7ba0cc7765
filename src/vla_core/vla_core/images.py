"""Images: RGB arrays to JPEG or PNG, image files to RGB arrays, and whether two frames show the same."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from vla_core.geometry import Array, Pose

JPEG_QUALITY = 85
SHAKE_WINDOW_PX = 3
CHANGE_CELL_PX = 4  # the side of the squares over which a sensor's noise is averaged
MIN_CHANGE_LEVELS = 12  # of 255, in one colour of one such square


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


def is_unchanged(before: np.ndarray, after: np.ndarray) -> bool:
    """Frame differencing: whether two RGB frames of one camera differ by no more than noise and a pixel of shake."""
    if before.shape != after.shape:
        return False
    return max(_largest_change(before, after), _largest_change(after, before)) < MIN_CHANGE_LEVELS


def _largest_change(reference: np.ndarray, rgb: np.ndarray) -> int:
    """How far the pixels lie outside the range of their neighbours in the reference, in the worst cell."""
    darkest = Image.fromarray(reference).filter(ImageFilter.MinFilter(SHAKE_WINDOW_PX))
    brightest = Image.fromarray(reference).filter(ImageFilter.MaxFilter(SHAKE_WINDOW_PX))
    image = Image.fromarray(rgb)
    excess = ImageChops.add(ImageChops.subtract(darkest, image), ImageChops.subtract(image, brightest))
    return int(np.asarray(excess.reduce(CHANGE_CELL_PX)).max())
