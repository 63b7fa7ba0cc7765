"""The site contract: a place that question answering can explore. Z is up, and the floor is at 0."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from math import atan, degrees, radians, tan
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import Refused

MAX_HOP_M = 3.0  # m of walking in one step, as in HM-EQA


class Pose2D(NamedTuple):
    """A position on the floor in metres, and a heading in radians."""

    x: float
    y: float
    yaw: float


@dataclass(frozen=True)
class SiteCamera(CameraSpec):
    """A camera that is carried through a site, at a fixed height and tilt."""

    height_m: float = 1.5
    tilt_rad: float = 0.0  # downwards

    @classmethod
    def of(cls, width: int, height: int, hfov_deg: float, height_m: float, tilt_deg: float) -> "SiteCamera":
        fovy_deg = 2 * degrees(atan(height / width * tan(radians(hfov_deg / 2))))
        return cls("main", width, height, fovy_deg, rate_hz=1.0, height_m=height_m, tilt_rad=radians(tilt_deg))

    @property
    def hfov_deg(self) -> float:
        return 2 * degrees(atan(self.width / self.height * tan(radians(self.fovy_deg / 2))))

    def pose_at(self, stand: Pose2D) -> Pose:
        """Its optical frame."""
        rotation = Rotation.from_euler("xz", (-np.pi / 2 - self.tilt_rad, stand.yaw - np.pi / 2))
        return Pose.of((stand.x, stand.y, self.height_m), rotation.as_matrix())

    def nearest_in_view_m(self, height_m: float) -> float:
        """How far ahead a point at that height must be, to come into view."""
        return (self.height_m - height_m) / tan(self.tilt_rad + radians(self.fovy_deg / 2))


SITE_CAMERA = SiteCamera.of(640, 480, hfov_deg=120, height_m=1.5, tilt_deg=30)
BENCHMARK_CAMERAS = {
    "hmeqa": SITE_CAMERA,
    "express": SiteCamera.of(512, 512, hfov_deg=90, height_m=1.5, tilt_deg=0),
    "openeqa": SiteCamera.of(1920, 1080, hfov_deg=90, height_m=1.0, tilt_deg=0),
}


def site_camera(name: str) -> SiteCamera:
    """A benchmark's camera; HM-EQA's for no name."""
    if name and name not in BENCHMARK_CAMERAS:
        raise Refused(f"There is no camera '{name}'. There are those of {', '.join(BENCHMARK_CAMERAS)}.")
    return BENCHMARK_CAMERAS.get(name, SITE_CAMERA)


@dataclass(frozen=True)
class Visit:
    """Where a question is explored: a scene of a site, and the start in it."""

    site: str  # the plug-in
    scene: str
    start: tuple[float, ...] = ()  # x, y, z and yaw in the site's own terms; by default it chooses
    goal: tuple[float, ...] = ()  # x, y and z, for scores only
    # For `site_camera`. Stored runs hold a digest of their questions' repr, which therefore leaves it out.
    camera: str = field(default="", repr=False)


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
        """The view from the current pose, with depth, through the visit's camera."""

    @abstractmethod
    def scores(self) -> dict[str, float]:
        """For the evaluator alone. `goal_distance` is the length of the path that is left."""

    @abstractmethod
    def close(self) -> None: ...


def step_budget(area: float) -> int:
    """HM-EQA's limit on the steps of a walk, for an area in m^2."""
    return max(1, int(3 * area**0.5))
