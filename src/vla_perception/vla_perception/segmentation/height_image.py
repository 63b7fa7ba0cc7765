"""The height image: the part of a view that shows objects, with each pixel's place over the table."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter

from vla_core.geometry import Array
from vla_core.robot import Frame
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import NOISE_SIGMAS, PointCloud
from vla_perception.segmentation.table_plane import TablePlane

WORKING_ROWS_PX = 480  # a sharper view is sampled at about this height
WINDOW_MARGIN = 0.1  # round the points that are to be segmented, as a share of the view's height
MIN_RISE_M = 0.003  # plus noise, for a pixel to be off the table


@dataclass(frozen=True, eq=False)
class HeightImage:
    """A window of a view, sampled at a stride. Arrays are of the window's rows and columns."""

    window: tuple[slice, slice]  # of the view, with that stride
    sharp_rgb: NDArray[np.uint8]  # the window at the view's own resolution
    rgb: NDArray[np.uint8]
    depth: Array  # m; 0 where there is no reading
    points: Array  # (rows, columns, 3) in the world, with z from the table
    sigmas: Array  # m, of the depth
    focal_px: float
    wanted: NDArray[np.bool_]  # the pixels that are to be segmented

    @classmethod
    def of(cls, view: DepthView, table: TablePlane, wanted: PointCloud) -> "HeightImage":
        assert isinstance(view.image, Frame)
        stride = max(1, round(len(view.depth) / WORKING_ROWS_PX))
        pixels = wanted.pixels[:, 1:]
        margin = round(WINDOW_MARGIN * len(view.depth))
        low = np.maximum(pixels.min(axis=0) - margin, 0)
        high = np.minimum(pixels.max(axis=0) + margin, view.depth.shape)
        high -= (high - low) % stride
        window = np.s_[low[0] : high[0] : stride, low[1] : high[1] : stride]
        depth = view.depth[window]
        points = view.pose.apply(depth[..., None] * view.rays[window]) - (0, 0, table.height)

        sampled = np.zeros(depth.shape, bool)
        sampled[tuple(np.minimum((pixels - low) // stride, np.subtract(depth.shape, 1)).T)] = True
        filled = maximum_filter(sampled, math.ceil(view.stride / stride))  # the cloud may be the sparser
        return cls(
            window=window,
            sharp_rgb=np.ascontiguousarray(view.image.rgb[low[0] : high[0], low[1] : high[1]]),
            rgb=view.image.rgb[window],
            depth=depth,
            points=points,
            sigmas=table.noise * depth**2,
            focal_px=view.intrinsics[1, 1] / stride,
            wanted=filled & (depth > 0),
        )

    @property
    def heights(self) -> Array:
        return self.points[..., 2]

    @cached_property
    def measured(self) -> NDArray[np.bool_]:
        return self.depth > 0

    @cached_property
    def on_table(self) -> NDArray[np.bool_]:
        return self.measured & ~self.wanted & (np.abs(self.heights) < MIN_RISE_M + NOISE_SIGMAS * self.sigmas)

    @cached_property
    def pixel_areas(self) -> Array:
        """In m^2, facing the camera. A pixel with no reading is taken to be as far as most wanted ones."""
        depth = np.where(self.measured, self.depth, np.median(self.depth[self.wanted]))
        return np.asarray((depth / self.focal_px) ** 2)

    def to_view(self, ids: NDArray[np.uint8], view: DepthView) -> NDArray[np.uint8]:
        """Ids of the window's pixels as ids of the view's, with 0 outside the window."""
        rows, columns = self.window
        full = np.zeros(view.depth.shape, np.uint8)
        full[rows.start : rows.stop, columns.start : columns.stop] = ids.repeat(rows.step, 0).repeat(rows.step, 1)
        return full
