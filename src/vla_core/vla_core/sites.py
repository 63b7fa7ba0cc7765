"""The site contract: a place that question answering can explore. Z is up, and the floor is at 0."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import atan, degrees, radians, tan
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.spec import CameraSpec

# HM-EQA's protocol.
SITE_CAMERA = CameraSpec("main", 640, 480, 2 * degrees(atan(0.75 * tan(radians(60)))), 1.0)
CAMERA_HEIGHT_M = 1.5  # m, of the camera
CAMERA_TILT_RAD = radians(30)  # of the camera, downwards
MAX_HOP_M = 3.0  # m of walking in one step


class Pose2D(NamedTuple):
    """A position on the floor in metres, and a heading in radians."""

    x: float
    y: float
    yaw: float

    @property
    def camera(self) -> Pose:
        """The optical frame of the camera at this pose."""
        rotation = Rotation.from_euler("xz", (-np.pi / 2 - CAMERA_TILT_RAD, self.yaw - np.pi / 2))
        return Pose.of((self.x, self.y, CAMERA_HEIGHT_M), rotation.as_matrix())


@dataclass(frozen=True)
class Visit:
    """Where a question is explored: a scene of a site, and the start in it."""

    site: str  # the plug-in
    scene: str
    start: tuple[float, ...] = ()  # x, y, z and yaw in the site's own terms; by default it chooses
    goal: tuple[float, ...] = ()  # x, y and z, for scores only


class Site(ABC):
    """A simulator of places to walk through. A plug-in registers one under `vla.sites`.

    It is built with no arguments, and `enter` is called before anything else.
    """

    stand: Pose2D  # the current pose
    area: float  # m^2 of the floor's bounding box

    @abstractmethod
    def enter(self, visit: Visit) -> None: ...

    @abstractmethod
    def walk(self, goal: Pose2D) -> float:
        """Walks one step towards the reachable point nearest to `goal`, and turns to its yaw. Returns the metres."""

    @abstractmethod
    def frame(self) -> Frame:
        """The camera's view from the current pose, with depth."""

    @abstractmethod
    def scores(self) -> dict[str, float]:
        """For the evaluator alone. `goal_distance` is the length of the path that is left."""

    @abstractmethod
    def close(self) -> None: ...


def step_budget(area: float) -> int:
    """HM-EQA's limit on the steps of a walk, for an area in m^2."""
    return max(1, int(3 * area**0.5))
