"""Multi-object tracking on a table: each observation confirms the tracks, finds those that moved, and adds new ones.

An object that has not moved keeps exactly the same shapes and pose, unless much more of it is seen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vla_core.geometry import Bounds, Pose, vector3
from vla_core.robot import RobotState
from vla_core.scene import RESTING_GAP_M, SceneObject, Shape
from vla_core.spec import RobotSpec
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.instances import InstanceFinder
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.segmentation.table_plane import TablePlane
from vla_perception.tracking.bar_joining import join_bars
from vla_perception.tracking.discovery import Discovery
from vla_perception.tracking.foreground import Foreground, ForegroundExtractor
from vla_perception.tracking.load_tracking import LoadTracker, between_pads
from vla_perception.tracking.refitting import refine
from vla_perception.tracking.relocation import relocate
from vla_perception.tracking.supports import Supports
from vla_perception.tracking.surroundings import Surroundings
from vla_perception.tracking.tracks import ObjectTrack
from vla_perception.tracking.visibility import Visibility, check_visibility

TABLE_HALF_THICKNESS_M = 0.02


@dataclass(frozen=True)
class TrackerThresholds:
    """The margins and gates of the tracker."""

    workspace_margin_m: float = 0.1  # round the tool's workspace, in which objects are tracked too
    touch_m: float = 0.015  # from an object's bounds, within which the tool may push it
    max_penetration_m: float = 1e-4  # of an object into the table
    load_padding_m: float = 0.025  # round the load's expected place, since it may have shifted
    min_handover_height_m: float = 0.17  # over any support; what is released higher was taken by a person
    min_handover_width_m: float = 0.01  # of the fingers at that release; if they are narrower, the load slipped out


TRACKER_THRESHOLDS = TrackerThresholds()


class Tracker:
    """Keeps a track for each object, from depth views and from the gripper's state at every step between them."""

    def __init__(self, spec: RobotSpec, find_instances: InstanceFinder | None = None) -> None:
        self.tracks: list[ObjectTrack] = []
        self.fixtures: Sequence[SceneObject] = ()  # known by other means: they explain points, and support objects
        self.views: Sequence[DepthView] = ()  # of the last update, with their depth conditioned
        # Called in each update with the views and their points, less the robot's and its load's. It may set the
        # fixtures, and move or remove tracks.
        self.before_association: Callable[[PointCloud, Sequence[DepthView]], None] | None = None
        self._load_tracker = LoadTracker()
        margin = TRACKER_THRESHOLDS.workspace_margin_m
        low = vector3(np.subtract(spec.workspace.low, margin))
        high = vector3(np.add(spec.workspace.high, margin))
        self._region = Bounds(low, high)
        self._discovery = Discovery(find_instances, spec.chain.base.position, self._region)
        self._extractor = ForegroundExtractor(spec, self._region)
        self._handed_over: list[ObjectTrack] = []

    @property
    def table(self) -> TablePlane:
        """Known from the first update on."""
        return self._extractor.table

    @property
    def load(self) -> ObjectTrack | None:
        return self._load_tracker.load

    def table_object(self) -> SceneObject:
        """A slab that spans the workspace, because what the cameras miss of the table is just as solid."""
        half_size = vector3((*self._region.size[:2] / 2, TABLE_HALF_THICKNESS_M))
        slab = Shape("box", Pose((0, 0, -TABLE_HALF_THICKNESS_M)), half_size)
        pose = Pose(vector3((*self._region.centre[:2], self.table.height)))
        return SceneObject("table", "table", False, pose, (slab,))

    def remove(self, track: ObjectTrack) -> None:
        """Takes a track out for good. A fixture must explain its points from then on, or they start another."""
        self.tracks.remove(track)
        if track is self.load:
            self._load_tracker.detach()

    def update_gripper(self, state: RobotState) -> None:
        """Called for every step of the robot. A load that is released is predicted to fall straight down."""
        for track in self.tracks:
            track.was_touched |= bool(track.item.bounds.contains(state.tool_pose.position, TRACKER_THRESHOLDS.touch_m))
        released = self._load_tracker.update(state, self.tracks)
        if released is None:
            return
        fall = self._let_fall(released)
        limits = TRACKER_THRESHOLDS
        opened_in_the_air = fall > limits.min_handover_height_m and state.gripper_width > limits.min_handover_width_m
        containers = (track.item for track in self.tracks if track.hollow and track is not released)
        if opened_in_the_air and not any(item.covers(released.item.centroid) for item in (*containers, *self.fixtures)):
            self._handed_over.append(released)

    def update(
        self, state: RobotState, views: Sequence[DepthView], forget_missing: bool = False
    ) -> dict[ObjectTrack, SceneObject]:
        """Each object where it is believed to be. A missing one stays where it was last, until `forget_missing`."""
        foreground = self._extractor.extract(state, views, [track.item for track in self.tracks])
        self.views = foreground.views
        self._load_tracker.move_load()
        if self.before_association:
            self.before_association(self._without_load(foreground.cloud), self.views)
        visibilities = {track: self._check(track, foreground) for track in self.tracks}
        in_place = [track for track in self.tracks if self._is_in_place(track, visibilities[track])]
        surroundings = Surroundings(foreground, self.fixtures, in_place, self.load, between_pads(state, 2))

        moved = [track for track in self.tracks if track not in in_place]
        maybe_moved = [track for track in in_place if _may_have_moved_unseen(track)]
        # The better an object's place is known, the earlier it may claim points.
        held = [track for track in moved if track is self.load]
        for sought in (held, [track for track in moved if track not in held], maybe_moved):
            relocate({track: visibilities[track] for track in sought}, surroundings)
            surroundings.tracks += [
                each for each in sought if each not in surroundings.tracks and each.evidence != "missing"
            ]
        self._load_tracker.correct(state, [track for track in moved if track.evidence == "seen"])
        surroundings.load = self.load

        assignment = self._discovery.update(surroundings)
        if absorbed := join_bars(surroundings):
            self.tracks = [track for track in self.tracks if track not in absorbed]
            assignment = surroundings.assign_points()
        for track, cloud in assignment.of_tracks.items():
            refine(track, assignment, surroundings)
            if track in self.tracks:  # a new one has its crops from its mask
                track.renew_crops(cloud, self.views)
        new = [track for track in surroundings.tracks if track not in self.tracks]
        for track in self.tracks:
            track.was_touched &= track.evidence != "seen"
            self._lift_out_of_table(track)
        self.tracks = [track for track in (*self.tracks, *new) if self._is_kept(track, forget_missing)]
        return {track: self._scene_object(track) for track in self.tracks}

    def _without_load(self, cloud: PointCloud) -> PointCloud:
        return cloud[self.load.distances_to(cloud) > TRACKER_THRESHOLDS.load_padding_m] if self.load else cloud

    def _check(self, track: ObjectTrack, foreground: Foreground) -> Visibility:
        """Sets the evidence that the track has unless it is found elsewhere. A prediction is confirmed only so."""
        visibility = check_visibility(track, foreground, self._others(track))
        if track.is_falling and visibility in ("missing", "shifted") and self._gap_under(track) > RESTING_GAP_M:
            self._let_fall(track)
            visibility = check_visibility(track, foreground, self._others(track))
        if track is self.load:
            track.evidence = "seen" if visibility == "seen" else "predicted"
        elif visibility == "missing":
            track.evidence = "missing"
        elif track.evidence == "missing" and track.is_falling:
            track.evidence = "missing" if visibility == "occluded" else "predicted"
        elif track.evidence != "predicted" and visibility != "occluded":
            track.evidence = "seen"
        elif track.evidence == "seen":
            track.evidence = "occluded"
        return visibility

    def _others(self, track: ObjectTrack) -> list[SceneObject]:
        present = (other.item for other in self.tracks if other is not track and other.evidence != "missing")
        return [*self.fixtures, *present]

    def _gap_under(self, track: ObjectTrack) -> float:
        return Supports(self.table.height, self._others(track)).gap_under(track.item)

    def _let_fall(self, track: ObjectTrack) -> float:
        """Returns how far it falls."""
        fall = self._gap_under(track)
        track.move_to(track.item.pose.moved((0, 0, -fall)))
        track.evidence = "predicted"
        track.is_falling = True
        return fall

    def _lift_out_of_table(self, track: ObjectTrack) -> None:
        """Registration may sink an object a little, and no finger can reach a thin one there."""
        depth = self.table.height - track.item.bounds.low[2]
        if depth > TRACKER_THRESHOLDS.max_penetration_m and track is not self.load:
            track.item = replace(track.item, pose=track.item.pose.moved((0, 0, depth)))

    def _is_kept(self, track: ObjectTrack, forget_missing: bool) -> bool:
        """A missing object is dropped if a person took it, or if it was a mere obstacle, such as that person's hand."""
        if track.evidence != "missing":
            return True
        if forget_missing or track in self._handed_over:
            return False
        return bool(track.label and track.supported)

    def _scene_object(self, track: ObjectTrack) -> SceneObject:
        item = self._load_tracker.carried_object() if track is self.load else track.item
        return item if item.evidence == track.evidence else replace(item, evidence=track.evidence)

    def _is_in_place(self, track: ObjectTrack, visibility: Visibility) -> bool:
        """A load may have slid without leaving much of its place. It is registered, unless depth misplaces it."""
        if track is self.load and not track.is_thin:
            return False
        return track.evidence in ("seen", "occluded") and visibility != "shifted"


def _may_have_moved_unseen(track: ObjectTrack) -> bool:
    """What is hidden may have been pushed by the hand, or knocked aside by the next thing that was put there."""
    return track.evidence == "occluded" and (track.was_grasped or track.was_touched)
