"""Planar pushing: sliding a low object over its support, from inside its rim if it has one, and else from behind."""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.language.spatial_relations import Destination, placement_region
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.motion_executor import SHORT_RETREAT_M, ExecutionFailed, MotionExecutor, NoMotionFound
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import (
    DOWNWARD,
    EVERY_45_DEG,
    UP,
    angle_between,
    azimuth,
    make_poses,
    rotation_about,
    translated,
    unit,
)
from vla_voxposer.planning.ranking import cost_key
from vla_voxposer.planning.retreat import plan_retreat
from vla_voxposer.primitives.push_paths import PUSH_PATH, foot_at_destination, next_segment


@dataclass(frozen=True)
class PushContactLimits:
    """Where the hand meets the object, and how it gets there."""

    speed_m_s: float = 0.14
    max_length_from_inside_m: float = 0.3
    max_length_from_behind_m: float = 0.08  # shorter, because the object may veer off
    path_poses: int = 8
    pitches_rad: tuple[float, ...] = (0.0, 0.3, 0.6)  # of the hand, away from the base
    min_level_cosine: float = 0.9  # a hand that points this nearly down may keep its rotation
    fingertip_height_m: float = 0.006  # above what is under them, at the start
    min_rim_height_m: float = 0.004  # above the object's own floor, for a push from inside
    floor_probe_m: float = 0.01  # above the object, from where its floor is sought
    spread_share: float = 0.5  # of the object's breadth, that the fingers open to for a push from behind
    start_distance_m: float = 0.05  # behind the object, from where the contact is sought
    probe_step_m: float = 0.001
    probe_length_m: float = 0.25
    min_free_probe_steps: int = 9  # before the contact
    run_up_m: float = 0.015  # before the contact
    # The hand moves straight to the next push, with no transit, within these limits.
    max_direct_distance: float = 0.15  # the Frobenius norm of the difference of the poses
    max_direct_opening_change_m: float = 0.01
    max_direct_penetration_m: float = 0.002
    cramped_clearance_m: float = 0.01  # with less, the hand withdraws before a transit


@dataclass(frozen=True)
class PushCosts:
    """Weights of the terms of a push's cost, which has no unit. Those of its first and last postures are added."""

    from_behind: float = 1.0
    rotation_per_rad: float = 0.3  # from the tool's present orientation
    tight_start: float = 1.0  # with the hand on an obstacle, falling linearly to 0 where it is not cramped
    incomplete: float = 2.0  # times the share of the push that the hand cannot make


PUSH_CONTACT = PushContactLimits()
PUSH_COSTS = PushCosts()


@dataclass(frozen=True, eq=False)
class _PushStart:
    """A tool pose from which the hand, moving in the direction of the push, comes to touch the object."""

    pose: Array
    opening: float  # m
    inside_rim: bool


@dataclass(frozen=True, eq=False)
class _PushPlan:
    start: _PushStart
    path: Array  # tool poses
    joints: Array  # at the first of them
    cost: float


def can_push(scene: Scene, name: str, destination: Destination) -> bool:
    """A tall object would topple, and nothing can be pushed up a step or into a container."""
    item = scene[name]
    region = placement_region(destination, scene, item)
    is_level = abs(region.aim[2] - item.foot[2]) < PUSH_PATH.max_step_height_m
    return bool(is_level and is_low(item) and not region.inside)


def is_low(item: SceneObject) -> bool:
    return bool(item.bounds.size[2] < item.bounds.size[:2].min())


def push(executor: MotionExecutor, name: str, destination: Destination) -> None:
    executor.begin_phase(f"pushing {name}")
    goal = foot_at_destination(executor, executor.scene[name], destination)
    for _ in range(PUSH_PATH.max_segments):
        item = executor.scene[name]
        if np.linalg.norm((goal - item.foot)[:2]) < PUSH_PATH.goal_tolerance_m:
            executor.withdraw(0.0, UP)
            return
        try:
            push_by(executor, item, next_segment(executor, item, goal))
        except ExecutionFailed:
            executor.withdraw(0.0, UP)  # closed fingers on a rim would pass for a grasp of it
            raise
    executor.withdraw(0.0, UP)
    raise ExecutionFailed(f"The {item.label} did not get there.")


