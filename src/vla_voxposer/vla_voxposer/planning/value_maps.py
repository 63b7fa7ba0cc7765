"""The five value maps of one motion. They are voxel grids over the workspace, filled only where a search looks."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numba import njit

from vla_core.geometry import Array, Bounds, Vector3
from vla_core.shapes.kernels import bounding_balls, clearance_at
from vla_core.shapes.signed_distance import Solids

WARY = 0.04  # m of clearance below which avoidance starts to rise
BLOCKED = 6.0  # the avoidance where something touches
FREE_SPEED = 0.4  # m/s


@dataclass(frozen=True)
class Zone:
    """All within `radius` of a box, which may be a point."""

    bounds: Bounds
    radius: float

    def depth(self, points: Array) -> Array:
        """In metres; negative outside."""
        beyond = np.maximum(np.abs(points - self.bounds.centre) - self.bounds.size / 2, 0)
        return np.asarray(self.radius - np.linalg.norm(beyond, axis=-1))


@dataclass(frozen=True)
class MotionConstraints:
    """What a program adds to the maps. Where zones overlap, the last one holds."""

    avoidance: tuple[Zone, ...] = ()
    velocity: tuple[tuple[Zone, float], ...] = ()  # shares of the usual speed
    gripper: tuple[tuple[Zone, float], ...] = ()  # 1 open, 0 closed

    def speed(self, points: Array) -> Array:
        return _painted(self.velocity, points, 1.0)

    def opening(self, points: Array, usual: float) -> Array:
        return _painted(self.gripper, points, usual)


@dataclass(frozen=True, eq=False)
class ValueMaps:
    bounds: Bounds
    start: Array
    goal: Array
    solids: Solids
    body: Array  # all that moves with the tool, in its frame
    rotations: Array  # (n, 3, 3), evenly from the start's to the goal's
    turning: tuple[float, float] = (0.0, 1.0)  # the part of the way over which the tool turns
    base: Vector3 = (1e3, 0.0, 0.0)
    manner: MotionConstraints = field(default_factory=MotionConstraints)
    voxel: float = 0.02  # m

    def affordance(self, points: Array) -> Array:
        """Metres to the goal."""
        return np.asarray(np.linalg.norm(points - self.goal, axis=-1))

    def avoidance(self, points: Array) -> Array:
        """0 where the tool is safe, 1 where the hand or its load is about to touch, and more beyond."""
        return np.asarray(_avoidances(self.terms, np.array(points, float, order="C").reshape(-1, 3))).reshape(
            points.shape[:-1]
        )

    def progress(self, points: Array) -> Array:
        """The rotation map, as a share of the turn."""
        return np.array([_progress(self.terms[-1], *point) for point in points])

    def velocity(self, points: Array, clearances: Array) -> Array:
        return np.asarray(FREE_SPEED * np.clip(clearances / 0.03, 0.4, 1) * self.manner.speed(points))

    @cached_property
    def terms(self) -> tuple[Array, ...]:
        """All that `avoidance_at` needs."""
        # Swinging round the base, rather than cutting past it, keeps the arm from folding into itself.
        keep_out = 0.85 * min(np.linalg.norm((end - self.base)[:2]) for end in (self.start, self.goal))
        zones = np.array([(*z.bounds.low, *z.bounds.high, z.radius) for z in self.manner.avoidance], float).reshape(
            -1, 7
        )
        sparse, figures = (
            np.array(self.body[::2], float, order="C"),
            [*self.start, *self.goal, *self.turning, *self.base[:2], keep_out],
        )
        rotations = np.array(self.rotations, float, order="C")
        return (
            self.solids.shapes,
            self.solids.groups,
            sparse,
            bounding_balls(sparse),
            rotations,
            zones,
            np.array(figures, float),
        )


def _painted(layers: tuple[tuple[Zone, float], ...], points: Array, usual: float) -> Array:
    values = np.full(points.shape[:-1], usual)
    for zone, value in layers:
        values[zone.depth(points) >= 0] = value
    return values


@njit(cache=True, fastmath=True, nogil=True)
def _progress(figures: Array, x: float, y: float, z: float) -> float:
    come = np.sqrt((x - figures[0]) ** 2 + (y - figures[1]) ** 2 + (z - figures[2]) ** 2)
    to_go = np.sqrt((x - figures[3]) ** 2 + (y - figures[4]) ** 2 + (z - figures[5]) ** 2)
    return float(min(max((come / (come + to_go + 1e-9) - figures[6]) / (figures[7] - figures[6]), 0.0), 1.0))


@njit(cache=True, fastmath=True, nogil=True)
def avoidance_at(terms: tuple[Array, ...], pose: Array, x: float, y: float, z: float) -> float:
    """`pose` is room to work in."""
    shapes, groups, body, balls, rotations, zones, figures = terms
    turn = round(_progress(figures, x, y, z) * (len(rotations) - 1))
    for a in range(3):
        for b in range(3):
            pose[a, b] = rotations[turn, a, b]
    pose[0, 3], pose[1, 3], pose[2, 3] = x, y, z
    room = clearance_at(shapes, groups, body, balls, pose, 0.0, WARY)
    value = (1 - room / WARY) ** 2 if room > 0 else BLOCKED
    for n in range(len(zones)):
        outside = 0.0
        for a in range(3):
            outside += max(zones[n, a] - pose[a, 3], pose[a, 3] - zones[n, 3 + a], 0.0) ** 2
        value += min(max(0.0, 1 + (zones[n, 6] - np.sqrt(outside)) / WARY) ** 2, BLOCKED)
    return float(value + (max(0.0, figures[10] - np.hypot(x - figures[8], y - figures[9])) / WARY) ** 2)


@njit(cache=True, nogil=True)
def _avoidances(terms: tuple[Array, ...], points: Array) -> Array:
    out, pose = np.empty(len(points)), np.eye(4)
    for p in range(len(points)):
        out[p] = avoidance_at(terms, pose, points[p, 0], points[p, 1], points[p, 2])
    return out
