"""Frames as JPEG files."""

import io

import numpy as np
from PIL import Image

QUALITY = 85


def to_jpeg(rgb: np.ndarray, long_edge: int | None = None) -> bytes:
    """A frame is shrunk to `long_edge`, and never enlarged."""
    image, file = Image.fromarray(rgb), io.BytesIO()
    if long_edge:
        image.thumbnail((long_edge, long_edge))
    image.save(file, "JPEG", quality=QUALITY)
    return file.getvalue()


def from_file(content: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))
