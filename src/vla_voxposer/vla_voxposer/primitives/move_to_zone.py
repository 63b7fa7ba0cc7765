"""Moving the hand into a zone: a motion that a program composes from value maps alone."""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array, Vector3
from vla_voxposer.motion_executor import MotionExecutor, NoMotionFound
from vla_voxposer.planning.poses import (
    DOWNWARD,
    EVERY_45_DEG,
    PITCHES_RAD,
    angle_between,
    azimuth,
    make_poses,
    rotation_about,
    unit,
)
from vla_voxposer.planning.ranking import cheapest_first
from vla_voxposer.planning.transit import TRANSIT_LIMITS, plan_transit
from vla_voxposer.planning.value_maps import Zone


@dataclass(frozen=True)
class ZoneSampling:
    """How goal poses in a zone are sampled and ranked."""

    samples_per_side: int = 5
    off_centre_rad_per_m: float = 20.0  # the rotation of the tool that costs as much as a metre from the zone's middle
    max_ik_poses: int = 200
    max_transits: int = 6


ZONE_SAMPLING = ZoneSampling()


@dataclass(frozen=True)
class MoveToZone:
    """The subgoal of a program's `move`."""

    affordance: Zone
    rotation: Vector3 | None = None  # where the hand is to point; by default as it does, or as near as the arm allows


def move_to_zone(executor: MotionExecutor, subgoal: MoveToZone) -> None:
    """To the free spot of the zone that is nearest its middle, keeping hold of any load."""
    executor.begin_phase("moving the hand")
    if held := executor.held_object():
        scene = executor.planning_scene(held.name)
        body = np.vstack([executor.hand_cloud(), executor.load_cloud(held)])
        opening = 0.0
    else:
        scene = executor.planning_scene()
        body = executor.hand_cloud()
        opening = min(executor.gripper_width, executor.spec.gripper.max_width)

    zone = subgoal.affordance
    clearance = TRANSIT_LIMITS.clearance_m
    poses: Array = make_poses(_sample_positions(zone)[:, None], _sample_rotations(executor, subgoal)).reshape(-1, 4, 4)
    poses = poses[scene.solids.clearance(body, poses, clearance, 2 * clearance) > clearance]
    off_centre = np.linalg.norm(poses[:, :3, 3] - zone.bounds.centre, axis=1)
    costs = ZONE_SAMPLING.off_centre_rad_per_m * off_centre + angle_between(poses, executor.tool.matrix)
    poses = poses[cheapest_first(costs)][: ZONE_SAMPLING.max_ik_poses]

    solved, reachable = scene.solve_ik(poses, executor.joints)
    for index in np.flatnonzero(reachable)[: ZONE_SAMPLING.max_transits]:
        if route := plan_transit(scene, body, executor.joints, poses[index], solved[index], executor.constraints):
            executor.follow_route(route, opening)
            return
    raise NoMotionFound("There is no free way to any spot of that zone.")


def _sample_positions(zone: Zone) -> Array:
    side = np.linspace(-1, 1, ZONE_SAMPLING.samples_per_side)
    grid = np.stack(np.meshgrid(side, side, side), axis=-1).reshape(-1, 3)
    positions = zone.bounds.centre + grid * (zone.bounds.size / 2 + zone.radius)
    return np.unique(positions[zone.depth(positions) >= -1e-9], axis=0)


def _sample_rotations(executor: MotionExecutor, subgoal: MoveToZone) -> Array:
    """Rolls about the direction that was asked for; or else the present rotation, and pitches away from the base."""
    if subgoal.rotation:
        x, y, z = unit(np.array(subgoal.rotation, float))
        pointing = rotation_about("z", np.array([np.arctan2(y, x)])) @ rotation_about("y", -np.arccos(-z)) @ DOWNWARD
        return pointing @ rotation_about("z", EVERY_45_DEG)
    facing = rotation_about("z", float(azimuth(executor.spec, subgoal.affordance.bounds.centre)))
    pitched = facing @ rotation_about("y", -PITCHES_RAD) @ DOWNWARD
    return np.concatenate([executor.tool.rotation[None], pitched, pitched @ rotation_about("z", np.pi)])
