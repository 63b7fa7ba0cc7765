"""Push paths: the way of an object that slides over its support, round obstacles, in straight segments."""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array, Bounds, vector3
from vla_core.language.spatial_relations import Destination, placement_region
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.motion_executor import MotionExecutor, NoMotionFound
from vla_voxposer.planning.body_points import object_cloud
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.poses import (
    make_poses,
)
from vla_voxposer.planning.value_maps import ValueMaps
from vla_voxposer.primitives.resting_poses import AMPLE_GAP_M, RestingPoseSampler


@dataclass(frozen=True)
class PushPathLimits:
    """The object's path, which is pushed along in straight segments with an observation after each."""

    max_step_height_m: float = 0.005  # between the object's foot and its destination
    goal_tolerance_m: float = 0.012
    max_detour_m: float = 0.2  # with a longer one, the object is carried if it can be
    max_segments: int = 12
    obstacle_height_m: float = 0.003  # above the object's foot; what is lower is part of the floor
    voxel_m: float = 0.01
    avoidance_weight: float = 4.0
    clearance_m: float = 0.004  # of a segment, or as much as the searched path has, less the slack
    clearance_slack_m: float = 0.001
    max_penetration_m: float = 0.01  # deeper is measured as this
    segment_checks: int = 24
    min_segment_voxels: int = 3


PUSH_PATH = PushPathLimits()


def foot_at_destination(executor: MotionExecutor, item: SceneObject, destination: Destination) -> Array:
    """Where the centre of the object's base is, at its best resting place."""
    region = placement_region(destination, executor.scene, item)
    sampler = RestingPoseSampler(executor.planning_scene(item.name), item, item.pose.rotation, region)
    poses = sampler.sample(item.pose.rotation, AMPLE_GAP_M).poses
    if not len(poses):
        raise NoMotionFound(f"There is no room there for the {item.label}.")
    return np.asarray(poses[0, :3, 3] + item.foot - item.pose.position)


def has_direct_way(executor: MotionExecutor, name: str, destination: Destination) -> bool:
    """Whether the object can slide there with no long detour."""
    item = executor.scene[name]
    try:
        path = _path_of_foot(executor, item, foot_at_destination(executor, item, destination))
    except NoMotionFound:
        return False
    length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    return bool(length < np.linalg.norm(path[-1] - path[0]) + PUSH_PATH.max_detour_m)


def next_segment(executor: MotionExecutor, item: SceneObject, goal: Array) -> Array:
    """The longest straight, free displacement with which the object's path to the goal begins."""
    limits = PUSH_PATH
    obstacles, body = _obstacles_and_body(executor.scene, item)
    path = _path_of_foot(executor, item, goal)
    unrotated = np.eye(3)
    along_path = obstacles.clearance(body, make_poses(path, unrotated), -limits.max_penetration_m).min()
    min_clearance = min(limits.clearance_m, along_path - limits.clearance_slack_m)
    shortcuts = make_poses(np.linspace(item.foot, path, limits.segment_checks, axis=1), unrotated)
    free = np.flatnonzero(obstacles.along(body, shortcuts, min_clearance)[:, -1] > min_clearance)
    end = max(free.max(initial=0), min(limits.min_segment_voxels, len(path) - 1))
    return np.asarray(path[end] - item.foot)


def _obstacles_and_body(scene: Scene, item: SceneObject) -> tuple[Solids, Array]:
    """What the object can slide into, and its own cloud with its foot at the origin."""
    floor_level = item.foot[2] + PUSH_PATH.obstacle_height_m
    obstacles = Solids(other for other in scene.without(item.name).objects if other.bounds.high[2] > floor_level)
    return obstacles, item.pose.apply(object_cloud(item.shapes)) - item.foot


def _path_of_foot(executor: MotionExecutor, item: SceneObject, goal: Array) -> Array:
    limits = PUSH_PATH
    obstacles, body = _obstacles_and_body(executor.scene, item)
    goal = np.append(goal[:2], item.foot[2])
    workspace = executor.spec.workspace
    plane = Bounds(vector3(np.append(workspace.low[:2], goal[2])), vector3(np.append(workspace.high[:2], goal[2])))
    unrotated = np.eye(3)
    maps = ValueMaps(
        plane, item.foot, goal, obstacles, body, unrotated[None], constraints=executor.constraints, voxel=limits.voxel_m
    )
    path = cheapest_path(maps, limits.avoidance_weight)
    if path is None:
        raise NoMotionFound(f"There is no free way for the {item.label}.")
    return path
