"""Appearance: the colours that an object has shown, against which single points are tested."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from vla_core.geometry import Array

MAX_COLOUR_SAMPLES = 300
MIN_MATCHING_SHARE = 0.02  # of the samples that must be near a colour; fewer may be of the background
MAX_COLOUR_DISTANCE = 0.075  # in chromaticity, whose three coordinates sum to 1
BRIGHTNESS_WEIGHT = 0.09  # of the logarithm of brightness, so that shade may halve it
DARK_OFFSET = 20.0  # added to each channel, because the chromaticity of a dark pixel is noise


class ColourModel:
    """A sample of RGB values (n, 3), compared by chromaticity and, loosely, by brightness."""

    def __init__(self, rgb: NDArray[np.uint8]) -> None:
        self.rgb = rgb[:: len(rgb) // MAX_COLOUR_SAMPLES + 1]
        self._samples = KDTree(_features(self.rgb))

    def matches(self, rgb: NDArray[np.uint8]) -> np.ndarray:
        """Whether each of the RGB values is among its colours."""
        rank = int(MIN_MATCHING_SHARE * len(self.rgb)) + 1
        distances, _ = self._samples.query(_features(rgb), k=[rank], distance_upper_bound=MAX_COLOUR_DISTANCE)
        return np.asarray(np.isfinite(distances[:, 0]))


def _features(rgb: NDArray[np.uint8]) -> Array:
    channels = rgb + DARK_OFFSET
    brightness = channels.sum(axis=1, keepdims=True)
    return np.hstack([channels / brightness, BRIGHTNESS_WEIGHT * np.log(brightness)])
