"""Hand-over planning: a route to where the load is held out to a person in front of the robot."""

from dataclasses import dataclass, replace

import numpy as np

from vla_core.geometry import Array
from vla_core.status import Failed
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import (
    DOWNWARD,
    EVERY_15_DEG,
    PITCHES_RAD,
    angle_from_cosine,
    in_front_of_base,
    make_poses,
    rotation_about,
)
from vla_voxposer.planning.ranking import cheapest_first
from vla_voxposer.planning.transit import Route, plan_transit


@dataclass(frozen=True)
class HandoverSettings:
    """Where and how a load is held out."""

    forward_share: float = 0.7  # of the workspace in front of the base
    height_m: float = 0.3  # above the base
    clearance_m: float = 0.03  # round the hand and its load
    max_speed_m_s: float = 0.225  # near a person
    joint_travel_weight: float = 0.2  # a radian of the joint that moves furthest, against a radian of tipping the load
    max_poses: int = 8  # to which a transit is planned
    max_drift_m: float = 0.015  # of the tool while it waits, beyond which it does not let go
    dwell_s: float = 1.0  # that the open hand stays still for the person


HANDOVER_SETTINGS = HandoverSettings()


def plan_handover(executor: MotionExecutor, scene: PlanningScene, body: Array) -> Route:
    """With the load tipped as little as the arm allows. `body` is the hand and its load, and `scene` lacks the load."""
    settings = HANDOVER_SETTINGS
    joints = executor.joints
    pitched = rotation_about("y", -PITCHES_RAD) @ DOWNWARD
    rotations = (pitched[:, None] @ rotation_about("z", EVERY_15_DEG)).reshape(-1, 3, 3)
    poses = make_poses(in_front_of_base(scene.spec, settings.forward_share, settings.height_m), rotations)
    solved, reachable = scene.solve_ik(poses, joints)
    tip_angles = angle_from_cosine(poses[:, 2, :3] @ executor.tool.rotation[2])
    joint_travel = np.abs(solved - joints)[:, 1:].max(axis=1)
    costs = tip_angles + settings.joint_travel_weight * joint_travel
    feasible = np.flatnonzero(reachable & (scene.solids.clearance(body, poses) > settings.clearance_m))
    for index in feasible[cheapest_first(costs[feasible])][: settings.max_poses]:
        if route := plan_transit(scene, body, joints, poses[index], solved[index], executor.constraints):
            return replace(route, speeds=np.minimum(route.speeds, settings.max_speed_m_s))
    raise Failed("There is no free way to hold it out in front of the robot.")
