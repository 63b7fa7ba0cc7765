"""Keeps the objects on a table up to date, look by look. One that is as it was keeps its very shapes and pose."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Bounds, Pose, vector3
from vla_core.robot import Masks, RobotState
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_core.status import Fault
from vla_perception.geometry.shape_fitting import FLOOR, ShapeFit, fit
from vla_perception.naming.colours import likeness, shares
from vla_perception.naming.crops import area, portrait
from vla_perception.segmentation.depth_views import DepthView, TablePlane, empty
from vla_perception.segmentation.point_cloud import FEWEST, LINKED, PointCloud
from vla_perception.segmentation.self_filter import body
from vla_perception.tracking.load_tracking import LoadTracker
from vla_perception.tracking.tracks import ALIKE, FITS, ObjectTrack

MARGIN = 0.1  # m round the workspace that is looked at
OWN, LOAD = 0.007, 0.025  # m round the robot and round its load in which nothing is taken for an object
AFLOAT = 0.12  # m under a new object's lowest point, over which it is not taken to stand on anything
HELD_OUT = 0.17  # m over anything, at which what the hand opens on can only be for a person
SHIFTED = 0.1  # the share of an object's points that the cameras see through, once it has moved
BETTER = 1.3  # times as much of an object in view, for it to be named again
MAX_TRACKS = 64


class Tracker:
    def __init__(self, spec: RobotSpec) -> None:
        self.tracks: list[ObjectTrack] = []
        self._spec, self._grip = spec, LoadTracker()
        self._within = Bounds(
            *(vector3(np.add(*edge)) for edge in ((spec.workspace.low, -MARGIN), (spec.workspace.high, MARGIN)))
        )
        self._table: TablePlane | None = None
        self._offered: list[ObjectTrack] = []
        self._corrections: dict[str, Pose] = {}

    def feel(self, state: RobotState) -> None:
        """For every step of the robot."""
        if dropped := self._grip.feel(state, self.tracks):
            fall = max(0.0, dropped.item.bounds.low[2] - self._floor_under(dropped.item.centroid))
            dropped.move(dropped.item.pose.moved((0, 0, -fall)))
            if fall > HELD_OUT and state.gripper_width > 0.01 and not self._container_at(dropped.item.centroid):
                self._offered.append(dropped)

    def look(self, state: RobotState, sights: Sequence[DepthView], afresh: bool) -> dict[ObjectTrack, SceneObject]:
        """Each object where it is believed to be. One that is lost stays where it was last, until a look afresh."""
        sights = [self._levelled(sight) for sight in sights]
        self._table = table = self._table or TablePlane.find(sights, self._within)
        cloud = PointCloud.join(*(sight.cloud(number, self._within, table) for number, sight in enumerate(sights)))
        load, carried = self._grip.load, self._grip.carried() if self._grip.load else None
        measured = KDTree(cloud.points, balanced_tree=False, compact_nodes=False)
        for track in self.tracks:
            if track is not load:
                track.look_for(sights, measured)
        if isinstance(sights[0].seen, Masks):
            cloud = cloud[(cloud.owners != 0) & (cloud.owners != table.owner)]
        else:
            cloud = cloud[Solids(body(self._spec, state)).distance(cloud.points) > OWN + 3 * cloud.errors]
        if load:
            cloud = cloud[(load.gaps(cloud) > LOAD) & (cloud.owners != (load.owner or -1))]
        own, strange = self._share_out(cloud)
        for group in strange.groups():
            if load and load.gaps(group).min() < LOAD + LINKED:  # more of the load, which has swung in the hand
                continue
            if len(rest := self._share_out(group)[1]) >= FEWEST:  # an earlier group's object may take this one in
                self._account_for(rest, own, sights)
        self._forget(afresh)
        if not isinstance(sights[0].seen, Masks):
            self._portray(self._share_out(cloud)[0] if len(strange) >= FEWEST else own, sights)
        return {track: carried if carried and track is load else track.item for track in self.tracks}

    @property
    def table(self) -> tuple[int, SceneObject]:
        """Its owner in the masks, and a slab. What the cameras miss of it is as solid, so it spans the workspace."""
        assert self._table
        slab = Shape("box", Pose((0, 0, -0.02)), vector3((*self._within.size[:2] / 2, 0.02)))
        pose = Pose(vector3((*self._within.centre[:2], self._table.height)))
        return self._table.owner, SceneObject("table", "table", False, pose, (slab,))

    def _levelled(self, sight: DepthView) -> DepthView:
        """A camera that is a fifth of a degree out would lift half of the table over a pen."""
        name, height = sight.camera.name, self._spec.table
        if height is not None and name not in self._corrections and (found := sight.correction(self._within, height)):
            self._corrections[name] = found
        return replace(sight, pose=sight.pose @ self._corrections[name]) if name in self._corrections else sight

    def _share_out(self, cloud: PointCloud) -> tuple[dict[ObjectTrack, PointCloud], PointCloud]:
        """The points of each object that is where it was, and those of none."""
        present = [track for track in self.tracks if track is not self._grip.load and track.status != "missing"]
        nearest = np.argmin([*(track.gaps(cloud) for track in present), np.full(len(cloud), FITS)], axis=0)
        return {track: cloud[nearest == index] for index, track in enumerate(present)}, cloud[nearest == len(present)]

    def _account_for(
        self, group: PointCloud, own: Mapping[ObjectTrack, PointCloud], sights: Sequence[DepthView]
    ) -> None:
        """As an object that has moved, more of one that has not, or a new one."""
        free = [track for track in self.tracks if track is not self._grip.load and track.owner == group.owners[0]]
        container, colours = self._container_at(np.median(group.points, axis=0)), shares(group.colours)

        def adjoins(track: ObjectTrack) -> bool:
            near = track.gaps(group) < FITS + LINKED
            alike = likeness(track.colours, colours) > ALIKE
            return bool(alike and near.mean() > 0.9 if track is container else near.any() and (alike or not container))

        def extend(track: ObjectTrack, more: PointCloud) -> None:
            now, before = PointCloud.join(more, own.get(track, more[:0])), track.cloud
            shifted = track.status == "missing" or empty(sights, before.points, before.errors).mean() > SHIFTED
            self._refit(track, now if shifted else PointCloud.join(now, before), sights)

        touched = [track for track in free if track.status != "missing" and adjoins(track)]
        costs = {track: track.unlikeness(group) for track in free if track.status != "seen" and track not in touched}
        lost = min((track for track in costs if costs[track] < np.inf), key=lambda track: costs[track], default=None)
        if group.owners[0] and free:
            extend(free[0], group)
        elif lost and (lost.status == "missing" or not touched) and container not in touched:
            if not container or lost.status == "missing" or self._holds(container, lost):
                self._refit(lost, group, sights)
        elif touched:
            track, *others = sorted(touched, key=lambda each: -likeness(each.colours, colours))
            for other in others:  # something stood before the middle of one object
                if not (container or track.handled or other.handled) and likeness(track.colours, other.colours) > 0.8:
                    self.tracks.remove(other)
                    group = PointCloud.join(group, other.cloud)
            extend(track, group)
        elif not (container and any(self._holds(container, track) for track in free)):
            self._add(group, sights)

    def _add(self, group: PointCloud, sights: Sequence[DepthView]) -> None:
        """And what it holds or carries."""
        if len(self.tracks) == MAX_TRACKS:
            raise Fault(f"The cameras show more than {MAX_TRACKS} objects. Clear the table, or calibrate them again.")
        fitted, kept, rest = self._fit(group, sights)
        grounded = fitted.item.bounds.low[2] < self._floor_under(fitted.item.centroid) + FLOOR
        self.tracks.append(ObjectTrack(fitted.item, fitted.hollow, kept, grounded))
        for part in rest:
            self._add(part, sights)

    def _refit(self, track: ObjectTrack, points: PointCloud, sights: Sequence[DepthView]) -> None:
        fitted, kept, _ = self._fit(points, sights, track)
        if fitted.hollow or not track.hollow or track.status == "missing":  # its mouth may be hidden just now
            track.reshape(fitted, kept)

    def _fit(
        self, points: PointCloud, sights: Sequence[DepthView], own: ObjectTrack | None = None
    ) -> tuple[ShapeFit, PointCloud, list[PointCloud]]:
        """Also the points that are the object's, and the groups that it holds or carries."""
        points, table = points.sharpest(), self._table
        assert table
        floor, lowest = self._floor_under(np.median(points.points, axis=0), own), points.points[:, 2].min()
        base = floor if lowest - floor < AFLOAT else lowest - FLOOR
        fitted = fit(points, base, partial(empty, sights, errors=0.0))
        apart = fitted.others & (points.owners == 0)
        return fitted, points[~apart], points[apart].groups()

    def _container_at(self, point: np.ndarray) -> ObjectTrack | None:
        return next((track for track in self.tracks if track.hollow and track.item.covers(point)), None)

    def _holds(self, container: ObjectTrack, track: ObjectTrack) -> bool:
        return track is not container and bool(container.item.covers(track.item.centroid))

    def _floor_under(self, point: np.ndarray, own: ObjectTrack | None = None) -> float:
        """The table, a container's floor, or the top of something broader than it is tall."""
        assert self._table
        heights = [self._table.height]
        for track in self.tracks:
            bounds = track.item.bounds
            if track is own or track is self._grip.load or track.status == "missing" or not track.item.covers(point):
                continue
            if track.hollow:
                heights.append(bounds.low[2] + FLOOR)
            elif bounds.high[2] < point[2] and bounds.size[2] < bounds.size[:2].min() / 2:
                heights.append(bounds.high[2])
        return max(heights)

    def _forget(self, afresh: bool) -> None:
        """What a person took, and what was never more than an obstacle, such as that person's hand."""
        self.tracks = [
            track
            for track in self.tracks
            if track.status != "missing" or (track.label and track.grounded and not (afresh or track in self._offered))
        ]

    def _portray(self, own: Mapping[ObjectTrack, PointCloud], sights: Sequence[DepthView]) -> None:
        for track, cloud in own.items():
            if track.status == "seen" and track.grounded and not track.handled:
                for number, sight in enumerate(sights):
                    shown, best = cloud[cloud.pixels[:, 0] == number], track.portraits.get(number)
                    wanted = len(shown) >= FEWEST and not (number and track.label)
                    if wanted and area(shown, sight) > BETTER * (best.area if best else 0):
                        track.portraits[number] = portrait(shown, sight)
