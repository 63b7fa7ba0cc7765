"""Contact sampling for articulated parts: where a closed hand can push a drawer or door, or hook behind its handle."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_voxposer.grasping.grasp_ranking import Grasp
from vla_voxposer.motion_executor import SHORT_RETREAT_M
from vla_voxposer.planning.body_points import face_samples, fingers_cloud, hand_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import (
    DOWNWARD,
    EVERY_45_DEG,
    EVERY_90_DEG,
    UP,
    angle_between,
    make_poses,
    outward_direction,
    pose_distance,
    rotation_about,
    tool_tilt,
    translated,
    unit,
)
from vla_voxposer.planning.ranking import cheapest_first, first_occurrences
from vla_voxposer.planning.retreat import plan_retreat


@dataclass(frozen=True)
class LeverageCosts:
    """Weights for where a part is grasped or pushed, relative to its joint. Costs have no unit."""

    drawer_per_m: float = 3.0  # from its middle line
    knob_per_m: float = 8.0  # from its axis
    door_per_m: float = 3.0  # from the best lever
    best_door_lever: float = 0.75  # as a share of its width; nearer than a third to the hinge, it is not touched


@dataclass(frozen=True)
class FingertipCosts:
    """Weights of the other terms of a fingertip contact's cost."""

    below_top_per_m: float = 2.0
    tilt_per_rad: float = 0.25  # of the tool, from straight down
    rotation_per_rad: float = 0.1  # from its present orientation
    inward: float = 0.6  # times the part of the tool's axis that points back at the base, beyond the free part
    free_inward: float = 0.3
    slipping_off: float = 1.2  # times the share of the position errors with which the fingers would miss


@dataclass(frozen=True)
class FingertipSampling:
    """Which contacts are tried, and which of them are feasible."""

    min_facing_cosine: float = 0.8  # between a face's inward normal and the way that it moves
    cell_m: tuple[float, float, float] = (0.022, 0.022, 0.012)  # one point is kept in each
    max_points: int = 40
    hook_setbacks_m: tuple[float, ...] = (0.0, 0.003)
    hook_rises_m: tuple[float, ...] = (0.0, 0.002, 0.004)
    tilts_deg: tuple[float, ...] = (0, 20, 40, 60, 80)
    tip_tolerance_m: float = 1e-3  # points this near the foremost one touch together with it
    standoff_m: float = 0.003  # from the face, at the start
    min_clearance_m: float = 0.001
    engagement_travel_m: float = 0.009  # within which the fingers must have met the part
    min_engagement_m: float = 5e-4  # into it, by then
    position_error_m: float = 0.004
    similar_within_m: float = 0.04  # in `pose_distance`


LEVERAGE_COSTS = LeverageCosts()
FINGERTIP_COSTS = FingertipCosts()
FINGERTIP_SAMPLING = FingertipSampling()


@dataclass(frozen=True, eq=False)
class _ContactPoints:
    """Points of a part that can be pushed on, one to a row."""

    positions: Array
    normals: Array
    directions: Array  # in which they are to move
    costs: Array


def fingertip_contacts(
    scene: PlanningScene, part: SceneObject, joints: Array, joint_sign: float, hooking: bool
) -> Iterator[Grasp]:
    """Feasible poses of the closed hand, about the cheapest first. `joint_sign` says which way the joint is to go.

    With `hooking`, a fingertip that is too thick for the gap behind a handle may still wedge into it.
    """
    sampling = FINGERTIP_SAMPLING
    spec = scene.spec
    points = _contact_points(part, joint_sign)
    if not len(points.positions):
        return
    if hooking:
        points = _with_hook_offsets(points)
    poses, directions, costs = _hand_poses(spec, part, points, joints)

    hand = hand_cloud(spec.gripper, 0.0)
    clearances = scene.solids.clearance(hand, poses, sampling.min_clearance_m, 2 * sampling.min_clearance_m)
    free = (clearances > sampling.min_clearance_m) & spec.workspace.contains(poses[:, :3, 3])
    poses, directions, costs = poses[free], directions[free], costs[free]
    engages = _engages(spec, part, poses, directions)
    costs += FINGERTIP_COSTS.slipping_off * (1 - engages.mean(axis=1))

    untried = engages[:, 0].copy()
    for index in cheapest_first(costs):
        if not untried[index]:
            continue
        pose = poses[index]
        untried &= pose_distance(poses, pose) > sampling.similar_within_m
        solved = scene.solve_pose(pose, joints)
        if solved is None:
            continue
        retreat = plan_retreat(scene, hand, pose, solved, -pose[:3, 2] - directions[index], SHORT_RETREAT_M)
        if retreat is not None:
            yield Grasp(pose, solved, 0.0, retreat, float(costs[index] + scene.posture_cost(joints, solved)))


def leverage_cost(part: SceneObject, points: Array) -> Array:
    """A drawer is best moved on its middle line, a door far from its hinge, and a knob at its axis."""
    weights = LEVERAGE_COSTS
    joint = part.joint
    assert joint
    on_axis = part.centroid if joint.kind == "slide" else np.array(joint.anchor)
    levers = np.linalg.norm(np.cross(points - on_axis, joint.axis), axis=1)
    if part.label == "door":
        width = np.linalg.norm(np.cross(part.outline - on_axis, joint.axis), axis=1).max()
        costs = weights.door_per_m * np.abs(levers - weights.best_door_lever * width)
        return np.asarray(np.where(levers > width / 3, costs, np.inf))
    weight = weights.knob_per_m if part.label == "knob" else weights.drawer_per_m
    return np.asarray(weight * levers)


