"""Value maps of one motion: affordance, avoidance, rotation, velocity and gripper.

They are voxel grids over the workspace, evaluated only where a search looks.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numba import njit

from vla_core.geometry import Array, Bounds, Vector3
from vla_core.shapes.kernels import bounding_spheres, clearance_at
from vla_core.shapes.signed_distance import Solids

# These are constants, not fields, because numba compiles them into the kernels.
INFLATION_RADIUS_M = 0.04  # the clearance below which avoidance starts to rise
COLLISION_AVOIDANCE = 6.0  # the value of the avoidance map where something touches

FREE_SPEED_M_S = 0.4
FULL_SPEED_CLEARANCE_M = 0.03  # with less, the speed falls in proportion
MIN_SPEED_SHARE = 0.4  # of the free speed, however near an obstacle is
BASE_KEEP_OUT_SHARE = 0.85  # of the distance from the robot's base to the nearer end of the motion

# Offsets into the array that describes the motion to the kernels.
_START, _GOAL, _ROTATION_SPAN, _BASE, _KEEP_OUT_RADIUS = 0, 3, 6, 8, 10
# Columns of the array of zones.
_ZONE_LOW, _ZONE_HIGH, _ZONE_RADIUS = 0, 3, 6


@dataclass(frozen=True)
class Zone:
    """A region: all within `radius` metres of a box, which may be a point."""

    bounds: Bounds
    radius: float

    def depth(self, points: Array) -> Array:
        """How far inside the points are, in metres; negative outside."""
        outside_box = np.maximum(np.abs(points - self.bounds.centre) - self.bounds.size / 2, 0)
        return np.asarray(self.radius - np.linalg.norm(outside_box, axis=-1))


@dataclass(frozen=True)
class MotionConstraints:
    """The zones that a program adds to the maps. Where zones overlap, the last one holds."""

    avoidance: tuple[Zone, ...] = ()
    velocity: tuple[tuple[Zone, float], ...] = ()  # shares of the usual speed
    gripper: tuple[tuple[Zone, float], ...] = ()  # 1 open, 0 closed

    def speed_share(self, points: Array) -> Array:
        return _zone_values(self.velocity, points, 1.0)

    def opening_share(self, points: Array, default: float) -> Array:
        return _zone_values(self.gripper, points, default)


@dataclass(frozen=True, eq=False)
class ValueMaps:
    """The maps for moving a rigid body from `start` to `goal`, as functions of the tool's position."""

    bounds: Bounds
    start: Array
    goal: Array
    solids: Solids
    body: Array  # points of all that moves with the tool, in its frame
    rotations: Array  # (n, 3, 3), evenly from the start's to the goal's
    rotation_span: tuple[float, float] = (0.0, 1.0)  # the part of the way over which the tool turns
    base: Vector3 = (1e3, 0.0, 0.0)  # of the robot; by default too far off to matter
    constraints: MotionConstraints = field(default_factory=MotionConstraints)
    voxel: float = 0.02  # m

    def affordance(self, points: Array) -> Array:
        """Metres to the goal."""
        return np.asarray(np.linalg.norm(points - self.goal, axis=-1))

    def avoidance(self, points: Array) -> Array:
        """0 where the tool is safe, 1 where the hand or its load is about to touch, and more beyond."""
        flat = np.array(points, float, order="C").reshape(-1, 3)
        return np.asarray(_avoidances(self.kernel_arguments, flat)).reshape(points.shape[:-1])

    def rotation_share(self, points: Array) -> Array:
        """The rotation map: 0 where the tool has the start's orientation, and 1 where it has the goal's."""
        motion = self.kernel_arguments[-1]
        return np.array([_rotation_share(motion, *point) for point in points])

    def velocity(self, points: Array, clearances: Array) -> Array:
        """Metres per second, where the body has those clearances."""
        obstacle_share = np.clip(clearances / FULL_SPEED_CLEARANCE_M, MIN_SPEED_SHARE, 1)
        return np.asarray(FREE_SPEED_M_S * obstacle_share * self.constraints.speed_share(points))

    @cached_property
    def kernel_arguments(self) -> tuple[Array, ...]:
        """The maps as plain arrays, for `avoidance_at`."""
        # Swinging round the base, rather than cutting past it, keeps the arm from folding into itself.
        nearer_end = min(np.linalg.norm((end - self.base)[:2]) for end in (self.start, self.goal))
        motion = [*self.start, *self.goal, *self.rotation_span, *self.base[:2], BASE_KEEP_OUT_SHARE * nearer_end]
        zones = [(*zone.bounds.low, *zone.bounds.high, zone.radius) for zone in self.constraints.avoidance]
        sparse_body = np.array(self.body[::2], float, order="C")
        return (
            self.solids.shapes,
            self.solids.groups,
            sparse_body,
            bounding_spheres(sparse_body),
            np.array(self.rotations, float, order="C"),
            np.array(zones, float).reshape(-1, _ZONE_RADIUS + 1),
            np.array(motion, float),
        )


