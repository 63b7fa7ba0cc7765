"""Discovery: points that no known object explains become more of such an object, a new track, or nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from vla_core.geometry import Array, Bounds
from vla_core.shapes.signed_distance import Solids
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.instances import InstanceFinder, grown_over, ids_at, is_interior, split_off_strays
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud
from vla_perception.tracking.appearance import ColourModel
from vla_perception.tracking.foreground import EDGE_WIDTH_RAD, Foreground
from vla_perception.tracking.refitting import extend
from vla_perception.tracking.supports import lowest_height
from vla_perception.tracking.surroundings import Assignment, Surroundings
from vla_perception.tracking.track_initiation import start_tracks
from vla_perception.tracking.tracks import INLIER_DISTANCE_M, MAX_SMEARED_SIZE_M, ObjectTrack, inlier_distances
from vla_perception.tracking.uncovering import UncoveredPatches

MAX_DISMISSED_POINTS = 20_000


@dataclass(frozen=True)
class DiscoveryThresholds:
    """How an unexplained cluster is classed."""

    min_area_m2: float = 1e-4  # facing a camera; a smaller cluster is a speck
    min_new_area_m2: float = 3e-4  # for a cluster to be segmented; a mask may start a smaller track
    min_unmasked_area_m2: float = 8e-4  # for a cluster that the segmenter has passed over to start a track
    touching_m: float = 0.02  # from the robot, a fixture or an object
    min_shell_share: float = 0.85  # of a cluster that is near a surface, for it to be of that surface
    max_shell_m: float = (
        0.035  # how near that is for an object's surface, if the cluster has this share of its colours:
    )
    min_shell_colour_share: float = 0.4
    max_foreign_shell_m: float = 0.015  # and if it has not
    min_colour_share: float = 0.7  # of a cluster with an object's colours, for a touch anywhere to be enough
    max_table_share: float = 0.7  # of a small or low cluster that has the table's colours; with more, it is noise
    ripple_sigmas: float = 4.0  # under this height, a point of a small cluster counts with those whatever its colour
    max_warp_m: float = 0.015  # over that height, where a large cluster is an object even in the table's colours
    max_foot_height_m: float = 0.03  # over its support; a higher cluster that touches the robot is a part of it
    min_piece_share: float = 0.5  # of a thin track's points that a new mask covers, for both to be one object


DISCOVERY_THRESHOLDS = DiscoveryThresholds()


class Discovery:
    """Runs the instance finder on the first observation, and later only for a sizeable cluster that would be new."""

    def __init__(self, find_instances: InstanceFinder | None, robot_base: Array, region: Bounds) -> None:
        self._find_instances = find_instances
        self._robot_base = robot_base
        self._uncovered = UncoveredPatches(region)
        self._has_observed = False
        self._dismissed: Array = np.empty((0, 3))  # points in which the segmenter has found no new object

    def update(self, surroundings: Surroundings) -> Assignment:
        """Adds tracks to the surroundings, and fits again those of which much more shows."""
        assignment = surroundings.assign_points()
        is_first = not self._has_observed
        foreground = surroundings.foreground
        can_segment = bool(self._find_instances) and not foreground.has_masks
        uncovered = self._uncovered.find(surroundings) if can_segment else []
        if is_first:
            wanted = [assignment.unexplained]
        else:
            wanted = [*self._extend_known(surroundings, assignment), *uncovered]
            if not wanted:
                return assignment
        standing = [each for each in wanted if len(each) and surroundings.support_height(each) is not None]
        is_segmented = can_segment and bool(standing or is_first)
        if is_segmented:
            self._segment(PointCloud.join(*(standing or wanted)), surroundings, is_first)
        new = []
        for cluster in self._extend_known(surroundings, surroundings.assign_points()):
            if is_segmented and foreground.facing_area(cluster) < DISCOVERY_THRESHOLDS.min_unmasked_area_m2:
                self._dismiss(cluster)
            else:
                new.append(cluster)
        start_tracks(new, surroundings)
        self._has_observed = True
        return surroundings.assign_points()

    def _extend_known(self, surroundings: Surroundings, assignment: Assignment) -> list[PointCloud]:
        """Gives clusters to the tracks that they are more of. Returns those that would be new objects."""
        limits = DISCOVERY_THRESHOLDS
        extensions: dict[ObjectTrack, list[PointCloud]] = {}
        new = []
        for cluster in assignment.unexplained[~assignment.at_edge].clusters():
            area = surroundings.foreground.facing_area(cluster)
            if area < limits.min_area_m2 or self._is_not_an_object(cluster, surroundings):
                continue
            if owner := _owner_of(cluster, surroundings.tracks, is_small=area < limits.min_new_area_m2):
                extensions.setdefault(owner, []).append(cluster)
            elif area >= limits.min_new_area_m2 or cluster.mask_ids[0]:
                new.append(cluster)
        for track, clusters in extensions.items():
            extend(track, PointCloud.join(*clusters), assignment, surroundings)
        return new

    def _is_not_an_object(self, cluster: PointCloud, surroundings: Surroundings) -> bool:
        """Whether it is of the table, or a part of the robot, its load or mount, or a fixture that shapes leave out."""
        limits = DISCOVERY_THRESHOLDS
        load = surroundings.load
        if cluster.mask_ids[0]:
            return bool(load and load.mask_id == cluster.mask_ids[0])
        if _is_shell(Solids(surroundings.fixtures).distance(cluster.points)):
            return True
        if _is_shell(KDTree(self._dismissed).query(cluster.points, distance_upper_bound=limits.touching_m)[0]):
            return True
        foreground = surroundings.foreground
        if _is_table(cluster, foreground) or self._is_mount(cluster):
            return True
        to_robot = foreground.robot.distance(cluster.points)
        if load:
            to_robot = np.minimum(to_robot, load.shape_distances(cluster))
        if (to_robot - inlier_distances(cluster)).min() > limits.touching_m:
            return False
        foot_height = lowest_height(cluster.points) - surroundings.supports_for(None).height_under(cluster.points)
        return foot_height > limits.max_foot_height_m or _is_shell(to_robot)

    def _dismiss(self, cloud: PointCloud) -> None:
        self._dismissed = np.vstack([self._dismissed, cloud.points])[-MAX_DISMISSED_POINTS:]

    def _is_mount(self, cluster: PointCloud) -> bool:
        bounds = Bounds.around(cluster.points)
        return bool(bounds.contains(np.append(self._robot_base[:2], bounds.centre[2])))

    def _segment(self, wanted: PointCloud, surroundings: Surroundings, is_first: bool) -> None:
        """Reads the masks of one image: the main camera's at first, and later the one that shows most of the points."""
        assert self._find_instances
        foreground = surroundings.foreground
        camera = 0 if is_first else int(np.bincount(wanted.pixels[:, 0]).argmax())
        masks = self._find_instances(
            foreground.views[camera], foreground.tables[camera], wanted[wanted.pixels[:, 0] == camera]
        )
        assignment = surroundings.assign_points()
        owners = [*assignment.of_tracks, None]
        owned = [*assignment.of_tracks.values(), PointCloud.join(assignment.of_fixtures, foreground.robot_points)]
        owned_ids = [ids_at(cloud, camera, masks) for cloud in owned]
        level = foreground.table_level_cloud(camera)
        level = level[ids_at(level, camera, masks) > 0]
        free = PointCloud.join(assignment.unexplained, level[~foreground.is_at_robot(level)])
        free_ids = ids_at(free, camera, masks)
        is_raised = np.arange(len(free)) < len(assignment.unexplained)

        instances = []
        for instance_id in np.unique(free_ids[free_ids > 0]):
            in_mask = free_ids == instance_id
            counts = [np.count_nonzero(ids == instance_id) for ids in owned_ids]
            if max(counts) < in_mask.sum():
                instance, strays = split_off_strays(_trimmed(free[in_mask], masks, foreground), masks)
                instances.append(instance)
                self._dismiss(strays)
            elif owner := owners[int(np.argmax(counts))]:
                extend(owner, free[in_mask & is_raised], assignment, surroundings, is_certain=True)
            else:
                self._dismiss(free[in_mask & is_raised])
        instances = [each for each in instances if len(each) >= MIN_CLUSTER_POINTS and not self._is_mount(each)]
        additions = grown_over(instances, free[free.pixels[:, 0] != camera])
        whole = [
            PointCloud.join(instance, foreground.without_table_colours(added, ColourModel(instance.colours)))
            for instance, added in zip(instances, additions, strict=True)
        ]
        new = []
        for instance, cloud in zip(instances, whole, strict=True):
            mask = masks == ids_at(instance, camera, masks)[0]
            if piece := _thin_track_within(mask, foreground.views[camera], surroundings.tracks):
                sampled = cloud.downsampled()
                piece.apply_fit(surroundings.fit(sampled, piece), sampled)
                piece.renew_crops(cloud, foreground.views)
            else:
                new.append(cloud)
        start_tracks(new, surroundings)


