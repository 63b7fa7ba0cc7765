"""A motion that a program composes from value maps alone."""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array, Vector3
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.planning.body_points import load_cloud
from vla_voxposer.planning.poses import DOWNWARD, TURNS, about, bearing, posed, turn_between, unit
from vla_voxposer.planning.transit import GAP, plan_transit
from vla_voxposer.planning.value_maps import Zone
from vla_voxposer.primitives.pick_and_place import NoMotionFound

TRIED = 6


@dataclass(frozen=True)
class Move:
    affordance: Zone
    rotation: Vector3 | None = None  # where the hand is to point; by default as it does, or as near as the arm allows


def move(pilot: MotionExecutor, wanted: Move) -> None:
    """To the free spot of the zone that is nearest its middle."""
    pilot.say("moving the hand")
    load, zone = pilot.load(), wanted.affordance
    space = pilot.space(*([load.name] if load else []))
    body = np.vstack([pilot.hand(), load_cloud(load, pilot.tool)]) if load else pilot.hand()
    steps = np.stack(np.meshgrid(*[np.linspace(-1, 1, 5)] * 3), axis=-1).reshape(-1, 3)
    spots = zone.bounds.centre + steps * (zone.bounds.size / 2 + zone.radius)
    spots = np.unique(spots[zone.depth(spots) >= -1e-9], axis=0)
    if wanted.rotation:
        x, y, z = unit(np.array(wanted.rotation, float))
        pointing = about("z", np.array([np.arctan2(y, x)])) @ about("y", -np.arccos(-z)) @ DOWNWARD
        rotations = pointing @ about("z", TURNS[::3])
    else:
        tilted = about("z", float(bearing(pilot.spec, zone.bounds.centre))) @ about("y", -TURNS[:7]) @ DOWNWARD
        rotations = np.concatenate([pilot.tool.rotation[None], tilted, tilted @ about("z", np.pi)])
    poses: Array = posed(spots[:, None], rotations).reshape(-1, 4, 4)
    poses = poses[space.solids.clearance(body, poses, GAP, 2 * GAP) > GAP]
    costs = 20 * np.linalg.norm(poses[:, :3, 3] - zone.bounds.centre, axis=1) + turn_between(poses, pilot.tool.matrix)
    poses = poses[np.argsort(costs.round(6), kind="stable")][:200]
    solved, reached = space.reach(poses, pilot.joints)
    for pose, joints in list(zip(poses[reached], solved[reached], strict=True))[:TRIED]:
        if route := plan_transit(space, body, pilot.joints, pose, joints, pilot.manner):
            return pilot.travel(route, 0.0 if load else min(pilot.width, pilot.spec.gripper.max_width))
    raise NoMotionFound("There is no free way to any spot of that zone.")
