"""Plane segmentation: the table's height, the cameras' noise on it, and the pose correction that makes it level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Bounds, Pose
from vla_core.robot import Masks
from vla_core.spec import RobotSpec
from vla_core.status import Fault
from vla_perception.segmentation.depth_filters import SIGMAS_PER_MEDIAN_DEVIATION, unwarped, without_flying_pixels
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import PointCloud

MIN_DEPTH_NOISE_M = 0.0003  # at a range of 1 m


@dataclass(frozen=True)
class TableThresholds:
    """How the table is found: as the fullest bin of a histogram of heights."""

    bin_m: float = 0.005
    min_bin_share: float = 0.1  # of all points
    min_points: int = 200
    inlier_distance_m: float = 0.012  # from that bin


@dataclass(frozen=True)
class LevellingThresholds:
    """How a tilted plane is fitted to one camera's view of the table."""

    inlier_distances_m: tuple[float, ...] = (0.025, 0.01, 0.005)  # in successive least-squares fits
    min_inliers: int = 300
    min_spread_m: float = 0.05  # the inliers' standard deviation in x and in y; less does not show the tilt


TABLE_THRESHOLDS = TableThresholds()
LEVELLING_THRESHOLDS = LevellingThresholds()


@dataclass(frozen=True)
class TablePlane:
    """The level surface that fills most of the view, which also shows how noisy the cameras are."""

    height: float
    noise: float  # m at a range of 1 m; it grows with the square of the range
    mask_id: int

    @classmethod
    def find(cls, views: Sequence[DepthView], region: Bounds) -> "TablePlane":
        limits = TABLE_THRESHOLDS
        cloud = _coarse_cloud(views, region)
        bins, counts = np.unique((cloud.points[:, 2] / limits.bin_m).round(), return_counts=True)
        if counts.max(initial=0) < limits.min_bin_share * len(cloud) or len(cloud) < limits.min_points:
            raise Fault("The cameras show no level table in the robot's workspace. Check their depth and their poses.")
        return cls.at_height(views, region, limits.bin_m * bins[counts.argmax()])

    @classmethod
    def at_height(cls, views: Sequence[DepthView], region: Bounds, rough_height: float) -> "TablePlane":
        cloud = _coarse_cloud(views, region)
        inliers = cloud[np.abs(cloud.points[:, 2] - rough_height) < TABLE_THRESHOLDS.inlier_distance_m]
        height = float(np.median(inliers.points[:, 2]))
        noise = max(_depth_noise(inliers, views, height), MIN_DEPTH_NOISE_M)
        return cls(height, noise, mask_id=int(np.bincount(inliers.mask_ids).argmax()))


class TableEstimator:
    """Finds the table in the first views, and corrects those and all later ones by it."""

    def __init__(self, spec: RobotSpec, region: Bounds) -> None:
        self._known_height = spec.table
        self._region = region
        self._plane: TablePlane | None = None
        self._camera_corrections: dict[str, Pose] = {}

    @property
    def plane(self) -> TablePlane:
        """Known from the first call of `conditioned` on."""
        assert self._plane
        return self._plane

    def conditioned(self, views: Sequence[DepthView]) -> list[DepthView]:
        """Levelled, unwarped and without flying pixels. The depth that comes with a simulator's masks is exact."""
        views = [self._levelled(view) for view in views]
        plane = self._plane or TablePlane.find(views, self._region)
        if not isinstance(views[0].image, Masks):
            views = [unwarped(without_flying_pixels(view), plane.height) for view in views]
        if self._plane is None:
            self._plane = TablePlane.find(views, self._region)  # with the noise that is left
        return list(views)

    def _levelled(self, view: DepthView) -> DepthView:
        """A camera that is a fifth of a degree out would lift half of the table over a pen."""
        name = view.camera.name
        if self._known_height is not None and name not in self._camera_corrections:
            correction = levelling_correction(view, self._region, self._known_height)
            if correction:
                self._camera_corrections[name] = correction
        if name not in self._camera_corrections:
            return view
        return replace(view, pose=view.pose @ self._camera_corrections[name])


def _coarse_cloud(views: Sequence[DepthView], region: Bounds) -> PointCloud:
    return PointCloud.join(*(view.coarse_cloud(index, region) for index, view in enumerate(views)))


def _depth_noise(inliers: PointCloud, views: Sequence[DepthView], table_z: float) -> float:
    """The sigma at a range of 1 m, from the table's points in coarse clouds."""
    squared_ranges = inliers.sigmas
    camera_positions = np.array([view.pose.xyz for view in views])
    rays = inliers.points - camera_positions[inliers.pixels[:, 0]]
    depth_errors = (inliers.points[:, 2] - table_z) * np.sqrt(squared_ranges) / rays[:, 2]
    return float(SIGMAS_PER_MEDIAN_DEVIATION * np.median(np.abs(depth_errors) / squared_ranges))


def levelling_correction(view: DepthView, region: Bounds, table_z: float) -> Pose | None:
    """The change of a camera's pose, in its own frame, that puts the table level at its known height.

    None if too little of the table shows.
    """
    limits = LEVELLING_THRESHOLDS
    points = view.coarse_cloud(0, region).points
    plane = np.array([0, 0, table_z])  # a, b and c of z = a x + b y + c
    for inlier_distance in limits.inlier_distances_m:
        inliers = points[np.abs(points[:, :2] @ plane[:2] + plane[2] - points[:, 2]) < inlier_distance]
        if len(inliers) < limits.min_inliers or inliers[:, :2].std(axis=0).min() < limits.min_spread_m:
            return None
        terms = np.column_stack([inliers[:, :2], np.ones(len(inliers))])
        plane = np.linalg.lstsq(terms, inliers[:, 2], rcond=None)[0]
    normal = [-plane[0], -plane[1], 1]
    rotation = Rotation.align_vectors([0, 0, 1], normal)[0].as_matrix()
    camera = view.pose.position
    camera_z = table_z - (rotation @ (inliers.mean(axis=0) - camera))[2]
    return view.pose.inverse() @ Pose.of((*camera[:2], camera_z), rotation @ view.pose.rotation)
