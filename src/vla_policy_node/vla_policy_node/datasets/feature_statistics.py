"""The statistics that LeRobot normalises a data set's features with."""

from typing import Any

import numpy as np

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
LEVELS = np.arange(256) / 255
MAX_SAMPLED_PIXELS = 200_000  # of an episode


def vector_statistics(column: np.ndarray) -> dict[str, Any]:
    """For each value of the rows."""
    rows = column.reshape(len(column), -1).astype(float)
    statistics = {"min": rows.min(axis=0), "max": rows.max(axis=0), "mean": rows.mean(axis=0), "std": rows.std(axis=0)}
    statistics |= dict(zip(QUANTILES, np.quantile(rows, list(QUANTILES.values()), axis=0), strict=True))
    return {name: values.tolist() for name, values in statistics.items()} | {"count": [len(rows)]}


def colour_histogram(frames: np.ndarray) -> np.ndarray:
    """(3, 256), from a sample of the pixels. Each channel's counts add up to the number of frames."""
    pixels: np.ndarray = frames.reshape(-1, 3)
    if len(pixels) > MAX_SAMPLED_PIXELS:
        pixels = pixels[np.random.default_rng(0).integers(len(pixels), size=MAX_SAMPLED_PIXELS)]
    counts = np.array([np.bincount(channel, minlength=len(LEVELS)) for channel in pixels.T])
    return counts * len(frames) / len(pixels)


def colour_statistics(histogram: np.ndarray) -> dict[str, Any]:
    """For each channel, from 0 to 1, in the shape (3, 1, 1)."""
    frame_count = histogram[0].sum()
    shares = histogram / frame_count
    mean = shares @ LEVELS
    statistics = {
        "min": LEVELS[np.argmax(shares > 0, axis=1)],
        "max": LEVELS[::-1][np.argmax(shares[:, ::-1] > 0, axis=1)],
        "mean": mean,
        "std": np.sqrt(np.sum(shares * (LEVELS - mean[:, None]) ** 2, axis=1)),
        **{name: LEVELS[np.argmax(shares.cumsum(axis=1) >= share, axis=1)] for name, share in QUANTILES.items()},
    }
    return {name: each.reshape(3, 1, 1).tolist() for name, each in statistics.items()} | {"count": [round(frame_count)]}
