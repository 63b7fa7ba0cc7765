"""Joint tracking: the position of a drawer, door or knob in new depth images."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import Articulation, Evidence, SceneObject, Shape
from vla_perception.articulation.knobs import KNOB_THRESHOLDS, fit_grip, heading_of
from vla_perception.articulation.parts import PartModel
from vla_perception.segmentation.depth_views import DepthView, in_free_space
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud


@dataclass(frozen=True)
class JointSearch:
    """How positions are tried. Steps are those of the part's fastest point."""

    max_samples: int = 260  # on the part's surfaces
    min_sample_spacing_m: float = 0.004
    coarse_step_m: float = 0.008
    fine_step_m: float = 0.001
    sigma_m: float = 0.005  # of a reading from the surface that it shows
    max_range_error_m: float = 0.02  # along the ray; a reading that is nearer occludes, and a farther one sees through
    edge_sigma_m: float = 0.001  # of an outline in the image
    min_facing_cosine: float = 0.15
    min_support: float = 8.0  # in samples that agree with a reading, for the part to be seen
    seen_through_weight: float = 4.0  # against a sample that agrees
    staying_share: float = 0.3  # of the best score; with so much where it was, the part has not gone far
    min_moved_share: float = 0.3  # of the samples that face a camera, to agree while its old place is not seen empty
    min_gain: float = 1.15  # of the score, for a small move to be more than noise
    overtravel_share: float = 0.5  # of a joint's range, by which it is sought past its far limit


@dataclass(frozen=True)
class GripSearch:
    """Where a knob's grip is sought, and how much of it must show."""

    radius_share: float = 1.5  # of half its length, round the axis
    over_top_m: float = 0.008
    min_length_share: float = 0.7
    max_width_ratio: float = 1.5


JOINT_SEARCH = JointSearch()
GRIP_SEARCH = GripSearch()
MIN_MOTION_SHARE = 0.4  # of a joint's uncertainty; a smaller change is noise