def push_by(executor: MotionExecutor, item: SceneObject, segment: Array) -> None:
    """Make the cheapest push along the segment that the hand can get to. It may cover only a part."""
    direction = unit(segment)
    without_item = executor.planning_scene(item.name)
    starts = [*_starts_inside_rim(executor, item), *_starts_behind(executor, item, direction)]
    plans = [_plan_push(executor, without_item, item, start, segment) for start in starts]
    for plan in sorted(filter(None, plans), key=lambda each: cost_key(each.cost)):
        if not _move_to_start(executor, plan):
            continue
        if plan.start.inside_rim:
            # The fingers bear on the object's floor: higher up the slope of a rim they would tip a dish over.
            path = translated(plan.path, -(PUSH_CONTACT.fingertip_height_m + executor.press_depth) * UP)
        else:
            path = plan.path[1:]
        executor.move_through(path, plan.start.opening, PUSH_CONTACT.speed_m_s)
        return
    raise NoMotionFound(f"The hand has no room to push the {item.label}.")


def _starts_inside_rim(executor: MotionExecutor, item: SceneObject) -> list[_PushStart]:
    """With the closed fingers just above the middle of the object's floor; none if it has no rim."""
    limits = PUSH_CONTACT
    probe_length = item.bounds.size[2] + limits.floor_probe_m
    above = item.foot + UP * probe_length
    floor = above - UP * Solids([item]).crossings(above, -UP, probe_length)[0, 0]
    has_rim = floor[2] < item.bounds.high[2] - limits.min_rim_height_m  # false for NaN, where it has no floor
    if not has_rim:
        return []
    facing = float(azimuth(executor.spec, item.foot))
    points_down = executor.tool.rotation[2, 2] < -limits.min_level_cosine
    rotations = [executor.tool.rotation if points_down else DOWNWARD]
    for pitch in _outward_pitches(facing):
        rotations += [pitch @ rotation_about("z", facing + yaw) @ DOWNWARD for yaw in EVERY_45_DEG]
    position = floor + _tool_height(executor) * UP
    return [_PushStart(make_poses(position, rotation), 0.0, inside_rim=True) for rotation in rotations]


def _starts_behind(executor: MotionExecutor, item: SceneObject, direction: Array) -> list[_PushStart]:
    """With the fingers spread across the direction of the push, so that two contacts keep the object straight."""
    breadth = float(np.ptp(item.outline @ np.cross(direction, UP)))
    opening = min(executor.spec.gripper.max_width, round(PUSH_CONTACT.spread_share * breadth, 2))
    to_rear = ((item.foot - item.outline) @ direction).max()
    position = item.foot - direction * (to_rear + PUSH_CONTACT.start_distance_m) + _tool_height(executor) * UP
    either_way_round = rotation_about("z", np.arctan2(direction[1], direction[0]) + np.array([0, np.pi])) @ DOWNWARD
    likeness_to_present = np.einsum("nij,ij->n", either_way_round, executor.tool.rotation)
    return [
        _PushStart(make_poses(position, pitch @ rotation), opening, inside_rim=False)
        for pitch in _outward_pitches(float(azimuth(executor.spec, item.foot)))
        for rotation in either_way_round[np.argsort(-likeness_to_present)]
    ]


def _outward_pitches(facing: float) -> list[Array]:
    """Rotations that tilt a downward tool towards the azimuth `facing`."""
    to_world = rotation_about("z", facing)
    from_world = rotation_about("z", -facing)
    return [to_world @ rotation_about("y", -pitch) @ from_world for pitch in PUSH_CONTACT.pitches_rad]


def _tool_height(executor: MotionExecutor) -> float:
    """Of the tool point above a surface that the fingertips skim."""
    return executor.spec.gripper.finger.high[2] + PUSH_CONTACT.fingertip_height_m


