"""Grasps across an object's body, found from its shape and ranked."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vla_core.distance import Solids
from vla_core.geometry import Array
from vla_core.scene import Scene, SceneObject
from vla_core.spec import RobotSpec
from vla_voxposer.clouds import hand_cloud
from vla_voxposer.poses import DOWNWARD, TURNS, UP, about, bearing, posed, reach, reach_nearby, shifted

TILTS = np.radians([0, 15, -15, 30, -30, 45, -45, 60, -60, 75, -75])
STANDOFF = 0.06  # m of straight approach
LIFT = 0.04  # m
ROOM = 0.004  # m at least between an open finger and the object
SPARE = 0.015  # m of such room, for a gripper that can open part way
TOUCHING = 0.001  # m from anything; fingertips must come this near a table to take a pen
MIN_FACING = np.cos(np.radians(20))  # between a pad and the surface under it, well inside the friction cone
BATCH = 64


@dataclass(frozen=True, eq=False)
class Grasp:
    pose: Array
    joints: Array
    opening: float  # on the way in

    @property
    def approach(self) -> Array:
        return shifted(self.pose, -STANDOFF * self.pose[:3, 2])

    @property
    def lifted(self) -> Array:
        return shifted(self.pose, LIFT * UP)


def grasps(spec: RobotSpec, item: SceneObject, scene: Scene, joints: Array) -> Iterator[Grasp]:
    """Grasps that the arm reaches and the hand fits, best first, one for each orientation."""
    centres, yaws, widths, pinch_costs = _pinches(spec, item)
    rotations = about("z", yaws)[:, None] @ DOWNWARD @ about("y", TILTS)
    # The pads hold just behind the fingertips, which lets them take flat things off a table.
    tips = spec.gripper.finger.high[2] / 2 * rotations[..., 2]
    poses = posed(centres[:, None] - tips, rotations).reshape(-1, 4, 4)
    pinch = np.repeat(np.arange(len(yaws)), len(TILTS))
    present = spec.chain.forward(joints)[:3, :3]
    turn = np.arccos(np.clip((np.einsum("nij,ij->n", poses[:, :3, :3], present) - 1) / 2, -1, 1))
    facing = float(bearing(spec, item.bounds.centre))
    sideways = np.abs(poses[:, :3, 2] @ (-np.sin(facing), np.cos(facing), 0))
    costs = pinch_costs[pinch] + 0.3 * np.tile(np.abs(TILTS), len(yaws)) + 0.12 * turn + 0.5 * sideways

    solids, offered = Solids(scene.objects), set()
    order = np.argsort(costs.round(6), kind="stable")
    for batch in np.split(order, range(BATCH, len(order), BATCH)) if len(order) else ():
        solved, reached = reach(spec, poses[batch], joints)
        for index, solution in zip(batch[reached], solved[reached], strict=True):
            width, orientation = float(widths[pinch[index]]), (yaws[pinch[index]], index % len(TILTS))
            grasp = Grasp(poses[index], solution, opening_for(spec, width))
            if orientation not in offered and _fits(spec, grasp, solids):
                offered.add(orientation)
                yield grasp


def opening_for(spec: RobotSpec, width: float) -> float:
    widest = spec.gripper.max_width
    return widest if spec.action_space.gripper_binary else min(widest, round(width + 2 * SPARE, 3))


def _fits(spec: RobotSpec, grasp: Grasp, solids: Solids) -> bool:
    hand = hand_cloud(spec.gripper, grasp.opening)
    return bool(
        solids.clearance(hand, grasp.pose) > TOUCHING
        and solids.clearance(hand, np.linspace(grasp.approach, grasp.pose, 6, endpoint=False)).min() > 3 * TOUCHING
        and reach_nearby(spec, np.array([grasp.approach, grasp.lifted]), np.tile(grasp.joints, (2, 1))).all()
    )


def _pinches(spec: RobotSpec, item: SceneObject) -> tuple[Array, Array, Array, Array]:
    """Level lines through the object's middle on which two pads hold it: centres, yaws, widths and costs."""
    solids, bounds, widest = Solids([item]), item.bounds, spec.gripper.max_width
    largest = max(item.shapes, key=lambda shape: float(np.prod(shape.half_size)))
    axes = (item.pose @ largest.pose).rotation
    level = axes[:2, np.argmin(np.abs(axes[2]) - 1e-3 * np.array(largest.half_size))]
    squarely = np.arctan2(level[1], level[0]) + np.pi / 2 * np.arange(4)
    steps = np.arange(0, bounds.size[2] / 2 - 0.008, 0.004)
    yaws, rises = (
        grid.ravel() for grid in np.meshgrid([*squarely, *(bearing(spec, bounds.centre) + TURNS)], [0, *steps[1:]])
    )
    across = about("z", yaws)[:, :, 1]
    centres = bounds.centre + rises[:, None] * UP

    along = np.arange(-widest, widest, 0.0005)
    inside = solids.distance(centres[:, None] + along[:, None] * across[:, None]) < 0
    ends = np.stack([along[inside.argmax(axis=1)], along[::-1][inside[:, ::-1].argmax(axis=1)]], axis=1)
    contacts = centres[:, None] + ends[..., None] * across[:, None]
    facing = np.einsum("nci,ni,c->nc", solids.normal(contacts), across, [-1, 1]).min(axis=1)
    widths = ends[:, 1] - ends[:, 0]
    holds = inside.any(axis=1) & (facing > MIN_FACING) & (widths < widest - 2 * ROOM)
    askew = np.arccos(np.clip(facing, -1, 1))
    costs = 2.0 * askew + 4.0 * rises + 0.8 * widths / widest
    return contacts.mean(axis=1)[holds], yaws[holds], widths[holds], costs[holds]
