"""Procedural textures: a canvas to draw labels and keys on, and the patterns of table tops."""

from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vla_core.geometry import Array
from vla_description.meshes import Texture
from vla_description.palette import BLACK, WHITE, blend
from vla_description.parts import Colour

CANVAS_SIZE_PX = 384  # along its longer side
BOLD_STROKE_SHARE = 0.035  # of a letter's height


class Canvas:
    """An image that is drawn on in a model's own unit of length, from its top left corner."""

    def __init__(self, width: float, height: float, colour: Colour, size_px: int = CANVAS_SIZE_PX) -> None:
        self._px = size_px / max(width, height)
        self._image = Image.new("RGB", (round(width * self._px), round(height * self._px)), _bytes(colour))
        self._draw = ImageDraw.Draw(self._image)

    @property
    def texture(self) -> Texture:
        return np.asarray(self._image)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour, corner: float = 0) -> Self:
        """Centred on (x, y)."""
        bounds = [self._px * edge for edge in (x - width / 2, y - height / 2, x + width / 2, y + height / 2)]
        self._draw.rounded_rectangle(bounds, corner * self._px, _bytes(colour))
        return self

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> Self:
        bounds = [self._px * edge for edge in (x - radius, y - radius, x + radius, y + radius)]
        self._draw.ellipse(bounds, _bytes(colour))
        return self

    def line(self, points: Iterable[tuple[float, float]], width: float, colour: Colour) -> Self:
        pixels = [(x * self._px, y * self._px) for x, y in points]
        self._draw.line(pixels, _bytes(colour), max(1, round(width * self._px)), joint="curve")
        return self

    def text(self, x: float, y: float, words: str, height: float, colour: Colour) -> Self:
        font = ImageFont.load_default(height * self._px)
        stroke = round(BOLD_STROKE_SHARE * height * self._px)
        self._draw.text((x * self._px, y * self._px), words, _bytes(colour), font, "mm", stroke_width=stroke)
        return self

    def mottle(self, colour: Colour, strength: float, cells: tuple[int, int]) -> Self:
        """Blend in smooth random patches of a colour. `cells` counts them across and down."""
        shares = np.clip(strength * _smooth_noise(cells, self._image.size), 0, 1)
        self._image.paste(_bytes(colour), mask=Image.fromarray((255 * shares).astype(np.uint8)))
        return self


def wood(colour: Colour, size_px: int = CANVAS_SIZE_PX) -> Canvas:
    """With its grain across the image."""
    dark = blend(colour, (0.2, 0.1, 0.04), 0.6)
    return Canvas(1, 1, colour, size_px).mottle(dark, 0.22, (3, size_px // 16)).mottle(dark, 0.2, (9, size_px // 3))


def _speckled(colour: Colour, size_px: int) -> Canvas:
    return Canvas(1, 1, colour, size_px).mottle(BLACK, 0.12, (300, 300)).mottle(WHITE, 0.12, (220, 220))


def _checked(colour: Colour, size_px: int) -> Canvas:
    columns, rows = 20, 30
    canvas = Canvas(columns, rows, blend(colour, WHITE, 0.25), size_px)
    for column, row in np.ndindex(columns, rows):
        if column % 2 == row % 2:
            canvas.box(column + 0.5, row + 0.5, 1, 1, blend(colour, WHITE, 0.5 * (row % 2)))
    return canvas


TABLE_PATTERNS: dict[str, Callable[[Colour, int], Canvas]] = {"wood": wood, "speckled": _speckled, "checked": _checked}


def _smooth_noise(cells: tuple[int, int], size: tuple[int, int]) -> Array:
    coarse = np.random.default_rng(cells).standard_normal(cells[::-1], np.float32)
    return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))


def _bytes(colour: Colour) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in colour)
