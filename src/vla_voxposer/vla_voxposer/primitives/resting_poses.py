"""Resting pose sampling: collision-free poses of an object on the floor of a placement region, without the hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.language.spatial_relations import PlacementRegion
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.planning.body_points import object_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import HORIZONTAL, UP, make_poses, rotation_about, translated, unit
from vla_voxposer.planning.ranking import cheapest_first

AMPLE_GAP_M = 0.005  # round the hand and the load
TIGHT_GAP_M = 0.002  # where there is no more


@dataclass(frozen=True)
class RestingPoseCosts:
    """Weights of the terms of a resting pose's cost, which has no unit."""

    off_aim_per_m: float = 12.0
    off_aim_in_container_per_m: float = 3.0
    at_support_edge: float = 3.0  # of any support but a table, falling quadratically to 0 at the aim
    rise_per_m: float = 6.0  # above the region's floor
    crowded: float = 0.4  # when touching a neighbour, falling linearly to 0 over the margin
    crowding_margin_m: float = 0.012
    in_reserved_space: float = 1.0  # which is kept for an object that is to follow


@dataclass(frozen=True)
class RestingPoseSampling:
    """Where an object is tried, and how many of the poses are kept."""

    spot_samples: int = 60  # of the region's cells, spread geometrically by their distance from the aim
    near_spots: int = 24  # no higher pose is tried once enough of the first so many are free
    kept_poses: int = 8  # about
    max_aim_offset_m: float = 0.02  # from the nearest cell, for the aim itself to be tried
    rise_step_m: float = 0.005  # between the heights that are tried
    first_rise_m: float = 0.001  # beyond the gap
    min_rise_range_m: float = 0.004
    rise_slack_m: float = 0.003
    max_rise_m: float = 0.02  # outside an open container, to which a share of the rim's height is added
    nesting_share: float = 0.3
    max_nesting_depth_m: float = 0.04
    min_slope_deg: float = 15.0  # for a floor to count as a slope
    min_upright_cosine: float = 0.85  # for an object to be centred by its foot rather than its box


@dataclass(frozen=True)
class RegionSharing:
    """How a region is divided when more objects are to follow."""

    margin_m: float = 0.006  # round each object
    radial_preference_m: float = 0.02  # added to the extent of a side that points away from the robot
    container_wall_slack_m: float = 0.012  # taken off an object's radius, as the cells end short of the walls
    edge_margin_m: float = 0.02  # on an open surface
    reserved_half_height_m: float = 0.2


RESTING_COSTS = RestingPoseCosts()
RESTING_SAMPLING = RestingPoseSampling()
REGION_SHARING = RegionSharing()


class RestingPoses(NamedTuple):
    """Poses (n, 4, 4) of an object, the cheapest first, and their costs."""

    poses: Array
    costs: Array


