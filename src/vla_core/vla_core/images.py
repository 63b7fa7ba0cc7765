"""Image encoding: RGB arrays to JPEG or PNG, and image files to RGB arrays."""

import io

import numpy as np
from PIL import Image

JPEG_QUALITY = 85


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
