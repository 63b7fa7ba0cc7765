"""Poses that face a person in front of the robot: holding something out, and waving."""

from dataclasses import replace

import numpy as np

from vla_core.geometry import Array
from vla_core.spec import RobotSpec
from vla_core.status import Failed
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import DOWNWARD, TURNS, about, posed
from vla_voxposer.planning.transit import Route, plan_transit
from vla_voxposer.planning.value_maps import FREE_SPEED
from vla_voxposer.primitives.placement import OUTWARD_TILTS

FORWARD, HEIGHT = 0.7, 0.3  # the share of the workspace in front of the base, and m above the base
ROOM = 0.03  # m round the hand and its load
NEAR_A_PERSON = 0.225  # m/s
TRIED = 8
SWING, ROLL = np.radians(14), np.radians(25)


def plan_offer(pilot: MotionExecutor, space: PlanningScene, body: Array) -> Route:
    """The way to where the load is held out, tipped as little as the arm allows."""
    rotations = ((about("y", -OUTWARD_TILTS) @ DOWNWARD)[:, None] @ about("z", TURNS)).reshape(-1, 3, 3)
    poses, joints = posed(_spot(space.spec, FORWARD, HEIGHT), rotations), pilot.joints
    solved, reached = space.reach(poses, joints)
    tipped = np.arccos(np.clip(poses[:, 2, :3] @ pilot.tool.rotation[2], -1, 1))
    costs = tipped + 0.2 * np.abs(solved - joints)[:, 1:].max(axis=1)
    possible = np.flatnonzero(reached & (space.solids.clearance(body, poses) > ROOM))
    for index in possible[np.argsort(costs[possible].round(6), kind="stable")][:TRIED]:
        if route := plan_transit(space, body, joints, poses[index], solved[index], pilot.manner):
            return replace(route, speeds=np.minimum(route.speeds, NEAR_A_PERSON))
    raise Failed("There is no free way to hold it out in front of the robot.")


def wave(pilot: MotionExecutor) -> None:
    """Raise the hand, swing it from side to side, and bring it back."""
    pilot.say("waving")
    spec, space, width, start = pilot.spec, pilot.space(), pilot.spec.gripper.max_width, pilot.tool.matrix
    phases, base, hand = np.sin(np.linspace(0, 6 * np.pi, 37)), spec.chain.base.position, pilot.hand(width)
    for tilt in np.radians([100, 80, 60, 30, 0]):
        for turn in (0.0, np.pi):
            raised = posed(_spot(spec, 0.6, 0.42), about("y", -tilt) @ DOWNWARD @ about("z", turn))
            (solved,), (reached,) = space.reach(raised[None], pilot.joints)
            swings = about("z", SWING * phases)
            poses = posed(base + swings @ (raised[:3, 3] - base), swings @ raised[:3, :3] @ about("z", ROLL * phases))
            if (
                reached
                and space.trace(poses, solved)[1] == len(poses)
                and space.solids.clearance(hand, poses).min() > ROOM
                and (route := plan_transit(space, hand, pilot.joints, raised, solved, pilot.manner))
            ):
                pilot.travel(route, width)
                pilot.follow(pilot.through(poses, width, FREE_SPEED))
                return pilot.follow(pilot.through([*route.poses[-2::-1], start], width, FREE_SPEED))
    raise Failed("There is no room to wave.")


def _spot(spec: RobotSpec, forward: float, height: float) -> Array:
    base = spec.chain.base.position
    return base + np.array([forward * (spec.workspace.high[0] - base[0]), 0, height])
