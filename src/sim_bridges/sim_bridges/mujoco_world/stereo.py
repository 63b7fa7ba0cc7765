"""What a stereo depth camera would make of a true depth image."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

FOCAL_BASELINE = 32.0  # pixel metres: a 50 mm baseline at a focal length of 640 pixels
DISPARITY_ERROR = 0.08  # pixels, so 2.5 mm at 1 m
MATCHING_WINDOW = 3  # pixels over which the error is shared
NEAREST = 0.07  # m
EDGE = 0.03  # m between neighbouring pixels
LOST_AT_EDGES, LOST_ELSEWHERE = 0.5, 0.005


def as_measured(depth: NDArray[np.float32], random: np.random.Generator) -> NDArray[np.float32]:
    """In whole millimetres, and 0 where there is no reading."""
    error = MATCHING_WINDOW * uniform_filter(random.standard_normal(depth.shape, np.float32), MATCHING_WINDOW)
    measured = FOCAL_BASELINE / (FOCAL_BASELINE / depth + DISPARITY_ERROR * error)
    edges = np.zeros(depth.shape, bool)
    for near, jumps in ((edges, np.diff(depth, axis=0)), (edges.T, np.diff(depth, axis=1).T)):
        near[1:] |= np.abs(jumps) > EDGE
        near[:-1] |= np.abs(jumps) > EDGE
    lost = random.random(depth.shape, np.float32) < np.where(edges, LOST_AT_EDGES, LOST_ELSEWHERE)
    return np.where(lost | (depth < NEAREST), 0, measured.round(3)).astype(np.float32)