class JointTracker(ABC):
    """Keeps one part's pose, joint and evidence up to date."""

    def __init__(self, item: SceneObject) -> None:
        self.item = item

    @property
    def joint(self) -> Articulation:
        assert self.item.joint
        return self.item.joint

    @abstractmethod
    def update(self, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        """`cloud` holds the views' points without the robot's."""

    def _seen_at(self, position: float) -> None:
        """A part that is closed as far as can be told is closed, and one that is past its limit has a wider one."""
        joint = self.joint
        if position < joint.uncertainty:
            position = 0.0
        if abs(position - joint.position) > MIN_MOTION_SHARE * joint.uncertainty:
            pose = Pose.from_matrix(joint.motions(np.array([position]))[0]) @ self.item.pose
            joint = replace(joint, position=position, upper=max(joint.upper, position))
            self.item = replace(self.item, pose=pose, joint=joint)
        self._set_evidence("seen")

    def _not_seen(self, place_is_empty: bool = False) -> None:
        if place_is_empty:
            self._set_evidence("missing")
        elif self.item.evidence == "seen":
            self._set_evidence("occluded")

    def _set_evidence(self, evidence: Evidence) -> None:
        if evidence != self.item.evidence:
            self.item = replace(self.item, evidence=evidence)


def track_joint(model: PartModel, views: Sequence[DepthView]) -> JointTracker:
    """`views` are those in which the part was found."""
    return _KnobTracker(model) if model.item.label == "knob" else _PanelTracker(model, views)


class _KnobTracker(JointTracker):
    """Fits the grip again. It looks the same after half a turn, so the nearer of its two angles is taken."""

    def __init__(self, model: PartModel) -> None:
        super().__init__(model.item)
        (self._grip,) = model.visible

    def update(self, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        search = GRIP_SEARCH
        half_length, half_width, half_height = self._grip.half_size
        top = self._grip.pose.xyz[2] + half_height
        local = self.item.pose.local(cloud.points)
        at_height = (local[:, 2] > KNOB_THRESHOLDS.grip_from_share * top) & (local[:, 2] < top + search.over_top_m)
        chosen = at_height & (np.linalg.norm(local[:, :2], axis=1) < search.radius_share * half_length)
        if chosen.sum() < MIN_CLUSTER_POINTS:
            self._not_seen()
            return
        frame, length, width = fit_grip(self.item.pose.local(cloud[chosen].downsampled().points))
        if length < 2 * search.min_length_share * half_length or width > 2 * search.max_width_ratio * half_width:
            self._not_seen()
            return
        sense = float(np.sign(self.item.pose.rotation[:, 2] @ self.joint.axis))
        position = self.joint.position + sense * heading_of(frame)
        if position < -self.joint.uncertainty:  # it turns on the other way
            self._reverse_axis(off_at=0.0)
            position = -position
        elif position > np.pi - self.joint.uncertainty:  # it did so before it was first seen, and is now off
            self._reverse_axis(off_at=np.pi)
            position = np.pi - position
        self._seen_at(position)

    def _reverse_axis(self, off_at: float) -> None:
        joint = self.joint
        joint = replace(joint, axis=vector3(np.negative(joint.axis)), position=off_at - joint.position)
        self.item = replace(self.item, joint=joint)


class _PanelTracker(JointTracker):
    """Finds the position at which a drawer's front or a door agrees best with the depth images."""

    def __init__(self, model: PartModel, views: Sequence[DepthView]) -> None:
        super().__init__(model.item)
        self._farthest = (1 + JOINT_SEARCH.overtravel_share) * self.joint.upper
        points, normals = _surface_samples(model.visible)
        exists = ~in_free_space(views, self.item.pose.apply(points), JOINT_SEARCH.sigma_m / 2)
        self._points = points[exists]
        self._normals = normals[exists]

    def update(self, cloud: PointCloud, views: Sequence[DepthView]) -> None:
        search = JOINT_SEARCH
        per_metre = 1 / self._lever()
        coarse = np.arange(0.0, self._farthest, search.coarse_step_m * per_metre)
        positions = np.append(self.joint.position, coarse)
        agreeing, seen_through, facing = self._compare(positions, views)
        scores = agreeing - search.seen_through_weight * seen_through
        best = int(scores.argmax())
        place_is_empty = bool(seen_through[0] > agreeing[0] + search.min_support)
        if abs(positions[best] - positions[0]) > self.joint.uncertainty:
            still_fits = scores[0] > max(search.min_support, search.staying_share * scores[best])
            may_be_other_thing = not place_is_empty and agreeing[best] < search.min_moved_share * facing[best]
            if still_fits or may_be_other_thing:
                best = 0
        if scores[best] < search.min_support:
            self._not_seen(place_is_empty)
            return
        fine = positions[best] + per_metre * np.arange(-search.coarse_step_m, search.coarse_step_m, search.fine_step_m)
        positions = np.append(self.joint.position, fine)
        agreeing, seen_through, _ = self._compare(positions, views)
        scores = agreeing - seen_through
        has_moved = scores.max() > search.min_gain * scores[0]
        self._seen_at(float(positions[scores.argmax() if has_moved else 0]))

    def _lever(self) -> float:
        """How far the part's fastest point moves per unit of the joint."""
        if self.joint.kind == "slide":
            return 1.0
        offsets = self.item.outline - self.joint.anchor
        return float(np.linalg.norm(np.cross(offsets, self.joint.axis), axis=1).max())

    def _compare(self, positions: Array, views: Sequence[DepthView]) -> tuple[Array, Array, Array]:
        """For each position, the samples that agree with a reading, are seen through, and face the best camera."""
        search = JOINT_SEARCH
        poses = self.joint.motions(positions) @ self.item.pose.matrix
        rotations = np.swapaxes(poses[:, :3, :3], 1, 2)
        points = self._points @ rotations + poses[:, None, :3, 3]
        normals = self._normals @ rotations
        agreeing = np.zeros(len(positions))
        seen_through = np.zeros(len(positions))
        most_facing = np.zeros(len(positions))
        for view in views:
            to_camera = view.pose.position - points
            cosines = np.sum(normals * to_camera, axis=-1) / np.linalg.norm(to_camera, axis=-1)
            facing = cosines > search.min_facing_cosine
            most_facing = np.maximum(most_facing, facing.sum(axis=1))
            rows = np.nonzero(facing)[0]
            beyond = view.depth_beyond(points[facing])
            weights = np.exp(-0.5 * (beyond * cosines[facing] / search.sigma_m) ** 2)
            near = np.abs(beyond) < search.max_range_error_m
            agreeing += np.bincount(rows[near], weights[near], len(positions))
            passed = beyond > search.max_range_error_m
            passed[passed] = in_free_space([view], points[facing][passed], search.edge_sigma_m)
            seen_through += np.bincount(rows[passed], minlength=len(positions))
        return agreeing, seen_through, most_facing


def _surface_samples(boxes: Sequence[Shape]) -> tuple[Array, Array]:
    """Points and outward normals on the boxes. A handle gets more than its share, since it tells most."""
    search = JOINT_SEARCH
    halves = np.array([shape.half_size for shape in boxes])
    areas = 8 * np.sum(halves * np.roll(halves, 1, axis=1), axis=1)
    counts = search.max_samples * np.sqrt(areas) / np.sqrt(areas).sum()
    spacings = np.maximum(np.sqrt(areas / counts), search.min_sample_spacing_m)
    points = []
    normals = []
    for shape, half, spacing in zip(boxes, halves, spacings, strict=True):
        cell_counts = np.maximum(np.round(2 * half / spacing), 1)
        middles = [(2 * np.arange(count) + 1) / count - 1 for count in cell_counts]
        for axis, sign in product(range(3), (-1.0, 1.0)):
            grid = np.array(list(product(*middles[:axis], [sign], *middles[axis + 1 :])))
            points.append(shape.pose.apply(grid * half))
            normals.append(np.tile(sign * shape.pose.rotation[:, axis], (len(grid), 1)))
    return np.vstack(points), np.vstack(normals)
