"""The desk, its three containers, six loose items and a screwdriver in its tray.

The arm's base is the origin, and the desk top is z = 0.
"""

from dataclasses import dataclass, replace
from math import cos, pi, radians, sin, tan

import numpy as np
from scipy.spatial.distance import cdist

from vla_core.geometry import Array, Pose, Vector3, vector3
from vla_description.parts import CameraMount, Colour, Part, Prop, at, ball, box, looking, rod

WOOD = (0.74, 0.57, 0.38)
WHITE = (0.95, 0.95, 0.93)
STEEL = (0.72, 0.73, 0.76)
CHARCOAL = (0.2, 0.21, 0.23)

WALL = 0.003  # m, half the thickness of a container's wall
ITEM_RADII = (0.22, 0.40)  # m from the base
ITEM_BEARINGS = (radians(-32), radians(36))
ITEM_GAP = 0.045  # m between any two items: room for a finger

MAIN_CAMERA = CameraMount("main", "world", looking((1.0, 0.36, 0.66), (0.22, 0.0, 0.13)), 48)


@dataclass(frozen=True)
class Container:
    """Open at the top; round if it has one half width, rectangular if two."""

    name: str
    label: str
    pose: Pose
    half_widths: tuple[float, ...]  # inside
    height: float
    colour: Colour

    @property
    def prop(self) -> Prop:
        return Prop(self.name, self.label, self._round() if len(self.half_widths) == 1 else self._square(), self.pose)

    def _wall(self, distance: float, bearing: float, half_length: float) -> Part:
        centre = ((distance + WALL) * cos(bearing), (distance + WALL) * sin(bearing), self.height / 2)
        return box(centre, (WALL, half_length, self.height / 2), self.colour, (0, 0, bearing))

    def _round(self) -> tuple[Part, ...]:
        radius, sides = self.half_widths[0], 16
        walls = (self._wall(radius, 2 * pi * i / sides, (radius + 2 * WALL) * tan(pi / sides)) for i in range(sides))
        return (rod((0, 0, 0), (0, 0, 2 * WALL), radius + WALL, self.colour), *walls)

    def _square(self) -> tuple[Part, ...]:
        x, y = self.half_widths
        walls = (self._wall((x, y)[i % 2], i * pi / 2, (y, x)[i % 2] + 2 * WALL) for i in range(4))
        return (box((0, 0, WALL), (x, y, WALL), self.colour), *walls)


def _around_base(radius: float, bearing: float, yaw: float) -> Pose:
    return at((radius * cos(bearing), radius * sin(bearing), 0), (0, 0, yaw))


BOX = Container("box", "white box", _around_base(0.40, radians(66), 0), (0.095, 0.075), 0.07, WHITE)
BIN = Container("bin", "yellow trash bin", _around_base(0.39, radians(-68), 0), (0.085,), 0.13, (0.93, 0.78, 0.12))
HOLDER = Container("pen_holder", "black pen holder", _around_base(0.53, radians(-22), 0), (0.038,), 0.095, CHARCOAL)
TRAY = Container("tray", "tool tray", at((-0.03, 0.3, 0)), (0.045, 0.095), 0.012, STEEL)

FURNITURE = (
    Prop(
        "desk",
        "desk",
        (
            box((0.25, 0, -0.02), (0.42, 0.65, 0.02), WOOD),
            *(
                box((x, y, -0.39), (0.02, 0.02, 0.35), CHARCOAL, solid=False)
                for x in (-0.12, 0.62)
                for y in (-0.6, 0.6)
            ),
        ),
    ),
    BOX.prop,
    BIN.prop,
    HOLDER.prop,
    TRAY.prop,
)
ROOM = (
    box((0, 0, -0.75), (3, 3, 0.01), (0.47, 0.49, 0.52), solid=False),
    box((-0.6, 0, 0.5), (0.01, 3, 1.25), (0.86, 0.87, 0.85), solid=False),
)


def _pen(number: int, colour: Colour) -> Prop:
    radius = 0.006
    parts = (
        rod((-0.064, 0, radius), (0.064, 0, radius), radius, colour, "capsule"),
        rod((0.03, 0, radius), (0.064, 0, radius), radius + 0.0004, WHITE, solid=False),
    )
    return Prop(f"pen_{number}", "pen", parts, mass=0.012)


def _paper_ball(number: int) -> Prop:
    radius, random = 0.021, np.random.default_rng(number)
    creases = (
        box((0, 0, radius), (0.0135,) * 3, WHITE, vector3(random.uniform(0, pi, 3)), solid=False) for _ in range(6)
    )
    return Prop(f"paper_ball_{number}", "white paper ball", (ball((0, 0, radius), radius, WHITE), *creases), mass=0.006)


def _up(height: float) -> Vector3:
    return (0, 0, height)


ITEMS = (
    Prop(
        "bottle",
        "blue water bottle",
        (
            rod(_up(0), _up(0.105), 0.026, (0.42, 0.68, 0.90)),
            ball(_up(0.105), 0.0255, (0.42, 0.68, 0.90)),
            rod(_up(0.125), _up(0.15), 0.012, (0.10, 0.25, 0.70)),
            rod(_up(0.04), _up(0.08), 0.0264, WHITE, solid=False),
        ),
        mass=0.12,
    ),
    Prop(
        "can",
        "red soda can",
        (rod(_up(0), _up(0.09), 0.027, STEEL), rod(_up(0.007), _up(0.082), 0.0274, (0.82, 0.12, 0.12), solid=False)),
        mass=0.04,
    ),
    _pen(1, (0.10, 0.25, 0.80)),
    _pen(2, (0.10, 0.55, 0.25)),
    _paper_ball(1),
    _paper_ball(2),
)
SCREWDRIVER = Prop(
    "screwdriver",
    "screwdriver",
    (
        box((0, 0, 0.011), (0.011, 0.05, 0.011), (0.95, 0.45, 0.08)),
        rod((0, 0.05, 0.011), (0, 0.11, 0.011), 0.003, STEEL),
    ),
    TRAY.pose.moved((0, -0.03, 2 * WALL)),
    mass=0.05,
)
LOOSE = (*ITEMS, SCREWDRIVER)
VISITOR = (  # a hand and sleeve, which only show
    ball((0.03, 0, 0), 0.035, (0.85, 0.65, 0.52), solid=False),
    rod((0.06, 0, 0), (0.4, 0, -0.06), 0.03, (0.25, 0.35, 0.55), "capsule", solid=False),
)


def footprint(item: Prop, pose: Pose) -> Array:
    outline = pose.apply(item.parts[0].shape.outline())[:, :2]
    return np.linspace(outline, outline.mean(axis=0), 4).reshape(-1, 2)


def free_place(random: np.random.Generator, item: Prop, taken: Array) -> Pose | None:
    """One draw of a place in front of the arm; None if it crowds the footprints `taken`."""
    pose = _around_base(random.uniform(*ITEM_RADII), random.uniform(*ITEM_BEARINGS), random.uniform(-pi, pi))
    return pose if not len(taken) or cdist(footprint(item, pose), taken).min() > ITEM_GAP else None


def scatter(random: np.random.Generator) -> list[Prop]:
    """The items at random places, none crowding another."""
    placed: list[Prop] = []
    taken: Array = np.empty((0, 2))
    misses = 0
    while len(placed) < len(ITEMS):
        item = ITEMS[len(placed)]
        if pose := free_place(random, item, taken):
            placed.append(replace(item, pose=pose))
            taken = np.vstack([taken, footprint(item, pose)])
        elif (misses := misses + 1) % 200 == 0:
            placed, taken = [], taken[:0]
    return placed
