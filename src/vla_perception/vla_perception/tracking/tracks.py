"""Object tracks: what is remembered of one object between observations, and the cost of matching it to a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Array, Pose
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_perception.geometry.shape_fitting import ShapeFit
from vla_perception.naming.colours import colour_histogram_of, histogram_similarity
from vla_perception.naming.crops import ObjectCrop
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import NEIGHBOUR_SEARCH_M, NOISE_SIGMAS, PointCloud

INLIER_DISTANCE_M = 0.005  # from a track's shapes, plus noise, within which a point belongs to it
BOUNDS_MARGIN_M = 0.04  # round a track's bounds, outside which distances are not computed
MIN_REMEASURE_SIZE_RATIO = 0.9  # of a new cloud to the known size; a smaller one shows only a part of the object


@dataclass(frozen=True)
class VisibilityThresholds:
    """How a track's remembered points are looked for in new depth images."""

    max_samples: int = 150
    min_samples_in_view: int = 12  # with fewer, the object is hidden
    occlusion_margin_m: float = 0.004  # plus one sigma, by which a reading must be nearer than a point to hide it


@dataclass(frozen=True)
class AssociationCost:
    """The gates and weights for taking a cluster as a known object in a new place. The cost has no unit."""

    min_colour_similarity: float = 0.55
    max_size_ratio: float = 1.6  # of the cluster's diagonal to the object's
    size_margin_m: float = 0.03  # on top of that ratio
    colour_weight: float = 3.0  # for no colour in common
    distance_weight: float = 1.0  # for a move of `max_distance_m` or more
    max_distance_m: float = 0.3
    hidden_penalty: float = 1.0  # an object that is only hidden may well be where it was


VISIBILITY_THRESHOLDS = VisibilityThresholds()
ASSOCIATION_COST = AssociationCost()


@dataclass(eq=False)
class ObjectTrack:
    """One object's shapes, points and appearance. It is `missing` when the cameras see that its place is empty."""

    item: SceneObject
    hollow: bool
    cloud: PointCloud  # in the world, where the object is believed to be
    supported: bool  # it stood on something when it was first seen
    status: Literal["seen", "hidden", "missing"] = "seen"
    name: str = ""  # given when it first enters a scene
    label: str = ""
    was_grasped: bool = False
    crops: dict[int, ObjectCrop] = field(default_factory=dict)  # the best so far, by the camera's index
    histogram: Array = field(init=False)  # of its colours
    diagonal: float = field(init=False)  # m, of the bounds of its points
    length: float = field(init=False)  # m, the longest side of its shapes' box
    width: float = field(init=False)  # m, the second longest

    def __post_init__(self) -> None:
        self._measure_appearance()

    @property
    def mask_id(self) -> int:
        return int(self.cloud.mask_ids[0])

    def apply_fit(self, fit: ShapeFit, cloud: PointCloud) -> None:
        self.item = fit.item
        self.hollow = fit.hollow
        self.cloud = cloud
        self.status = "seen"
        if not self.was_grasped and _diagonal(cloud) > MIN_REMEASURE_SIZE_RATIO * self.diagonal:
            self._measure_appearance()

    def move_to(self, pose: Pose) -> None:
        motion = pose @ self.item.pose.inverse()
        self.item = replace(self.item, pose=pose)
        self.cloud = replace(self.cloud, points=motion.apply(self.cloud.points))

    def update_status(self, views: Sequence[DepthView], measured: KDTree) -> None:
        """It is seen if most of its points that are in view have a measured point at their place."""
        limits = VISIBILITY_THRESHOLDS
        sample = self.cloud[:: len(self.cloud) // limits.max_samples + 1]
        distances, _ = measured.query(sample.points, distance_upper_bound=NEIGHBOUR_SEARCH_M)
        matched = distances < INLIER_DISTANCE_M + 2 * sample.sigmas
        unoccluded = [view.depth_beyond(sample.points) > -limits.occlusion_margin_m - sample.sigmas for view in views]
        in_view = matched | np.any(unoccluded, axis=0)
        if in_view.sum() < limits.min_samples_in_view:
            self.status = "hidden"
        elif matched.sum() > in_view.sum() / 2:
            self.status = "seen"
        else:
            self.status = "missing"

    def distances_to(self, cloud: PointCloud) -> Array:
        """How far each point is from its shapes, less what noise explains; infinite if far, or of another mask."""
        bounds = self.item.bounds
        # One axis first, which is much quicker on a whole scene's points.
        near = np.flatnonzero(np.abs(cloud.points[:, 1] - bounds.centre[1]) < bounds.size[1] / 2 + BOUNDS_MARGIN_M)
        near = near[bounds.contains(cloud.points[near], BOUNDS_MARGIN_M) & (cloud.mask_ids[near] == self.mask_id)]
        distances = np.full(len(cloud), np.inf)
        distances[near] = Solids([self.item]).distance(cloud.points[near]) - NOISE_SIGMAS * cloud.sigmas[near]
        return distances

    def association_cost(self, cluster: PointCloud) -> float:
        """The cost of taking the cluster for this object in a new place; infinite if it cannot be."""
        weights = ASSOCIATION_COST
        similarity = histogram_similarity(self.histogram, colour_histogram_of(cluster.colours))
        max_diagonal = weights.max_size_ratio * self.diagonal + weights.size_margin_m
        if similarity < weights.min_colour_similarity or _diagonal(cluster) > max_diagonal:
            return np.inf
        distance = float(np.linalg.norm(cluster.points.mean(axis=0) - self.item.centroid))
        cost = weights.colour_weight * (1 - similarity)
        cost += weights.distance_weight * min(distance, weights.max_distance_m) / weights.max_distance_m
        if self.status != "missing":
            cost += weights.hidden_penalty
        return cost

    def _measure_appearance(self) -> None:
        self.histogram = colour_histogram_of(self.cloud.colours)
        self.diagonal = _diagonal(self.cloud)
        sides = np.ptp(self.item.pose.local(self.item.outline), axis=0)
        _, self.width, self.length = sorted(sides.tolist())


def _diagonal(cloud: PointCloud) -> float:
    return float(np.linalg.norm(np.ptp(cloud.points, axis=0)))
