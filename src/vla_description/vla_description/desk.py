"""Desks, and the built-in one: three containers, six loose items and a screwdriver in its tray.

The arm's base is the origin, and the desk top is z = 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import cos, pi, radians, sin, tan

import numpy as np
from scipy.spatial.distance import cdist

from vla_core.geometry import Array, Pose, Vector3, vector3
from vla_core.status import Refused
from vla_description.parts import CameraMount, Colour, Part, Prop, at, ball, box, look_at, rod

WOOD = (0.74, 0.57, 0.38)
WHITE = (0.95, 0.95, 0.93)
STEEL = (0.72, 0.73, 0.76)
CHARCOAL = (0.2, 0.21, 0.23)

HALF_WALL_M = 0.003  # half the thickness of a container's wall
ROUND_CONTAINER_SIDES = 16
ITEM_RADII_M = (0.22, 0.40)  # from the base
ITEM_BEARINGS_RAD = (radians(-32), radians(36))
ITEM_GAP_M = 0.045  # between any two items: room for a finger
MAX_FAILED_DRAWS = 200  # after which a layout is begun again
MAX_RESTARTS = 20
TOP_CENTRE_M = (0.25, 0.0)
TOP_HALF_SIZE_M = (0.42, 0.65)

MAIN_CAMERA = CameraMount("main", "world", look_at((1.0, 0.36, 0.66), (0.22, 0.0, 0.13)), 48)


@dataclass(frozen=True)
class Desk:
    """All that stands round the Piper: the table and other fixed props, the loose items, and the main camera."""

    furniture: tuple[Prop, ...]
    items: tuple[Prop, ...]
    camera: CameraMount = MAIN_CAMERA


@dataclass(frozen=True)
class Container:
    """An open container: round if it has one half width, rectangular if it has two."""

    name: str
    label: str
    pose: Pose
    half_widths: tuple[float, ...]  # inside
    height: float
    colour: Colour

    @property
    def prop(self) -> Prop:
        parts = self._round_parts() if len(self.half_widths) == 1 else self._rectangular_parts()
        return Prop(self.name, self.label, parts, self.pose)

    def _wall(self, distance: float, bearing: float, half_length: float) -> Part:
        centre = ((distance + HALF_WALL_M) * cos(bearing), (distance + HALF_WALL_M) * sin(bearing), self.height / 2)
        return box(centre, (HALF_WALL_M, half_length, self.height / 2), self.colour, (0, 0, bearing))

    def _round_parts(self) -> tuple[Part, ...]:
        radius = self.half_widths[0]
        half_length = (radius + 2 * HALF_WALL_M) * tan(pi / ROUND_CONTAINER_SIDES)
        bearings = (2 * pi * side / ROUND_CONTAINER_SIDES for side in range(ROUND_CONTAINER_SIDES))
        walls = (self._wall(radius, bearing, half_length) for bearing in bearings)
        return (rod((0, 0, 0), (0, 0, 2 * HALF_WALL_M), radius + HALF_WALL_M, self.colour), *walls)

    def _rectangular_parts(self) -> tuple[Part, ...]:
        x, y = self.half_widths
        walls = (
            self._wall(distance, side * pi / 2, half_length + 2 * HALF_WALL_M)
            for side, (distance, half_length) in enumerate([(x, y), (y, x), (x, y), (y, x)])
        )
        return (box((0, 0, HALF_WALL_M), (x, y, HALF_WALL_M), self.colour), *walls)


def table(colour: Colour = WOOD) -> Prop:
    top = box((*TOP_CENTRE_M, -0.02), (*TOP_HALF_SIZE_M, 0.02), colour)
    legs = (box((x, y, -0.39), (0.02, 0.02, 0.35), CHARCOAL, solid=False) for x in (-0.12, 0.62) for y in (-0.6, 0.6))
    return Prop("desk", "desk", (top, *legs))


def around_base(radius: float, bearing: float, yaw: float) -> Pose:
    return at((radius * cos(bearing), radius * sin(bearing), 0), (0, 0, yaw))


BOX = Container("box", "white box", around_base(0.40, radians(66), 0), (0.095, 0.075), 0.07, WHITE)
BIN = Container("bin", "yellow trash bin", around_base(0.39, radians(-68), 0), (0.085,), 0.13, (0.93, 0.78, 0.12))
HOLDER = Container("pen_holder", "black pen holder", around_base(0.53, radians(-22), 0), (0.038,), 0.095, CHARCOAL)
TRAY = Container("tray", "tool tray", at((-0.03, 0.3, 0)), (0.045, 0.095), 0.012, STEEL)

FURNITURE = (table(), BOX.prop, BIN.prop, HOLDER.prop, TRAY.prop)
ROOM_PARTS = (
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
    radius = 0.021
    random = np.random.default_rng(number)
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
    TRAY.pose.moved((0, -0.03, 2 * HALF_WALL_M)),
    mass=0.05,
)
LOOSE_ITEMS = (*ITEMS, SCREWDRIVER)
BUILT_IN_DESK = Desk(FURNITURE, LOOSE_ITEMS)
PARTNER_PARTS = (  # the handover partner's hand and sleeve, which are visual only
    ball((0.03, 0, 0), 0.035, (0.85, 0.65, 0.52), solid=False),
    rod((0.06, 0, 0), (0.4, 0, -0.06), 0.03, (0.25, 0.35, 0.55), "capsule", solid=False),
)


def footprint(item: Prop, pose: Pose) -> Array:
    """Points (n, 2) that cover the item as seen from above."""
    outline = pose.apply(item.parts[0].shape.outline())[:, :2]
    return np.linspace(outline, outline.mean(axis=0), 4).reshape(-1, 2)


def sample_free_pose(random: np.random.Generator, item: Prop, taken: Array) -> Pose | None:
    """One random pose in front of the arm, or None if it is too near the footprints `taken`."""
    pose = around_base(random.uniform(*ITEM_RADII_M), random.uniform(*ITEM_BEARINGS_RAD), random.uniform(-pi, pi))
    return pose if not len(taken) or cdist(footprint(item, pose), taken).min() > ITEM_GAP_M else None


def scatter_items(random: np.random.Generator) -> list[Prop]:
    """The built-in desk's items at random places, none crowding another."""

    def draw(item: Prop, placed: list[Prop]) -> Pose | None:
        taken = np.vstack([np.empty((0, 2)), *(footprint(other, other.pose) for other in placed)])
        return sample_free_pose(random, item, taken)

    return scatter(ITEMS, draw)


def scatter(items: Sequence[Prop], draw: Callable[[Prop, list[Prop]], Pose | None]) -> list[Prop]:
    """Rejection sampling. `draw` tries one pose for an item among those placed, and gives None if it is taken."""
    placed: list[Prop] = []
    failed_draws = 0
    while len(placed) < len(items):
        item = items[len(placed)]
        if pose := draw(item, placed):
            placed.append(replace(item, pose=pose))
            continue
        failed_draws += 1
        if failed_draws == MAX_FAILED_DRAWS * MAX_RESTARTS:
            raise Refused(f"There is no room for '{item.name}'. Give it a `position`, or a larger `region`.")
        if failed_draws % MAX_FAILED_DRAWS == 0:
            placed = []
    return placed
