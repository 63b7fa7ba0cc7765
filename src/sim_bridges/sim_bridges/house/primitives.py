"""The primitive solids and the colours that the houses' models are made of."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np

GeomAttributes = dict[str, Any]  # a MuJoCo geom's attributes; `rgb` and `taper` are our own
Rgb = tuple[float, float, float]
Xyz = tuple[float, float, float]

COLOURS: dict[str, Rgb] = {
    "red": (0.85, 0.08, 0.08),
    "green": (0.1, 0.6, 0.15),
    "blue": (0.1, 0.25, 0.9),
    "yellow": (0.98, 0.88, 0.08),
    "purple": (0.5, 0.12, 0.7),
    "orange": (1.0, 0.45, 0.03),
}
WOOD = (0.45, 0.28, 0.15)
WHITE = (0.96, 0.96, 0.96)
BLACK = (0.05, 0.05, 0.06)
STEEL = (0.6, 0.62, 0.65)
RODS_PER_CIRCLE = 14
SIDES = (-1, 1)


def box(centre: Xyz, half: Xyz, rgb: Rgb | None = None) -> GeomAttributes:
    return {"type": "box", "pos": centre, "size": half, "rgb": rgb}


def ball(centre: Xyz, radii: Xyz | float, rgb: Rgb | None = None) -> GeomAttributes:
    return {"type": "ellipsoid", "pos": centre, "size": np.broadcast_to(radii, 3).tolist(), "rgb": rgb}


def rod(start: Xyz, end: Xyz, radius: float, rgb: Rgb | None = None, kind: str = "capsule") -> GeomAttributes:
    return {"type": kind, "fromto": (*start, *end), "size": (radius, 0, 0), "rgb": rgb}


def disc(start: Xyz, end: Xyz, radius: float, rgb: Rgb | None = None) -> GeomAttributes:
    return rod(start, end, radius, rgb, "cylinder")


def taper(*circles: tuple[float, float], rgb: Rgb | None = None) -> GeomAttributes:
    """A solid of revolution, through circles that are each given as a height and a radius."""
    return {"type": "mesh", "taper": circles, "rgb": rgb}


def arc(
    x: float, z: float, radius: float, half_thickness: float, rgb: Rgb | None, share: float = 1.0
) -> Iterator[GeomAttributes]:
    """Rods along that share of a circle in the plane y = 0."""
    angles = np.linspace(0, 2 * np.pi * share, round(RODS_PER_CIRCLE * abs(share)) + 1)
    for start, end in pairwise((x + radius * np.cos(angle), 0, z + radius * np.sin(angle)) for angle in angles):
        yield rod(start, end, half_thickness, rgb)


def legs(x: float, y: float, height: float, half_thickness: float, rgb: Rgb | None = None) -> list[GeomAttributes]:
    return [
        box((a * x, b * y, height / 2), (half_thickness, half_thickness, height / 2), rgb)
        for a, b in product((-1, 1), repeat=2)
    ]


def footprint_half_size(parts: list[GeomAttributes]) -> np.ndarray:
    """The half size of the rectangle, centred on a model's origin, that holds it."""

    def reach(part: GeomAttributes) -> np.ndarray:
        if "taper" in part:
            return np.full(2, max(radius for _, radius in part["taper"]))
        if "fromto" in part:
            return np.asarray(np.abs(np.reshape(part["fromto"], (2, 3))).max(axis=0)[:2] + part["size"][0])
        return np.asarray(np.abs(part["pos"][:2]) + part["size"][:2])

    return np.asarray(np.max([reach(part) for part in parts], axis=0))
