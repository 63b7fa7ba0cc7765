"""Retreat planning: a collision-free straight line from a tight pose to open space. Reversed, it is the approach."""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_voxposer.planning.collision_model import NEARBY_IK_ITERATIONS, PlanningScene
from vla_voxposer.planning.poses import EVERY_45_DEG, UP, angle_from_cosine, rotation_about, translated, unit
from vla_voxposer.planning.ranking import COST_DECIMALS


@dataclass(frozen=True)
class RetreatLimits:
    """How long a retreat is, and how it is checked."""

    min_length_m: float = 0.042  # unless the caller gives another
    max_extension_m: float = 0.09  # past the least length, in search of open space
    open_clearance_m: float = 0.018  # at which the tight spot has been left
    min_clearance_m: float = 0.001  # unless the caller gives another
    start_slack_m: float = 5e-4  # a body that starts with less than that may lose this much more
    max_start_penetration_m: float = 0.02  # deeper is measured as this
    step_m: float = 0.006  # between collision checks
    coarse_shares: tuple[float, ...] = (0.15, 0.4, 0.7, 1.0)  # of the least length, checked first to reject quickly
    reach_checks: int = 4  # of inverse kinematics, over the extension
    max_joint_travel_rad: float = 1.2


@dataclass(frozen=True)
class RetreatCosts:
    """Weights that choose between the free directions."""

    near_miss_m: float = 0.007  # the narrowest spot costs 1 at no clearance, and 0 from here on
    tight_start_m: float = 0.008  # clearance that never falls under the start's is credited as if it began here
    tight_end: float = 0.5  # at no clearance, falling linearly to 0 in open space
    deviation_per_rad: float = 0.35  # from the preferred direction
    good_enough: float = 0.45  # if the preferred direction costs no more, no other is tried


RETREAT_LIMITS = RetreatLimits()
RETREAT_COSTS = RetreatCosts()
_SIDEWAYS = rotation_about("z", EVERY_45_DEG)[:, :, 0]
_FALLBACK_DIRECTIONS = np.vstack(
    [UP, *(np.cos(slant) * UP + np.sin(slant) * _SIDEWAYS for slant in np.radians([15, 35, 60, 88]))]
)


def retreat_directions(preferred: Array) -> Array:
    """The unit vectors that `plan_retreat` tries: the preferred one, then a fan from straight up to nearly level."""
    return np.vstack([unit(preferred), _FALLBACK_DIRECTIONS])


def plan_retreat(
    scene: PlanningScene,
    body: Array,
    pose: Array,
    joints: Array,
    preferred: Array,
    min_lengths: Array | float = RETREAT_LIMITS.min_length_m,
    min_clearance: float = RETREAT_LIMITS.min_clearance_m,
) -> Array | None:
    """Tool poses on a free straight line away from `pose`, as near the preferred direction as will do.

    `body` is a cloud in the tool frame, and `joints` attain `pose`. `min_lengths` is one length, or one for each of
    `retreat_directions(preferred)`.
    """
    limits = RETREAT_LIMITS
    directions = retreat_directions(preferred)
    lengths = np.broadcast_to(min_lengths, len(directions))
    at_start = float(scene.solids.clearance(body, pose, -limits.max_start_penetration_m, limits.open_clearance_m))
    search = _LineSearch(scene, body, pose, joints, at_start, min(min_clearance, at_start - limits.start_slack_m))
    lines = search.free_lines(directions[:1], lengths[:1])
    if not lines or lines[0].cost > RETREAT_COSTS.good_enough:
        lines += search.free_lines(directions[1:], lengths[1:])
    if not lines:
        return None
    headings = unit(np.array([line.poses[-1, :3, 3] for line in lines]) - pose[:3, 3])
    deviations = angle_from_cosine(headings @ directions[0])
    costs = np.array([line.cost for line in lines]) + RETREAT_COSTS.deviation_per_rad * deviations
    return lines[int(costs.round(COST_DECIMALS).argmin())].poses


@dataclass(frozen=True, eq=False)
class _RetreatLine:
    poses: Array
    cost: float  # for how tight it is


@dataclass(frozen=True, eq=False)
class _LineSearch:
    """Checks straight lines that all start at one pose."""

    scene: PlanningScene
    body: Array
    pose: Array
    joints: Array
    start_clearance: float  # m
    min_clearance: float  # m

    def free_lines(self, directions: Array, min_lengths: Array) -> list[_RetreatLine]:
        """Those that are free and in reach for at least their length."""
        limits = RETREAT_LIMITS
        stops = min_lengths[:, None] + np.linspace(0, limits.max_extension_m, limits.reach_checks)
        coarse_poses = self._poses_at(directions, min_lengths[:, None] * limits.coarse_shares)
        coarse = self.scene.solids.along(self.body, coarse_poses, self.min_clearance, self.min_clearance + 1e-4)
        promising = coarse[:, -1] > self.min_clearance
        reachable_counts = self._count_reachable(self._poses_at(directions, stops)[promising])
        lines = (
            self._line(direction, distances[0], distances[count - 1])
            for direction, distances, count in zip(
                directions[promising], stops[promising], reachable_counts, strict=True
            )
            if count
        )
        return [line for line in lines if line]

    def _poses_at(self, directions: Array, distances: Array) -> Array:
        """(directions, distances, 4, 4)."""
        return translated(self.pose, directions[:, None] * distances[..., None])

    def _count_reachable(self, poses: Array) -> np.ndarray:
        """For each row of poses, how many the arm reaches before the first that it does not."""
        solved = self.scene.spec.chain.inverse(poses, self.joints, iterations=NEARBY_IK_ITERATIONS)
        nearby = np.abs(solved - self.joints).max(axis=-1) < RETREAT_LIMITS.max_joint_travel_rad
        return np.asarray(np.cumprod(self.scene.can_pass_through(solved, poses) & nearby, axis=1).sum(axis=1))

    def _line(self, direction: Array, min_length: float, max_length: float) -> _RetreatLine | None:
        """The line up to its most open spot between the two lengths, or None if it collides before the first."""
        open_clearance = RETREAT_LIMITS.open_clearance_m
        min_steps = int(np.ceil(min_length / RETREAT_LIMITS.step_m))
        distances = min_length / min_steps * np.arange(1, min_steps * max_length / min_length + 1e-6)
        poses = translated(self.pose, direction * distances[:, None])
        clearances = self.scene.solids.along(self.body, poses[:min_steps], self.min_clearance, open_clearance)
        if self.min_clearance < clearances[-1] < open_clearance and len(poses) > min_steps:
            further = self.scene.solids.along(self.body, poses[min_steps:], self.min_clearance, open_clearance)
            clearances = np.append(clearances, further)
        if clearances[min_steps - 1] <= self.min_clearance:
            return None
        steps = min_steps + int(clearances[min_steps - 1 :].round(4).argmax())
        return _RetreatLine(poses[:steps], self._tightness_cost(clearances[:steps]))

    def _tightness_cost(self, clearances: Array) -> float:
        """Clearance that shrinks on the way is a near miss; clearance that only grows is as good as can be."""
        credit = max(0, RETREAT_COSTS.tight_start_m - self.start_clearance)
        credited = np.where(clearances >= self.start_clearance, clearances + credit, clearances)
        narrowest = min(clearances[-1], credited.min())
        near_miss = max(0.0, 1 - narrowest / RETREAT_COSTS.near_miss_m)
        return float(near_miss + RETREAT_COSTS.tight_end * (1 - clearances[-1] / RETREAT_LIMITS.open_clearance_m))
