"""A kind of object in the catalogue, and the building blocks that its models share. Lengths are in millimetres."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import atan2, cos, hypot, pi, sin, tan

import numpy as np
from scipy.interpolate import CubicSpline

from vla_core.geometry import Array, Vector3
from vla_description.desk import ROUND_CONTAINER_SIDES
from vla_description.meshes import Profile, lathe, rectangle
from vla_description.parts import Colour, Part, box, rod, surface, with_origin_underneath
from vla_description.textures import Canvas

METRES_PER_MM = 0.001
SPLINE_POINTS = 16
DECAL_OFFSET_MM = 0.15  # from the face that it lies on, so that it is drawn in front
FACING_MINUS_Y = (pi / 2, 0.0, 0.0)  # stands a flat mesh upright


@dataclass(frozen=True)
class Kind:
    """An everyday object, by its label."""

    label: str
    build: Callable[[Colour], Sequence[Part]]  # in millimetres
    mass_kg: float
    colours: tuple[str, ...]  # in which it is usually found; the first is the default

    def parts(self, colour: Colour, scale: float = 1.0) -> tuple[Part, ...]:
        """In metres."""
        return with_origin_underneath(part.scaled(scale * METRES_PER_MM) for part in self.build(colour))


def spline(*points: Sequence[float]) -> Array:
    """A smooth curve through the points."""
    return np.asarray(CubicSpline(np.linspace(0, 1, len(points)), points)(np.linspace(0, 1, SPLINE_POINTS)))


def lying_lathe(profile: Profile, look: Colour | Canvas, axis_height: float) -> Part:
    """A lathe along x, from (radius, x) points. A canvas spans its length, and its middle row faces up."""
    turned = np.rot90(look.texture) if isinstance(look, Canvas) else look
    return surface(lathe(profile), turned, (0, 0, axis_height), (0, pi / 2, 0))


def upright(radius: float, bottom: float, top: float, colour: Colour) -> Part:
    return rod((0, 0, bottom), (0, 0, top), radius, colour)


def block(size: Vector3, colour: Colour, x: float = 0, bottom: float = 0) -> Part:
    length, width, height = size
    return box((x, 0, bottom + height / 2), (length / 2, width / 2, height / 2), colour)


def round_wall(bottom: tuple[float, float], top: tuple[float, float], thickness: float, colour: Colour) -> list[Part]:
    """Boxes in a ring, whose middles go from one (radius, height) to another."""
    outwards, upwards = np.subtract(top, bottom)
    radius, height = np.mean([bottom, top], axis=0)
    half_size = (thickness / 2, top[0] * tan(pi / ROUND_CONTAINER_SIDES), hypot(outwards, upwards) / 2)
    return [
        box(
            (radius * cos(bearing), radius * sin(bearing), height),
            half_size,
            colour,
            (0, atan2(outwards, upwards), bearing),
        )
        for bearing in np.linspace(0, 2 * pi, ROUND_CONTAINER_SIDES, endpoint=False)
    ]


def top_decal(canvas: Canvas, length: float, width: float, height: float) -> Part:
    return surface(rectangle(length, width), canvas.texture, (0, 0, height + DECAL_OFFSET_MM))


def side_decals(
    canvases: Sequence[Canvas], footprint: tuple[float, float], bottom: float, top: float, margin: float = 0
) -> list[Part]:
    """One for each side of a box, from the side that faces -y. Sides share canvases if there are fewer than four."""
    decals = []
    for side in range(4):
        yaw = side * pi / 2
        distance = footprint[1 - side % 2] / 2 + DECAL_OFFSET_MM
        centre = (distance * sin(yaw), -distance * cos(yaw), (bottom + top) / 2)
        mesh = rectangle(footprint[side % 2] - 2 * margin, top - bottom - 2 * margin)
        decals.append(surface(mesh, canvases[side % len(canvases)].texture, centre, (pi / 2, 0, yaw)))
    return decals
