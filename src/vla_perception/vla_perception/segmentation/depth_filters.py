"""Depth filters for a stereo camera's two systematic defects: flying pixels at edges, and a smooth warp."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

from vla_core.geometry import Array
from vla_perception.segmentation.depth_views import DepthView

SIGMAS_PER_MEDIAN_DEVIATION = 1.48  # of a normal distribution


@dataclass(frozen=True)
class FlyingPixelThresholds:
    """A flying pixel lies between the near and the far side of an edge, and on neither."""

    window_rad: float = 0.011  # the side of the neighbourhood, as an angle of view
    min_gap: float = 0.016  # to both sides, as a share of the range


@dataclass(frozen=True)
class WarpFit:
    """How the warp is estimated: as a smooth error of inverse depth, on the pixels that show the table."""

    grid_rows: int = 60
    first_gate_m: float = 0.012  # from the table's plane
    # Each pass smooths the inliers' errors with a Gaussian of this width, as a share of the image's height.
    smoothing: tuple[float, ...] = (0.2, 0.12, 0.07)
    # Objects stand on the table and never sink into it, so the gate is tighter above it than below.
    sigmas_above: float = 1.5
    sigmas_below: float = 4.0
    min_sigma_m: float = 0.0003
    min_inliers: int = 150
    prior_weight: float = 0.05  # of the last pass's estimate, against 1 for a neighbourhood full of inliers


FLYING_PIXELS = FlyingPixelThresholds()
WARP_FIT = WarpFit()


def without_flying_pixels(view: DepthView) -> DepthView:
    depth = view.depth
    size = 2 * max(1, round(FLYING_PIXELS.window_rad * view.intrinsics[1, 1] / 2)) + 1
    nearest = minimum_filter(np.where(depth > 0, depth, np.float32(np.inf)), size)
    farthest = maximum_filter(depth, size)
    min_gap = FLYING_PIXELS.min_gap * depth
    flying = (depth - nearest > min_gap) & (farthest - depth > min_gap)
    return _with_depth(view, np.where(flying, 0, depth))


def unwarped(view: DepthView, table_z: float) -> DepthView:
    """The view with its table made flat. Whatever stands there is corrected as the table round it is."""
    stride = max(1, len(view.depth) // WARP_FIT.grid_rows)
    grid = np.s_[stride // 2 :: stride, stride // 2 :: stride]
    depth = view.depth[grid].astype(float)
    rise_per_depth = view.rays[grid] @ view.pose.rotation[2]
    camera_height = view.pose.xyz[2] - table_z
    valid = (depth > 0) & (rise_per_depth < 0)
    if camera_height <= 0 or not valid.any():
        return view
    errors = np.where(valid, 1 / np.where(valid, depth, 1) + rise_per_depth / camera_height, 0)
    warp = _smooth_warp(errors, valid, metres_per_error=depth * camera_height)
    rows, columns = view.depth.shape
    full_size = Image.fromarray(warp.astype(np.float32)).resize((columns, rows), Image.Resampling.BILINEAR)
    return _with_depth(view, view.depth / (1 - view.depth * np.asarray(full_size)))


def _smooth_warp(errors: Array, valid: np.ndarray, metres_per_error: Array) -> Array:
    """`errors` are of inverse depth against the plane's. `metres_per_error` turns them into heights."""
    fit = WARP_FIT
    warp = np.zeros_like(errors)
    inliers = valid & (np.abs(errors * metres_per_error) < fit.first_gate_m)
    for smoothing in fit.smoothing:
        if inliers.sum() < fit.min_inliers:
            break
        width = smoothing * len(errors)
        weights = gaussian_filter(inliers.astype(float), width, mode="constant")
        total = gaussian_filter(np.where(inliers, errors - warp, 0), width, mode="constant")
        warp += total / (weights + fit.prior_weight)
        heights = (errors - warp) * metres_per_error
        sigma = max(SIGMAS_PER_MEDIAN_DEVIATION * float(np.median(np.abs(heights[inliers]))), fit.min_sigma_m)
        inliers = valid & (heights < fit.sigmas_above * sigma) & (heights > -fit.sigmas_below * sigma)
    return warp


def _with_depth(view: DepthView, depth: Array) -> DepthView:
    return replace(view, image=replace(view.image, depth=depth.astype(np.float32, copy=False)))