def _contact_points(part: SceneObject, joint_sign: float) -> _ContactPoints:
    """The cheapest points on the faces that a push would move the right way."""
    joint = part.joint
    assert joint
    local_points, local_normals = face_samples(part.shapes)
    points = part.pose.apply(local_points)
    normals = local_normals @ part.pose.rotation.T
    if joint.kind == "hinge":
        directions = joint_sign * unit(np.cross(joint.axis, points - joint.anchor))
    else:
        directions = joint_sign * unit(joint.axis + 0 * points)  # the axis, once for each point
    costs = leverage_cost(part, points) + FINGERTIP_COSTS.below_top_per_m * (part.bounds.high[2] - points[:, 2])

    opposed = np.sum(normals * directions, axis=1) < -FINGERTIP_SAMPLING.min_facing_cosine
    rows = np.flatnonzero(opposed & np.isfinite(costs))
    rows = rows[cheapest_first(costs[rows])]
    # One to a small cell, so that a handle is not crowded out by the broad face behind it.
    rows = rows[first_occurrences(np.round(points[rows] / FINGERTIP_SAMPLING.cell_m))]
    rows = rows[: FINGERTIP_SAMPLING.max_points]
    return _ContactPoints(points[rows], normals[rows], directions[rows], costs[rows])


def _with_hook_offsets(points: _ContactPoints) -> _ContactPoints:
    """Each point also a little off its face and a little higher."""
    offsets = list(product(FINGERTIP_SAMPLING.hook_setbacks_m, FINGERTIP_SAMPLING.hook_rises_m))
    return _ContactPoints(
        np.vstack([points.positions + setback * points.normals + rise * UP for setback, rise in offsets]),
        np.vstack([points.normals] * len(offsets)),
        np.vstack([points.directions] * len(offsets)),
        np.tile(points.costs, len(offsets)),
    )


def _hand_poses(
    spec: RobotSpec, part: SceneObject, points: _ContactPoints, joints: Array
) -> tuple[Array, Array, Array]:
    """Tool poses for every point in every rotation, with the direction in which each pushes, and its cost."""
    weights = FINGERTIP_COSTS
    rotations = _hand_rotations(points.directions[0])
    starts = points.positions + FINGERTIP_SAMPLING.standoff_m * points.normals
    poses = make_poses(starts[:, None] - _leading_points(spec, rotations, points.normals), rotations)
    tilt_costs = weights.tilt_per_rad * tool_tilt(rotations)
    rotation_costs = weights.rotation_per_rad * angle_between(rotations, spec.chain.forward(joints))
    inwardness = -rotations[:, :, 2] @ outward_direction(spec, part.centroid)
    inward_costs = weights.inward * np.maximum(0, inwardness - weights.free_inward)
    costs = points.costs[:, None] + (tilt_costs + rotation_costs) + inward_costs
    return poses.reshape(-1, 4, 4), np.repeat(points.directions, len(rotations), axis=0), costs.ravel()


def _hand_rotations(push_direction: Array) -> Array:
    """The tool tilted to every side of straight down, and rolled about its own axis."""
    heading = np.arctan2(push_direction[1], push_direction[0])
    yaws = rotation_about("z", heading + EVERY_45_DEG)
    tilts = rotation_about("y", -np.radians(FINGERTIP_SAMPLING.tilts_deg))
    rotations = (yaws[:, None, None] @ tilts[:, None] @ DOWNWARD @ rotation_about("z", EVERY_90_DEG)).reshape(-1, 3, 3)
    return rotations[first_occurrences(rotations.round(3))]


def _leading_points(spec: RobotSpec, rotations: Array, normals: Array) -> Array:
    """For each face and rotation, the offset from the tool point to where the fingertips first meet the face."""
    tolerance = FINGERTIP_SAMPLING.tip_tolerance_m
    fingers = fingers_cloud(spec.gripper, 0.0)
    tips = fingers[fingers[:, 2] > spec.gripper.finger.high[2] - tolerance] @ np.swapaxes(rotations, 1, 2)
    # The subscripts are p for a face's point, r for a rotation and t for a point of the fingertips.
    advances = -np.einsum("rti,pi->prt", tips, normals)
    foremost = (advances > advances.max(axis=2, keepdims=True) - tolerance).astype(float)
    return np.asarray(np.einsum("prt,rti->pri", foremost, tips) / foremost.sum(axis=2, keepdims=True))


def _engages(spec: RobotSpec, part: SceneObject, poses: Array, directions: Array) -> np.ndarray:
    """Whether a short push meets the part: (poses, errors), first with no position error and then with five."""
    sampling = FINGERTIP_SAMPLING
    across = unit(np.cross(directions, UP))
    backwards = -poses[:, :3, 2]
    error_directions = np.stack(np.broadcast_arrays(np.zeros(3), UP, -UP, across, -across, backwards), axis=1)
    offsets = sampling.engagement_travel_m * directions[:, None] + sampling.position_error_m * error_directions
    fingers = fingers_cloud(spec.gripper, 0.0)
    depth = sampling.min_engagement_m
    return Solids([part]).clearance(fingers, translated(poses[:, None], offsets), -2 * depth, 0.0) < -depth
