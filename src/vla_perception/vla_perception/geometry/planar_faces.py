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


def snapped_to_planes(points: Array, noise: float) -> tuple[Array, np.ndarray]:
    """The points, with those near a face moved onto it, and a mask of those. Faces are square to x, y or z."""
    limits = PLANE_THRESHOLDS
    half_thickness = limits.half_thickness_m + 1.5 * noise
    snapped = points.copy()
    on_plane = np.zeros(len(points), bool)
    for _ in range(limits.max_planes):
        if on_plane.all():
            break
        peaks = [_strongest_peak(values, half_thickness) for values in points[~on_plane].T]
        axis = max(range(3), key=lambda each: peaks[each][0])
        excess, position = peaks[axis]
        if excess < limits.min_share * len(points):
            break
        near = np.abs(points[:, axis] - position) < half_thickness
        position = float(np.median(points[near & ~on_plane, axis]))
        near = np.abs(points[:, axis] - position) < half_thickness
        snapped[near, axis] = position
        on_plane |= near
    return snapped, on_plane


def _strongest_peak(values: Array, half_thickness: float) -> tuple[float, float]:
    """By how many values the fullest band exceeds those beside it, and its middle."""
    limits = PLANE_THRESHOLDS
    width = 2 * round(half_thickness / limits.bin_m) - 1
    start = values.min() - 2 * width * limits.bin_m
    counts = np.pad(np.bincount(((values - start) / limits.bin_m).astype(int)), (0, 2 * width))
    bands = width * uniform_filter1d(counts.astype(float), width, mode="constant")
    beside = np.maximum(np.roll(bands, width), np.roll(bands, -width))
    excess = np.where(bands > limits.min_contrast * beside, bands - beside, 0)
    return float(excess.max()), float(start + (excess.argmax() + 0.5) * limits.bin_m)
