"""Grasp ranking: hand poses for an object's antipodal grasps that are collision-free and in reach, cheapest first."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_voxposer.grasping.antipodal_grasps import ANTIPODAL_SAMPLING, AntipodalGrasps, sample_antipodal_grasps
from vla_voxposer.planning.body_points import hand_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import (
    EVERY_90_DEG,
    UP,
    angle_between,
    make_poses,
    outward_direction,
    pose_distance,
    rotation_about,
    tool_tilt,
    transform_each,
    unit,
)
from vla_voxposer.planning.ranking import cheapest_first, cost_key
from vla_voxposer.planning.retreat import plan_retreat

TaskCost = Callable[
    [SceneObject, AntipodalGrasps], Array
]  # how badly each grasp serves the task; infinite if not at all
GraspSampler = Callable[[SceneObject, float], AntipodalGrasps]  # given the gripper's greatest width
GraspFilter = Callable[[Array, Array], bool]  # given a tool pose, and the hand's cloud in the tool frame


@dataclass(frozen=True)
class GraspCosts:
    """Weights of the terms of a grasp's cost, which has no unit."""

    # The contacts.
    contact_angle_per_rad: float = 1.2
    full_width: float = 0.6  # for an object as wide as the hand opens, falling quadratically
    no_finger_gap: float = 3.0  # likewise, falling linearly to 0 at the tight gap: a measured width may be too small
    bare_pads: float = 1.2  # if no part of the pads touches, in proportion to the part that does not
    bare_distance_m: float = 0.007  # from the object, at which a point of a pad counts as wholly bare
    # The grasp's offset from the centroid, for carrying.
    offset_per_m: float = 3.0
    swing_lever_per_m: float = 6.0  # of the lever with which gravity turns the object about the closing axis
    below_centroid_per_m: float = 6.0
    # The direction of approach.
    tilt_per_rad: float = 0.3  # from straight down
    sideways: float = 0.25  # for pointing square across the line from the robot's base
    inward: float = 0.5  # for pointing straight back at the base
    rotation_per_rad: float = 0.1  # from the tool's present orientation
    # The surroundings.
    tight: float = 0.5  # at no clearance, falling linearly to 0 at `GraspLimits.ample_clearance_m`
    narrow_opening: float = 0.15  # if the fingers cannot open to nearly their ample gap
    failed_before: float = 0.6  # for each similar grasp that has failed
    easy_posture: float = 0.12  # a posture cost that no later grasp is likely to beat


@dataclass(frozen=True)
class GraspLimits:
    """Thresholds of the search for grasps."""

    ample_finger_gap_m: float = 0.014  # between an open finger and the object
    tight_finger_gap_m: float = 0.007  # tried if the hand is cramped with the ample one
    cramped_clearance_m: float = 0.003
    min_clearance_gain_m: float = 5e-4  # for the tight gap to be preferred
    opening_step_m: float = 0.005  # for a gripper that has no step of its own
    min_clearance_m: float = 0.001  # fingertips must come this near a table to take a pen
    min_tip_height_m: float = 0.0015  # over the object's base
    max_back_off_m: float = 0.003
    ample_clearance_m: float = 0.01
    max_upward_sine: float = 0.05  # of the approach
    min_vertical_cosine: float = 0.99  # for a closing axis to count as vertical
    similar_within_m: float = 0.03  # in `pose_distance`
    batch_size: int = 1500  # of poses that are checked for collisions together
    max_withheld: int = 5  # feasible grasps that wait for a cheaper one to turn up


GRASP_COSTS = GraspCosts()
GRASP_LIMITS = GraspLimits()
APPROACH_ANGLES_RAD = np.radians(np.arange(-90, 91, 15))  # about the closing axis


@dataclass(frozen=True, eq=False)
class Grasp:
    """A feasible pose of the hand on an object, with the straight line by which it gets there."""

    pose: Array
    joints: Array
    opening: float  # m, on the way in; 0 for a closed hand that pushes
    retreat: Array  # poses from here to where the approach starts
    cost: float


