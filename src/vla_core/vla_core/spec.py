"""The robot specification: what a Robot declares about itself."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from vla_core.geometry import Array, Bounds, Pose, Vector3
from vla_core.kinematics.chain import Chain

UNLIMITED_SPEED_M_S = 100.0  # m/s; JSON has no infinity


@dataclass(frozen=True)
class CameraSpec:
    """A pinhole camera."""

    name: str
    width: int
    height: int
    fovy_deg: float
    rate_hz: float
    has_depth: bool = True
    pixel_aspect: float = 1.0  # a pixel's width over its height
    mount: Pose | None = None  # for a camera on the hand, its optical frame in the tool frame

    @property
    def intrinsics(self) -> Array:
        focal = self.height / 2 / np.tan(np.radians(self.fovy_deg) / 2)
        across = focal / self.pixel_aspect
        return np.array([[across, 0, (self.width - 1) / 2], [0, focal, (self.height - 1) / 2], [0, 0, 1]])

    def with_height(self, height: int) -> "CameraSpec":
        """The same camera at another resolution."""
        return replace(self, width=round(self.width * height / self.height), height=height)

    @cached_property
    def rays(self) -> Array:
        """The point that each pixel shows at a depth of 1, in the optical frame: (height, width, 3)."""
        rows, columns = np.indices((self.height, self.width))
        rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(self.intrinsics).T
        rays.flags.writeable = False
        return rays


@dataclass(frozen=True)
class GripperSpec:
    """A parallel gripper, in the tool frame: origin between the pads, z out of the hand, y along their travel."""

    max_width: float
    travel_time: float  # s to close fully
    finger: Bounds  # the +y finger, closed
    body: tuple[Bounds, ...]  # palm and wrist
    knuckles: tuple[Bounds, ...] = ()  # more of that finger, where it is thicker than its tip
    min_width: float = 0.0  # of what it holds firmly, if its fingers do not meet


@dataclass(frozen=True)
class CollisionSphere:
    """A part of the arm behind the hand, for collision checks."""

    link: int  # the index of the joint that carries it
    centre: Vector3
    radius: float


@dataclass(frozen=True)
class ActionSpace:
    """The layout and the units of an action: the arm's values, then one for the gripper.

    `joint_position` holds absolute angles. `tool_delta` holds an offset and a rotation vector from the
    present tool pose, along the axes of `frame`. `tool_pose` holds a position in the world, and the rotation vector
    of the controller's axes.
    """

    mode: Literal["joint_position", "tool_delta", "tool_pose"]
    rate_hz: float
    low: tuple[float, ...]
    high: tuple[float, ...]
    scale: tuple[float, ...]  # times the arm's values gives SI units
    gripper_open: float
    gripper_closed: float
    gripper_step: float = 0.0  # if set, only the value's sign counts: it moves the fingers' goal by this many metres
    saturates: bool = False  # the benchmark defines values past the range, by clipping them
    frame: str = "world"  # or base
    accumulates: bool = False  # a delta is added to the controller's last target instead
    # Waypoints are followed with deltas of this many times the way left. For a critically damped controller, doubling
    # halves the lag and leaves a damping ratio of 0.7.
    gain: float = 2.0
    sticky_steps: int = 0  # if set, the gripper takes changes, and the benchmark repeats a large one this often
    controller_axes: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)  # xyzw, in the tool frame

    @property
    def size(self) -> int:
        return len(self.low)

    @property
    def period(self) -> float:
        return 1 / self.rate_hz


@dataclass(frozen=True)
class RobotSpec:
    """A robot's kinematics, gripper, cameras, action space and limits."""

    name: str
    chain: Chain
    finger_joints: tuple[str, ...]
    gripper: GripperSpec
    cameras: tuple[CameraSpec, ...]  # the first is the main one
    action_space: ActionSpace
    workspace: Bounds  # for the tool, in the world frame
    balls: tuple[CollisionSphere, ...] = ()
    girth: float = 0.1  # m; up to the wrist, all of the arm is this near the line from its base through its joints
    tool_speed: float = UNLIMITED_SPEED_M_S  # m/s that waypoints and spliced chunks are slowed to
    table: float | None = None  # its height, on a robot whose cameras may be out of true
    home: tuple[float, ...] = ()  # rad, the arm's joint angles in its home posture, if it has one
    joint_acceleration: float | None = None  # rad/s^2, on a robot whose driver limits it

    @property
    def joint_names(self) -> tuple[str, ...]:
        return (*(joint.name for joint in self.chain.joints), *self.finger_joints)
