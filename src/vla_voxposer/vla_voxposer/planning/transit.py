"""Transit planning: a free-space move between two poses, as tool poses that the arm can take and that hit nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vla_core.geometry import Array, Bounds, vector3
from vla_voxposer.planning.collision_model import NEARBY_IK_ITERATIONS, PlanningScene
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.poses import UP, make_poses, translated
from vla_voxposer.planning.value_maps import MotionConstraints, ValueMaps, Zone


class SearchSettings(NamedTuple):
    """The settings of one path search."""

    avoidance_weight: float
    rotation_span: tuple[float, float]  # the part of the way over which the tool turns


@dataclass(frozen=True)
class TransitLimits:
    """What a path must keep to, and how finely it is sampled."""

    clearance_m: float = 0.008  # of the hand and its load
    # A body that starts or ends nearer to something needs only a share of that clearance, less a slack.
    end_clearance_share: float = 0.8
    end_slack_m: float = 5e-4
    max_end_penetration_m: float = 0.02  # deeper is measured as this
    arm_end_slack_m: float = 0.002  # likewise for an arm that touches something at either end
    max_zone_entry_m: float = 0.01  # into a zone to avoid, beyond the depth at either end
    workspace_margin_m: float = 0.01
    via_rises_m: tuple[float, ...] = (0.08, 0.16)  # to a via point with room to turn
    position_step_m: float = 0.015  # between poses
    joint_step_rad: float = 0.12
    rotation_samples: int = 17  # in the rotation map


@dataclass(frozen=True)
class JointLimitSlowdown:
    """How an arm that is steered by its tool alone slows down, so that it does not overshoot into a joint limit."""

    margin_rad: float = 0.4  # with less, the speed falls in proportion
    min_share: float = 0.45
    min_total_share: float = 0.4  # of the speed in open space, together with the slowing near obstacles


class _IkPass(NamedTuple):
    rotation_weight_m_per_rad: float
    max_joint_step_rad: float  # between neighbouring poses; more is a change of IK branch


TRANSIT_LIMITS = TransitLimits()
JOINT_LIMIT_SLOWDOWN = JointLimitSlowdown()
_TURN_THROUGHOUT = SearchSettings(10.0, (0.0, 1.0))
_TURN_MIDWAY = SearchSettings(40.0, (0.2, 0.75))
_TURN_EARLY = SearchSettings(40.0, (0.0, 0.35))
_TURN_LATE = SearchSettings(40.0, (0.65, 1.0))
TRANSIT_SEARCHES = (_TURN_THROUGHOUT, _TURN_MIDWAY, _TURN_EARLY, _TURN_LATE)
# Where asking for orientations would spin the wrist, as it passes through straight, only the positions are kept.
_IK_PASSES = (_IkPass(0.05, 0.3), _IkPass(0.0, 0.6))


@dataclass(frozen=True, eq=False)
class Route:
    """A planned transit."""

    poses: Array  # of the tool, without the start
    speeds: Array  # m/s towards each pose
    maps: ValueMaps  # on which it, or its last segment, was found


def plan_transit(
    scene: PlanningScene, body: Array, joints: Array, goal: Array, goal_joints: Array, constraints: MotionConstraints
) -> Route | None:
    """From the pose at `joints` to `goal`, which `goal_joints` attain, for a cloud `body` in the tool frame."""
    direct = _Segment(scene, body, joints, goal, goal_joints, constraints).plan(TRANSIT_SEARCHES)
    return direct or _plan_with_via_point(scene, body, joints, goal, goal_joints, constraints)


def _plan_with_via_point(
    scene: PlanningScene, body: Array, joints: Array, goal: Array, goal_joints: Array, constraints: MotionConstraints
) -> Route | None:
    """Where there is no room to turn on the way, the tool rises above the middle, the start or the goal."""
    chain = scene.spec.chain
    middle_joints = (joints + goal_joints) / 2
    start, middle = chain.forward(np.array([joints, middle_joints]))
    for rise in TRANSIT_LIMITS.via_rises_m:
        for pose, seed in ((middle, middle_joints), (start, joints), (goal, goal_joints)):
            via = translated(pose, rise * UP)
            via_joints = chain.inverse(via, seed)
            if not scene.attains(via_joints, via):
                continue
            if scene.solids.clearance(body, via) <= 2 * TRANSIT_LIMITS.clearance_m:
                continue
            up = _Segment(scene, body, joints, via, via_joints, constraints).plan([_TURN_MIDWAY])
            if not up:
                continue
            down = _Segment(scene, body, via_joints, goal, goal_joints, constraints).plan([_TURN_MIDWAY, _TURN_EARLY])
            if down:
                return Route(np.concatenate([up.poses, down.poses]), np.append(up.speeds, down.speeds), down.maps)
    return None


class _Segment:
    """A move with no via point. Its path is searched for on value maps, and then checked against the exact shapes."""

    def __init__(
        self,
        scene: PlanningScene,
        body: Array,
        joints: Array,
        goal: Array,
        goal_joints: Array,
        constraints: MotionConstraints,
    ) -> None:
        self._scene = scene
        self._body = body
        self._joints = joints
        self._goal = goal
        self._goal_joints = goal_joints
        self._constraints = constraints
        self._start = scene.spec.chain.forward(joints)
        limits = TRANSIT_LIMITS
        at_ends = scene.solids.clearance(body, np.array([self._start, goal]), -limits.max_end_penetration_m).min()
        self._min_clearance = min(limits.clearance_m, limits.end_clearance_share * at_ends - limits.end_slack_m)
        arm_at_ends = scene.arm_clearance(np.array([joints, goal_joints])).min()
        self._min_arm_clearance = min(0.0, arm_at_ends - limits.arm_end_slack_m)

    def plan(self, searches: Sequence[SearchSettings]) -> Route | None:
        """The route of the first search whose path passes every check."""
        spec = self._scene.spec
        margin = TRANSIT_LIMITS.workspace_margin_m
        bounds = Bounds(vector3(np.add(spec.workspace.low, margin)), vector3(np.subtract(spec.workspace.high, margin)))
        interpolated = np.linspace(self._joints, self._goal_joints, TRANSIT_LIMITS.rotation_samples)
        rotations = spec.chain.forward(interpolated)[:, :3, :3]
        for search in searches:
            maps = ValueMaps(
                bounds=bounds,
                start=self._start[:3, 3],
                goal=self._goal[:3, 3],
                solids=self._scene.solids,
                body=self._body,
                rotations=rotations,
                rotation_span=search.rotation_span,
                base=spec.chain.base.xyz,
                constraints=self._constraints,
            )
            path = cheapest_path(maps, search.avoidance_weight)
            if path is None:
                continue
            if route := self._route_along(maps, path):
                return route
        return None

    def _route_along(self, maps: ValueMaps, path: Array) -> Route | None:
        chain = self._scene.spec.chain
        joint_travel = self._goal_joints - self._joints
        positions, rotation_shares = _resample(maps, path, np.abs(joint_travel).max())
        seeds = self._joints + rotation_shares[:, None] * joint_travel
        targets = make_poses(positions, chain.forward(seeds)[:, :3, :3])
        for ik_pass in _IK_PASSES:
            solved = chain.inverse(targets, seeds, NEARBY_IK_ITERATIONS, ik_pass.rotation_weight_m_per_rad)
            solved[0] = self._joints
            solved[-1] = self._goal_joints
            if np.abs(np.diff(solved, axis=0)).max() > ik_pass.max_joint_step_rad:
                continue
            poses = np.concatenate([chain.forward(solved[:-1]), self._goal[None]])
            midpoints = chain.forward((solved[1:] + solved[:-1]) / 2)
            checked = np.array([poses[1:], midpoints])
            clearances = self._scene.solids.clearance(self._body, checked, self._min_clearance).min(axis=0)
            if self._is_valid(poses[:, :3, 3], solved, clearances):
                return Route(poses[1:], self._speeds(maps, poses[1:, :3, 3], solved[1:], clearances), maps)
        return None

    def _is_valid(self, positions: Array, solved: Array, clearances: Array) -> bool:
        return bool(
            clearances.min() > self._min_clearance
            and self._scene.arm_clearance(solved).min() > self._min_arm_clearance
            and self._scene.spec.workspace.contains(positions[1:]).all()
            and not any(_enters(zone, positions) for zone in self._constraints.avoidance)
        )

    def _speeds(self, maps: ValueMaps, positions: Array, solved: Array, clearances: Array) -> Array:
        slowdown = JOINT_LIMIT_SLOWDOWN
        speeds = maps.velocity(positions, clearances)
        if self._scene.spec.chain.rest:  # only an arm that is steered by its tool has a rest posture
            margins = self._scene.joint_limit_margins(solved).min(axis=1)
            speeds *= np.clip(margins / slowdown.margin_rad, slowdown.min_share, 1)
        in_open_space = maps.velocity(positions, np.full(len(positions), np.inf))
        return np.maximum(speeds, slowdown.min_total_share * in_open_space)


def _enters(zone: Zone, positions: Array) -> bool:
    """Whether a path goes deeper into the zone than it has to for its ends."""
    depths = zone.depth(positions)
    return bool(depths.max() > max(0, depths[0], depths[-1]) + TRANSIT_LIMITS.max_zone_entry_m)


def _resample(maps: ValueMaps, path: Array, joint_travel: float) -> tuple[Array, Array]:
    """Positions, and the share of the rotation at each, in steps that are small in both."""
    eighths = np.arange(0, len(path) - 0.9, 1 / 8)  # indices up to and including the last
    fine = np.column_stack([np.interp(eighths, range(len(path)), coordinates) for coordinates in path.T])
    shares = np.maximum.accumulate(maps.rotation_share(fine))
    shares[0] = 0.0
    shares[-1] = 1.0
    position_steps = np.linalg.norm(np.diff(fine, axis=0), axis=1) / TRANSIT_LIMITS.position_step_m
    joint_steps = np.diff(shares) * joint_travel / TRANSIT_LIMITS.joint_step_rad
    steps_so_far = np.append(0, np.cumsum(np.maximum(position_steps, joint_steps) + 1e-6))  # strictly increasing
    samples = np.linspace(0, steps_so_far[-1], max(3, int(steps_so_far[-1]) + 2))
    positions = np.column_stack([np.interp(samples, steps_so_far, coordinates) for coordinates in fine.T])
    return positions, np.interp(samples, steps_so_far, shares)
