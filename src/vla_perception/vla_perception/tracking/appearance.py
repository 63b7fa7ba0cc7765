"""Appearance: the colours that an object has shown, against which single points are tested."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from vla_core.geometry import Array
from vla_perception.segmentation.prompts import PROMPT_THRESHOLDS

MAX_COLOUR_SAMPLES = 300
MIN_MATCHING_SHARE = 0.02  # of the samples that must be near a colour; fewer may be of the background
TYPICAL_SHARE = 0.15  # of the samples, near a colour that is typical of the object
CLEAR_DISTANCE_RATIO = 0.6
COLOUR_NOISE = 0.01  # added to each distance
MAX_COLOUR_DISTANCE = 0.075  # in chromaticity, whose three coordinates sum to 1
BRIGHTNESS_WEIGHT = 0.09  # of the logarithm of brightness, so that shade may halve it
COLOUR_STEP = 4
COLOUR_LEVELS = 256 // COLOUR_STEP
DARK_OFFSET = 20.0  # added to each channel, because the chromaticity of a dark pixel is noise


class ColourModel:
    """A sample of RGB values (n, 3), compared by chromaticity and, loosely, by brightness."""

    def __init__(self, rgb: NDArray[np.uint8]) -> None:
        self.rgb = rgb[:: len(rgb) // MAX_COLOUR_SAMPLES + 1]
        self._samples = KDTree(_features(self.rgb))

    def matches(self, rgb: NDArray[np.uint8]) -> np.ndarray:
        """Whether each of the RGB values is among its colours."""
        return np.isfinite(self._distances(rgb, MIN_MATCHING_SHARE))

    def is_likelier(self, other: "ColourModel", rgb: NDArray[np.uint8]) -> np.ndarray:
        """Whether each of the RGB values is among its colours, and clearly more typical of it than of the other."""
        is_nearer = self._distances(rgb, TYPICAL_SHARE) < CLEAR_DISTANCE_RATIO * other._distances(rgb, TYPICAL_SHARE)
        return np.asarray(is_nearer | (self.matches(rgb) & ~other.matches(rgb)))

    def _distances(self, rgb: NDArray[np.uint8], share: float) -> Array:
        """From each RGB value, within which that share of the samples lies; infinite if it is not near."""
        # Large clouds have few distinct colours, once those are rounded.
        codes = (rgb // COLOUR_STEP).astype(np.intp) @ (COLOUR_LEVELS**2, COLOUR_LEVELS, 1)
        distinct, inverse = np.unique(codes, return_inverse=True)
        rounded = (np.column_stack(np.unravel_index(distinct, (COLOUR_LEVELS,) * 3)) + 0.5) * COLOUR_STEP
        rank = int(share * len(self.rgb)) + 1
        distances, _ = self._samples.query(_features(rounded), k=[rank], distance_upper_bound=MAX_COLOUR_DISTANCE)
        return np.asarray(distances[inverse, 0] + COLOUR_NOISE)


def contrasts_with(background: NDArray[np.uint8], rgb: NDArray[np.uint8]) -> np.ndarray:
    """Whether each of the RGB values stands out from the median of the background's."""
    distances = np.linalg.norm(rgb - np.median(background, axis=0), axis=1)
    return np.asarray(distances > PROMPT_THRESHOLDS.min_colour_distance)


def _features(rgb: np.ndarray) -> Array:
    channels = rgb + DARK_OFFSET
    brightness = channels.sum(axis=1, keepdims=True)
    return np.hstack([channels / brightness, BRIGHTNESS_WEIGHT * np.log(brightness)])