def _thin_track_within(mask: np.ndarray, view: DepthView, tracks: list[ObjectTrack]) -> ObjectTrack | None:
    """A known piece of the object that the mask shows whole. The image tells it, where two cameras' points disagree."""
    thin = [each for each in tracks if each.is_flat and each.width < 2 * MAX_SMEARED_SIZE_M and not each.was_grasped]
    if not thin:
        return None
    widened = maximum_filter(mask, 2 * round(EDGE_WIDTH_RAD * view.intrinsics[0, 0] / 2) + 1)
    for track in thin:
        rows, columns = view.pixels_of(track.sighting.points).clip(0, np.subtract(mask.shape, 1)).T
        if widened[rows, columns].mean() > DISCOVERY_THRESHOLDS.min_piece_share:
            return track
    return None


def _trimmed(instance: PointCloud, masks: NDArray[np.uint8], foreground: Foreground) -> PointCloud:
    """Without the strip of table that a mask may take in round its object."""
    interior = is_interior(instance, masks)
    if interior.sum() < MIN_CLUSTER_POINTS:
        return instance
    edge = foreground.without_table_colours(instance[~interior], ColourModel(instance.colours[interior]))
    return PointCloud.join(instance[interior], edge)


def _is_table(cluster: PointCloud, foreground: Foreground) -> bool:
    """Ripples and smeared edges lift patches of it."""
    limits = DISCOVERY_THRESHOLDS
    like_table = foreground.table_colours.matches(cluster.colours)
    excess_heights = cluster.points[:, 2] - foreground.table.height - limits.ripple_sigmas * cluster.sigmas
    if foreground.facing_area(cluster) >= limits.min_unmasked_area_m2:
        like_table &= excess_heights < np.where(foreground.contrasts_with_table(cluster), 0.0, limits.max_warp_m)
    else:
        like_table |= excess_heights < 0
    return bool(like_table.mean() > limits.max_table_share)


