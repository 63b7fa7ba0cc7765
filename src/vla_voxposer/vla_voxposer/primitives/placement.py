"""Placement sampling: collision-free release poses of the hand on a support, cheapest first.

`placement_orientations` proposes rotations of the object, `resting_poses` finds where it can rest in each, and this
module fits the hand round it there, with inverse kinematics and a straight line of entry.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from vla_core.geometry import Array
from vla_voxposer.planning.poses import (
    HORIZONTAL,
    UP,
    angle_between,
    rotation_about,
    tool_tilt,
    transform_points,
    translated,
    unit,
)
from vla_voxposer.planning.ranking import cheapest_first, cost_key
from vla_voxposer.planning.retreat import RETREAT_LIMITS, plan_retreat, retreat_directions
from vla_voxposer.primitives.placement_orientations import OrientationSampler, OrientationTier
from vla_voxposer.primitives.resting_poses import AMPLE_GAP_M, TIGHT_GAP_M, RestingPoseSampler

# As a gap, this lets the load scrape by on its way in. It is for a load that is in the hand and has no other way.
SCRAPING_GAP_M = 0.0015


@dataclass(frozen=True)
class PlacementCosts:
    """Weights of the terms of a release's cost, which has no unit. Those of its resting pose and posture are added."""

    # The orientation.
    tip_per_rad: float = 1.5  # of the object, from how it should rest
    rotation_per_rad: float = 0.12  # from how it is held now
    tool_tilt_per_rad: float = 0.2  # from straight down
    inward: float = 0.6  # times the part of the tool's axis that points back at the base, beyond the free part
    free_inward: float = 0.3
    # The release.
    drop_per_m: float = 5.0
    tight_hand: float = 0.4  # at no clearance, falling linearly to 0 over the margin
    hand_margin_m: float = 0.012
    # The line of entry.
    slanted_entry: float = 0.3  # for a line square to the preferred one
    tight_entry: float = 0.3  # at no clearance, falling linearly to 0 over the margin
    entry_margin_m: float = 0.008
    good_enough: float = 0.7  # beyond its orientation's cost; under this, no other orientation is tried first


@dataclass(frozen=True)
class PlacementLimits:
    """Thresholds and budgets of the search for releases."""

    max_upward_sine: float = 0.2  # of the tool's axis
    max_drop_m: float = 0.008
    max_drop_into_container_m: float = 0.1
    drop_step_m: float = 0.01
    reach_probe_m: float = 0.03  # above the aim and towards the base, where reach is first checked
    min_upright_cosine: float = 0.999  # an object this upright is taken to pass a container's mouth
    covered_entry_slope: float = 0.03  # under a shelf, the entry is level but for this
    entry_overshoot_m: float = 0.01  # beyond the box round a container
    max_entry_length_m: float = 0.25
    max_orientations: int = 78  # of a tier, for which resting poses are sought
    max_resting_orientations: int = 26  # of those that have any, to which the hand is fitted
    compared_orientations: int = 3  # after the first that gives a release
    best_poses: int = 4  # for each orientation, inverse kinematics is solved for these and a spread of the rest
    spread_poses: int = 6
    max_entries: int = 2  # of those in reach, for which a line of entry is sought


PLACEMENT_COSTS = PlacementCosts()
PLACEMENT_LIMITS = PlacementLimits()


@dataclass(frozen=True, eq=False)
class Release:
    """A feasible pose of the hand in which to let go, with the straight line by which it gets there."""

    pose: Array
    joints: Array
    retreat: Array  # poses from here back to where the entry starts
    cost: float


@dataclass(frozen=True, eq=False)
class _ReleaseQuery:
    in_hand: Array  # the object's pose in the tool frame
    tool_in_object: Array  # its inverse
    hand: Array  # a cloud in the tool frame
    load: Array  # likewise
    joints: Array  # at which the arm holds the object
    gap: float  # m


