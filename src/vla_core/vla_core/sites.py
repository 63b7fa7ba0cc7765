"""The contract between question answering and a place that can be explored. Z is up, and the floor is at 0."""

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
CAMERA = CameraSpec("main", 640, 480, 2 * degrees(atan(0.75 * tan(radians(60)))), 1.0)
HEIGHT, TILT = 1.5, radians(30)
MAX_HOP = 3.0  # m of walking in one step


class Pose2D(NamedTuple):
    x: float
    y: float
    yaw: float

    @property
    def camera(self) -> Pose:
        """Its optical frame."""
        turn = Rotation.from_euler("xz", (-np.pi / 2 - TILT, self.yaw - np.pi / 2))
        return Pose.of((self.x, self.y, HEIGHT), turn.as_matrix())


@dataclass(frozen=True)
class Visit:
    site: str  # the plug-in
    scene: str
    start: tuple[float, ...] = ()  # x, y, z and yaw in the site's own terms; by default it chooses
    goal: tuple[float, ...] = ()  # x, y and z, for scores only


class Site(ABC):
    """Registers under `vla.sites`. It is built with no arguments, and entered before anything else is asked."""

    stand: Pose2D
    area: float  # m^2 of the floor's bounding box

    @abstractmethod
    def enter(self, visit: Visit) -> None: ...

    @abstractmethod
    def walk(self, goal: Pose2D) -> float:
        """Towards the nearest place that can be reached, for at most MAX_HOP, and face that way. Returns the metres."""

    @abstractmethod
    def frame(self) -> Frame:
        """With depth."""

    @abstractmethod
    def scores(self) -> dict[str, float]:
        """For the evaluator alone. `goal_distance` is the walk that is left."""

    @abstractmethod
    def close(self) -> None: ...


def step_budget(area: float) -> int:
    return max(1, int(3 * area**0.5))
