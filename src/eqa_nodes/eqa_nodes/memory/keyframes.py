"""Keyframe selection: a recording is cut into stretches of equal change, and each gives its sharpest frame."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from eqa_nodes.inquiry import Shot

MAX_KEYFRAMES = 56
THUMBNAIL_SIZE_PX = (16, 12)
SHARPNESS_SIZE_PX = (160, 120)
# Change is the mean difference of two thumbnails, in grey levels of 255.
NOISE_CHANGE = 0.5  # up to which the camera and the scene count as still
CUT_CHANGE = 30.0  # from which two frames have nothing in common
MIN_STRETCH_CHANGE = 4.0


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A frame that stands for a stretch of a recording."""

    name: str
    jpeg: bytes


def select_keyframes(shots: Iterable[Shot]) -> list[Keyframe]:
    """In order of time. The last frame is always among them, since it alone shows how things ended."""
    frames = []
    thumbnails = []
    sharpness = []
    for shot in shots:
        small = Image.fromarray(shot.rgb).resize(SHARPNESS_SIZE_PX, Image.Resampling.BOX)
        frames.append(Keyframe(shot.name, shot.jpeg))
        thumbnails.append(np.asarray(small.resize(THUMBNAIL_SIZE_PX, Image.Resampling.BOX), float))
        sharpness.append(ndimage.laplace(np.asarray(small.convert("L"), float)).var())

    changes = np.abs(np.diff(thumbnails, axis=0)).mean(axis=(1, 2, 3))
    changes = np.where(changes > NOISE_CHANGE, np.minimum(changes, CUT_CHANGE), 0.0)
    travelled = np.concatenate([[0.0], np.cumsum(changes)])
    stretch_change = max(MIN_STRETCH_CHANGE, travelled[-1] / (MAX_KEYFRAMES - 2))
    stretches = (travelled / stretch_change).astype(int)
    sharpest = {max(np.flatnonzero(stretches == each), key=sharpness.__getitem__) for each in set(stretches)}
    return [frames[index] for index in sorted(sharpest | {len(frames) - 1})]
