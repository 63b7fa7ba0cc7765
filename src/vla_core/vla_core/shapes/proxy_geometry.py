"""A likeness of any arm and any object in a few solids, for those that come with no model to draw."""

from collections.abc import Iterator
from zlib import crc32

import numpy as np

from vla_core.geometry import Bounds, Pose, Vector3, vector3
from vla_core.scene import SceneObject, Shape, between
from vla_core.spec import GripperSpec, RobotSpec

Coloured = tuple[Shape, Vector3]  # red, green and blue, from 0 to 1

LINK, JOINT, FIXED = (0.85, 0.86, 0.88), (0.27, 0.28, 0.30), (0.55, 0.53, 0.50)
NAMED = {
    "red": (0.82, 0.16, 0.14),
    "orange": (0.97, 0.58, 0.12),
    "yellow": (0.93, 0.78, 0.12),
    "green": (0.2, 0.65, 0.32),
    "cyan": (0.0, 0.68, 0.94),
    "blue": (0.25, 0.48, 0.88),
    "magenta": (0.88, 0.11, 0.56),
    "white": (0.95, 0.95, 0.93),
    "black": (0.2, 0.21, 0.23),
}
VIVID = list(NAMED.values())[:-2]
ROOM = 1.5  # m, half the size of a floor or a wall, which is drawn dark
THICKNESS = 0.035  # m, the radius of a link


def colour_of(item: SceneObject) -> Vector3:
    """A scene has no colours. A label may name one; otherwise things of one kind look alike."""
    if any(max(shape.half_size) > ROOM for shape in item.shapes):
        return JOINT
    usual = VIVID[crc32(item.label.encode()) % len(VIVID)] if item.movable or item.parent else FIXED
    return next((NAMED[word] for word in item.label.split() if word in NAMED), usual)


def links(spec: RobotSpec) -> list[list[Coloured]]:
    """The base and then each joint's link, in their own frames. Each reaches to the next joint."""
    ends = [*(joint.origin.position for joint in spec.chain.joints), np.zeros(3)]
    bones = [[(between((0, 0, 0), end, THICKNESS), LINK)] if np.linalg.norm(end) > 0.01 else [] for end in ends]
    return [[(Shape("cylinder", Pose(), (1.25 * THICKNESS,) * 3), JOINT), *bone] for bone in bones]


def hand(gripper: GripperSpec, width: float) -> Iterator[Coloured]:
    """In the tool's frame."""

    def box(bounds: Bounds, side: int = 1, out: float = 0.0) -> Shape:
        x, y, z = bounds.centre
        return Shape("box", Pose((x, side * (y + out), z)), vector3(bounds.size / 2))

    yield from ((box(part), LINK) for part in gripper.body)
    for side in (-1, 1):
        yield from ((box(part, side, width / 2), JOINT) for part in (gripper.finger, *gripper.knuckles))
