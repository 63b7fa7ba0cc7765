"""Object tracks: what is remembered of one object between observations."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Array, Pose
from vla_core.robot import Frame
from vla_core.scene import Evidence, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_perception.geometry.shape_fitting import ShapeFit
from vla_perception.naming.crops import ObjectCrop, crop_object, visible_area
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, NOISE_SIGMAS, PointCloud
from vla_perception.tracking.appearance import ColourModel, contrasts_with

INLIER_DISTANCE_M = 0.005  # from a track's surface, plus noise, within which a point belongs to it
BOUNDS_MARGIN_M = 0.06  # round a track's bounds, outside which distances are not computed
MAX_SMEARED_SIZE_M = 0.02  # stereo depth may misplace or miss what is lower or thinner
MAX_SLENDER_WIDTH_M = 0.025
MIN_SLENDER_RATIO = 5.0  # of the length to the width
FLAT_PIXEL_DISTANCE_M = 0.006  # from a flat object's shapes, within which a pixel goes into its crop
RECROP_AREA_RATIO = 1.3  # how much more of an object must be in view for it to be named again
MIN_LENGTH_RATIO = 0.8  # of new shapes to the known ones
MIN_WHOLE_SIZE_RATIO = 0.9  # of a cloud to the known size; a smaller one shows only a part of the object


@dataclass(eq=False)
class ObjectTrack:
    """One object's shapes, points and appearance, all in the world frame, where the object is believed to be."""

    item: SceneObject
    hollow: bool
    cloud: PointCloud  # the points that its shapes were fitted to
    supported: bool  # it stood on something when it was first seen
    evidence: Evidence = "seen"
    name: str = ""  # given when it first enters a scene
    label: str = ""
    was_grasped: bool = False
    was_touched: bool = False  # by the fingers since it was last seen, so it may have been pushed
    is_falling: bool = False  # it was let go, and has not been seen on a support since
    crops: dict[int, ObjectCrop] = field(default_factory=dict)  # the best so far, by the camera's index
    views: Sequence[DepthView] = ()  # that its shapes were first fitted in, until it moves; they show its free space
    sighting: PointCloud = field(init=False)  # its points as measured since it last moved
    up: Array = field(init=False)  # the vertical in its own frame, as it stood when its shapes were fitted
    colours: ColourModel = field(init=False)
    diagonal: float = field(init=False)  # m, of the bounds of its points

    def __post_init__(self) -> None:
        self.sighting = self.cloud
        self.up = self.item.pose.rotation[2]
        self._measure_appearance()

    @property
    def mask_id(self) -> int:
        return int(self.cloud.mask_ids[0])

    @property
    def length(self) -> float:
        """In metres, the longest side of its shapes' box."""
        return box_sides(self.item)[2]

    @property
    def width(self) -> float:
        """The second longest."""
        return box_sides(self.item)[1]

    @property
    def is_thin(self) -> bool:
        return self.width < MAX_SMEARED_SIZE_M

    @property
    def is_slender(self) -> bool:
        return self.width < MAX_SLENDER_WIDTH_M and self.length > MIN_SLENDER_RATIO * self.width

    @property
    def is_flat(self) -> bool:
        """Whether it may lie so low that only its colour tells it from the table."""
        return box_sides(self.item)[0] < MAX_SMEARED_SIZE_M

    def is_shown_whole_by(self, cloud: PointCloud) -> bool:
        return diagonal_of(cloud) > MIN_WHOLE_SIZE_RATIO * self.diagonal

    def is_no_larger_than(self, item: SceneObject) -> bool:
        """Within a margin, by the longest side."""
        return box_sides(item)[-1] > MIN_LENGTH_RATIO * self.length

    def apply_fit(self, fit: ShapeFit, cloud: PointCloud) -> None:
        self.item = fit.item
        self.hollow = fit.hollow
        self.cloud = cloud
        self.sighting = cloud
        self.up = fit.item.pose.rotation[2]
        self.evidence = "seen"
        if not self.was_grasped and self.is_shown_whole_by(cloud):
            self._measure_appearance()

    def move_to(self, pose: Pose) -> None:
        motion = pose @ self.item.pose.inverse()
        self.item = replace(self.item, pose=pose)
        self.views = ()
        self.cloud = replace(self.cloud, points=motion.apply(self.cloud.points))
        self.sighting = replace(self.sighting, points=motion.apply(self.sighting.points))

    def renew_crops(self, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        """Keeps each camera's best view, given its points. Once it has a label, only the main camera's is renewed."""
        if self.evidence != "seen" or not self.supported or self.was_grasped:
            return
        for camera_index, view in enumerate(views[:1] if self.label else views):
            if not isinstance(view.image, Frame):
                continue
            visible = cloud[cloud.pixels[:, 0] == camera_index]
            if self.is_flat and not self.hollow and camera_index == 0:  # its pixels hardly rise over the table
                visible = max(visible, self._pixels_within_shapes(view), key=len)
            if len(visible) < MIN_CLUSTER_POINTS:
                continue
            best_area = self.crops[camera_index].area if camera_index in self.crops else 0
            if visible_area(visible, view) > RECROP_AREA_RATIO * best_area:
                self.crops[camera_index] = crop_object(visible, view)

    def _pixels_within_shapes(self, view: DepthView) -> PointCloud:
        """The main camera's points, at any height, that lie at its shapes and differ in colour from the table."""
        nearby = view.cloud_within(0, self.item.bounds, 3 * FLAT_PIXEL_DISTANCE_M)
        is_at_shapes = self.shape_distances(nearby) < FLAT_PIXEL_DISTANCE_M
        if is_at_shapes.all():
            return nearby[:0]
        return nearby[is_at_shapes & contrasts_with(nearby.colours[~is_at_shapes], nearby.colours)]

    def shape_distances(self, cloud: PointCloud) -> Array:
        """How far each point is from its shapes' surface; infinite if far, or of another mask."""
        bounds = self.item.bounds
        # One axis first, which is much quicker on a whole scene's points.
        near = np.flatnonzero(np.abs(cloud.points[:, 1] - bounds.centre[1]) < bounds.size[1] / 2 + BOUNDS_MARGIN_M)
        near = near[bounds.contains(cloud.points[near], BOUNDS_MARGIN_M) & (cloud.mask_ids[near] == self.mask_id)]
        distances = np.full(len(cloud), np.inf)
        distances[near] = np.abs(Solids([self.item]).distance(cloud.points[near]))
        return distances

    def distances_to(self, cloud: PointCloud) -> Array:
        """As `shape_distances`, or from its own points where the shapes leave some out, such as a handle's."""
        distances = self.shape_distances(cloud)
        outliers = np.flatnonzero(np.isfinite(distances) & (distances > inlier_distances(cloud)))
        left_out = self.sighting.points[self.shape_distances(self.sighting) > INLIER_DISTANCE_M]
        if len(outliers) and len(left_out):
            to_points, _ = KDTree(left_out).query(cloud.points[outliers], distance_upper_bound=BOUNDS_MARGIN_M)
            distances[outliers] = np.minimum(distances[outliers], to_points)
        return distances

    def _measure_appearance(self) -> None:
        self.colours = ColourModel(self.cloud.colours)
        self.diagonal = diagonal_of(self.cloud)


def box_sides(item: SceneObject) -> list[float]:
    """Of the box round its shapes, in its own frame, the shortest first."""
    return sorted(np.ptp(item.pose.local(item.outline), axis=0).tolist())


def inlier_distances(cloud: PointCloud) -> Array:
    """How far each point may be from a surface that it belongs to."""
    return INLIER_DISTANCE_M + NOISE_SIGMAS * cloud.sigmas


def diagonal_of(cloud: PointCloud) -> float:
    return float(np.linalg.norm(np.ptp(cloud.points, axis=0)))


def evenly_sampled(cloud: PointCloud, max_points: int) -> PointCloud:
    return cloud[:: len(cloud) // max_points + 1]
