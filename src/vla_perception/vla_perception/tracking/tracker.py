"""Multi-object tracking on a table: segmentation of each observation, data association, and the tracks' life cycle.

An object that has not moved keeps exactly the same shapes and pose.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Array, Bounds, Pose, vector3
from vla_core.robot import Masks, RobotState
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_core.status import Fault
from vla_perception.geometry.container_fitting import FLOOR_THICKNESS_M
from vla_perception.geometry.shape_fitting import ShapeFit, fit_shapes
from vla_perception.naming.colours import colour_histogram_of, histogram_similarity
from vla_perception.naming.crops import crop_object, visible_area
from vla_perception.segmentation.depth_views import DepthView, in_free_space
from vla_perception.segmentation.instances import InstanceFinder, split_by_instances
from vla_perception.segmentation.point_cloud import CLUSTER_TOLERANCE_M, MIN_CLUSTER_POINTS, NOISE_SIGMAS, PointCloud
from vla_perception.segmentation.self_filter import robot_body
from vla_perception.segmentation.table_plane import TablePlane, levelling_correction
from vla_perception.tracking.load_tracking import LoadTracker
from vla_perception.tracking.tracks import ASSOCIATION_COST, INLIER_DISTANCE_M, ObjectTrack

MAX_TRACKS = 64
TABLE_HALF_THICKNESS_M = 0.02


@dataclass(frozen=True)
class TrackerThresholds:
    """The margins and gates of the tracker."""

    workspace_margin_m: float = 0.1  # round the tool's workspace, in which objects are tracked too
    robot_padding_m: float = 0.007  # plus noise, round the robot, in which points are discarded
    load_padding_m: float = 0.025  # the same round its load
    max_unseen_base_m: float = 0.12  # an object whose lowest point is higher over a support does not stand on it
    min_handover_height_m: float = 0.17  # over any support; what is released higher was taken by a person
    min_handover_width_m: float = 0.01  # of the fingers at that release; if they are narrower, the load slipped out
    moved_share: float = 0.1  # of an object's points that lie in free space once it has moved
    min_wall_share: float = 0.9  # of a cluster inside a container that must touch it, to be more of the container
    min_merge_similarity: float = 0.8  # in colour, of two tracks that one cluster joins, to be one object
    recrop_area_ratio: float = 1.3  # how much more of an object must be in view for it to be named again


TRACKER_THRESHOLDS = TrackerThresholds()

PointsByTrack = Mapping[ObjectTrack, PointCloud]


class Tracker:
    """Keeps a track for each object, from depth views and from the gripper's state at every step between them."""

    def __init__(self, spec: RobotSpec, find_instances: InstanceFinder | None = None) -> None:
        self.tracks: list[ObjectTrack] = []
        self.fixtures: Sequence[SceneObject] = ()  # known by other means: they explain points, and support objects
        self._find_instances = find_instances
        self._spec = spec
        self._load_tracker = LoadTracker()
        margin = TRACKER_THRESHOLDS.workspace_margin_m
        low = vector3(np.subtract(spec.workspace.low, margin))
        high = vector3(np.add(spec.workspace.high, margin))
        self._region = Bounds(low, high)
        self._table: TablePlane | None = None
        self._handed_over: list[ObjectTrack] = []
        self._camera_corrections: dict[str, Pose] = {}

    @property
    def table(self) -> TablePlane:
        """Known from the first update on."""
        assert self._table
        return self._table

    def table_object(self) -> SceneObject:
        """A slab that spans the workspace, because what the cameras miss of the table is just as solid."""
        half_size = vector3((*self._region.size[:2] / 2, TABLE_HALF_THICKNESS_M))
        slab = Shape("box", Pose((0, 0, -TABLE_HALF_THICKNESS_M)), half_size)
        pose = Pose(vector3((*self._region.centre[:2], self.table.height)))
        return SceneObject("table", "table", False, pose, (slab,))

    def update_gripper(self, state: RobotState) -> None:
        """Called for every step of the robot. A load that is released falls straight down."""
        released = self._load_tracker.update(state, self.tracks)
        if released is None:
            return
        fall = max(0.0, released.item.bounds.low[2] - self._support_height(released.item.centroid))
        released.move_to(released.item.pose.moved((0, 0, -fall)))
        limits = TRACKER_THRESHOLDS
        opened_in_the_air = fall > limits.min_handover_height_m and state.gripper_width > limits.min_handover_width_m
        if opened_in_the_air and not self._container_at(released.item.centroid):
            self._handed_over.append(released)

    def update(
        self, state: RobotState, views: Sequence[DepthView], forget_missing: bool = False
    ) -> dict[ObjectTrack, SceneObject]:
        """Each object where it is believed to be. A missing one stays where it was last, until `forget_missing`."""
        views = [self._levelled(view) for view in views]
        has_masks = isinstance(views[0].image, Masks)
        cloud = self._points_over_table(views)
        load = self._load_tracker.load
        carried = {load: self._load_tracker.carried_object()} if load else {}

        measured = KDTree(cloud.points, balanced_tree=False, compact_nodes=False)
        for track in self._tracks_not_held():
            track.update_status(views, measured)

        cloud = self._without_robot_and_load(cloud, state, has_masks)
        if self.fixtures:
            cloud = cloud[
                Solids(self.fixtures).distance(cloud.points) > INLIER_DISTANCE_M + NOISE_SIGMAS * cloud.sigmas
            ]
        if self._find_instances and not self.tracks:
            instance_ids = self._find_instances(views[0], self.table, cloud[cloud.pixels[:, 0] == 0])
            for instance in sorted(
                split_by_instances(cloud, 0, instance_ids), key=lambda each: each.points[:, 2].min()
            ):
                self._add(instance, views)
        explained, unexplained = self._assign_points(cloud)
        for cluster in unexplained.clusters():
            if self._is_part_of_load(cluster):
                continue
            _, rest = self._assign_points(cluster)  # an earlier cluster's object may explain this one too
            if len(rest) >= MIN_CLUSTER_POINTS:
                self._associate(rest, explained, views)
        self.tracks = [track for track in self.tracks if self._is_kept(track, forget_missing)]

        if not has_masks:
            if len(unexplained) >= MIN_CLUSTER_POINTS:  # the tracks may have changed
                explained, _ = self._assign_points(cloud)
            _update_crops(explained, views)
        return {track: carried.get(track, track.item) for track in self.tracks}

    # Segmentation

    def _levelled(self, view: DepthView) -> DepthView:
        """A camera that is a fifth of a degree out would lift half of the table over a pen."""
        name = view.camera.name
        if self._spec.table is not None and name not in self._camera_corrections:
            correction = levelling_correction(view, self._region, self._spec.table)
            if correction:
                self._camera_corrections[name] = correction
        if name not in self._camera_corrections:
            return view
        return replace(view, pose=view.pose @ self._camera_corrections[name])

    def _points_over_table(self, views: Sequence[DepthView]) -> PointCloud:
        if self._table is None:
            self._table = TablePlane.find(views, self._region)
        table = self._table
        clouds = (view.cloud_above(index, self._region, table.height, table.noise) for index, view in enumerate(views))
        return PointCloud.join(*clouds)

    def _without_robot_and_load(self, cloud: PointCloud, state: RobotState, has_masks: bool) -> PointCloud:
        if has_masks:
            cloud = cloud[(cloud.mask_ids != 0) & (cloud.mask_ids != self.table.mask_id)]
        else:
            distances = Solids(robot_body(self._spec, state)).distance(cloud.points)
            cloud = cloud[distances > TRACKER_THRESHOLDS.robot_padding_m + NOISE_SIGMAS * cloud.sigmas]
        load = self._load_tracker.load
        if load is None:
            return cloud
        kept = load.distances_to(cloud) > TRACKER_THRESHOLDS.load_padding_m
        if load.mask_id:
            kept &= cloud.mask_ids != load.mask_id
        return cloud[kept]

    def _is_part_of_load(self, cluster: PointCloud) -> bool:
        """A load that has swung in the hand sticks out of its padding."""
        load = self._load_tracker.load
        if load is None:
            return False
        return bool(load.distances_to(cluster).min() < TRACKER_THRESHOLDS.load_padding_m + CLUSTER_TOLERANCE_M)

    # Data association

    def _tracks_not_held(self) -> list[ObjectTrack]:
        return [track for track in self.tracks if track is not self._load_tracker.load]

    def _assign_points(self, cloud: PointCloud) -> tuple[PointsByTrack, PointCloud]:
        """The points of each object that is where it was, and the points of none."""
        present = [track for track in self._tracks_not_held() if track.status != "missing"]
        distances = [track.distances_to(cloud) for track in present]
        nearest = np.argmin([*distances, np.full(len(cloud), INLIER_DISTANCE_M)], axis=0)
        explained = {track: cloud[nearest == index] for index, track in enumerate(present)}
        return explained, cloud[nearest == len(present)]

    def _associate(self, cluster: PointCloud, explained: PointsByTrack, views: Sequence[DepthView]) -> None:
        """Takes an unexplained cluster as an object that has moved, as more of one that has not, or as a new one."""
        mask_id = cluster.mask_ids[0]
        candidates = [track for track in self._tracks_not_held() if track.mask_id == mask_id]
        if mask_id and candidates:
            self._extend(candidates[0], cluster, explained, views)
            return

        container = self._container_at(np.median(cluster.points, axis=0))
        histogram = colour_histogram_of(cluster.colours)
        present = [track for track in candidates if track.status != "missing"]
        adjoining = [track for track in present if _adjoins(track, cluster, histogram, container)]
        unseen = [track for track in candidates if track.status != "seen" and track not in adjoining]
        moved = _cheapest_match(unseen, cluster)
        if moved and (moved.status == "missing" or not adjoining) and container not in adjoining:
            if not container or moved.status == "missing" or _contains(container, moved):
                self._refit(moved, cluster, views)
        elif adjoining:
            track, *others = sorted(adjoining, key=lambda each: -histogram_similarity(each.histogram, histogram))
            if not container:
                cluster = self._merge_fragments(track, others, cluster)
            self._extend(track, cluster, explained, views)
        elif not (container and any(_contains(container, track) for track in candidates)):
            self._add(cluster, views)

    def _merge_fragments(self, track: ObjectTrack, others: Sequence[ObjectTrack], cluster: PointCloud) -> PointCloud:
        """An object whose middle was occluded has several tracks. Drops the others, and adds their points."""
        for other in others:
            if track.was_grasped or other.was_grasped:
                continue
            if histogram_similarity(track.histogram, other.histogram) > TRACKER_THRESHOLDS.min_merge_similarity:
                self.tracks.remove(other)
                cluster = PointCloud.join(cluster, other.cloud)
        return cluster

    # The tracks' life cycle

    def _add(self, cluster: PointCloud, views: Sequence[DepthView]) -> None:
        """Starts a track for the object, and one for each thing that it holds or carries."""
        if len(self.tracks) == MAX_TRACKS:
            raise Fault(f"The cameras show more than {MAX_TRACKS} objects. Clear the table, or calibrate them again.")
        fit, own_points, contents = self._fit(cluster, views)
        supported = fit.item.bounds.low[2] < self._support_height(fit.item.centroid) + FLOOR_THICKNESS_M
        self.tracks.append(ObjectTrack(fit.item, fit.hollow, own_points, supported))
        for content in contents:
            self._add(content, views)

    def _extend(
        self, track: ObjectTrack, cluster: PointCloud, explained: PointsByTrack, views: Sequence[DepthView]
    ) -> None:
        """Fits the object again with more points. Its earlier points count too, unless it has moved."""
        cloud = PointCloud.join(cluster, explained[track]) if track in explained else cluster
        if not _has_moved(track, views):
            cloud = PointCloud.join(cloud, track.cloud)
        self._refit(track, cloud, views)

    def _refit(self, track: ObjectTrack, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        fit, own_points, _ = self._fit(cloud, views, track)
        opening_is_occluded = track.hollow and not fit.hollow and track.status != "missing"
        if not opening_is_occluded:
            track.apply_fit(fit, own_points)

    def _fit(
        self, cloud: PointCloud, views: Sequence[DepthView], track: ObjectTrack | None = None
    ) -> tuple[ShapeFit, PointCloud, list[PointCloud]]:
        """The fit, the object's own points, and the clusters that it holds or carries."""
        cloud = cloud.downsampled()
        support_z = self._support_height(np.median(cloud.points, axis=0), ignored=track)
        lowest_z = cloud.points[:, 2].min()
        stands = lowest_z - support_z < TRACKER_THRESHOLDS.max_unseen_base_m
        base_z = support_z if stands else lowest_z - FLOOR_THICKNESS_M
        fit = fit_shapes(cloud, base_z, partial(in_free_space, views, sigmas=0.0))
        contents = fit.contents & (cloud.mask_ids == 0)  # masks have told the objects apart already
        return fit, cloud[~contents], cloud[contents].clusters()

    def _is_kept(self, track: ObjectTrack, forget_missing: bool) -> bool:
        """A missing object is dropped if a person took it, or if it was a mere obstacle, such as that person's hand."""
        if track.status != "missing":
            return True
        if forget_missing or track in self._handed_over:
            return False
        return bool(track.label and track.supported)

    # Supports

    def _container_at(self, point: Array) -> ObjectTrack | None:
        return next((track for track in self.tracks if track.hollow and track.item.covers(point)), None)

    def _support_height(self, point: Array, ignored: ObjectTrack | None = None) -> float:
        """The height of the table, of a container's floor, or of the top of something flat, under a point."""
        heights = [self.table.height]
        for track in self._tracks_not_held():
            if track is ignored or track.status == "missing" or not track.item.covers(point):
                continue
            bounds = track.item.bounds
            is_flat = bounds.size[2] < bounds.size[:2].min() / 2
            if track.hollow:
                heights.append(bounds.low[2] + FLOOR_THICKNESS_M)
            elif is_flat and bounds.high[2] < point[2]:
                heights.append(bounds.high[2])
        return max(heights)


def _adjoins(track: ObjectTrack, cluster: PointCloud, histogram: Array, container: ObjectTrack | None) -> bool:
    """Whether the cluster may be more of the object. In a container things touch anyway, so colours must match too."""
    touching = track.distances_to(cluster) < INLIER_DISTANCE_M + CLUSTER_TOLERANCE_M
    if container is None:
        return bool(touching.any())
    same_colour = histogram_similarity(track.histogram, histogram) > ASSOCIATION_COST.min_colour_similarity
    if track is container:
        return bool(same_colour and touching.mean() > TRACKER_THRESHOLDS.min_wall_share)
    return bool(same_colour and touching.any())


def _cheapest_match(tracks: Sequence[ObjectTrack], cluster: PointCloud) -> ObjectTrack | None:
    costs = {track: track.association_cost(cluster) for track in tracks}
    feasible = [track for track in tracks if costs[track] < np.inf]
    return min(feasible, key=lambda track: costs[track], default=None)


def _contains(container: ObjectTrack, track: ObjectTrack) -> bool:
    return track is not container and bool(container.item.covers(track.item.centroid))


def _has_moved(track: ObjectTrack, views: Sequence[DepthView]) -> bool:
    if track.status == "missing":
        return True
    vacated = in_free_space(views, track.cloud.points, track.cloud.sigmas)
    return bool(vacated.mean() > TRACKER_THRESHOLDS.moved_share)


def _update_crops(explained: PointsByTrack, views: Sequence[DepthView]) -> None:
    """Keeps each camera's best view of each object. Once an object has a label, only the main camera's is renewed."""
    for track, cloud in explained.items():
        if track.status != "seen" or not track.supported or track.was_grasped:
            continue
        for camera_index, view in enumerate(views[:1] if track.label else views):
            visible = cloud[cloud.pixels[:, 0] == camera_index]
            if len(visible) < MIN_CLUSTER_POINTS:
                continue
            best_area = track.crops[camera_index].area if camera_index in track.crops else 0
            if visible_area(visible, view) > TRACKER_THRESHOLDS.recrop_area_ratio * best_area:
                track.crops[camera_index] = crop_object(visible, view)
