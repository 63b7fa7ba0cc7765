"""A closer look: view planning for the wrist camera, to see a place that no camera shows as yet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Pose
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import (
    DOWNWARD,
    EVERY_45_DEG,
    azimuth,
    make_poses,
    pose_distance,
    rotation_about,
)
from vla_voxposer.planning.ranking import cost_key
from vla_voxposer.planning.transit import plan_transit


@dataclass(frozen=True)
class ViewPlanningSettings:
    """Which views are sampled, and how they are ranked. Costs have no unit."""

    ranges_m: tuple[float, ...] = (0.18, 0.24, 0.32)  # from the camera to the middle of the place
    measuring_ranges_m: tuple[float, ...] = (0.16, 0.19)  # at which depth is precise enough to correct shapes
    tilts_rad: tuple[float, ...] = (0.25, 0.55, 0.95)  # of the optical axis, besides straight down
    min_clearance_m: float = 0.015  # of the hand
    occlusion_margin_m: float = 0.004  # by which a line of sight must pass everything
    hidden_cost: float = 1.0  # if none of the place showed
    travel_cost_per_m: float = 1.5
    min_visible_share: float = 0.1
    max_route_searches: int = 4  # for each view
    max_views: int = 3


@dataclass(frozen=True)
class SearchArea:
    """The grid round an object's expected place, in which it is sought."""

    half_side_m: float = 0.08
    points_per_side: int = 9
    min_clearance_m: float = 0.008  # from other objects


VIEW_PLANNING = ViewPlanningSettings()
SEARCH_AREA = SearchArea()


def look_for(executor: MotionExecutor, name: str) -> None:
    """Move the empty hand until the cameras show the object, if they do not yet. They may still not, afterwards."""

    def is_seen() -> bool:
        return name not in executor.scene.names or executor.scene[name].evidence == "seen"

    if not is_seen():
        closer_look(executor, _likely_places(executor.scene[name], executor.scene), is_seen, transparent=(name,))


def measure_again(executor: MotionExecutor, name: str) -> bool:
    """Take one close view of an object whose shapes come from cameras. Returns whether that has changed them."""
    before = executor.scene[name]
    if executor.arm.uses_cameras:
        closer_look(executor, before.bounds.centre[None], lambda: False, (name,), VIEW_PLANNING.measuring_ranges_m)
    return executor.scene[name].shapes != before.shapes


def closer_look(
    executor: MotionExecutor,
    points: Array,
    is_done: Callable[[], bool],
    transparent: tuple[str, ...] = (),
    ranges_m: Sequence[float] = VIEW_PLANNING.ranges_m,
) -> None:
    """Take views of the points (n, 3) until `is_done`, each of those that the earlier views did not show.

    The objects that `transparent` names hide nothing, but are avoided like the others. Without a depth camera on
    the hand, or a free path to a view, nothing moves.
    """
    mount = next((camera.mount for camera in executor.spec.cameras if camera.mount and camera.has_depth), None)
    if mount is None:
        return
    opening = executor.gripper_width
    for _ in range(VIEW_PLANNING.max_views):
        if is_done() or not len(points):
            return
        executor.withdraw_if_cramped()
        scene = executor.planning_scene()
        occluders = Solids(executor.scene.without(*transparent).objects)
        cameras = _camera_poses(executor, mount, points.mean(axis=0), ranges_m)
        views = _ranked_views(executor, scene, cameras, mount, points, occluders)
        for pose, joints, visible in islice(views, VIEW_PLANNING.max_route_searches):
            if route := plan_transit(scene, executor.hand_cloud(), executor.joints, pose, joints, executor.constraints):
                executor.begin_phase("taking a closer look")
                executor.follow_route(route, opening)
                points = points[~visible]
                break
        else:
            return


def _likely_places(item: SceneObject, scene: Scene) -> Array:
    """Level with the object's middle, and within whatever it is in."""
    side = np.linspace(-SEARCH_AREA.half_side_m, SEARCH_AREA.half_side_m, SEARCH_AREA.points_per_side)
    points = item.bounds.centre + np.array(list(product(side, side, [0.0])))
    others = scene.without(item.name).objects
    is_likely = Solids(others).distance(points) > SEARCH_AREA.min_clearance_m
    for container in others:
        if item.is_at("in", container):
            is_likely &= container.covers(points)
    return np.vstack([item.bounds.centre, points[is_likely]])


def _ranked_views(
    executor: MotionExecutor, scene: PlanningScene, cameras: Array, mount: Pose, points: Array, occluders: Solids
) -> Iterator[tuple[Array, Array, np.ndarray]]:
    """Tool poses that the arm can take, the best first, each with its joint angles and the points that it shows."""
    settings = VIEW_PLANNING
    poses = cameras @ mount.inverse().matrix
    is_clear = scene.solids.clearance(executor.hand_cloud(), poses) > settings.min_clearance_m
    joints, is_reachable = scene.solve_ik(poses, executor.joints)
    feasible = np.flatnonzero(is_clear & is_reachable)
    visible = {index: _is_in_sight(cameras[index, :3, 3], points, occluders) for index in feasible}
    travels = pose_distance(poses, executor.tool.matrix)

    def cost(index: int) -> float:
        hidden_share = 1 - visible[index].mean()
        return cost_key(settings.hidden_cost * hidden_share + settings.travel_cost_per_m * travels[index])

    for index in sorted(feasible, key=cost):
        if visible[index].mean() >= settings.min_visible_share:
            yield poses[index], joints[index], visible[index]


def _camera_poses(executor: MotionExecutor, mount: Pose, target: Array, ranges_m: Sequence[float]) -> Array:
    """Optical frames aimed at the target, with the hand turned as it is now, or as it is when reaching straight out."""
    axes = [np.array([0.0, 0.0, -1.0])]
    for tilt, heading in product(VIEW_PLANNING.tilts_rad, EVERY_45_DEG):
        axes.append(np.array([np.sin(tilt) * np.cos(heading), np.sin(tilt) * np.sin(heading), -np.cos(tilt)]))
    reaching_out = rotation_about("z", azimuth(executor.spec, target)) @ DOWNWARD
    poses = []
    for tool_rotation, axis in product((executor.tool.rotation, reaching_out), axes):
        rotation = tool_rotation @ mount.rotation
        turn, _ = Rotation.align_vectors([axis], [rotation[:, 2]])
        poses.append(make_poses(target - np.outer(ranges_m, axis), turn.as_matrix() @ rotation))
    return np.concatenate(poses)


def _is_in_sight(camera: Array, points: Array, occluders: Solids) -> np.ndarray:
    distances = np.linalg.norm(points - camera, axis=1)
    directions = (points - camera) / distances[:, None]
    hits = occluders.crossings(camera, directions, distances.max(), VIEW_PLANNING.occlusion_margin_m)[:, 0, 0]
    return np.asarray(np.nan_to_num(hits, nan=np.inf) > distances - 2 * VIEW_PLANNING.occlusion_margin_m)