def _plan_push(
    executor: MotionExecutor, without_item: PlanningScene, item: SceneObject, start: _PushStart, segment: Array
) -> _PushPlan | None:
    """As far along the segment as the hand and the arm can go; None if that hardly moves the object."""
    limits = PUSH_CONTACT
    direction = unit(segment)
    hand = executor.hand_cloud(start.opening)
    contact = _distance_to_contact(item, hand, start.pose, direction)
    if contact is None:
        return None
    first = max(0.0, contact - limits.run_up_m)
    max_length = limits.max_length_from_inside_m if start.inside_rim else limits.max_length_from_behind_m
    last = contact + min(float(np.linalg.norm(segment)), max_length)
    distances = np.linspace(first, last, limits.path_poses)
    path = translated(start.pose, distances[:, None] * direction)

    joints = without_item.solve_pose(path[0], executor.joints)
    if joints is None:
        return None
    solved, reachable_count = without_item.solve_path(path, joints)
    count = min(reachable_count, int(np.count_nonzero(without_item.solids.along(hand, path) > 0)))
    pushed = float(distances[count - 1]) - contact if count else 0.0
    if pushed <= PUSH_PATH.goal_tolerance_m / 2:
        return None

    cost = without_item.posture_cost(executor.joints, joints) + without_item.posture_cost(joints, solved[count - 1])
    if not start.inside_rim:
        cost += PUSH_COSTS.from_behind
    clearance = float(without_item.solids.clearance(hand, path[0], 0.0, limits.cramped_clearance_m))
    cost += PUSH_COSTS.tight_start * (1 - clearance / limits.cramped_clearance_m)
    rotation_cost = PUSH_COSTS.rotation_per_rad * float(angle_between(start.pose, executor.tool.matrix))
    cost += rotation_cost + PUSH_COSTS.incomplete * (1 - pushed / (last - contact))
    return _PushPlan(start, path[:count], joints, cost)


def _distance_to_contact(item: SceneObject, hand: Array, pose: Array, direction: Array) -> float | None:
    """How far the hand moves from `pose` until it touches the object; None if it starts too near, or misses."""
    distances = np.arange(0, PUSH_CONTACT.probe_length_m, PUSH_CONTACT.probe_step_m)
    clearances = Solids([item]).along(hand, translated(pose, distances[:, None] * direction), 0.0, 0.01)
    free_steps = int(np.count_nonzero(clearances > 0))
    return float(distances[free_steps]) if PUSH_CONTACT.min_free_probe_steps <= free_steps < len(distances) else None


def _move_to_start(executor: MotionExecutor, plan: _PushPlan) -> bool:
    """Bring the hand to the push's first pose, and say whether there was a way."""
    scene = executor.planning_scene()
    opening = plan.start.opening
    hand = executor.hand_cloud(opening)
    pose = plan.path[0]
    if not _can_move_directly(executor, scene, pose, opening):
        retreat = plan_retreat(scene, hand, pose, plan.joints, UP, SHORT_RETREAT_M)
        if retreat is None:
            return False
        if executor.hand_clearance() < PUSH_CONTACT.cramped_clearance_m:
            executor.withdraw(round(executor.gripper_width, 2), UP)
        route = executor.plan_to_approach(executor.planning_scene(), hand, retreat, plan.joints)
        if not route:
            return False
        executor.follow_route(route, opening)
    executor.move_through([pose], opening)
    return True


def _can_move_directly(executor: MotionExecutor, scene: PlanningScene, pose: Array, opening: float) -> bool:
    """Whether the hand is nearly there with nothing between, as it often is after the last segment."""
    limits = PUSH_CONTACT
    if np.linalg.norm(pose - executor.tool.matrix) >= limits.max_direct_distance:
        return False
    if abs(executor.gripper_width - opening) >= limits.max_direct_opening_change_m:
        return False
    line = np.linspace(executor.tool.matrix, pose, 10)[2:]  # at its start the hand still touches the object
    clearances = scene.solids.along(executor.hand_cloud(opening), line, -limits.max_direct_penetration_m)
    return bool(clearances.min() > -limits.max_direct_penetration_m)
