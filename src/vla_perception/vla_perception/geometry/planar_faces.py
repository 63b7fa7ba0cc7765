"""Planar faces along an object's own axes: noise thickens a wall, so its points are projected onto its plane."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from vla_core.geometry import Array


@dataclass(frozen=True)
class PlaneThresholds:
    """Which peaks in the histogram of a coordinate are a face."""

    bin_m: float = 0.002
    half_thickness_m: float = 0.004  # plus one and a half sigmas, of the band that holds a face's points
    min_share: float = 0.012  # of all points, by which that band exceeds the bands beside it
    min_contrast: float = 2.0  # of its count to theirs
    max_planes: int = 12


PLANE_THRESHOLDS = PlaneThresholds()


def find_planes(points: Array, noise: float, min_share: float = PLANE_THRESHOLDS.min_share) -> list[tuple[int, float]]:
    """Each by the axis that it is square to and its position along that axis, the strongest first."""
    half_thickness = _half_thickness(noise)
    planes: list[tuple[int, float]] = []
    left = points
    while len(left) and len(planes) < PLANE_THRESHOLDS.max_planes:
        excesses, positions = np.array([_strongest_peak(values, half_thickness) for values in left.T]).T
        axis = int(excesses.argmax())
        if excesses[axis] <= min_share * len(points):
            break
        values = left[:, axis]
        position = float(np.median(values[np.abs(values - positions[axis]) <= half_thickness]))
        planes.append((axis, position))
        left = left[np.abs(values - position) > half_thickness]
    return planes


def snapped_to_planes(points: Array, noise: float) -> Array:
    """The points, with those near a face moved onto it."""
    snapped = points.copy()
    for axis, position in find_planes(points, noise):
        snapped[np.abs(points[:, axis] - position) < _half_thickness(noise), axis] = position
    return snapped


def _half_thickness(noise: float) -> float:
    return PLANE_THRESHOLDS.half_thickness_m + 1.5 * noise


def _strongest_peak(values: Array, half_thickness: float) -> tuple[float, float]:
    """By how many values the fullest band exceeds those beside it, and its middle."""
    limits = PLANE_THRESHOLDS
    width = 2 * round(half_thickness / limits.bin_m) - 1
    start = values.min() - 2 * width * limits.bin_m
    counts = np.pad(np.bincount(((values - start) / limits.bin_m).astype(int)), (0, 2 * width))
    bands = width * uniform_filter1d(counts.astype(float), width, mode="constant")
    beside = (np.roll(bands, width) + np.roll(bands, -width)) / 2
    excess = np.where(bands > limits.min_contrast * beside, bands - beside, 0)
    return float(excess.max()), float(start + (excess.argmax() + 0.5) * limits.bin_m)
