"""Grasps of an object, ranked, that the hand has room for and the arm reaches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_voxposer.grasping.antipodal_grasps import ROOM, pinches
from vla_voxposer.planning.body_points import hand_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import UP, about, bearing, posed, turn_between, unit

SWINGS = np.radians(np.arange(-90, 91, 15))  # of the approach, about the pinch
SPARES = (0.014, 0.007)  # m between an open finger and the object: ample, or else just enough
TOUCHING = 0.001  # m from anything; fingertips must come this near a table to take a pen
ROOMY = 0.01  # m
BATCH = 1500
EASY = 0.25  # the effort of a posture that no later grasp is likely to beat
ALIKE = 0.03  # m, with a turn counted as the arc that it sweeps at the fingers' length


@dataclass(frozen=True, eq=False)
class Grasp:
    pose: Array
    joints: Array
    opening: float  # on the way in
    way_out: Array  # poses from here to where the approach starts
    cost: float


def lever_cost(item: SceneObject, centres: Array, axes: Array) -> Array:
    """For carrying: far from its middle an object hangs badly, and worst where it can swing about the pinch."""
    offsets = item.centroid - centres
    swing = np.abs(np.einsum("ni,ni->n", np.cross(offsets, UP), axes))
    return np.asarray(3 * np.linalg.norm(offsets, axis=1) + 6 * swing + 6 * np.maximum(offsets[:, 2], 0))


def grasps(
    space: PlanningScene,
    item: SceneObject,
    joints: Array,
    purpose: Callable[[SceneObject, Array, Array], Array] = lever_cost,
    shunned: Array | None = None,
    suits: Callable[[Array, Array], bool] = lambda pose, hand: True,
) -> Iterator[Grasp]:
    """About the best first, and no two alike. `purpose` costs a pinch; `shunned` are poses that have failed.

    `suits` is a quick test of whether the hand's cloud at a pose is of any use for what comes next.
    """
    spec, own = space.spec, Solids([item])
    poses, widths, costs = _candidates(spec, item, joints, purpose)
    offered, waiting = np.empty((0, 4, 4)), list[Grasp]()
    for failed in () if shunned is None else shunned:
        costs = costs + 0.6 * _alike(poses, failed)
    order = np.argsort(costs.round(6), kind="stable")
    for batch in np.split(order, range(BATCH, len(order), BATCH)):
        openings, room = _openings(space, poses[batch], widths[batch])
        batch, openings, room = batch[room > TOUCHING], openings[room > TOUCHING], room[room > TOUCHING]
        full = costs[batch] + 0.5 * (1 - room / ROOMY) + _bare_pads(spec, own, poses[batch], widths[batch])
        full += 0.15 * (openings - widths[batch] < 1.9 * SPARES[0])
        untried = ~np.any([_alike(poses[batch], pose) for pose in offered] or [0 * batch], axis=0)
        for index in np.argsort(full.round(6), kind="stable"):
            if not untried[index]:
                continue
            pose, hand = poses[batch[index]], hand_cloud(spec.gripper, float(openings[index]))
            if not suits(pose, hand):
                untried &= ~_alike(poses[batch], pose, ALIKE / 2)
                continue
            solved, works = space.reach(pose[None], joints)
            way = space.way_out(hand, pose, solved[0], -pose[:3, 2]) if works[0] else None
            untried &= ~_alike(poses[batch], pose, ALIKE / 3 if way is None else ALIKE)
            if way is not None:
                offered = np.concatenate([offered, pose[None]])
                cost = full[index] + space.effort(joints, solved[0])
                waiting.append(Grasp(pose, solved[0], float(openings[index]), way, float(cost)))
                waiting.sort(key=lambda grasp: round(grasp.cost, 6))
                while waiting and (waiting[0].cost < full[index] + EASY or len(waiting) > 5):
                    yield waiting.pop(0)
    yield from waiting


def opening_for(spec: RobotSpec, width: Array | float, spare: float = SPARES[0]) -> Array:
    step = spec.action_space.gripper_step or 0.005
    return np.asarray(
        np.minimum(np.ceil((width + 2 * max(spare, ROOM)) / step) * step, spec.gripper.max_width).round(4)
    )


def _candidates(
    spec: RobotSpec, item: SceneObject, joints: Array, purpose: Callable[[SceneObject, Array, Array], Array]
) -> tuple[Array, Array, Array]:
    found, facing = pinches(item, spec.gripper.max_width), float(bearing(spec, item.centroid))
    outward = np.array([np.cos(facing), np.sin(facing), 0])
    which = np.repeat(np.arange(len(found.widths)), 2)
    y = found.axes[which] * np.resize([1, -1], len(which))[:, None]
    # The approach swings from the nearest to straight down, or for an upright pinch from straight ahead.
    edges = about("z", item.heading + np.pi / 2 * np.arange(4))[:, :, 0]
    start = np.where(np.abs(y[:, 2:]) > 0.99, edges[np.argmax(edges @ outward)], -UP)
    start = unit(start - y * np.sum(start * y, axis=1, keepdims=True))
    z = np.cos(SWINGS)[:, None] * start[:, None] + np.sin(SWINGS)[:, None] * np.cross(y, start)[:, None]
    y, which, z = np.repeat(y, len(SWINGS), axis=0), np.repeat(which, len(SWINGS)), z.reshape(-1, 3)
    # The pads hold just behind the fingertips, which lets them take flat things off a table.
    poses = posed(found.centres[which] - spec.gripper.finger.high[2] / 2 * z, np.stack([np.cross(y, z), y, z], axis=-1))
    held = 1.2 * found.askew + 0.6 * (found.widths / spec.gripper.max_width) ** 2
    held += purpose(item, found.centres, found.axes)
    costs = held[which] + 0.3 * np.arccos(np.clip(-z[:, 2], -1, 1)) + 0.25 * np.abs(z @ np.cross(UP, outward))
    costs += 0.1 * turn_between(poses, spec.chain.forward(joints)) + 0.5 * np.maximum(0, -z @ outward)
    possible = (z[:, 2] < 0.05) & spec.workspace.contains(poses[:, :3, 3]) & np.isfinite(costs)
    possible &= found.widths[which] > spec.gripper.min_width
    return poses[possible], found.widths[which][possible], costs[possible]


def _openings(space: PlanningScene, poses: Array, widths: Array) -> tuple[Array, Array]:
    """The opening that leaves the hand the most room at each pose, and that room."""
    openings, room = np.zeros(len(poses)), np.zeros(len(poses))
    for spare in SPARES:
        tried, cramped = opening_for(space.spec, widths, spare), room < 0.003
        for opening in np.unique(tried[cramped]):
            chosen = np.flatnonzero(cramped & (tried == opening))
            hand = hand_cloud(space.spec.gripper, float(opening))
            clear = space.solids.clearance(hand, poses[chosen], TOUCHING, ROOMY)
            better = clear > room[chosen] + 5e-4
            openings[chosen[better]], room[chosen[better]] = opening, clear[better]
    return openings, room


def _bare_pads(spec: RobotSpec, own: Solids, poses: Array, widths: Array) -> Array:
    """The share of the closed pads, and of a margin behind them, that would hold nothing."""
    tip = spec.gripper.finger.high
    x, side, z = np.meshgrid([-0.6 * tip[0], 0.6 * tip[0]], [-0.5, 0.5], tip[2] * np.array([0.8, 0.2, -0.5, -1.2]))
    local = np.stack(np.broadcast_arrays(x.ravel(), widths[:, None] * side.ravel(), z.ravel()), axis=-1)
    pads = np.einsum("nij,npj->npi", poses[:, :3, :3], local) + poses[:, None, :3, 3]
    return np.asarray(1.2 * np.clip(own.distance(pads) / 0.007, 0, 1).mean(axis=1))


def _alike(poses: Array, pose: Array, within: float = ALIKE) -> np.ndarray:
    apart = np.linalg.norm(poses[:, :3, 3] - pose[:3, 3], axis=1)
    return np.asarray(apart + 0.12 * turn_between(poses, pose) < within)
