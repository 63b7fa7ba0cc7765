"""The surroundings of an object in one observation: what explains other points, and what the object may rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_perception.geometry.fit_quality import FreeSpaceTest
from vla_perception.geometry.shape_fitting import ShapeFit, fit_shapes
from vla_perception.segmentation.depth_views import in_free_space
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.tracking.foreground import Foreground
from vla_perception.tracking.supports import Supports, lowest_height
from vla_perception.tracking.tracks import ObjectTrack, inlier_distances

MAX_UNSEEN_BASE_M = 0.12  # an object whose lowest point is higher over a support does not stand on it
FLOATING_BASE_M = 0.008  # under the lowest point of such an object, where its shapes end


@dataclass(frozen=True)
class Assignment:
    """The foreground's points, by what explains them."""

    of_tracks: dict[ObjectTrack, PointCloud]
    of_fixtures: PointCloud
    unexplained: PointCloud
    at_edge: np.ndarray  # which of the unexplained points may be smeared from something that is explained


@dataclass
class Surroundings:
    """The fixtures, and the tracks whose place in this observation is settled. Those grow in number as it is read."""

    foreground: Foreground
    fixtures: Sequence[SceneObject]
    tracks: list[ObjectTrack]
    load: ObjectTrack | None
    pads: Array  # the middles of the fingers' two pads

    def assign_points(self, cloud: PointCloud | None = None) -> Assignment:
        """By default those of the foreground."""
        if cloud is None:
            cloud = self.foreground.cloud
        to_fixtures = Solids(self.fixtures).distance(cloud.points).clip(min=0.0)
        distances = [inlier_distances(cloud), *(track.distances_to(cloud) for track in self.tracks), to_fixtures]
        owners = np.argmin(distances, axis=0)
        unexplained = cloud[owners == 0]
        thin = [track.item for track in self.tracks if track.is_thin]
        at_edge = self.foreground.is_at_edge(unexplained, cloud[owners != 0])
        return Assignment(
            of_tracks={track: cloud[owners == index] for index, track in enumerate(self.tracks, start=1)},
            of_fixtures=cloud[owners == len(distances) - 1],
            unexplained=unexplained,
            at_edge=at_edge | self.foreground.is_behind(unexplained, thin),
        )

    def supports_for(self, track: ObjectTrack | None) -> Supports:
        others = (other.item for other in self.tracks if other is not track and other is not self.load)
        return Supports(self.foreground.table.height, [*self.fixtures, *others])

    def support_height(self, cloud: PointCloud, track: ObjectTrack | None = None) -> float | None:
        """Of what an object with these points stands on; None if it is in the air."""
        support_z = self.supports_for(track).height_under(cloud.points)
        return support_z if lowest_height(cloud.points) - support_z < MAX_UNSEEN_BASE_M else None

    def fit(self, cloud: PointCloud, track: ObjectTrack | None = None) -> ShapeFit:
        """Shapes for one object's points, down to its support."""
        base_z = self.support_height(cloud, track)
        if base_z is None:
            base_z = lowest_height(cloud.points) - FLOATING_BASE_M
        return fit_shapes(cloud, base_z, self.free_space_test(track))

    def free_space_test(self, track: ObjectTrack | None) -> FreeSpaceTest:
        earlier = track.views if track else ()
        return partial(in_free_space, [*earlier, *self.foreground.views], sigmas=0.0)