@dataclass(frozen=True, eq=False)
class _GraspPoses:
    """Tool poses that have not yet been checked for collisions or reach."""

    poses: Array
    widths: Array  # m, of the object between the pads
    costs: Array

    def select(self, rows: np.ndarray) -> "_GraspPoses":
        return _GraspPoses(self.poses[rows], self.widths[rows], self.costs[rows])


def carrying_cost(item: SceneObject, grasps: AntipodalGrasps) -> Array:
    """Far from its centroid an object hangs badly, and worst where it can swing about the closing axis."""
    to_centroid = item.centroid - grasps.centres
    swing_levers = np.abs(np.einsum("ni,ni->n", np.cross(to_centroid, UP), grasps.axes))
    return np.asarray(
        GRASP_COSTS.offset_per_m * np.linalg.norm(to_centroid, axis=1)
        + GRASP_COSTS.swing_lever_per_m * swing_levers
        + GRASP_COSTS.below_centroid_per_m * np.maximum(to_centroid[:, 2], 0)
    )


def ranked_grasps(
    scene: PlanningScene,
    item: SceneObject,
    joints: Array,
    task_cost: TaskCost = carrying_cost,
    failed: Iterable[Array] = (),
    is_useful: GraspFilter | None = None,
    sample: GraspSampler = sample_antipodal_grasps,
) -> Iterator[Grasp]:
    """Feasible grasps, about the cheapest first and no two alike. The costly checks run only as grasps are asked for.

    The arm is at `joints`. `failed` are the poses of earlier attempts. `is_useful` is a quick test of whether a
    grasp allows what comes after it.
    """
    candidates = _grasp_poses(scene.spec, item, sample(item, scene.spec.gripper.max_width), joints, task_cost)
    costs = candidates.costs
    for pose in failed:
        costs = costs + np.where(_similar(candidates.poses, pose), GRASP_COSTS.failed_before, 0.0)
    candidates = _GraspPoses(candidates.poses, candidates.widths, costs)

    # A posture's cost is known only after inverse kinematics, so a costly grasp waits for a few more to be solved.
    withheld: list[Grasp] = []
    for grasp, cost_without_posture in _feasible_grasps(scene, item, joints, candidates, is_useful):
        withheld.append(grasp)
        withheld.sort(key=lambda each: cost_key(each.cost))
        hard_to_beat = cost_without_posture + GRASP_COSTS.easy_posture
        while withheld and (withheld[0].cost < hard_to_beat or len(withheld) > GRASP_LIMITS.max_withheld):
            yield withheld.pop(0)
    yield from withheld


def opening_for(spec: RobotSpec, width: Array | float, finger_gap: float) -> Array:
    """The least opening, in the gripper's steps, that leaves a gap on each side of an object; or else its widest."""
    step = spec.action_space.gripper_step or GRASP_LIMITS.opening_step_m
    needed = width + 2 * max(finger_gap, ANTIPODAL_SAMPLING.finger_clearance_m)
    return np.asarray(np.minimum(np.ceil(needed / step) * step, spec.gripper.max_width).round(4))


