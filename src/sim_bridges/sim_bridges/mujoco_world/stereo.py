"""Depth noise: what a stereo camera would measure, given the true depth image."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

FOCAL_BASELINE_PX_M = 32.0  # a 50 mm baseline at a focal length of 640 pixels
DISPARITY_NOISE_PX = 0.08  # which is 2.5 mm at 1 m
MATCHING_WINDOW_PX = 3  # over which the noise is correlated
MIN_STEREO_RANGE_M = 0.07
DEPTH_EDGE_M = 0.03  # between neighbouring pixels
EDGE_DROPOUT_SHARE = 0.5
SURFACE_DROPOUT_SHARE = 0.005


def add_stereo_noise(depth: NDArray[np.float32], random: np.random.Generator) -> NDArray[np.float32]:
    """Metres, rounded to whole millimetres, and 0 where there is no reading."""
    noise = MATCHING_WINDOW_PX * uniform_filter(random.standard_normal(depth.shape, np.float32), MATCHING_WINDOW_PX)
    measured = FOCAL_BASELINE_PX_M / (FOCAL_BASELINE_PX_M / depth + DISPARITY_NOISE_PX * noise)
    dropout_share = np.where(_depth_edges(depth), EDGE_DROPOUT_SHARE, SURFACE_DROPOUT_SHARE)
    dropped = random.random(depth.shape, np.float32) < dropout_share
    return np.where(dropped | (depth < MIN_STEREO_RANGE_M), 0, measured.round(3)).astype(np.float32)


def _depth_edges(depth: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The pixels on both sides of each jump in depth."""
    between_rows = np.abs(np.diff(depth, axis=0)) > DEPTH_EDGE_M
    between_columns = np.abs(np.diff(depth, axis=1)) > DEPTH_EDGE_M
    edges = np.zeros(depth.shape, bool)
    edges[1:] |= between_rows
    edges[:-1] |= between_rows
    edges[:, 1:] |= between_columns
    edges[:, :-1] |= between_columns
    return edges
