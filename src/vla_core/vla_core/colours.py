"""Colour naming: the everyday names of RGB values, and the names that a person would accept for a whole object."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vla_core.geometry import Array

HUES = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")
GREYS = ("black", "grey", "silver", "white")  # from dark to light
COLOUR_NAMES = (*HUES, *GREYS)
# What a person who says one shade may mean as well: light changes how dark a grey looks.
NEIGHBOURING_SHADES = {
    "black": ("grey",),
    "grey": ("black", "silver"),
    "silver": ("grey", "white"),
    "white": ("silver",),
}
# Where each name ends on the hue circle. Red wraps round.
HUE_ENDS_DEG = {"red": 11, "orange": 39, "yellow": 70, "green": 178, "blue": 256, "purple": 305, "pink": 342}
# Hues that people call by either name, such as teal and magenta.
SHARED_HUES_DEG = {
    ("orange", "yellow"): (37, 41),
    ("green", "blue"): (170, 190),
    ("purple", "pink"): (284, 322),
    ("pink", "red"): (332, 342),
}
# The hues that a wrong white balance gives to white things.
COOL_CAST_DEG = (165, 245)
WARM_CAST_DEG = (15, 60)


@dataclass(frozen=True)
class ColourThresholds:
    """Saturation, value and chroma are HSV's, from 0 to 1. Shade changes neither hue nor saturation."""

    min_saturation: float = 0.18  # of a hue
    min_cool_saturation: float = 0.38  # of a blue or teal, which daylight and shade give to white things
    min_warm_saturation: float = 0.26  # of an orange or yellow, which lamps give them
    min_chroma: float = 0.07  # under it, hue is sensor noise
    max_pink_saturation: float = 0.45  # a paler red is pink, if it is also light
    min_pink_value: float = 0.7
    max_brown_chroma: float = 0.42  # a duller or darker orange is brown
    grey_ends: tuple[float, float, float] = (0.24, 0.48, 0.7)  # the values at which black, grey and silver end
    lit_quantile: float = 0.75  # of an object's values: that of its lit side
    min_shade_ratio: float = 0.55  # of a value to the lit side's, for it to be the same colour in shade
    min_hue_share: float = 0.2  # of an object, for it to be of that colour
    min_grey_share: float = 0.3  # more, because shadows and highlights are grey too
    min_speckle: float = 0.07  # the median step in value from one pixel to the next, as a share of the median value


COLOUR_THRESHOLDS = ColourThresholds()


def colour_shares(rgb: ArrayLike, weights: ArrayLike | None = None) -> Array:
    """The share of each of COLOUR_NAMES among one object's RGB values (n, 3), from 0 to 255. The shares sum to 1."""
    names, _ = _classify(rgb)
    return _shares(names, weights)


def colours_of(rgb: ArrayLike, weights: ArrayLike | None = None) -> tuple[str, ...]:
    """The names that a person would accept for an object with these RGB values (n, 3), the largest share first.

    Values that follow each other should be neighbours in the image: a speckled black and white counts as grey.
    """
    names, hue = _classify(rgb)
    if not len(names):
        return ()
    limits = COLOUR_THRESHOLDS
    shares = _shares(names, weights)
    accepted = shares >= np.where(np.isin(COLOUR_NAMES, GREYS), limits.min_grey_share, limits.min_hue_share)
    accepted[shares.argmax()] = True
    colours = [COLOUR_NAMES[index] for index in np.argsort(-shares, kind="stable") if accepted[index]]
    other_names = [
        other
        for name in colours
        for pair, (low, high) in SHARED_HUES_DEG.items()
        if name in pair and low <= np.median(hue[names == COLOUR_NAMES.index(name)]) <= high
        for other in pair
    ]
    if set(colours) <= {"silver", "white"} and _is_speckled(rgb):
        colours.insert(0, "grey")
    return tuple(dict.fromkeys((*colours, *other_names)))


