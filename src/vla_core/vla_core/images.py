"""Images: RGB arrays to JPEG or PNG, image files to RGB arrays, and whether two frames show the same."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from vla_core.geometry import Array, Pose

JPEG_QUALITY = 85
SHAKE_WINDOW_PX = 3  # a pixel may take the value of any other in this square round it
MIN_CHANGE_LEVELS = 16  # of 255, in one colour; less is a sensor's noise
CHANGE_CELL_PX = 8
MIN_CHANGED_PIXELS = 6  # in one square cell; fewer flicker along edges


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
    return max(_changed_pixels(before, after), _changed_pixels(after, before)) < MIN_CHANGED_PIXELS


def _changed_pixels(reference: np.ndarray, rgb: np.ndarray) -> int:
    """How many pixels lie outside the range of their neighbours in the reference, in the cell that has the most."""
    darkest = np.asarray(Image.fromarray(reference).filter(ImageFilter.MinFilter(SHAKE_WINDOW_PX)), int)
    brightest = np.asarray(Image.fromarray(reference).filter(ImageFilter.MaxFilter(SHAKE_WINDOW_PX)), int)
    excess = np.maximum(darkest - rgb, rgb - brightest).max(axis=2)
    rows, columns = np.nonzero(excess > MIN_CHANGE_LEVELS)
    cells = rows // CHANGE_CELL_PX * rgb.shape[1] + columns // CHANGE_CELL_PX
    return int(np.bincount(cells).max(initial=0))