class PlacementSampler:
    """Finds releases of one object in one region, for any grasp of the object.

    `wall_error_m` is how far a container's walls may be from its shapes. With the ample gap, the hand allows for it.
    """

    def __init__(self, resting: RestingPoseSampler, wall_error_m: float = 0.0) -> None:
        self._resting = resting
        self._wall_error_m = wall_error_m if resting.in_open_container else 0.0
        self._scene = resting.scene
        self._region = resting.region
        self._orientations = OrientationSampler(resting)

    def releases(self, in_hand: Array, hand: Array, joints: Array, gap: float = AMPLE_GAP_M) -> Iterator[Release]:
        """About the cheapest first. `in_hand` is the object's pose in the tool frame, and `joints` hold it now."""
        load = transform_points(in_hand, self._resting.cloud)
        query = _ReleaseQuery(in_hand, np.linalg.inv(in_hand), hand, load, joints, gap)
        held = self._scene.spec.chain.forward(joints)[:3, :3] @ in_hand[:3, :3]
        for tier in self._orientations.tiers(held, in_hand[:3, :3]):
            yield from self._releases_of_tier(tier, held, query)

    def may_fit(self, in_hand: Array, hand: Array) -> bool:
        """A quick test of a grasp: whether, under a shelf, the hand has room in any of the object's likeliest poses."""
        if not self._region.covered:
            return True
        tools = self._likeliest_poses @ np.linalg.inv(in_hand)
        clearances = self._scene.solids.clearance(hand, tools, TIGHT_GAP_M / 2, TIGHT_GAP_M)
        return bool((clearances > TIGHT_GAP_M / 2).any())

    @cached_property
    def _likeliest_poses(self) -> Array:
        rotations = np.concatenate([tier.rotations for tier in self._orientations.untipped_tiers()])
        return np.concatenate([self._resting.sample(rotation, TIGHT_GAP_M).poses[::2] for rotation in rotations])

    def _releases_of_tier(self, tier: OrientationTier, held: Array, query: _ReleaseQuery) -> Iterator[Release]:
        """A release that is not good enough is withheld until a few more orientations have been tried."""
        withheld: list[Release] = []
        compared = 0
        for rotation, orientation_cost in self._ranked_orientations(tier, held, query):
            if release := self._best_release(rotation, query):
                withheld.append(replace(release, cost=release.cost + orientation_cost))
                withheld.sort(key=lambda each: cost_key(each.cost))
            if not withheld:
                continue
            compared += 1
            good_enough = withheld[0].cost - orientation_cost < PLACEMENT_COSTS.good_enough
            if good_enough or compared > PLACEMENT_LIMITS.compared_orientations:
                yield withheld.pop(0)
                compared = 0
        yield from withheld

    def _ranked_orientations(
        self, tier: OrientationTier, held: Array, query: _ReleaseQuery
    ) -> Iterator[tuple[Array, float]]:
        """The tier's rotations that pass the quick checks and in which the object can rest, with their costs."""
        limits = PLACEMENT_LIMITS
        tools = self._resting.touching_floor(tier.rotations, self._resting.aim[None])[:, 0] @ query.tool_in_object
        costs = self._orientation_costs(tier, held, tools)
        promising = np.flatnonzero(tools[:, 2, 2] < limits.max_upward_sine)
        promising = promising[self._roughly_feasible(tools[promising], query)]
        ranked = promising[cheapest_first(costs[promising])][: limits.max_orientations]
        can_rest = (index for index in ranked if len(self._resting.sample(tier.rotations[index], query.gap).poses))
        for index in islice(can_rest, limits.max_resting_orientations):
            yield tier.rotations[index], costs[index]

    def _orientation_costs(self, tier: OrientationTier, held: Array, tools: Array) -> Array:
        weights = PLACEMENT_COSTS
        outward = unit(self._resting.aim - self._scene.spec.chain.base.xyz)[:2]
        inwardness = -np.sum(tools[:, :2, 2] * outward, axis=1)
        return np.asarray(
            weights.tip_per_rad * tier.tip_angles
            + weights.rotation_per_rad * angle_between(tier.rotations, held)
            + weights.tool_tilt_per_rad * tool_tilt(tools)
            + weights.inward * np.maximum(0, inwardness - weights.free_inward)
        )

    def _roughly_feasible(self, tools: Array, query: _ReleaseQuery) -> np.ndarray:
        """For tool poses at the aim: whether the load passes a container's mouth, and the arm gets near."""
        probe = PLACEMENT_LIMITS.reach_probe_m
        feasible: np.ndarray = np.ones(len(tools), bool)
        rises: Array = np.full(len(tools), probe)
        if self._resting.in_open_container:
            sparse_load = transform_points(tools @ query.in_hand, self._resting.cloud[::8])
            rises = self._resting.max_rise(np.ptp(sparse_load[..., 2], axis=1))
            feasible = self._passes_mouth(tools, rises, query)
        if feasible.any():
            towards_base = unit(self._scene.spec.chain.base.xyz - self._resting.aim) * (probe, probe, 0)
            probes = translated(tools, towards_base + rises[:, None] * UP)[feasible]
            solved, _ = self._scene.solve_ik(probes, query.joints)
            feasible[feasible] = self._scene.attains(solved, probes)
        return feasible

    def _passes_mouth(self, tools: Array, rises: Array, query: _ReleaseQuery) -> np.ndarray:
        resting = self._resting
        at_mouth = translated(tools, rises[:, None] * UP) @ query.in_hand
        clear = resting.support_solids.clearance(resting.cloud, at_mouth, query.gap, 2 * query.gap) > query.gap
        uprightness = tools[:, 2, :3] @ query.in_hand[:3, :3] @ resting.upright[2]
        return np.asarray(clear | (uprightness > PLACEMENT_LIMITS.min_upright_cosine))

    def _best_release(self, rotation: Array, query: _ReleaseQuery) -> Release | None:
        """For one rotation of the object. Its cost lacks that of the orientation."""
        poses, costs = self._collision_free_tools(rotation, query)
        if not len(poses):
            return None
        solved, reachable = self._scene.solve_ik(poses, query.joints)
        for index in np.flatnonzero(reachable)[: PLACEMENT_LIMITS.max_entries]:
            if release := self._with_entry(poses[index], solved[index], costs[index], query):
                return release
        return None

    def _collision_free_tools(self, rotation: Array, query: _ReleaseQuery) -> tuple[Array, Array]:
        """A few tool poses and their costs, cheapest first. A hand with no room at the bottom lets go from higher."""
        weights = PLACEMENT_COSTS
        limits = PLACEMENT_LIMITS
        solids = self._scene.solids
        resting = self._resting.sample(rotation, query.gap)
        max_drop = limits.max_drop_into_container_m if self._resting.in_open_container else limits.max_drop_m
        drops = np.arange(0, max_drop + 1e-4, limits.drop_step_m)
        offsets = drops[:, None] * UP
        min_clearance = query.gap / 2

        # These arrays have a row for each resting pose, and a column for each drop.
        tools = translated((resting.poses @ query.tool_in_object)[:, None], offsets)
        error = self._wall_error_m if query.gap == AMPLE_GAP_M else 0.0
        hand_clearances = solids.clearance(query.hand, tools, min_clearance + error, weights.hand_margin_m + error)
        hand_clearances -= error
        fall_paths = translated(resting.poses[:, None], offsets)
        fall_clearances = solids.along(self._resting.cloud, fall_paths, min_clearance, query.gap)
        costs = (
            resting.costs[:, None]
            + weights.drop_per_m * drops
            + weights.tight_hand * (1 - hand_clearances / weights.hand_margin_m)
        )
        free = (hand_clearances > min_clearance) & (fall_clearances > min_clearance)

        order = cheapest_first(costs[free])
        stride = max(1, len(order) // limits.spread_poses)
        chosen = np.concatenate([order[: limits.best_poses], order[limits.best_poses :: stride]])
        return tools[free][chosen], costs[free][chosen]

    def _with_entry(self, pose: Array, joints: Array, cost: float, query: _ReleaseQuery) -> Release | None:
        """The release at a pose, if the hand and its load can get there in a straight line."""
        weights = PLACEMENT_COSTS
        body = np.vstack([query.load, query.hand])
        preferred = self._preferred_retreat(pose)
        min_lengths = self._entry_lengths(transform_points(pose, query.load), retreat_directions(preferred))
        min_clearance = query.gap / 2 if query.gap > SCRAPING_GAP_M else -2 * query.gap
        retreat = plan_retreat(self._scene, body, pose, joints, preferred, min_lengths, min_clearance)
        if retreat is None:
            return None
        if not self._region.covered:
            alignment = unit(retreat[-1, :3, 3] - pose[:3, 3]) @ unit(preferred)
            cost += weights.slanted_entry * float(1 - alignment)
        narrowest = self._scene.solids.along(body, retreat[1:], 0.0, weights.entry_margin_m).min()
        cost += weights.tight_entry * (1 - narrowest / weights.entry_margin_m)
        cost += self._scene.posture_cost(query.joints, joints)
        return Release(pose, joints, retreat, float(cost))

    def _preferred_retreat(self, pose: Array) -> Array:
        if self._resting.on_slope:
            return self._region.normal
        if self._region.covered:
            return unit(-pose[:3, 2] * HORIZONTAL) + PLACEMENT_LIMITS.covered_entry_slope * UP
        return UP

    def _entry_lengths(self, load: Array, directions: Array) -> Array:
        """How far the load, as points in the world, must go in each direction to leave the box round its container."""
        support = self._region.support
        if support.is_furniture or self._resting.on_slope:
            return np.full(len(directions), RETREAT_LIMITS.min_length_m)
        frame = rotation_about("z", support.heading)
        outline, load, directions = support.outline @ frame, load @ frame, directions @ frame
        forwards = outline.max(axis=0) - load.min(axis=0)
        backwards = load.max(axis=0) - outline.min(axis=0)
        along_axes = np.where(directions > 0, forwards, backwards) + PLACEMENT_LIMITS.entry_overshoot_m
        lengths = (along_axes / np.maximum(np.abs(directions), 1e-6)).min(axis=1)
        return np.asarray(np.clip(lengths, RETREAT_LIMITS.min_length_m, PLACEMENT_LIMITS.max_entry_length_m))