class ColourMatch(IntEnum):
    """How well the colours that a phrase asks for fit an object. A higher value is a closer match."""

    NONE = 0
    MINOR = 1  # it has them, and is mainly of another colour
    MAIN = 2  # it has them, and also a hue that was not asked for
    WHOLE = 3


def match_colours(asked: Collection[str], colours: Sequence[str]) -> ColourMatch:
    """A neighbouring shade of grey counts as the one that was asked for. A neighbouring hue never does."""
    if not asked:
        return ColourMatch.WHOLE
    accepted = [{name, *NEIGHBOURING_SHADES.get(name, ())} for name in asked]
    if not all(names.intersection(colours) for names in accepted):
        return ColourMatch.NONE
    if not any(colours[0] in names for names in accepted):
        return ColourMatch.MINOR if set(asked) <= set(colours) else ColourMatch.NONE
    return ColourMatch.MAIN if set(colours).intersection(HUES).difference(asked) else ColourMatch.WHOLE


def _is_speckled(rgb: ArrayLike) -> bool:
    values = np.reshape(rgb, (-1, 3)).max(axis=1).astype(float)
    steps = np.abs(np.diff(values, prepend=values[0]))
    return bool(np.median(steps) > COLOUR_THRESHOLDS.min_speckle * np.median(values))


def _shares(names: NDArray[np.intp], weights: ArrayLike | None) -> Array:
    totals = np.bincount(names, None if weights is None else np.asarray(weights, float), len(COLOUR_NAMES))
    return np.asarray(totals / max(totals.sum(), np.finfo(float).tiny))


def _classify(rgb: ArrayLike) -> tuple[NDArray[np.intp], Array]:
    """Each value's index in COLOUR_NAMES, and its hue in degrees."""
    limits = COLOUR_THRESHOLDS
    index = COLOUR_NAMES.index
    hue, saturation, value = _hsv(np.reshape(rgb, (-1, 3)) / 255)
    names_by_hue = np.array([*(index(name) for name in HUE_ENDS_DEG), index("red")])
    names = names_by_hue[np.searchsorted(list(HUE_ENDS_DEG.values()), hue)]

    min_saturation = np.select(
        [(low < hue) & (hue < high) for low, high in (COOL_CAST_DEG, WARM_CAST_DEG)],
        [limits.min_cool_saturation, limits.min_warm_saturation],
        limits.min_saturation,
    )
    is_grey = (saturation < min_saturation) | (saturation * value < limits.min_chroma)
    names[is_grey] = len(HUES) + np.searchsorted(limits.grey_ends, _without_shade(value[is_grey]))

    is_pale = (saturation < limits.max_pink_saturation) & (value > limits.min_pink_value)
    names[(names == index("red")) & is_pale] = index("pink")
    oranges = np.flatnonzero(names == index("orange"))
    is_dull = saturation[oranges] * _without_shade(value[oranges]) < limits.max_brown_chroma
    names[oranges[is_dull]] = index("brown")
    return names, hue


def _without_shade(values: Array) -> Array:
    """Values a little under that of the lit side, and the highlights over it, are set to it."""
    if not len(values):
        return values
    lit = np.quantile(values, COLOUR_THRESHOLDS.lit_quantile)
    ratio = COLOUR_THRESHOLDS.min_shade_ratio
    return np.where((values > ratio * lit) & (values < lit / ratio), lit, values)


def _hsv(rgb: Array) -> tuple[Array, Array, Array]:
    """Hue in degrees, saturation and value, of RGB values from 0 to 1."""
    red, green, blue = rgb.T
    value = rgb.max(axis=1)
    chroma = value - rgb.min(axis=1)
    divisor = np.maximum(chroma, 1e-9)
    sextants = [(green - blue) / divisor, 2 + (blue - red) / divisor, 4 + (red - green) / divisor]
    hue = 60 * np.choose(rgb.argmax(axis=1), sextants) % 360
    return hue, chroma / np.maximum(value, 1e-9), value
