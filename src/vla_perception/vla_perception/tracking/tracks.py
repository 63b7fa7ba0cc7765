"""One object, as it is remembered between looks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Array, Pose
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_perception.geometry.shape_fitting import ShapeFit
from vla_perception.naming.colours import likeness, shares
from vla_perception.naming.crops import ObjectCrop
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import PointCloud

SAMPLES, FEWEST = 150, 12  # remembered points that are looked for, and that must be in view to tell anything
FITS = 0.005  # m from its shapes, and over the noise, within which a point is the object's
NEAR = 0.04  # m
ALIKE = 0.55  # the least likeness in colour


@dataclass(eq=False)
class ObjectTrack:
    item: SceneObject
    hollow: bool
    cloud: PointCloud  # in the world, where the object is believed to be
    grounded: bool  # it stood on something when it was first seen
    status: Literal["seen", "hidden", "missing"] = "seen"
    name: str = ""  # given when it first enters a scene
    label: str = ""
    handled: bool = False  # the hand has held it
    portraits: dict[int, ObjectCrop] = field(default_factory=dict)  # by camera

    def __post_init__(self) -> None:
        self.colours, self.size = shares(self.cloud.colours), _extent(self.cloud)
        _, self.width, self.length = sorted(np.ptp(self.item.pose.local(self.item.outline), axis=0).tolist())

    @property
    def owner(self) -> int:
        return int(self.cloud.owners[0])

    def reshape(self, fit: ShapeFit, cloud: PointCloud) -> None:
        self.item, self.hollow, self.cloud, self.status = fit.item, fit.hollow, cloud, "seen"
        if not self.handled and _extent(cloud) > 0.9 * self.size:
            self.__post_init__()

    def move(self, pose: Pose) -> None:
        motion = pose @ self.item.pose.inverse()
        self.item, self.cloud = (
            replace(self.item, pose=pose),
            replace(self.cloud, points=motion.apply(self.cloud.points)),
        )

    def look_for(self, sights: Sequence[DepthView], measured: KDTree) -> None:
        """Whether there is still something where its points were."""
        sample = self.cloud[:: len(self.cloud) // SAMPLES + 1]
        found = measured.query(sample.points, distance_upper_bound=0.02)[0] < FITS + 2 * sample.errors
        in_view = found | np.any([sight.beyond(sample.points) > -0.004 - sample.errors for sight in sights], axis=0)
        self.status = "hidden" if in_view.sum() < FEWEST else "seen" if found.sum() > in_view.sum() / 2 else "missing"

    def gaps(self, cloud: PointCloud) -> Array:
        """How far each point is from its shapes, past what noise accounts for; infinite if it is not near."""
        gaps, bounds = np.full(len(cloud), np.inf), self.item.bounds
        near = np.flatnonzero(np.abs(cloud.points[:, 1] - bounds.centre[1]) < bounds.size[1] / 2 + NEAR)
        near = near[bounds.contains(cloud.points[near], NEAR) & (cloud.owners[near] == self.owner)]
        gaps[near] = Solids([self.item]).distance(cloud.points[near]) - 3 * cloud.errors[near]
        return gaps

    def unlikeness(self, group: PointCloud) -> float:
        """The cost of taking the group for this object in a new place; infinite if it cannot be."""
        alike = likeness(self.colours, shares(group.colours))
        if alike < ALIKE or _extent(group) > 1.6 * self.size + 0.03:
            return np.inf
        away = float(np.linalg.norm(group.points.mean(axis=0) - self.item.centroid))
        return 3 * (1 - alike) + min(away, 0.3) / 0.3 + 1.0 * (self.status != "missing")


def _extent(cloud: PointCloud) -> float:
    return float(np.linalg.norm(np.ptp(cloud.points, axis=0)))
