"""The contest's camera: flat colours from above, without the arm. Z grows upwards, so the image is mirrored."""

from collections.abc import Sequence
from functools import cache
from math import floor

import numpy as np

from vla_arena_core.arm import clamp
from vla_arena_core.rules import ARENA_TABLE_HEIGHT_M, CUBE_COLOURS, PAD_XZ, TABLE_HALF_X_M, TABLE_HALF_Z_M, ArenaPoint

ARENA_IMAGE_SIZE_PX = 128
# The region in view, between the centres of the outermost pixels.
VIEW_LEFT_X_M = -0.55
VIEW_TOP_Z_M = 0.5
VIEW_WIDTH_M = 1.3
VIEW_HEIGHT_M = 1.0
CUBE_HALF_SIZE_PX = 3
PAD_HALF_SIZE_PX = 4
# A cube is drawn wider to the right by its "lift", which grows with its height above the table.
LIFT_PX_PER_M = 40
MAX_LIFT_PX = 6
BACKGROUND_RGB = (10, 10, 10)
TABLE_RGB = (28, 32, 40)
PAD_RGB = (40, 70, 90)
TOOL_RGB = (240, 240, 240)


def _round_and_clamp(value: float, maximum: int) -> int:
    """Round halves upwards, as JavaScript does."""
    return int(clamp(floor(value + 0.5), 0, maximum))


def world_to_pixel(x: float, z: float) -> tuple[int, int]:
    """The column and the row."""
    u = _round_and_clamp((x - VIEW_LEFT_X_M) / VIEW_WIDTH_M * (ARENA_IMAGE_SIZE_PX - 1), ARENA_IMAGE_SIZE_PX - 1)
    v = _round_and_clamp((VIEW_TOP_Z_M - z) / VIEW_HEIGHT_M * (ARENA_IMAGE_SIZE_PX - 1), ARENA_IMAGE_SIZE_PX - 1)
    return u, v


def pixel_to_world(u: float, v: float) -> tuple[float, float]:
    return VIEW_LEFT_X_M + u * VIEW_WIDTH_M / (ARENA_IMAGE_SIZE_PX - 1), VIEW_TOP_Z_M - v * VIEW_HEIGHT_M / (
        ARENA_IMAGE_SIZE_PX - 1
    )


def pixel_window(
    u: int, v: int, half_width: int = CUBE_HALF_SIZE_PX, half_height: int = CUBE_HALF_SIZE_PX, lift: int = 0
) -> tuple[slice, slice]:
    """The rows and columns of a rectangle around a pixel. By default it is a cube's."""
    return slice(max(0, v - half_height), v + half_height + 1), slice(max(0, u - half_width), u + half_width + lift + 1)


@cache
def _empty_table() -> np.ndarray:
    image = np.full((ARENA_IMAGE_SIZE_PX, ARENA_IMAGE_SIZE_PX, 3), BACKGROUND_RGB, np.uint8)
    left, top = world_to_pixel(-TABLE_HALF_X_M, TABLE_HALF_Z_M)
    right, bottom = world_to_pixel(TABLE_HALF_X_M, -TABLE_HALF_Z_M)
    image[top : bottom + 1, left : right + 1] = TABLE_RGB
    image[pixel_window(*world_to_pixel(*PAD_XZ), PAD_HALF_SIZE_PX, PAD_HALF_SIZE_PX)] = PAD_RGB
    return image


def render_image(cubes: Sequence[Sequence[float]], tool: ArenaPoint) -> np.ndarray:
    """The image of the cubes, with a cross at the tool point."""
    image = _empty_table().copy()
    lowest_first = sorted(zip(cubes, CUBE_COLOURS.values(), strict=False), key=lambda cube: cube[0][1])
    for (x, y, z, *_), colour in lowest_first:
        lift = _round_and_clamp((y - ARENA_TABLE_HEIGHT_M) * LIFT_PX_PER_M, MAX_LIFT_PX)
        image[pixel_window(*world_to_pixel(x, z), lift=lift)] = colour
    u, v = world_to_pixel(tool[0], tool[2])
    image[pixel_window(u, v, half_width=1)] = TOOL_RGB
    image[pixel_window(u, v, half_height=1)] = TOOL_RGB
    return image
