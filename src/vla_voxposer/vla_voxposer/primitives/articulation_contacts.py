"""Where a closed hand can push on a drawer or a door, or hook behind its handle, to move it along its joint."""

from collections.abc import Iterator

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.grasping.grasp_ranking import Grasp
from vla_voxposer.planning.body_points import faces, fingers_cloud, hand_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import DOWNWARD, UP, about, bearing, posed, shifted, turn_between, unit

TILTS, LEANS, SPINS = np.radians([0, 20, 40, 60, 80]), np.radians(np.arange(0, 360, 45)), np.radians([0, 90, 180, 270])
STAND_OFF = 0.003  # m from the face, at the start
BITE = 0.009  # m of push in which the fingers must have met the part
MOST_POINTS = 40
ALIKE = 0.04  # m


def pushes(space: PlanningScene, part: SceneObject, joints: Array, sign: float, hooking: bool) -> Iterator[Grasp]:
    """About the best first. `sign` says which way the joint is to go.

    A fingertip that is too thick for the gap behind a handle may still wedge into it.
    """
    spec, own = space.spec, Solids([part])
    hand, fingers = hand_cloud(spec.gripper, 0.0), fingers_cloud(spec.gripper, 0.0)
    points, normals, ways, costs = _faces_to_push(part, sign)
    if not len(points):
        return
    if hooking:
        points = np.vstack([points + back * normals + up * UP for back in (0, 0.003) for up in (0, 0.002, 0.004)])
        normals, ways, costs = np.vstack([normals] * 6), np.vstack([ways] * 6), np.tile(costs, 6)
    heading = np.arctan2(ways[0, 1], ways[0, 0])
    rotations = about("z", heading + LEANS)[:, None, None] @ about("y", -TILTS)[:, None] @ DOWNWARD @ about("z", SPINS)
    rotations = rotations.reshape(-1, 3, 3)
    rotations = rotations[np.sort(np.unique(rotations.round(3) + 0.0, axis=0, return_index=True)[1])]
    # The fingertip's point that leads into the face goes onto it.
    tips = fingers[fingers[:, 2] > spec.gripper.finger.high[2] - 1e-3] @ np.swapaxes(rotations, 1, 2)
    leading = -np.einsum("rti,pi->prt", tips, normals)
    weights = (leading > leading.max(axis=2, keepdims=True) - 1e-3).astype(float)
    leads = np.einsum("prt,rti->pri", weights, tips) / weights.sum(axis=2, keepdims=True)
    poses = posed((points + STAND_OFF * normals)[:, None] - leads, rotations)
    facing = float(bearing(spec, part.centroid))
    inward = np.maximum(0, -rotations[:, :, 2] @ (np.cos(facing), np.sin(facing), 0) - 0.3)
    turning = 0.25 * np.arccos(np.clip(-rotations[:, 2, 2], -1, 1)) + 0.1 * turn_between(
        rotations, spec.chain.forward(joints)
    )
    costs = (costs[:, None] + turning + 0.6 * inward).ravel()
    poses, ways = poses.reshape(-1, 4, 4), np.repeat(ways, len(rotations), axis=0)

    free = np.flatnonzero(
        (space.solids.clearance(hand, poses, 0.001, 0.002) > 0.001) & spec.workspace.contains(poses[:, :3, 3])
    )
    poses, ways, costs = poses[free], ways[free], costs[free]
    # It must still bite when the hand is a little off.
    across = unit(np.cross(ways, UP))
    errors = 0.004 * np.stack([0 * ways, UP + 0 * ways, -UP + 0 * ways, across, -across, -poses[:, :3, 2]], axis=1)
    bites = own.clearance(fingers, shifted(poses[:, None], BITE * ways[:, None] + errors), -0.001, 0.0) < -5e-4
    costs += 1.2 * (1 - bites.mean(axis=1))
    untried = bites[:, 0].copy()
    for index in np.argsort(costs.round(6), kind="stable"):
        if untried[index]:
            pose = poses[index]
            untried &= np.linalg.norm(poses[:, :3, 3] - pose[:3, 3], axis=1) + 0.12 * turn_between(poses, pose) > ALIKE
            solved, works = space.reach(pose[None], joints)
            way = space.way_out(hand, pose, solved[0], -pose[:3, 2] - ways[index], 0.03) if works[0] else None
            if way is not None:
                yield Grasp(pose, solved[0], 0.0, way, float(costs[index] + space.effort(joints, solved[0])))


def leverage_cost(part: SceneObject, points: Array) -> Array:
    """A drawer is best moved on its middle line, a door far from its hinge, and a knob at its axis."""
    joint = part.joint
    assert joint
    centre = part.centroid if joint.kind == "slide" else np.array(joint.anchor)
    off_axis = np.linalg.norm(np.cross(points - centre, joint.axis), axis=1)
    if part.label != "door":
        return np.asarray((8 if part.label == "knob" else 3) * off_axis)
    width = np.linalg.norm(np.cross(part.outline - centre, joint.axis), axis=1).max()
    return np.asarray(np.where(off_axis > width / 3, 3 * np.abs(off_axis - 0.75 * width), np.inf))


def _faces_to_push(part: SceneObject, sign: float) -> tuple[Array, Array, Array, Array]:
    """Points, their normals, the ways they move, and their costs."""
    joint, (points, normals) = part.joint, faces(part.shapes)
    assert joint
    points, normals = part.pose.apply(points), normals @ part.pose.rotation.T
    ways = sign * unit(
        np.cross(joint.axis, points - joint.anchor) if joint.kind == "hinge" else joint.axis + 0 * points
    )
    costs = leverage_cost(part, points) + 2 * (part.bounds.high[2] - points[:, 2])
    facing = np.flatnonzero((np.sum(normals * ways, axis=1) < -0.8) & np.isfinite(costs))
    # One to a small cube, so that a handle is not crowded out by the broad face behind it.
    facing = facing[np.argsort(costs[facing].round(6), kind="stable")]
    facing = facing[
        np.sort(np.unique(np.round(points[facing] / (0.022, 0.022, 0.012)) + 0.0, axis=0, return_index=True)[1])
    ]
    facing = facing[:MOST_POINTS]
    return points[facing], normals[facing], ways[facing], costs[facing]
