"""Furniture tracking: finds what has drawers, doors or knobs, and keeps it among a tracker's fixtures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vla_core.robot import Frame
from vla_core.scene import SceneObject
from vla_perception.articulation.detection import find_furniture, on_surfaces
from vla_perception.articulation.doors import refitted_door
from vla_perception.articulation.joint_tracking import JointTracker, track_joint
from vla_perception.articulation.parts import FurnitureModel
from vla_perception.naming.crops import crop_object
from vla_perception.segmentation.depth_views import DepthView, in_free_space
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud
from vla_perception.tracking.tracker import Tracker
from vla_perception.tracking.tracks import ObjectTrack, evenly_sampled

MIN_HOUSING_DIAGONAL_M = 0.15  # a smaller track that is new, or is fitted again, starts no search for furniture
MIN_EXPLAINED_SHARE = 0.7  # of a track's points, for it to be a piece of the furniture
MIN_VACATED_SHARE = 0.3  # of a body's points, for it to have been moved or taken away
MAX_BODY_SAMPLES = 200
MIN_REFIT_ANGLE_RAD = 1.0  # of a door that was first seen shut
MAX_DOOR_REFITS = 12  # looks at which that is tried; the hand may be in the way


@dataclass(eq=False)
class _Furniture:
    track: ObjectTrack  # of the body; it is named like any other, but the tracker does not hold it
    joints: list[JointTracker]  # drawers from the top down
    shut_door: JointTracker | None  # while its hinge and the cavity behind it are guesses
    refits_left: int = MAX_DOOR_REFITS

    @property
    def objects(self) -> list[SceneObject]:
        return [self.track.item, *(joint.item for joint in self.joints)]


class FurnitureTracker:
    """Takes part in each of the tracker's updates, before that assigns points to its own tracks."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._furniture: list[_Furniture] = []
        self._fixtures: list[SceneObject] = []  # those of the tracker's that are ours
        self._searched_shapes: set[object] | None = set()  # of the large tracks; None right after a search
        self._search_due = True
        tracker.before_association = self._update

    @property
    def bodies(self) -> dict[ObjectTrack, SceneObject]:
        """To be named with the tracker's objects. They are fixed in place."""
        return {each.track: each.track.item for each in self._furniture}

    def parts(self) -> list[SceneObject]:
        """Named after their bodies, so those must have been named."""
        named = []
        for each in self._furniture:
            totals = Counter(joint.item.label for joint in each.joints)
            numbers = Counter[str]()
            for joint in each.joints:
                kind = joint.item.label
                numbers[kind] += 1
                suffix = f"{kind}_{numbers[kind]}" if totals[kind] > 1 else kind
                named.append(replace(joint.item, name=f"{each.track.name}_{suffix}", parent=each.track.name))
        return named

    def _update(self, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        in_place = [each for each in self._furniture if not _has_left(each.track, views)]
        self._search_due |= len(in_place) < len(self._furniture)
        self._furniture = in_place
        for each in self._furniture:
            for joint in each.joints:
                self._measure(joint, cloud, views)
            _refit_opened_door(each, cloud, views, self._tracker.table.height)
        self._search_if_due(cloud, views)
        others = [item for item in self._tracker.fixtures if not any(item is ours for ours in self._fixtures)]
        self._fixtures = [item for each in self._furniture for item in each.objects]
        self._tracker.fixtures = [*others, *self._fixtures]

    def _measure(self, joint: JointTracker, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        """What lies in a drawer moves with it."""
        before = joint.item
        joint.update(cloud, views)
        if before.label != "drawer" or joint.item.pose == before.pose:
            return
        motion = joint.item.pose @ before.pose.inverse()
        for track in self._tracker.tracks:
            if track is not self._tracker.load and track.item.is_at("in", before):
                track.move_to(motion @ track.item.pose)

    def _search_if_due(self, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        """At the first look, and after a look that showed something large for the first time, or much more of it."""
        large = (track for track in self._tracker.tracks if track.diagonal > MIN_HOUSING_DIAGONAL_M)
        shapes: set[object] = {track.item.shapes for track in large}
        if self._searched_shapes is None:  # the last search saw the points that these were fitted to
            self._searched_shapes = shapes
        if not self._search_due and shapes <= self._searched_shapes:
            return
        self._search_due = False
        self._searched_shapes = None
        known = [item for each in self._furniture for item in each.objects]
        for model in find_furniture(cloud, views, self._tracker.table.height, known):
            self._add(model, cloud, views)

    def _add(self, model: FurnitureModel, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        track = ObjectTrack(model.body, False, on_surfaces([model.body], cloud).downsampled(), True)
        whole = on_surfaces(model.objects, cloud)
        for index, view in enumerate(views):
            visible = whole[whole.pixels[:, 0] == index]
            if isinstance(view.image, Frame) and len(visible) >= MIN_CLUSTER_POINTS:
                track.crops[index] = crop_object(visible, view)
        for other in sorted(self._tracker.tracks, key=lambda each: each.diagonal):
            if len(on_surfaces(model.objects, other.cloud)) > MIN_EXPLAINED_SHARE * len(other.cloud):
                self._tracker.remove(other)
                track.name = other.name  # the largest comes last, and plans may refer to it
        joints = [track_joint(part, views) for part in model.parts]
        shut_door = next((each for each in joints if each.item.label == "door" and not each.joint.position), None)
        self._furniture.append(_Furniture(track, joints, shut_door))


def _refit_opened_door(furniture: _Furniture, cloud: PointCloud, views: Sequence[DepthView], table_z: float) -> None:
    """An open door shows its hinge, its thickness and the cavity."""
    old = furniture.shut_door
    if old is None or not furniture.refits_left:
        return
    if old.joint.position < MIN_REFIT_ANGLE_RAD and old.item.evidence != "missing":
        return
    furniture.refits_left -= 1
    nearby = cloud[furniture.track.item.bounds.contains(cloud.points, old.item.bounds.size.max())]
    for model in find_furniture(nearby, views, table_z):
        if door := refitted_door(old.item, model):
            furniture.joints[furniture.joints.index(old)] = track_joint(door, views)
            furniture.track.item = model.body
            furniture.shut_door = None
            return


def _has_left(body: ObjectTrack, views: Sequence[DepthView]) -> bool:
    sample = evenly_sampled(body.cloud, MAX_BODY_SAMPLES)
    return bool(in_free_space(views, sample.points, sample.sigmas).mean() > MIN_VACATED_SHARE)
