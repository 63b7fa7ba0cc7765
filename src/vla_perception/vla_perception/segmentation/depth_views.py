"""What one depth image tells: the table, what stands on it, and where there is nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Bounds, Pose
from vla_core.robot import Frame, Masks
from vla_core.spec import CameraSpec
from vla_core.status import Fault
from vla_perception.segmentation.point_cloud import SPACING, PointCloud

LEAST_NOISE = 0.0003  # m at a range of 1 m
RAISED = 0.002  # m over the table, and over its noise
BROAD = 0.05  # m, the least spread of the table's points that shows its tilt
AROUND = np.array(list(product((-1, 0, 1), repeat=2)))


@dataclass(frozen=True, eq=False)
class DepthView:
    camera: CameraSpec
    pose: Pose
    seen: Frame | Masks

    @cached_property
    def depth(self) -> Array:
        assert self.seen.depth is not None
        return self.seen.depth

    @cached_property
    def stride(self) -> int:
        """Pixels between the points that are kept: a close camera has far more than are needed."""
        return max(1, int(SPACING * self.camera.intrinsics[0, 0] / max(np.median(self.depth[::16, ::16]), 0.2)))

    def cloud(self, number: int, within: Bounds, table: "TablePlane | None" = None) -> PointCloud:
        """What stands over the table; or without one a sample of everything, with errors for a noise of 1."""
        stride = self.stride if table else 4
        depth, rays = self.depth[::stride, ::stride], _rays(self.camera, stride)
        chosen = depth > 0
        if table:
            climb = rays @ self.pose.rotation[2].astype(np.float32)
            surely = depth * (climb - 3 * table.noise * depth * np.abs(climb))
            chosen &= surely > table.height + RAISED - self.pose.xyz[2]
        points = self.pose.apply(rays[chosen] * depth[chosen][:, None])
        inside = within.contains(points)
        rows, columns = stride * np.array(np.nonzero(chosen))[:, inside]
        return PointCloud(
            points[inside],
            (table.noise if table else 1.0) * self.depth[rows, columns].astype(float) ** 2,
            self.seen.rgb[rows, columns] if isinstance(self.seen, Frame) else np.zeros((len(rows), 3), np.uint8),
            self.seen.owners[rows, columns] if isinstance(self.seen, Masks) else np.zeros(len(rows), np.uint8),
            np.column_stack([np.full(len(rows), number), rows, columns]),
        )

    def correction(self, within: Bounds, height: float) -> Pose | None:
        """Of its pose, in its own frame, that puts the table level at its known height. None if too little shows."""
        points = self.cloud(0, within).points
        plane = np.array([0, 0, height])
        for tolerance in (0.025, 0.01, 0.005):
            flat = points[np.abs(points[:, :2] @ plane[:2] + plane[2] - points[:, 2]) < tolerance]
            if len(flat) < 300 or flat[:, :2].std(axis=0).min() < BROAD:
                return None
            plane = np.linalg.lstsq(np.column_stack([flat[:, :2], np.ones(len(flat))]), flat[:, 2], rcond=None)[0]
        turn = Rotation.align_vectors([0, 0, 1], [-plane[0], -plane[1], 1])[0].as_matrix()
        eye = self.pose.position
        lifted = (*eye[:2], height - (turn @ (flat.mean(axis=0) - eye))[2])
        return self.pose.inverse() @ Pose.of(lifted, turn @ self.pose.rotation)

    def beyond(self, points: Array, radii: Array | float = 0.0) -> Array:
        """How far the camera sees past each point and all round it; negative if hidden, and NaN if it cannot tell."""
        local, (height, width) = self.pose.local(points), self.depth.shape
        ranges = np.maximum(local[:, 2], 1e-3)
        intrinsics = self.camera.intrinsics
        spread = (radii * intrinsics[0, 0] / ranges)[:, None, None] * AROUND
        columns, rows = np.rint((local @ intrinsics.T)[:, None, :2] / ranges[:, None, None] + spread).astype(int).T
        inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height) & (local[:, 2] > 0)
        depths = np.where(inside, self.depth[rows.clip(0, height - 1), columns.clip(0, width - 1)], 0)
        nearest = np.where(depths > 0, depths, np.inf).min(axis=0)
        return np.asarray(np.where(depths[len(AROUND) // 2] > 0, nearest - ranges, np.nan))


@dataclass(frozen=True)
class TablePlane:
    """The level surface that fills most of the view, which also shows how noisy the cameras are."""

    height: float
    noise: float  # m at a range of 1 m; it grows with the square of the range
    owner: int  # in the masks

    @classmethod
    def find(cls, sights: Sequence[DepthView], within: Bounds) -> "TablePlane":
        cloud = PointCloud.join(*(sight.cloud(number, within) for number, sight in enumerate(sights)))
        heights = cloud.points[:, 2]
        layers, counts = np.unique((heights / 0.005).round(), return_counts=True)
        if counts.max(initial=0) < 0.1 * len(cloud) or len(cloud) < 200:
            raise Fault("The cameras show no level table in the robot's workspace. Check their depth and their poses.")
        flat = cloud[np.abs(heights - 0.005 * layers[counts.argmax()]) < 0.012]
        height = float(np.median(flat.points[:, 2]))
        ways = flat.points - np.array([sight.pose.xyz for sight in sights])[flat.pixels[:, 0]]
        along_rays = (flat.points[:, 2] - height) * np.sqrt(flat.errors) / ways[:, 2]
        noise = 1.48 * np.median(np.abs(along_rays) / flat.errors)
        return cls(height, max(float(noise), LEAST_NOISE), int(np.bincount(flat.owners).argmax()))


def empty(sights: Sequence[DepthView], points: Array, errors: Array | float) -> np.ndarray:
    """Whether a camera sees clean through each point."""
    margins = 0.002 + 2 * np.broadcast_to(errors, len(points))
    return np.asarray(np.any([sight.beyond(points, margins) > 0.006 + margins for sight in sights], axis=0))


@lru_cache(maxsize=8)
def _rays(camera: CameraSpec, stride: int) -> Array:
    rows, columns = np.mgrid[: camera.height : stride, : camera.width : stride]
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(camera.intrinsics).T
    return np.asarray(rays, np.float32)
