"""Sliding a low object over what it stands on: from inside its rim if it has one, and else from behind."""

import numpy as np

from vla_core.geometry import Array, Bounds, vector3
from vla_core.language.spatial_relations import Destination, locate
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.motion_executor import PRESS, ExecutionFailed, MotionExecutor
from vla_voxposer.planning.body_points import object_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.poses import DOWNWARD, TURNS, UP, about, bearing, posed, shifted, turn_between, unit
from vla_voxposer.planning.value_maps import ValueMaps
from vla_voxposer.primitives.pick_and_place import NoMotionFound
from vla_voxposer.primitives.placement import GAPS, PlacementSampler

ARRIVED = 0.012  # m
LEGS = 12
LONGEST = {True: 0.3, False: 0.08}  # m between looks, from inside a rim or from behind, where it may veer off
SPEED = 0.14  # m/s
SKIM = 0.003  # m between the fingertips and what is under them
PROBE = np.arange(0, 0.25, 0.001)


def can_push(pilot: MotionExecutor, name: str, destination: Destination) -> bool:
    """A tall thing would topple, and nothing can be pushed up a step or into a container."""
    item = pilot.scene[name]
    place = locate(destination, pilot.scene, item)
    level = abs(place.aim[2] - item.foot[2]) < 0.005 and not place.inside
    return bool(level and item.bounds.size[2] < item.bounds.size[:2].min())


def push(pilot: MotionExecutor, name: str, destination: Destination) -> None:
    pilot.say(f"pushing {name}")
    item = pilot.scene[name]
    placer = PlacementSampler(pilot.space(name), item, item.pose.rotation, locate(destination, pilot.scene, item))
    rests, _ = placer.rests(item.pose.rotation, GAPS[0])
    if not len(rests):
        raise NoMotionFound(f"There is no room there for the {item.label}.")
    goal = rests[0, :3, 3] + item.foot - item.pose.position
    for _ in range(LEGS):
        item = pilot.scene[name]
        if np.linalg.norm((goal - item.foot)[:2]) < ARRIVED:
            return pilot.withdraw(0.0, UP)
        _shove(pilot, item, _leg(pilot, item, np.append(goal[:2], item.foot[2])))
    pilot.withdraw(0.0, UP)
    raise ExecutionFailed(f"The {item.label} did not get there.")


def _leg(pilot: MotionExecutor, item: SceneObject, goal: Array) -> Array:
    """The longest straight, free stretch with which the way to the goal begins."""
    others = Solids(o for o in pilot.scene.without(item.name).objects if o.bounds.high[2] > item.foot[2] + SKIM)
    body, workspace = item.pose.apply(object_cloud(item.shapes)) - item.foot, pilot.spec.workspace
    level = Bounds(vector3(np.append(workspace.low[:2], goal[2])), vector3(np.append(workspace.high[:2], goal[2])))
    maps = ValueMaps(level, item.foot, goal, others, body, np.eye(3)[None], manner=pilot.manner, voxel=0.01)
    if (path := cheapest_path(maps, caution=4.0)) is None:
        raise NoMotionFound(f"There is no free way for the {item.label}.")
    room = min(0.004, others.clearance(body, posed(path, np.eye(3)), -0.01).min() - 0.001)
    lines = posed(np.linspace(item.foot + 0 * path, path, 24, axis=1), np.eye(3))
    free = np.flatnonzero(others.along(body, lines, room)[:, -1] > room)
    return np.asarray(path[max(free.max(initial=0), min(3, len(path) - 1))] - item.foot)


