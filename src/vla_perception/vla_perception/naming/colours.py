"""Colours, by their everyday names."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vla_core.geometry import Array

HUES = {"red": 15, "orange": 42, "yellow": 70, "green": 170, "blue": 260, "purple": 330}  # degrees at which each ends
NAMES = (*HUES, "black", "white")
VIVID, DARK = 90, 90  # of 255: the least saturation of a hue, and the most brightness of black


def shares(colours: NDArray[np.uint8]) -> Array:
    """Of each name, among colours (n, 3). Shadow turns white into grey, so they count as one."""
    hue, saturation, value = np.asarray(Image.fromarray(colours[None]).convert("HSV"))[0].T
    hues = np.searchsorted(list(HUES.values()), hue * (360 / 255)) % len(HUES)
    names = np.where((saturation > VIVID) & (value > DARK / 2), hues, len(HUES) + (value > DARK))
    return np.bincount(names, minlength=len(NAMES)) / len(names)


def likeness(one: Array, other: Array) -> float:
    """From 0, for no colour in common, to 1."""
    return float(np.sqrt(one * other).sum())
