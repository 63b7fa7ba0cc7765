"""Poses that face a person in front of the robot: holding something out, and waving."""

import numpy as np

from vla_core.distance import Solids
from vla_core.geometry import Array
from vla_core.spec import RobotSpec
from vla_core.status import Failed
from vla_voxposer.placing import OUTWARD_TILTS
from vla_voxposer.poses import DOWNWARD, TURNS, about, posed, reach, reach_nearby
from vla_voxposer.transit import plan_transit

FORWARD, HEIGHT = 0.7, 0.3  # the share of the workspace in front of the base, and m above the base
ROOM = 0.03  # m round the hand and its load
TRIED = 8
SWING, ROLL = np.radians(14), np.radians(25)


def plan_offer(spec: RobotSpec, solids: Solids, body: Array, joints: Array) -> Array:
    """The way to where the load is held out, tipped as little as the arm allows."""
    rotations = ((about("y", -OUTWARD_TILTS) @ DOWNWARD)[:, None] @ about("z", TURNS)).reshape(-1, 3, 3)
    poses = posed(_spot(spec, FORWARD, HEIGHT), rotations)
    solved, reached = reach(spec, poses, joints)
    tipped = np.arccos(np.clip(poses[:, 2, :3] @ spec.chain.forward(joints)[2, :3], -1, 1))
    costs = tipped + 0.2 * np.abs(solved - joints)[:, 1:].max(axis=1)
    possible = np.flatnonzero(reached & (solids.clearance(body, poses) > ROOM))
    for index in possible[np.argsort(costs[possible].round(6), kind="stable")][:TRIED]:
        if (way := plan_transit(spec, solids, body, joints, poses[index], solved[index])) is not None:
            return way
    raise Failed("There is no free way to hold it out in front of the robot.")


def plan_wave(spec: RobotSpec, solids: Solids, hand: Array, joints: Array) -> tuple[Array, Array]:
    """The way to a raised hand, and the poses that swing it from side to side and back to the middle."""
    phases, base = np.sin(np.linspace(0, 6 * np.pi, 37)), spec.chain.base.position
    for tilt in np.radians([100, 80, 60, 30, 0]):
        for turn in (0.0, np.pi):
            raised = posed(_spot(spec, 0.6, 0.42), about("y", -tilt) @ DOWNWARD @ about("z", turn))
            (solved,), (reached,) = reach(spec, raised[None], joints)
            swings = about("z", SWING * phases)
            poses = posed(base + swings @ (raised[:3, 3] - base), swings @ raised[:3, :3] @ about("z", ROLL * phases))
            if (
                reached
                and reach_nearby(spec, poses, np.tile(solved, (len(poses), 1))).all()
                and solids.clearance(hand, poses).min() > ROOM
                and (way := plan_transit(spec, solids, hand, joints, raised, solved)) is not None
            ):
                return way, poses
    raise Failed("There is no room to wave.")


def _spot(spec: RobotSpec, forward: float, height: float) -> Array:
    base = spec.chain.base.position
    return base + np.array([forward * (spec.workspace.high[0] - base[0]), 0, height])
