"""The contest's picture: flat colours from above, with no arm. Z grows upwards in it, so it is a mirror image."""

from collections.abc import Sequence
from functools import cache
from math import floor

import numpy as np

from vla_arena_core.arm import clamp
from vla_arena_core.rules import CUBES, PAD, TABLE_TOP, TABLE_X, TABLE_Z, Point

SIZE = 128
LEFT, WIDTH, TOP, HEIGHT = -0.55, 1.3, 0.5, 1.0  # in x and in z, between the centres of the outermost pixels
HALF = 3  # pixels from a cube's centre to its left edge; its right edge is further by its lift
LIFT_PER_METRE, MAX_LIFT = 40, 6
BACKGROUND, TABLE, PAD_COLOUR, TOOL = (10, 10, 10), (28, 32, 40), (40, 70, 90), (240, 240, 240)


def _rounded(value: float, most: int) -> int:
    """Halves go up, as in JavaScript."""
    return int(clamp(floor(value + 0.5), 0, most))


def pixel(x: float, z: float) -> tuple[int, int]:
    return _rounded((x - LEFT) / WIDTH * (SIZE - 1), SIZE - 1), _rounded((TOP - z) / HEIGHT * (SIZE - 1), SIZE - 1)


def place(u: float, v: float) -> tuple[float, float]:
    return LEFT + u * WIDTH / (SIZE - 1), TOP - v * HEIGHT / (SIZE - 1)


def patch(u: int, v: int, across: int = HALF, down: int = HALF, lift: int = 0) -> tuple[slice, slice]:
    return slice(max(0, v - down), v + down + 1), slice(max(0, u - across), u + across + lift + 1)


@cache
def _empty() -> np.ndarray:
    image = np.full((SIZE, SIZE, 3), BACKGROUND, np.uint8)
    (left, top), (right, bottom) = pixel(-TABLE_X, TABLE_Z), pixel(TABLE_X, -TABLE_Z)
    image[top : bottom + 1, left : right + 1] = TABLE
    image[patch(*pixel(*PAD), 4, 4)] = PAD_COLOUR
    return image


def draw(cubes: Sequence[Sequence[float]], tool: Point) -> np.ndarray:
    image = _empty().copy()
    for (x, y, z, *_), colour in sorted(zip(cubes, CUBES.values(), strict=False), key=lambda cube: cube[0][1]):
        image[patch(*pixel(x, z), lift=_rounded((y - TABLE_TOP) * LIFT_PER_METRE, MAX_LIFT))] = colour
    u, v = pixel(tool[0], tool[2])
    image[patch(u, v, across=1)] = image[patch(u, v, down=1)] = TOOL
    return image
