"""Builds the tower from the image and the joints. It looks before each move, so it mends what went wrong."""

from collections.abc import Iterator
from itertools import product
from math import dist

import numpy as np

from vla_arena.agents.base import Scripted
from vla_arena.cube_detection import CubeDetection, locate
from vla_arena.inverse_kinematics import reach
from vla_arena_core import arm
from vla_arena_core.arm import ArenaArm, Joints
from vla_arena_core.messages import Message, image_in, joints_in, to_joints
from vla_arena_core.rules import CUBES, EDGE, PAD, SLOTS, TRACKS, Point, height_of

ORDER = list(CUBES)
TRAVEL = height_of(3) + 0.02  # at this height a cube clears the whole tower
ON_PAD, IN_THE_WAY = 0.02, EDGE + 0.012  # m from the pad's centre
SPARE = tuple(product((0.15, 0.3), (-0.25, -0.1, 0.05)))  # x and z
PATIENCE = 5  # cycles for the arm to arrive
HALVINGS = 4


class Stacker(Scripted):
    def script(self) -> Iterator[Message]:
        self._sent = joints_in(self.state)
        while True:
            if move := _next_move(locate(image_in(self.state))):
                yield from self._carry(*move)
            else:
                yield to_joints(self._sent, False)

    def _carry(self, name: str, source: Point, goal: Point) -> Iterator[Message]:
        yield from self._via(False, _over(source), source)
        yield from self._arrive(False)
        yield from [to_joints(self._sent, True)] * 2
        yield from self._via(True, _over(source))
        yield from self._arrive(True)
        if (seen := locate(image_in(self.state)).get(name)) and seen.layer > 2:
            yield from self._via(True, _over(goal), goal)
            yield from self._arrive(True)
            yield to_joints(self._sent, False)
            yield from self._via(False, _over(goal))
        else:  # it missed, or took another cube, which goes back
            yield from self._via(True, source)
            yield from [to_joints(self._sent, False)] * 2
            yield from self._via(False, _over((SPARE[0][0], 0, SPARE[0][1])))
        yield from self._arrive(False)

    def _via(self, closed: bool, *points: Point) -> Iterator[Message]:
        for point in points:
            for self._sent in _rows(self._sent, reach(point), HALVINGS):  # noqa: B020
                yield to_joints(self._sent, closed)

    def _arrive(self, closed: bool) -> Iterator[Message]:
        """A row that came late was passed over, and the short cut may have run into the table."""
        for _ in range(PATIENCE):
            if dist(joints_in(self.state), self._sent) < 1e-6:
                return
            yield to_joints(self._sent, closed)
        goal, self._sent = arm.tool(self._sent), joints_in(self.state)
        yield from self._via(closed, _over(arm.tool(self._sent)), _over(goal), goal)
        yield to_joints(self._sent, closed)


def _over(point: Point) -> Point:
    return point[0], TRAVEL, point[2]


def _rows(start: Joints, end: Joints, halvings: int) -> list[Joints]:
    """Targets that the arm reaches in one cycle each, by a model of it."""
    if not halvings or ArenaArm(start).after(end, False, TRACKS["vla"].ticks).joints == end:
        return [end]
    middle = tuple(np.mean([start, end], axis=0).tolist())
    return _rows(start, middle, halvings - 1) + _rows(middle, end, halvings - 1)


def _next_move(seen: dict[str, CubeDetection]) -> tuple[str, Point, Point] | None:
    def from_pad(name: str) -> float:
        return max(abs(seen[name].x - PAD[0]), abs(seen[name].z - PAD[1]))

    built = 0  # a cube hides those beneath it
    for layer, name in enumerate(ORDER):
        if name in seen and from_pad(name) >= ON_PAD:
            break
        if name in seen and seen[name].layer == layer:
            built = layer + 1
    loose = sorted((name for name in ORDER[built:] if name in seen), key=lambda name: -seen[name].layer)
    if not loose:
        return None
    wanted = ORDER[built]
    for name in loose:
        if name != wanted and (from_pad(name) < IN_THE_WAY or seen[name].layer):
            x, z = max(SPARE, key=lambda spot: min(dist(spot, (each.x, each.z)) for each in seen.values()))
            return name, seen[name].centre, (x, height_of(0), z)
    x, y, z = SLOTS[built]
    return (wanted, seen[wanted].centre, (x, y + 0.001, z)) if wanted in seen else None
