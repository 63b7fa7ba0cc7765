"""The stacking agent, which plays from the image and the joint angles."""

from collections.abc import Iterator
from itertools import product
from math import dist
from typing import NamedTuple

import numpy as np

from vla_arena.agents.base import ScriptedAgent
from vla_arena.cube_detection import CubeDetection, detect_cubes
from vla_arena.inverse_kinematics import solve_with_free_pitch
from vla_arena_core import arm
from vla_arena_core.arm import ArenaArm, Joints
from vla_arena_core.messages import Message, image_in, joint_action, joints_in
from vla_arena_core.rules import CUBE_COLOURS, CUBE_EDGE_M, PAD_XZ, TOWER_SLOTS, TRACKS, ArenaPoint, layer_height

STACKING_ORDER = list(CUBE_COLOURS)
TRAVEL_HEIGHT_M = layer_height(3) + 0.02  # at this height a cube clears the whole tower
RELEASE_GAP_M = 0.001  # above a slot
# Distances from the pad's centre, along x or z.
ON_PAD_DISTANCE_M = 0.02
BLOCKING_DISTANCE_M = CUBE_EDGE_M + 0.012
PARKING_SPOTS = tuple(product((0.15, 0.3), (-0.25, -0.1, 0.05)))  # x and z, for cubes that are in the way
MAX_ARRIVAL_CYCLES = 5
ARRIVAL_TOLERANCE_RAD = 1e-6
GRIPPER_CYCLES = 2  # to open or to close
MAX_SUBDIVISIONS = 4  # of a move in joint space


class CubeMove(NamedTuple):
    """One pick and place."""

    name: str
    source: ArenaPoint
    goal: ArenaPoint


class Stacker(ScriptedAgent):
    """Builds the tower. It detects the cubes again before each move, and so recovers from a failed one."""

    def script(self) -> Iterator[Message]:
        self._target = joints_in(self.state)
        while True:
            if move := _next_move(detect_cubes(image_in(self.state))):
                yield from self._pick_and_place(move)
            else:
                yield joint_action(self._target, closed=False)

    def _pick_and_place(self, move: CubeMove) -> Iterator[Message]:
        yield from self._move_through(_above(move.source), move.source, closed=False)
        yield from self._await_arrival(closed=False)
        yield from [joint_action(self._target, closed=True)] * GRIPPER_CYCLES
        yield from self._move_through(_above(move.source), closed=True)
        yield from self._await_arrival(closed=True)
        cube = detect_cubes(image_in(self.state)).get(move.name)
        is_lifted = cube is not None and cube.layer >= len(CUBE_COLOURS)
        if is_lifted:
            yield from self._move_through(_above(move.goal), move.goal, closed=True)
            yield from self._await_arrival(closed=True)
            yield joint_action(self._target, closed=False)
            yield from self._move_through(_above(move.goal), closed=False)
        else:  # the grasp missed, or took another cube, which is put back
            yield from self._move_through(move.source, closed=True)
            yield from [joint_action(self._target, closed=False)] * GRIPPER_CYCLES
            x, z = PARKING_SPOTS[0]
            yield from self._move_through((x, TRAVEL_HEIGHT_M, z), closed=False)
        yield from self._await_arrival(closed=False)

    def _move_through(self, *points: ArenaPoint, closed: bool) -> Iterator[Message]:
        for point in points:
            for waypoint in _waypoints(self._target, solve_with_free_pitch(point), MAX_SUBDIVISIONS):
                self._target = waypoint
                yield joint_action(waypoint, closed)

    def _await_arrival(self, closed: bool) -> Iterator[Message]:
        """Repeat the last target until the arm is there, or else approach it again from above.

        A harness skips a waypoint that comes late, and the short cut may have run into the table.
        """
        for _ in range(MAX_ARRIVAL_CYCLES):
            if dist(joints_in(self.state), self._target) < ARRIVAL_TOLERANCE_RAD:
                return
            yield joint_action(self._target, closed)
        goal = arm.tool_position(self._target)
        self._target = joints_in(self.state)
        yield from self._move_through(_above(arm.tool_position(self._target)), _above(goal), goal, closed=closed)
        yield joint_action(self._target, closed)


def _above(point: ArenaPoint) -> ArenaPoint:
    return point[0], TRAVEL_HEIGHT_M, point[2]


def _waypoints(start: Joints, end: Joints, subdivisions: int) -> list[Joints]:
    """Joint targets that the arm's model reaches in one cycle each, found by bisection."""
    if not subdivisions or ArenaArm(start).after(end, False, TRACKS["vla"].ticks).joints == end:
        return [end]
    middle = tuple(np.mean([start, end], axis=0).tolist())
    return _waypoints(start, middle, subdivisions - 1) + _waypoints(middle, end, subdivisions - 1)


def _next_move(cubes: dict[str, CubeDetection]) -> CubeMove | None:
    """Park the highest cube that is in the way, or else stack the next one."""
    built = _layers_built(cubes)
    loose = [name for name in STACKING_ORDER[built:] if name in cubes]
    if not loose:
        return None
    next_name = STACKING_ORDER[built]
    for name in sorted(loose, key=lambda name: -cubes[name].layer):
        is_in_the_way = _distance_from_pad(cubes[name]) < BLOCKING_DISTANCE_M or cubes[name].layer > 0
        if name != next_name and is_in_the_way:
            return CubeMove(name, cubes[name].centre, _freest_parking_spot(cubes))
    if next_name not in cubes:
        return None
    x, y, z = TOWER_SLOTS[built]
    return CubeMove(next_name, cubes[next_name].centre, (x, y + RELEASE_GAP_M, z))


def _layers_built(cubes: dict[str, CubeDetection]) -> int:
    """A cube that is not visible counts as built if one above it is, since a cube hides those beneath it."""
    built = 0
    for layer, name in enumerate(STACKING_ORDER):
        if name not in cubes:
            continue
        if _distance_from_pad(cubes[name]) >= ON_PAD_DISTANCE_M:
            break
        if cubes[name].layer == layer:
            built = layer + 1
    return built


def _distance_from_pad(cube: CubeDetection) -> float:
    return max(abs(cube.x - PAD_XZ[0]), abs(cube.z - PAD_XZ[1]))


def _freest_parking_spot(cubes: dict[str, CubeDetection]) -> ArenaPoint:
    x, z = max(PARKING_SPOTS, key=lambda spot: min(dist(spot, (cube.x, cube.z)) for cube in cubes.values()))
    return x, layer_height(0), z