def _grasp_poses(
    spec: RobotSpec, item: SceneObject, grasps: AntipodalGrasps, joints: Array, task_cost: TaskCost
) -> _GraspPoses:
    """Each antipodal grasp with the hand either way round and at each angle of approach, costed without obstacles."""
    weights = GRASP_COSTS
    outward = outward_direction(spec, item.centroid)
    sources, closing, approach = _hand_axes(grasps.axes, item.heading, outward)
    # The pads hold just behind the fingertips, which lets them take flat things off a table.
    positions = grasps.centres[sources] - spec.gripper.finger.high[2] / 2 * approach
    positions -= _back_off(spec, item, positions, approach)[:, None] * approach
    poses = make_poses(positions, np.stack([np.cross(closing, approach), closing, approach], axis=-1))
    widths = grasps.widths[sources]

    finger_gaps = (spec.gripper.max_width - grasps.widths) / 2
    contact_costs = (
        weights.contact_angle_per_rad * grasps.contact_angles
        + weights.full_width * (grasps.widths / spec.gripper.max_width) ** 2
        + weights.no_finger_gap * np.maximum(0, 1 - finger_gaps / GRASP_LIMITS.tight_finger_gap_m)
        + task_cost(item, grasps)
    )
    tilt_costs = weights.tilt_per_rad * tool_tilt(poses)
    sideways_costs = weights.sideways * np.abs(approach @ np.cross(UP, outward))
    rotation_costs = weights.rotation_per_rad * angle_between(poses, spec.chain.forward(joints))
    inward_costs = weights.inward * np.maximum(0, -approach @ outward)
    costs = contact_costs[sources] + tilt_costs + sideways_costs + (rotation_costs + inward_costs)

    possible = (
        (approach[:, 2] < GRASP_LIMITS.max_upward_sine)
        & spec.workspace.contains(poses[:, :3, 3])
        & np.isfinite(costs)
        & (widths > spec.gripper.min_width)
    )
    return _GraspPoses(poses, widths, costs).select(possible)


def _back_off(spec: RobotSpec, item: SceneObject, positions: Array, approach: Array) -> Array:
    """How far the hand stays back along its approach, so that the fingertips clear what a flat object lies on."""
    tip_heights = positions[:, 2] + spec.gripper.finger.high[2] * approach[:, 2] - item.bounds.low[2]
    return np.clip(GRASP_LIMITS.min_tip_height_m - tip_heights, 0, GRASP_LIMITS.max_back_off_m)


def _hand_axes(axes: Array, heading: float, outward: Array) -> tuple[np.ndarray, Array, Array]:
    """For each pose: the index of its antipodal grasp, the tool's y axis (closing) and its z axis (approach)."""
    sources = np.repeat(np.arange(len(axes)), 2)
    closing = axes[sources] * np.resize([1, -1], len(sources))[:, None]
    # The approach swings from the nearest to straight down, or for a vertical closing axis from straight ahead.
    edges = rotation_about("z", heading + EVERY_90_DEG)[:, :, 0]
    ahead = edges[np.argmax(edges @ outward)]
    central = np.where(np.abs(closing[:, 2:]) > GRASP_LIMITS.min_vertical_cosine, ahead, -UP)
    central = unit(central - closing * np.sum(central * closing, axis=1, keepdims=True))
    lateral = np.cross(closing, central)
    angles = APPROACH_ANGLES_RAD
    approach = np.cos(angles)[:, None] * central[:, None] + np.sin(angles)[:, None] * lateral[:, None]
    return np.repeat(sources, len(angles)), np.repeat(closing, len(angles), axis=0), approach.reshape(-1, 3)


def _feasible_grasps(
    scene: PlanningScene, item: SceneObject, joints: Array, candidates: _GraspPoses, is_useful: GraspFilter | None
) -> Iterator[tuple[Grasp, float]]:
    """Grasps with their costs before that of the posture, in the order of those costs within each batch.

    A pose that is tried rules out its neighbours: the more of them, the further it got.
    """
    similar_within = GRASP_LIMITS.similar_within_m
    batch_size = GRASP_LIMITS.batch_size
    item_solids = Solids([item])
    found: list[Array] = []
    order = cheapest_first(candidates.costs)
    for rows in np.split(order, range(batch_size, len(order), batch_size)):
        batch, openings = _collision_free(scene, item_solids, candidates.select(rows))
        untried = np.ones(len(batch.poses), bool)
        for pose in found:
            untried &= ~_similar(batch.poses, pose)
        for index in cheapest_first(batch.costs):
            if not untried[index]:
                continue
            pose = batch.poses[index]
            opening = float(openings[index])
            hand = hand_cloud(scene.spec.gripper, opening)
            if is_useful and not is_useful(pose, hand):
                untried &= ~_similar(batch.poses, pose, similar_within / 2)
                continue
            solved = scene.solve_pose(pose, joints)
            retreat = None if solved is None else plan_retreat(scene, hand, pose, solved, -pose[:3, 2])
            if solved is None or retreat is None:
                untried &= ~_similar(batch.poses, pose, similar_within / 3)
                continue
            untried &= ~_similar(batch.poses, pose)
            found.append(pose)
            cost = float(batch.costs[index])
            yield Grasp(pose, solved, opening, retreat, cost + scene.posture_cost(joints, solved)), cost