def _zone_values(layers: tuple[tuple[Zone, float], ...], points: Array, default: float) -> Array:
    values = np.full(points.shape[:-1], default)
    for zone, value in layers:
        values[zone.depth(points) >= 0] = value
    return values


@njit(cache=True, fastmath=True, nogil=True)
def _rotation_share(motion: Array, x: float, y: float, z: float) -> float:
    from_start = np.sqrt((x - motion[_START]) ** 2 + (y - motion[_START + 1]) ** 2 + (z - motion[_START + 2]) ** 2)
    to_goal = np.sqrt((x - motion[_GOAL]) ** 2 + (y - motion[_GOAL + 1]) ** 2 + (z - motion[_GOAL + 2]) ** 2)
    progress = from_start / (from_start + to_goal + 1e-9)
    share = (progress - motion[_ROTATION_SPAN]) / (motion[_ROTATION_SPAN + 1] - motion[_ROTATION_SPAN])
    return float(min(max(share, 0.0), 1.0))


@njit(cache=True, fastmath=True, nogil=True)
def avoidance_at(arguments: tuple[Array, ...], pose: Array, x: float, y: float, z: float) -> float:
    """The avoidance map at one point. `pose` is a 4 by 4 scratch matrix, which saves an allocation in each call."""
    shapes, groups, body, body_spheres, rotations, zones, motion = arguments
    rotation_index = round(_rotation_share(motion, x, y, z) * (len(rotations) - 1))
    for row in range(3):
        for column in range(3):
            pose[row, column] = rotations[rotation_index, row, column]
    pose[0, 3], pose[1, 3], pose[2, 3] = x, y, z
    clearance = clearance_at(shapes, groups, body, body_spheres, pose, 0.0, INFLATION_RADIUS_M)
    value = (1 - clearance / INFLATION_RADIUS_M) ** 2 if clearance > 0 else COLLISION_AVOIDANCE
    for zone in range(len(zones)):
        squared_distance = 0.0
        for axis in range(3):
            below = zones[zone, _ZONE_LOW + axis] - pose[axis, 3]
            above = pose[axis, 3] - zones[zone, _ZONE_HIGH + axis]
            squared_distance += max(below, above, 0.0) ** 2
        depth = zones[zone, _ZONE_RADIUS] - np.sqrt(squared_distance)
        value += min(max(0.0, 1 + depth / INFLATION_RADIUS_M) ** 2, COLLISION_AVOIDANCE)
    keep_out_depth = motion[_KEEP_OUT_RADIUS] - np.hypot(x - motion[_BASE], y - motion[_BASE + 1])
    return float(value + (max(0.0, keep_out_depth) / INFLATION_RADIUS_M) ** 2)


@njit(cache=True, nogil=True)
def _avoidances(arguments: tuple[Array, ...], points: Array) -> Array:
    values = np.empty(len(points))
    scratch_pose = np.eye(4)
    for n in range(len(points)):
        values[n] = avoidance_at(arguments, scratch_pose, points[n, 0], points[n, 1], points[n, 2])
    return values