def _is_shell(distances: Array, reach_m: float = DISCOVERY_THRESHOLDS.touching_m) -> bool:
    """Whether a cluster lies along a surface, from which its points have these distances."""
    return bool((distances < reach_m).mean() >= DISCOVERY_THRESHOLDS.min_shell_share)


def _owner_of(cluster: PointCloud, tracks: list[ObjectTrack], is_small: bool) -> ObjectTrack | None:
    """The object that the cluster is more of. Whatever is in a container touches it, and may be of its colour."""
    limits = DISCOVERY_THRESHOLDS
    if cluster.mask_ids[0]:
        return next((track for track in tracks if track.mask_id == cluster.mask_ids[0]), None)
    scores = {}
    for track in tracks:
        distances = track.distances_to(cluster)
        if distances.min() > limits.touching_m + INLIER_DISTANCE_M:
            continue
        colour_share = float(track.colours.matches(cluster.colours).mean())
        is_alike = colour_share >= limits.min_colour_share
        is_within = track.item.covers(cluster.points).mean() > limits.min_shell_share
        is_in_shapes = Solids([track.item]).distance(cluster.points) < 0
        reach = limits.max_shell_m if colour_share >= limits.min_shell_colour_share else limits.max_foreign_shell_m
        is_shell = _is_shell(np.where(is_in_shapes, 0.0, distances), reach)
        is_tip = is_small and not track.hollow and distances.min() < limits.max_foreign_shell_m  # such as a pen's cap
        if (is_alike and is_shell) if is_within and track.hollow else (is_alike or is_shell or is_tip):
            scores[track] = colour_share + float((distances < limits.touching_m).mean())
    return max(scores, key=lambda track: scores[track], default=None)