def _collision_free(scene: PlanningScene, item_solids: Solids, batch: _GraspPoses) -> tuple[_GraspPoses, Array]:
    """The poses at which the open hand hits nothing, with the costs of their surroundings added, and the openings."""
    openings, clearances = _best_openings(scene, batch.poses, batch.widths)
    free = clearances > GRASP_LIMITS.min_clearance_m
    batch, openings, clearances = batch.select(free), openings[free], clearances[free]
    narrow = openings - batch.widths < 1.9 * GRASP_LIMITS.ample_finger_gap_m  # both gaps, with a tolerance
    costs = (
        batch.costs
        + GRASP_COSTS.tight * (1 - clearances / GRASP_LIMITS.ample_clearance_m)
        + GRASP_COSTS.bare_pads * _bare_pad_share(scene.spec, item_solids, batch.poses, batch.widths)
        + np.where(narrow, GRASP_COSTS.narrow_opening, 0.0)
    )
    return _GraspPoses(batch.poses, batch.widths, costs), openings


def _best_openings(scene: PlanningScene, poses: Array, widths: Array) -> tuple[Array, Array]:
    """The opening that leaves the hand the most clearance at each pose, and that clearance."""
    limits = GRASP_LIMITS
    best_openings = np.zeros(len(poses))
    best_clearances = np.zeros(len(poses))
    for finger_gap in (limits.ample_finger_gap_m, limits.tight_finger_gap_m):
        openings = opening_for(scene.spec, widths, finger_gap)
        cramped = best_clearances < limits.cramped_clearance_m
        for opening in np.unique(openings[cramped]):
            rows = np.flatnonzero(cramped & (openings == opening))
            hand = hand_cloud(scene.spec.gripper, float(opening))
            clearances = scene.solids.clearance(hand, poses[rows], limits.min_clearance_m, limits.ample_clearance_m)
            better = clearances > best_clearances[rows] + limits.min_clearance_gain_m
            best_openings[rows[better]] = opening
            best_clearances[rows[better]] = clearances[better]
    return best_openings, best_clearances


def _bare_pad_share(spec: RobotSpec, item_solids: Solids, poses: Array, widths: Array) -> Array:
    """The share of the closed pads, and of a margin behind them, that would hold nothing."""
    half_breadth, _, tip = spec.gripper.finger.high
    across_pad = [-0.6 * half_breadth, 0.6 * half_breadth]
    along_pad = tip * np.array([0.8, 0.2, -0.5, -1.2])
    x, side, z = np.meshgrid(across_pad, [-0.5, 0.5], along_pad)
    pad_points = np.stack(np.broadcast_arrays(x.ravel(), widths[:, None] * side.ravel(), z.ravel()), axis=-1)
    distances = item_solids.distance(transform_each(poses, pad_points))
    return np.asarray(np.clip(distances / GRASP_COSTS.bare_distance_m, 0, 1).mean(axis=1))


def _similar(poses: Array, pose: Array, within: float = GRASP_LIMITS.similar_within_m) -> np.ndarray:
    return pose_distance(poses, pose) < within