def _shove(pilot: MotionExecutor, item: SceneObject, leg: Array) -> None:
    way, own, others, options = unit(leg), Solids([item]), pilot.space(item.name), []
    for inside, width, start in _starts(pilot, item, way):
        hand = pilot.hand(width)
        rooms = own.along(hand, shifted(start, PROBE[:, None] * way), 0.0, 0.01)
        if not 8 < (touch := int(np.count_nonzero(rooms > 0))) < len(PROBE):
            continue
        span = 0 if inside else max(0, PROBE[touch] - 0.015), PROBE[touch] + min(np.linalg.norm(leg), LONGEST[inside])
        path = shifted(start, np.linspace(*span, 8)[:, None] * way)
        (first,), (reached,) = others.reach(path[:1], pilot.joints)
        solved, count = others.trace(path, first)
        count = min(count, np.count_nonzero(others.solids.along(hand, path) > 0))
        if reached and count and (pushed := np.linspace(*span, 8)[count - 1] - PROBE[touch]) > ARRIVED / 2:
            cost = others.effort(pilot.joints, first) + others.effort(first, solved[count - 1]) + (not inside)
            cost += 0.3 * turn_between(start, pilot.tool.matrix) + 2 * (1 - pushed / (span[1] - PROBE[touch]))
            options.append((round(cost, 6), inside, width, path[:count], first))
    for _, inside, width, path, joints in sorted(options, key=lambda option: option[0]):
        if _get_to(pilot, pilot.space(), pilot.hand(width), width, path[0], joints):
            # Inside, the fingers bear on the floor: higher up the slope of a rim they would tip the dish over.
            path = shifted(path, -(2 * SKIM + PRESS[pilot.spec.action_space.mode]) * inside * UP)
            return pilot.follow(pilot.through(path if inside else path[1:], width, SPEED))
    raise NoMotionFound(f"The hand has no room to push the {item.label}.")


def _starts(pilot: MotionExecutor, item: SceneObject, way: Array) -> list[tuple[bool, float, Array]]:
    """Whether inside the rim, the hand's opening, and a pose from which the hand moves along `way` to touch it."""
    spec, tip = pilot.spec, pilot.spec.gripper.finger.high[2]
    facing, above = float(bearing(spec, item.foot)), item.foot + UP * (item.bounds.size[2] + 0.01)
    floor = above - UP * Solids([item]).crossings(above, -UP, item.bounds.size[2] + 0.01)[0, 0]
    tilts = [about("z", facing) @ about("y", -tilt) @ about("z", -facing) for tilt in (0.0, 0.3, 0.6)]
    starts = []
    if floor[2] < item.bounds.high[2] - 0.008:
        level = pilot.tool.rotation if pilot.tool.rotation[2, 2] < -0.9 else DOWNWARD
        rotations = [level, *(tilt @ about("z", facing + turn) @ DOWNWARD for tilt in tilts for turn in TURNS[:19:6])]
        starts += [(True, 0.0, posed(floor + (tip + 2 * SKIM) * UP, rotation)) for rotation in rotations]
    width = min(spec.gripper.max_width, round(0.5 * float(np.ptp(item.outline @ np.cross(way, UP))), 2))
    behind = item.foot - way * (((item.foot - item.outline) @ way).max() + 0.05) + (tip + 2 * SKIM) * UP
    square = about("z", np.arctan2(way[1], way[0]) + np.array([0, np.pi])) @ DOWNWARD
    square = square[np.argsort(-np.einsum("nij,ij->n", square, pilot.tool.rotation))]
    return starts + [(False, width, posed(behind, tilt @ rotation)) for tilt in tilts for rotation in square]


def _get_to(pilot: MotionExecutor, space: PlanningScene, hand: Array, width: float, pose: Array, joints: Array) -> bool:
    """Straight there if nothing is between, as after the last leg."""
    near = np.linalg.norm(pose - pilot.tool.matrix) < 0.15 and abs(pilot.width - width) < 0.01
    if near and space.solids.along(hand, np.linspace(pilot.tool.matrix, pose, 10)[2:], -0.002).min() > -0.002:
        pilot.follow(pilot.through([pose], width))
        return True
    if (way := space.way_out(hand, pose, joints, UP, 0.03)) is None:
        return False
    if space.solids.clearance(pilot.hand(), pilot.tool.matrix) < 0.01:
        pilot.withdraw(round(pilot.width, 2), UP)
    if not (route := pilot.route(pilot.space(), hand, way, joints)):
        return False
    pilot.travel(route, width)
    pilot.follow(pilot.through([pose], width))
    return True
