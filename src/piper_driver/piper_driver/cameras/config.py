"""Camera configuration: one camera's section of a cell's file. docs/cameras.md lists the keys."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from vla_core.config.config_schema import ConfigSection, unit
from vla_core.geometry import Pose
from vla_core.spec import CameraSpec

MAX_CAMERA_FROM_BASE_M = 5.0
MAX_CAMERA_FROM_TOOL_M = 0.5
QUATERNION_NORM_TOLERANCE = 0.01


class CellCamera(ConfigSection):
    """One camera of the cell: its source, its image format and its pose."""

    device: str | None = Field(default=None, min_length=1)  # for OpenCV: a path, or an index
    realsense: str | None = Field(default=None, min_length=1)  # a serial number
    topic: str | None = Field(default=None, min_length=1)  # of colour images, with `camera_info` beside it
    rectified: bool | None = None  # whether they are free of distortion already; by default the topic's name says
    depth_topic: str | None = None  # aligned to them, at any size
    depth_scale: Annotated[float, Field(ge=1e-5, le=1), unit("metres per unit")] | None = None
    on_hand: bool = False
    width: int = Field(default=640, ge=16, le=4096)
    height: int = Field(default=480, ge=16, le=4096)
    rate: int = Field(default=30, ge=5, le=120)
    fovy_deg: Annotated[float, Field(ge=10, le=140), unit("degrees")] = 42.0  # of the frames that are published
    pose: tuple[float, float, float, float, float, float, float] | None = None  # xyz, xyzw; from the base or the tool

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(source is not None for source in (self.device, self.realsense, self.topic)) != 1:
            raise ValueError("a camera has one of device, realsense and topic")
        if self.depth_topic and not self.topic:
            raise ValueError("depth_topic goes with topic")
        if self.rectified is not None and not self.topic:
            raise ValueError("rectified goes with topic")
        if self.depth_scale and not self.depth_topic:
            raise ValueError("depth_scale goes with depth_topic. A RealSense gives its own")
        if self.pose and abs(np.linalg.norm(self.pose[3:]) - 1) > QUATERNION_NORM_TOLERANCE:
            raise ValueError("the last four numbers of pose must be a unit quaternion")
        limit_m = MAX_CAMERA_FROM_TOOL_M if self.on_hand else MAX_CAMERA_FROM_BASE_M
        if self.pose and np.linalg.norm(self.pose[:3]) > limit_m:
            origin = "tool" if self.on_hand else "base"
            raise ValueError(f"pose puts the camera more than {limit_m:g} m from the {origin}. The unit is metres")
        return self

    @property
    def mount(self) -> Pose:
        return Pose(self.pose[:3], self.pose[3:]) if self.pose else Pose()

    @property
    def has_depth(self) -> bool:
        return bool(self.realsense or self.depth_topic)

    def spec(self, name: str) -> CameraSpec:
        """Its depth is of use only once its pose is known."""
        has_depth = self.has_depth and bool(self.pose)
        mount = self.mount if self.on_hand and self.pose else None
        return CameraSpec(name, self.width, self.height, self.fovy_deg, self.rate, has_depth, mount=mount)