class RestingPoseSampler:
    """Finds where one object can rest in one region, for any rotation of the object.

    `scene` is without the object, `upright` is its rotation when it stands, and `later` are to come to the same region.
    """

    def __init__(
        self,
        scene: PlanningScene,
        item: SceneObject,
        upright: Array,
        region: PlacementRegion,
        later: Sequence[SceneObject] = (),
    ) -> None:
        self.scene = scene
        self.region = region
        self.upright = upright
        self.cloud = object_cloud(item.shapes)
        self.standing = replace(item, pose=Pose.of((0, 0, 0), upright))  # the object, upright at the origin
        self.support_solids = Solids([region.support])
        self.on_slope = bool(region.normal[2] < np.cos(np.radians(RESTING_SAMPLING.min_slope_deg)))
        self.in_open_container = region.inside and not region.covered
        self.aim, reserved = _divide_region(scene.spec.chain.base.position, region, self.standing, later)
        self._reserved_solids = Solids(reserved)
        self._spots = _sample_spots(region.cells, self.aim)
        self._cache: dict[tuple[bytes, float], RestingPoses] = {}

    def sample(self, rotation: Array, gap: float) -> RestingPoses:
        """The best poses in which the object, with this rotation, is `gap` metres clear of everything."""
        key = ((rotation.round(3) + 0.0).tobytes(), gap)  # adding 0.0 turns -0.0 into 0.0
        if key not in self._cache:
            self._cache[key] = self._sample(rotation, gap)
        return self._cache[key]

    def touching_floor(self, rotations: Array, spots: Array) -> Array:
        """Poses (rotations, spots, 4, 4) in which the object just touches the region's floor."""
        normal = self.region.normal if self.on_slope else UP
        points = self.cloud @ np.swapaxes(rotations, 1, 2)
        anchors = (points.min(axis=1) + points.max(axis=1)) / 2
        if not self.region.inside:
            is_upright = rotations[:, 2] @ self.upright[2] > RESTING_SAMPLING.min_upright_cosine
            feet = rotations @ self.upright.T @ self.standing.foot
            anchors = np.where(is_upright[:, None], feet, anchors)
        anchors += ((points @ normal).min(axis=1) - anchors @ normal)[:, None] * normal
        return make_poses(spots - anchors[:, None], rotations[:, None])

    def max_rise(self, object_heights: Array) -> Array:
        """How far above the floor the object may come to rest.

        In a container it may lie on others, so long as a third of it is under the rim. A bowl nests in a bowl.
        """
        sampling = RESTING_SAMPLING
        depth = self.region.depth
        if self.in_open_container:
            return np.asarray(depth - np.minimum(object_heights, depth) / 3)
        nesting = sampling.nesting_share * min(depth, sampling.max_nesting_depth_m)
        return np.full(np.shape(object_heights), sampling.max_rise_m + nesting)

    def _sample(self, rotation: Array, gap: float) -> RestingPoses:
        weights = RESTING_COSTS
        on_floor = self.touching_floor(rotation[None], self._spots)[0]
        rises = self._lowest_free_rises(on_floor, np.ptp(self.cloud @ rotation[2]), gap)
        free = np.isfinite(rises)
        poses = translated(on_floor[free], rises[free, None] * UP)
        off_aim = np.linalg.norm((self._spots[free] - self.aim)[:, :2], axis=1)
        off_aim_weight = weights.off_aim_in_container_per_m if self.region.inside else weights.off_aim_per_m
        costs = off_aim_weight * off_aim + weights.rise_per_m * rises[free]
        if not (self.region.support.is_furniture or self.region.inside):
            support_radius = self.region.support.bounds.size[:2].max() / 2
            costs += weights.at_support_edge * np.square(off_aim / support_radius)
        if not self.region.inside:  # what holds the object up must be the support, not a neighbour
            supported = self.support_solids.clearance(self.cloud, poses) < gap + 2 * RESTING_SAMPLING.rise_step_m
            poses, costs = poses[supported], costs[supported]
        costs += self._crowding_costs(poses)

        # The best few, and a spread of the rest in case the hand does not fit at any of those.
        order = cheapest_first(costs)
        kept = RESTING_SAMPLING.kept_poses
        chosen = np.concatenate([order[: kept // 2], order[kept // 2 :: max(1, len(order) // kept)]])
        return RestingPoses(poses[chosen], costs[chosen])

    def _lowest_free_rises(self, on_floor: Array, object_height: Array, gap: float) -> Array:
        """For each pose, the least rise at which the object is clear; infinite if none was found."""
        sampling = RESTING_SAMPLING
        highest = max(float(self.max_rise(object_height)), sampling.min_rise_range_m) + gap + sampling.rise_slack_m
        rises: Array = np.full(len(on_floor), np.inf)
        blocked: np.ndarray = np.arange(len(on_floor))
        for rise in np.arange(gap + sampling.first_rise_m, highest, sampling.rise_step_m):
            raised = translated(on_floor[blocked], rise * UP)
            free = self.scene.solids.clearance(self.cloud, raised, gap, gap + 1e-4) > gap
            rises[blocked[free]] = rise
            blocked = blocked[~free]
            if np.isfinite(rises[: sampling.near_spots]).sum() >= sampling.kept_poses:
                break
        return rises

    def _crowding_costs(self, poses: Array) -> Array:
        margin = RESTING_COSTS.crowding_margin_m
        # Raised by the margin, the object is near only to what stands beside it.
        sideways = self.scene.solids.clearance(self.cloud, translated(poses, margin * UP), 0.0, margin)
        trespasses = self._reserved_solids.clearance(self.cloud, poses) <= 0
        reserved_costs = np.where(trespasses, RESTING_COSTS.in_reserved_space, 0.0)
        return np.asarray(RESTING_COSTS.crowded * (1 - sideways / margin) + reserved_costs)


def _divide_region(
    base: Array, region: PlacementRegion, item: SceneObject, later: Sequence[SceneObject]
) -> tuple[Array, list[SceneObject]]:
    """The aim, moved away from the robot's base if others are to follow, and a column of space to keep for them."""
    if not later:
        return region.aim, []
    sharing = REGION_SHARING
    edges = rotation_about("z", region.support.heading).T[:2]
    extents = np.ptp(region.cells @ edges.T, axis=0)
    outward = unit((region.aim - base) * HORIZONTAL)
    long_edge = edges[np.argmax(extents + sharing.radial_preference_m * np.abs(edges @ outward))]
    far_side = long_edge * np.sign(long_edge @ outward + 1e-9)

    own_radius = item.bounds.size[:2].min() / 2 + sharing.margin_m
    next_radius = later[0].bounds.size[:2].min() / 2 + sharing.margin_m
    edge_margin = own_radius - sharing.container_wall_slack_m if region.inside else sharing.edge_margin_m
    offset = min(next_radius, max(0.0, extents.max() / 2 - edge_margin))
    column_radius = next_radius - sharing.margin_m
    column = Shape("cylinder", Pose(), (column_radius, column_radius, sharing.reserved_half_height_m))
    reserved = SceneObject("", "", False, Pose(vector3(region.aim - own_radius * far_side)), (column,))
    return region.aim + offset * far_side, [reserved]


def _sample_spots(cells: Array, aim: Array) -> Array:
    """The aim and all cells that are near it, then ever fewer further off."""
    distances = np.linalg.norm((cells - aim)[:, :2], axis=1)
    ranks = np.unique(np.geomspace(1, len(cells), RESTING_SAMPLING.spot_samples).astype(int)) - 1
    spots = cells[cheapest_first(distances)[ranks]]
    if distances.min() >= RESTING_SAMPLING.max_aim_offset_m:
        return spots
    return np.vstack([np.append(aim[:2], spots[0, 2]), spots])
