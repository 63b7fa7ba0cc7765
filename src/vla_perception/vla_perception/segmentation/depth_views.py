"""Depth views: back-projection of a depth image to points, and tests of occlusion and free space against it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from vla_core.geometry import Array, Bounds, Pose, vector3
from vla_core.robot import Frame, Masks
from vla_core.spec import CameraSpec
from vla_perception.segmentation.point_cloud import NOISE_SIGMAS, POINT_SPACING_M, PointCloud

MIN_HEIGHT_OVER_TABLE_M = 0.002  # plus noise, for a point to belong to an object
COARSE_STRIDE_PX = 4  # between the samples in which the table is sought
MIN_TYPICAL_RANGE_M = 0.2  # bounds the stride of a camera that has few readings
FREE_SPACE_RADIUS_M = 0.002  # plus two sigmas, round a point that is tested
FREE_SPACE_DEPTH_M = 0.006  # plus that radius, that a camera must see past the point
PIXEL_NEIGHBOURHOOD = np.array(list(product((-1, 0, 1), repeat=2)))
CENTRE_PIXEL = len(PIXEL_NEIGHBOURHOOD) // 2


@dataclass(frozen=True, eq=False)
class DepthView:
    """One camera's depth image, with colours or masks, and the pose from which it was taken."""

    camera: CameraSpec
    pose: Pose  # of the optical frame, in the world
    image: Frame | Masks

    @property
    def intrinsics(self) -> Array:
        return self.camera.intrinsics

    @property
    def rays(self) -> Array:
        """The point that each pixel shows at a depth of 1, in the optical frame."""
        return _pixel_rays(self.camera, 1)

    @cached_property
    def depth(self) -> Array:
        assert self.image.depth is not None
        return self.image.depth

    @cached_property
    def stride(self) -> int:
        """Pixels between the points that are kept: a close camera has far more than are needed."""
        typical_range = max(np.median(self.depth[::16, ::16]), MIN_TYPICAL_RANGE_M)
        return max(1, int(POINT_SPACING_M * self.camera.intrinsics[0, 0] / typical_range))

    def coarse_cloud(self, camera_index: int, region: Bounds) -> PointCloud:
        """A sample of everything in the region. Its sigmas are for a noise of 1, so they are the squared ranges."""
        valid = self.depth[::COARSE_STRIDE_PX, ::COARSE_STRIDE_PX] > 0
        return self._back_project(camera_index, region, COARSE_STRIDE_PX, valid, noise=1.0)

    def cloud_above(self, camera_index: int, region: Bounds, table_z: float, noise: float) -> PointCloud:
        """The points that are higher over the table than noise explains. `noise` is the sigma at a range of 1 m."""
        depth = self.depth[:: self.stride, :: self.stride]
        rise_per_depth = _pixel_rays(self.camera, self.stride) @ self.pose.rotation[2].astype(np.float32)
        least_rise = depth * (rise_per_depth - NOISE_SIGMAS * noise * depth * np.abs(rise_per_depth))
        raised = least_rise > table_z + MIN_HEIGHT_OVER_TABLE_M - self.pose.xyz[2]
        return self._back_project(camera_index, region, self.stride, (depth > 0) & raised, noise)

    def pixels_of(self, points: Array) -> np.ndarray:
        """The row and the column (n, 2) at which each point would show. They may lie outside the image."""
        projected = self.pose.local(points) @ self.intrinsics.T
        return np.asarray(np.rint(projected[:, 1::-1] / np.maximum(projected[:, 2:], 1e-3)), int)

    def cloud_within(self, camera_index: int, region: Bounds, margin: float) -> PointCloud:
        """All the points in a small region and a margin round it, without their sigmas."""
        grown = Bounds(vector3(np.subtract(region.low, margin)), vector3(np.add(region.high, margin)))
        corners = np.array(list(product(*zip(grown.low, grown.high, strict=True))))
        pixels = self.pixels_of(corners).clip(min=0) // self.stride
        top, left = pixels.min(axis=0)
        bottom, right = pixels.max(axis=0) + 1
        depth = self.depth[:: self.stride, :: self.stride]
        in_window = np.zeros(depth.shape, bool)
        in_window[top:bottom, left:right] = True
        return self._back_project(camera_index, grown, self.stride, in_window & (depth > 0), noise=0.0)

    def depth_beyond(self, points: Array, radii: Array | float = 0.0) -> Array:
        """How far the camera sees past each point and all round it; negative if occluded, NaN with no reading."""
        local = self.pose.local(points)
        height, width = self.depth.shape
        ranges = np.maximum(local[:, 2], 1e-3)
        intrinsics = self.camera.intrinsics
        projected = (local @ intrinsics.T)[:, None, :2] / ranges[:, None, None]
        offsets = (radii * intrinsics[0, 0] / ranges)[:, None, None] * PIXEL_NEIGHBOURHOOD
        columns, rows = np.rint(projected + offsets).astype(int).T
        in_image = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height) & (local[:, 2] > 0)
        depths = np.where(in_image, self.depth[rows.clip(0, height - 1), columns.clip(0, width - 1)], 0)
        nearest = np.where(depths > 0, depths, np.inf).min(axis=0)
        return np.asarray(np.where(depths[CENTRE_PIXEL] > 0, nearest - ranges, np.nan))

    def _back_project(
        self, camera_index: int, region: Bounds, stride: int, chosen: np.ndarray, noise: float
    ) -> PointCloud:
        """`chosen` is a mask of the image at that stride."""
        depth = self.depth[::stride, ::stride]
        points = self.pose.apply(_pixel_rays(self.camera, stride)[chosen] * depth[chosen][:, None])
        in_region = region.contains(points)
        rows, columns = stride * np.array(np.nonzero(chosen))[:, in_region]
        image = self.image
        return PointCloud(
            points=points[in_region],
            sigmas=noise * self.depth[rows, columns].astype(float) ** 2,
            colours=image.rgb[rows, columns] if isinstance(image, Frame) else np.zeros((len(rows), 3), np.uint8),
            mask_ids=image.owners[rows, columns] if isinstance(image, Masks) else np.zeros(len(rows), np.uint8),
            pixels=np.column_stack([np.full(len(rows), camera_index), rows, columns]),
        )


def in_free_space(views: Sequence[DepthView], points: Array, sigmas: Array | float) -> np.ndarray:
    """Whether some camera sees clean through each point."""
    radii = FREE_SPACE_RADIUS_M + 2 * np.broadcast_to(sigmas, len(points))
    seen_through = [view.depth_beyond(points, radii) > FREE_SPACE_DEPTH_M + radii for view in views]
    return np.asarray(np.any(seen_through, axis=0))


@lru_cache(maxsize=16)
def _pixel_rays(camera: CameraSpec, stride: int) -> Array:
    return np.asarray(camera.rays[::stride, ::stride], np.float32)
