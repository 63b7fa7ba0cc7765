"""Fixed places: containers and surfaces that a user declares in the cell's file, so that no model has to find them."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from vla_core.config.config_schema import ConfigSection, unit
from vla_core.geometry import Pose, vector3
from vla_core.scene import SceneObject, Shape
from vla_perception.geometry.footprints import yaw_pose
from vla_perception.user_labels import normalise_label

PLACE_NAME_PREFIX = "fixed_"
MAX_PLACES = 16
MAX_COORDINATE_M = 2.0  # one further off is in centimetres or millimetres
MIN_SIDE_M = 0.001
MAX_SIDE_M = 1.5
WALL_THICKNESS_M = 0.005  # of a container's walls and floor
MIN_CONTAINER_WIDTH_M = 0.03
MIN_CONTAINER_HEIGHT_M = 0.01
ROUND_WALL_SEGMENTS = 16

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE_M, le=MAX_COORDINATE_M), unit("metres")]
Side = Annotated[float, Field(ge=MIN_SIDE_M, le=MAX_SIDE_M), unit("metres")]
CaseInsensitive = BeforeValidator(lambda given: given.strip().casefold() if isinstance(given, str) else given)


class FixedPlace(ConfigSection):
    """One place, in the frame of the arm's base."""

    label: str
    position: tuple[Coordinate, ...]  # of the centre of its underside; with no z, it stands on the table
    size: tuple[Side, ...]  # its outer length, width and height
    container: bool = False  # open at the top
    shape: Annotated[Literal["rectangular", "round"], CaseInsensitive] = "rectangular"
    heading_deg: Annotated[float, Field(ge=-360, le=360), unit("degrees")] = 0.0  # of its length, from x towards y

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        normalise_label(self.label)
        if len(self.position) not in (2, 3):
            raise ValueError("position is [x, y], or [x, y, z] for a place that does not stand on the table")
        if len(self.size) != 3:
            raise ValueError("size is [length, width, height]")
        length, width, height = self.size
        if self.shape == "round" and length != width:
            raise ValueError("the size of a round place is [diameter, diameter, height]")
        if self.container and (min(length, width) < MIN_CONTAINER_WIDTH_M or height < MIN_CONTAINER_HEIGHT_M):
            raise ValueError(
                f"a container is at least {MIN_CONTAINER_WIDTH_M} m long and wide, and {MIN_CONTAINER_HEIGHT_M} m high"
            )
        return self

    def pose(self, table_z: float) -> Pose:
        position = (*self.position, table_z)[:3]
        return yaw_pose(np.radians(self.heading_deg)).moved(position)

    def shapes(self) -> tuple[Shape, ...]:
        half_x, half_y, half_height = np.array(self.size) / 2
        is_round = self.shape == "round"
        half_base = WALL_THICKNESS_M / 2 if self.container else half_height
        base_pose = Pose(vector3((0, 0, half_base)))
        shapes = [Shape("cylinder" if is_round else "box", base_pose, vector3((half_x, half_y, half_base)))]
        if not self.container:
            return tuple(shapes)
        walls = ROUND_WALL_SEGMENTS if is_round else 4
        for wall in range(walls):
            outward, across = (half_y, half_x) if wall % 2 else (half_x, half_y)
            pose = yaw_pose(2 * np.pi * wall / walls) @ Pose((outward - WALL_THICKNESS_M / 2, 0, half_height))
            half_size = (WALL_THICKNESS_M / 2, across * np.tan(np.pi / walls), half_height)
            shapes.append(Shape("box", pose, vector3(half_size)))
        return tuple(shapes)


def place_objects(places: Sequence[FixedPlace], table_z: float) -> tuple[SceneObject, ...]:
    """The places as objects that never move. Their names, such as `fixed_bin_1`, differ from any tracked object's."""
    counts = Counter[str]()
    objects = []
    for place in places:
        label = normalise_label(place.label)
        counts[label] += 1
        name = f"{PLACE_NAME_PREFIX}{label.replace(' ', '_')}_{counts[label]}"
        objects.append(SceneObject(name, label, False, place.pose(table_z), place.shapes()))
    return tuple(objects)
