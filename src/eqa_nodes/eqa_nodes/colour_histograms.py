"""Colour histograms over the everyday colour names."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vla_core.geometry import Array

HUE_ENDS_DEG = {"red": 15, "orange": 42, "yellow": 70, "green": 170, "blue": 260, "purple": 330}
COLOUR_NAMES = (*HUE_ENDS_DEG, "black", "white")  # the histogram's bins
BLACK_BIN = COLOUR_NAMES.index("black")
WHITE_BIN = COLOUR_NAMES.index("white")
# These are on HSV's scale of 0 to 255.
MIN_HUE_SATURATION = 90
MIN_HUE_VALUE = 45
MAX_BLACK_VALUE = 90


def colour_histogram_of(colours: NDArray[np.uint8]) -> Array:
    """The share of each colour name among RGB values (n, 3). Shadow turns white into grey, so they count as one."""
    hue, saturation, value = np.asarray(Image.fromarray(colours[None]).convert("HSV"))[0].T
    hue_bins = np.searchsorted(list(HUE_ENDS_DEG.values()), hue * (360 / 255)) % len(HUE_ENDS_DEG)  # red wraps round
    grey_bins = np.where(value > MAX_BLACK_VALUE, WHITE_BIN, BLACK_BIN)
    bins = np.where((saturation > MIN_HUE_SATURATION) & (value > MIN_HUE_VALUE), hue_bins, grey_bins)
    return np.bincount(bins, minlength=len(COLOUR_NAMES)) / len(bins)


def histogram_similarity(one: Array, other: Array) -> float:
    """The Bhattacharyya coefficient of two histograms: from 0, for no colour in common, to 1."""
    return float(np.sqrt(one * other).sum())
