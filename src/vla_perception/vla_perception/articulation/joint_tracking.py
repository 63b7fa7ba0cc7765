"""Joint tracking: a part's position, as the one at which its surfaces agree best with new depth images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import Articulation, Evidence, SceneObject, Shape
from vla_perception.articulation.parts import PartModel
from vla_perception.segmentation.depth_views import DepthView, in_free_space


@dataclass(frozen=True)
class JointSearch:
    """How positions are tried. Steps are those of the part's fastest point."""

    max_samples: int = 260  # on the part's surfaces
    min_sample_spacing_m: float = 0.004
    coarse_step_m: float = 0.008
    fine_step_m: float = 0.001
    sigma_m: float = 0.005  # of a reading from the surface that it shows
    max_range_error_m: float = 0.02  # along the ray; a reading that is nearer occludes, and a farther one sees through
    min_facing_cosine: float = 0.15
    min_support: float = 8.0  # in samples that agree with a reading, for the part to be seen
    min_agreeing_share: float = 0.55  # of the samples that are in view
    min_gain_share: float = 0.03  # of the score, for the part to be taken to have moved


JOINT_SEARCH = JointSearch()


class JointTracker:
    """Keeps one part's pose, joint and evidence up to date."""

    def __init__(self, model: PartModel, views: Sequence[DepthView]) -> None:
        self.item = model.item
        self._reach = model.reach
        points, normals = _surface_samples(model.visible)
        solid = ~in_free_space(
            views, self.item.pose.apply(points), JOINT_SEARCH.sigma_m / 2
        )  # a door may have a window
        self._points = points[solid]
        self._normals = normals[solid]

    @property
    def joint(self) -> Articulation:
        assert self.item.joint
        return self.item.joint

    def update(self, views: Sequence[DepthView]) -> None:
        search = JOINT_SEARCH
        per_metre = 1 / self._lever()
        coarse = np.arange(*self._search_range(), search.coarse_step_m * per_metre)
        agreeing, seen_through = self._compare(coarse, views)
        best = coarse[np.argmax(agreeing - seen_through)]
        offsets = per_metre * np.arange(-search.coarse_step_m, search.coarse_step_m, search.fine_step_m)
        positions = np.append(self.joint.position, best + offsets)
        agreeing, seen_through = self._compare(positions, views)
        scores = agreeing - seen_through
        index = int(scores.argmax())
        if scores[index] - scores[0] < search.min_gain_share * abs(scores[index]):
            index = 0

        evidence: Evidence = self.item.evidence
        in_view = agreeing[index] + seen_through[index]
        if agreeing[index] > max(search.min_support, search.min_agreeing_share * in_view):
            evidence = "seen"
            if index:
                self.item = _moved_to(self.item, float(positions[index]))
        elif -scores[0] > search.min_support:
            evidence = "missing"
        elif evidence == "seen":
            evidence = "occluded"
        if evidence != self.item.evidence:
            self.item = replace(self.item, evidence=evidence)

    def _lever(self) -> float:
        """How far the part's fastest point moves per unit of the joint."""
        if self.joint.kind == "slide":
            return 1.0
        offsets = self.item.outline - self.joint.anchor
        return float(np.linalg.norm(np.cross(offsets, self.joint.axis), axis=1).max())

    def _search_range(self) -> tuple[float, float]:
        if self._reach:
            return self._reach
        return self.joint.position - np.pi / 2, self.joint.position + np.pi / 2

    def _compare(self, positions: Array, views: Sequence[DepthView]) -> tuple[Array, Array]:
        """For each position, how many samples agree with a reading, and how many a camera sees through."""
        search = JOINT_SEARCH
        poses = self.joint.motions(positions) @ self.item.pose.matrix
        rotations = np.swapaxes(poses[:, :3, :3], 1, 2)
        points = self._points @ rotations + poses[:, None, :3, 3]
        normals = self._normals @ rotations
        agreeing = np.zeros(len(positions))
        seen_through = np.zeros(len(positions))
        for view in views:
            to_camera = view.pose.position - points
            cosines = np.sum(normals * to_camera, axis=-1) / np.linalg.norm(to_camera, axis=-1)
            facing = cosines > search.min_facing_cosine
            rows = np.nonzero(facing)[0]
            beyond = view.depth_beyond(points[facing])
            weights = np.exp(-0.5 * (beyond * cosines[facing] / search.sigma_m) ** 2)
            near = np.abs(beyond) < search.max_range_error_m
            agreeing += np.bincount(rows[near], weights[near], len(positions))
            seen_through += np.bincount(rows[beyond > search.max_range_error_m], minlength=len(positions))
        return agreeing, seen_through


def _moved_to(item: SceneObject, position: float) -> SceneObject:
    """A joint that has gone past its limit has a wider one, and a knob that has turned back turns the other way."""
    joint = item.joint
    assert joint
    pose = Pose.from_matrix(joint.motions(np.array([position]))[0]) @ item.pose
    if item.label == "knob" and position < -joint.uncertainty:
        joint = replace(joint, axis=vector3(np.negative(joint.axis)))
        position = -position
    return replace(item, pose=pose, joint=replace(joint, position=position, upper=max(joint.upper, position)))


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
