"""Depth defects: what a stereo camera would measure, given the true depth image.

The figures were fitted to RealSense frames of tables at 0.4 to 1.3 m. Errors are in disparity, and sizes in the image
are angles, so a larger image is no more accurate. The second imager is to the right of the first.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

Image32 = NDArray[np.float32]


@dataclass(frozen=True)
class NoiseBand:
    """Gaussian noise in disparity that is smooth over a given angle."""

    deviation_rad: float
    smoothing_rad: float


FIXED_BASELINE_M = 0.055  # of a camera that stands beside the table
WRIST_BASELINE_M = 0.018  # of a short-range camera
MIN_STEREO_RANGE_M = 0.07
WARP = NoiseBand(190e-6, 0.1)
RIPPLE = NoiseBand(155e-6, 0.009)  # drawn twice: once for the sensor, and once for each frame
GRAIN = NoiseBand(70e-6, 0.001)
NOISE_GAINS = (0.6, 1.4)  # from the best real frame to the worst; each sensor draws one
MATCHING_WINDOW_RAD = 0.015  # the width of the ramp that a small step in depth becomes
MAX_SMEARED_STEP_RAD = 0.007  # of disparity; a larger step stays sharp
OUTLINE_ERROR_RAD = 0.002  # the standard deviation of a sharp edge's place
OUTLINE_CELL_RAD = 0.008  # the length of edge that shares one such error, or one hole
EDGE_HOLE_SHARE = 0.2
SURFACE_HOLE_SHARE = 0.0005
SHADOW_TOLERANCE_RAD = 0.001


class StereoSensor:
    """One stereo camera, with a warp of its own that is the same in every frame and at every image size."""

    def __init__(self, fovy_deg: float, baseline_m: float, seed: list[int]) -> None:
        self._image_height_rad = 2 * float(np.tan(np.radians(fovy_deg) / 2))  # at the image centre's scale
        self._baseline_m = baseline_m
        self._seed = seed
        self._gain = float(np.random.default_rng(seed).uniform(*NOISE_GAINS))
        self._fixed_errors: dict[tuple[int, ...], Image32] = {}

    def measure(self, depth: Image32, frame_seed: int) -> Image32:
        """Metres, rounded to whole millimetres, and 0 where there is no reading."""
        random = np.random.default_rng([*self._seed, frame_seed])
        focal_px = len(depth) / self._image_height_rad
        disparity = _smear_small_steps(self._baseline_m / depth, focal_px)
        holes = self._roughen_edges(disparity, random)
        holes |= _occlusion_shadows(disparity, focal_px)
        holes |= depth < MIN_STEREO_RANGE_M
        disparity += self._fixed_error(depth.shape)
        disparity += self._noise(RIPPLE, depth.shape, random)
        measured: Image32 = (self._baseline_m / disparity).round(3)
        measured[holes | (measured < 0)] = 0
        return measured

    def _fixed_error(self, shape: tuple[int, ...]) -> Image32:
        if shape not in self._fixed_errors:
            random = np.random.default_rng(self._seed).spawn(1)[0]
            bands = [self._noise(band, shape, random) for band in (WARP, RIPPLE, GRAIN)]
            self._fixed_errors[shape] = np.sum(bands, axis=0)
        return self._fixed_errors[shape]

    def _grid(self, shape: tuple[int, ...], cell_rad: float) -> tuple[int, int]:
        """Rows and columns of a grid over the image, which do not depend on the image's size."""
        rows = round(self._image_height_rad / cell_rad)
        return rows, round(rows * shape[1] / shape[0])

    def _noise(self, band: NoiseBand, shape: tuple[int, ...], random: np.random.Generator) -> Image32:
        white = random.standard_normal(self._grid(shape, band.smoothing_rad), np.float32)
        smooth = gaussian_filter(white, 1.0, mode="wrap")
        smooth *= self._gain * band.deviation_rad / smooth.std()
        return np.asarray(Image.fromarray(smooth).resize((shape[1], shape[0]), Image.Resampling.BILINEAR))

    def _roughen_edges(self, disparity: Image32, random: np.random.Generator) -> NDArray[np.bool_]:
        """Displace the sharp edges in place. Returns the holes, most of which lie along those edges."""
        height, width = disparity.shape
        error_px = OUTLINE_ERROR_RAD * height / self._image_height_rad
        grid = self._grid(disparity.shape, OUTLINE_CELL_RAD)
        shifts = np.rint(error_px * random.standard_normal((2, *grid))).astype(int)
        hole_draws = random.random(grid)

        rows, columns = np.nonzero(_near_sharp_edges(disparity, max(1, round(2 * error_px))))
        cells = (rows * grid[0] // height, columns * grid[1] // width)
        shifted_rows = np.clip(rows + shifts[0][cells], 0, height - 1)
        shifted_columns = np.clip(columns + shifts[1][cells], 0, width - 1)
        disparity[rows, columns] = disparity[shifted_rows, shifted_columns]

        surface_holes = Image.fromarray(hole_draws < SURFACE_HOLE_SHARE)
        holes = np.array(surface_holes.resize((width, height), Image.Resampling.NEAREST))
        holes[rows, columns] = hole_draws[cells] < EDGE_HOLE_SHARE
        return holes


def _smear_small_steps(disparity: Image32, focal_px: float) -> Image32:
    """A box filter over the matching window, which does not reach across sharp edges."""
    reach = max(1, round((MATCHING_WINDOW_RAD * focal_px - 1) / 2))
    for axis in (0, 1):
        change = np.zeros_like(disparity)
        for offset in range(1, reach + 1):
            first, second = _pixel_pairs(axis, offset)
            step = disparity[second] - disparity[first]
            step *= np.abs(step) < MAX_SMEARED_STEP_RAD
            change[first] += step
            change[second] -= step
        disparity = disparity + change / np.float32(2 * reach + 1)
    return disparity


def _near_sharp_edges(disparity: Image32, reach_px: int) -> NDArray[np.bool_]:
    """Surfaces that are seen at a grazing angle count as edges too."""
    near = np.zeros(disparity.shape, bool)
    for axis in (0, 1):
        first, second = _pixel_pairs(axis, reach_px)
        sharp = np.abs(disparity[second] - disparity[first]) > MAX_SMEARED_STEP_RAD
        near[first] |= sharp
        near[second] |= sharp
    return near


def _pixel_pairs(axis: int, offset: int) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Indices of the first and of the second pixel of all pairs that are `offset` apart along an axis."""
    whole = (slice(None),) * axis
    return (*whole, slice(None, -offset)), (*whole, slice(offset, None))


def _occlusion_shadows(disparity: Image32, focal_px: float) -> NDArray[np.bool_]:
    """The pixels that something nearer, to their right, hides from the second imager."""
    in_second_image = np.arange(disparity.shape[1], dtype=np.float32) / focal_px - disparity
    leftmost = np.minimum.accumulate(in_second_image[:, ::-1], axis=1)[:, ::-1]
    shadows: NDArray[np.bool_] = in_second_image > leftmost + SHADOW_TOLERANCE_RAD
    return shadows
