"""Fit quality: how well shapes explain an object's points, and how much of them lies where a camera sees through."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids

FreeSpaceTest = Callable[[Array], np.ndarray]  # which of the points (n, 3) the cameras see through

SURFACE_PROBES = 500
PROBE_INSET_M = 0.002  # under the surface


@dataclass(frozen=True)
class ShapeFitCost:
    """The cost by which candidates are ranked: the points' mean distance from the surface, plus penalties."""

    max_residual_m: float = 0.01  # an outlier costs no more than this
    per_shape_m: float = 2e-5
    seen_through_m: float = 0.012  # if all of the surface lies in free space
    inlier_distance_m: float = 0.004  # plus two sigmas


FIT_COST = ShapeFitCost()


@dataclass(frozen=True, eq=False)
class Candidate:
    """Shapes that an object may have."""

    item: SceneObject
    cost: float  # m
    outside_share: float  # of the points, which lie further outside the shapes than noise explains
    inside_share: float  # likewise inside
    seen_through_share: float  # of the shapes' surface

    @classmethod
    def scored(cls, item: SceneObject, points: Array, noise: float, is_free: FreeSpaceTest) -> "Candidate":
        distances = Solids([item]).distance(points)
        seen_through = float(is_free(_surface_probes(item)).mean())
        cost = np.minimum(np.abs(distances), FIT_COST.max_residual_m).mean()
        cost += FIT_COST.per_shape_m * len(item.shapes)
        cost += FIT_COST.seen_through_m * seen_through
        outside = float(np.mean(distances > inlier_distance(noise)))
        inside = float(np.mean(distances < -inlier_distance(noise)))
        return cls(item, float(cost), outside, inside, seen_through)


def inlier_distance(noise: float) -> float:
    return FIT_COST.inlier_distance_m + 2 * noise


def _surface_probes(item: SceneObject) -> Array:
    """Seeded points just under the shapes' surfaces, spread by area, in the world frame."""
    random = np.random.default_rng(0)
    half_sizes = np.array([shape.half_size for shape in item.shapes])
    face_areas = (half_sizes.prod(axis=1, keepdims=True) / half_sizes).ravel()
    shape_ids, axes = np.divmod(random.choice(len(face_areas), SURFACE_PROBES, p=face_areas / face_areas.sum()), 3)
    unit = random.uniform(-1, 1, (SURFACE_PROBES, 3))
    unit[np.arange(SURFACE_PROBES), axes] = random.choice((-1, 1), SURFACE_PROBES)
    is_round = np.array([shape.kind != "box" for shape in item.shapes])[shape_ids]
    unit[is_round, :2] /= np.maximum(np.linalg.norm(unit[is_round, :2], axis=1, keepdims=True), 1)
    local = unit * np.maximum(half_sizes[shape_ids] - PROBE_INSET_M, 0)
    poses = np.array([shape.pose.matrix for shape in item.shapes])[shape_ids]
    return item.pose.apply(np.einsum("nij,nj->ni", poses[:, :3, :3], local) + poses[:, :3, 3])
