"""The file that describes a real cell: its bus, its limits and its cameras. docs/piper.md lists the keys."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, StringConstraints, field_validator, model_validator

from vla_core.files import read_yaml
from vla_core.geometry import Pose, Vector3
from vla_core.sections import Section
from vla_core.spec import CameraSpec
from vla_core.status import Refused
from vla_description.piper import WORKSPACE

MAX_BYTES = 64 * 1024


class Bus(Section):
    interface: Annotated[str, StringConstraints(to_lower=True)] = "socketcan"  # python-can's name
    channel: str = "can0"


class Limits(Section):
    """The greatest speed and acceleration that the firmware accepts are 3 rad/s and 5 rad/s^2."""

    joint_speed: float = Field(default=1.2, ge=0.1, le=3)
    joint_acceleration: float = Field(default=4.0, ge=0.5, le=5)
    joint_jerk: float = Field(default=80.0, ge=5, le=500)
    tool_speed: float = Field(default=0.2, ge=0.01, le=1)  # m/s
    grip_effort: float = Field(default=1.0, gt=0, le=5)  # N m
    table: float = Field(default=0.0, ge=-0.5, le=0.1)  # m over the underside of the base
    workspace: tuple[Vector3, Vector3] = (WORKSPACE.low, WORKSPACE.high)  # corners, for the tool

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if not np.less(*self.workspace).all():
            raise ValueError("the workspace's first corner must be below its second in x, y and z")
        return self


class Camera(Section):
    device: str | None = None  # for OpenCV: a path, or an index
    realsense: str | None = None  # a serial number
    topic: str | None = None  # of colour images, with `camera_info` beside it
    depth_topic: str | None = None  # aligned to them
    on_hand: bool = False
    width: int = Field(default=640, ge=16, le=4096)
    height: int = Field(default=480, ge=16, le=4096)
    rate: int = Field(default=30, ge=5, le=120)
    fovy_deg: float = Field(default=42.0, ge=10, le=140)  # of the frames that are published
    pose: tuple[float, float, float, float, float, float, float] | None = None  # xyz, xyzw; from the base or the tool

    @field_validator("realsense", mode="before")
    @classmethod
    def _is_text(cls, serial: Any) -> Any:
        if isinstance(serial, int):  # YAML reads one that starts with 0 as octal
            raise ValueError("put the serial number in quotes")
        return serial

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(source is not None for source in (self.device, self.realsense, self.topic)) != 1:
            raise ValueError("a camera has one of device, realsense and topic")
        if self.depth_topic and not self.topic:
            raise ValueError("depth_topic goes with topic")
        if self.pose and abs(np.linalg.norm(self.pose[3:]) - 1) > 0.01:
            raise ValueError("the last four numbers of pose must be a unit quaternion")
        return self

    @property
    def mount(self) -> Pose:
        return Pose(self.pose[:3], self.pose[3:]) if self.pose else Pose()

    @property
    def has_depth(self) -> bool:
        return bool(self.realsense or self.depth_topic)

    def spec(self, name: str) -> CameraSpec:
        """Its depth is of use only once its pose is known."""
        return CameraSpec(name, self.width, self.height, self.fovy_deg, self.rate, self.has_depth and bool(self.pose))


class Cell(Section):
    can: Bus = Bus()
    limits: Limits = Limits()
    cameras: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$")], Camera] = Field(
        default={}, max_length=4
    )

    @classmethod
    def read(cls, name: str) -> "Cell":
        """With no name, an arm on can0 and no cameras."""
        if (values := read_yaml(Path(name).expanduser(), MAX_BYTES) if name else {}) is None:
            raise Refused(f"{name} is empty. Its limits may have been lost, so the defaults are not used.")
        return cls.parse(values, name)

    @model_validator(mode="after")
    def _has_a_main_camera(self) -> Self:
        if self.cameras and "main" not in self.cameras:
            raise ValueError("one camera must be called main")
        return self
