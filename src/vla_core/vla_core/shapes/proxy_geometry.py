"""Proxy geometry: a few coloured primitives for any arm or object that comes with no model to draw."""

from collections.abc import Iterator
from zlib import crc32

import numpy as np

from vla_core.geometry import Bounds, Pose, Vector3, vector3
from vla_core.scene import SceneObject, Shape, shape_between
from vla_core.spec import GripperSpec, RobotSpec

Coloured = tuple[Shape, Vector3]  # red, green and blue, from 0 to 1

LIGHT_GREY = (0.85, 0.86, 0.88)  # of links
DARK_GREY = (0.27, 0.28, 0.30)  # of joints, fingers, floors and walls
WARM_GREY = (0.55, 0.53, 0.50)  # of fixed objects
VIVID_COLOURS = {
    "red": (0.82, 0.16, 0.14),
    "orange": (0.97, 0.58, 0.12),
    "yellow": (0.93, 0.78, 0.12),
    "green": (0.2, 0.65, 0.32),
    "cyan": (0.0, 0.68, 0.94),
    "blue": (0.25, 0.48, 0.88),
    "magenta": (0.88, 0.11, 0.56),
}
NAMED_COLOURS = {**VIVID_COLOURS, "white": (0.95, 0.95, 0.93), "black": (0.2, 0.21, 0.23)}
MIN_ROOM_HALF_SIZE_M = 1.5  # a larger shape is a floor or a wall
LINK_RADIUS_M = 0.035
JOINT_RADIUS_M = 1.25 * LINK_RADIUS_M
MIN_LINK_LENGTH_M = 0.01  # a shorter link is not drawn


def colour_of(item: SceneObject) -> Vector3:
    """A scene has no colours. A label may name one; otherwise objects with one label share a colour."""
    if any(max(shape.half_size) > MIN_ROOM_HALF_SIZE_M for shape in item.shapes):
        return DARK_GREY
    for word in item.label.split():
        if word in NAMED_COLOURS:
            return NAMED_COLOURS[word]
    if not (item.movable or item.parent):
        return WARM_GREY
    palette = list(VIVID_COLOURS.values())
    return palette[crc32(item.label.encode()) % len(palette)]


def links(spec: RobotSpec) -> list[list[Coloured]]:
    """The base and then each joint's link, in their own frames. Each reaches to the next joint."""
    ends = [*(joint.origin.position for joint in spec.chain.joints), np.zeros(3)]
    bodies = []
    for end in ends:
        parts = [(Shape("cylinder", Pose(), (JOINT_RADIUS_M, JOINT_RADIUS_M, JOINT_RADIUS_M)), DARK_GREY)]
        if np.linalg.norm(end) > MIN_LINK_LENGTH_M:
            parts.append((shape_between((0, 0, 0), end, LINK_RADIUS_M), LIGHT_GREY))
        bodies.append(parts)
    return bodies


def hand(gripper: GripperSpec, width: float) -> Iterator[Coloured]:
    """The palm, and the fingers at that width, in the tool's frame."""

    def box(bounds: Bounds, side: int = 1, outward: float = 0.0) -> Shape:
        x, y, z = bounds.centre
        return Shape("box", Pose((x, side * (y + outward), z)), vector3(bounds.size / 2))

    yield from ((box(part), LIGHT_GREY) for part in gripper.body)
    for side in (-1, 1):
        yield from ((box(part, side, width / 2), DARK_GREY) for part in (gripper.finger, *gripper.knuckles))
