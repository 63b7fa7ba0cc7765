"""Cell configuration: the bus, limits, cameras and places of a real work cell. docs/piper.md lists the keys."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, StringConstraints, field_validator, model_validator

from piper_driver.cameras.config import CellCamera
from vla_core.config.config_schema import ConfigSection, unit
from vla_core.config.files import read_yaml
from vla_core.status import Refused
from vla_description.piper import NO_TOOL_OFFSET, WORKSPACE
from vla_perception.fixed_places import MAX_PLACES, FixedPlace

DRIVER_KEYS = {"can", "limits", "tool_offset"}  # the other nodes learn of these from the driver
MAX_CELL_FILE_BYTES = 64 * 1024
REACH_M = 0.9  # from the base to the tool, rounded up
MAX_FENCE_M = 2.0  # a fence may stand beyond the arm's reach, but one further off is in centimetres or millimetres
MIN_WORKSPACE_SIDE_M = 0.02
MAX_TOOL_OFFSET_M = 0.25

Coordinate = Annotated[float, Field(ge=-MAX_FENCE_M, le=MAX_FENCE_M), unit("metres")]
Corner = tuple[Coordinate, Coordinate, Coordinate]
ToolShift = Annotated[float, Field(ge=-MAX_TOOL_OFFSET_M, le=MAX_TOOL_OFFSET_M), unit("metres")]


class CanBusConfig(ConfigSection):
    """The CAN adapter that the arm is on."""

    interface: Annotated[str, StringConstraints(to_lower=True)] = "socketcan"  # python-can's name
    channel: str = "can0"


class CellLimits(ConfigSection):
    """The limits that the safety monitor enforces. The firmware accepts up to 3 rad/s and 5 rad/s^2."""

    joint_speed: Annotated[float, Field(ge=0.1, le=3), unit("rad/s")] = 1.2
    joint_acceleration: Annotated[float, Field(ge=0.5, le=5), unit("rad/s^2")] = 4.0
    joint_jerk: Annotated[float, Field(ge=5, le=500), unit("rad/s^3")] = 80.0
    tool_speed: Annotated[float, Field(ge=0.01, le=1), unit("m/s")] = 0.2
    grip_effort: Annotated[float, Field(gt=0, le=5), unit("N m")] = 1.0
    table: Annotated[float, Field(ge=-0.5, le=0.1), unit("metres")] = 0.0  # over the underside of the base
    workspace: tuple[Corner, Corner] = (WORKSPACE.low, WORKSPACE.high)  # for the tool

    @model_validator(mode="after")
    def _has_room_to_move(self) -> Self:
        low, high = np.array(self.workspace)
        if (high - low < MIN_WORKSPACE_SIDE_M).any():
            raise ValueError(
                f"the workspace's first corner must be at least {MIN_WORKSPACE_SIDE_M} m below its second in x, y and z"
            )
        if high[2] <= self.table:
            raise ValueError("the whole workspace lies under the table")
        nearest_point = np.clip(0.0, low, high)
        if np.linalg.norm(nearest_point) > REACH_M:
            raise ValueError("the whole workspace lies beyond the arm's reach. It is in metres from the base")
        return self


class CellConfig(ConfigSection):
    """The contents of a cell's file."""

    can: CanBusConfig = CanBusConfig()
    limits: CellLimits = CellLimits()
    tool_offset: tuple[ToolShift, ToolShift, ToolShift] = NO_TOOL_OFFSET  # from the stock grasp point, in its frame
    cameras: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$")], CellCamera] = Field(
        default={}, max_length=4
    )
    places: tuple[FixedPlace, ...] = ()
    objects: str = ""  # a folder of photos; in a file, it may be relative to that file

    @field_validator("places", mode="before")
    @classmethod
    def _is_a_short_list(cls, places: Any) -> Any:
        if isinstance(places, dict | str):
            raise ValueError("This is a list. Begin each place with '- label:'")
        if isinstance(places, list) and len(places) > MAX_PLACES:
            raise ValueError(f"There are {len(places)} places; the limit is {MAX_PLACES}")
        return places

    @classmethod
    def read(cls, name: str) -> "CellConfig":
        """With no name, an arm on can0 and no cameras."""
        values = read_yaml(Path(name).expanduser(), MAX_CELL_FILE_BYTES) if name else {}
        if values is None:
            raise Refused(f"{name} is empty. Its limits may have been lost, so the defaults are not used.")
        cell = cls.parse(values, name)
        if not cell.objects:
            return cell
        folder = Path(name).expanduser().parent / Path(cell.objects).expanduser()
        return cell.model_copy(update={"objects": str(folder.resolve())})

    @model_validator(mode="after")
    def _has_a_main_camera(self) -> Self:
        if self.cameras and "main" not in self.cameras:
            raise ValueError("one camera must be called main")
        return self

    @model_validator(mode="after")
    def _has_no_camera_twice(self) -> Self:
        names: dict[tuple[str | None, ...], str] = {}
        for name, camera in self.cameras.items():
            first = names.setdefault((camera.device, camera.realsense, camera.topic), name)
            if first != name:
                raise ValueError(f"the cameras {first} and {name} have the same source. Give each its own")
        return self
