"""Fruit, vegetables and packaged food."""

from itertools import pairwise

import numpy as np

from vla_core.geometry import vector3
from vla_description.catalogue.kind import FACING_MINUS_Y, Kind, block, lying_lathe, side_decals, spline, upright
from vla_description.meshes import ellipsoid, extrusion, lathe, rounded_box, tube
from vla_description.palette import BLACK, BROWN, GREEN, RED, WHITE, YELLOW, blend
from vla_description.parts import Colour, Part, at, ball, box, hidden, rod, surface
from vla_description.textures import Canvas

LEAF_GREEN = (0.2, 0.48, 0.14)
STALK_BROWN = (0.28, 0.18, 0.08)


def _stalk_and_leaf(height: float) -> list[Part]:
    stalk = tube([(0, 0, height), (1, 0, height + 9), (4, 0, height + 18)], (1.5, 1.5, 2.2))
    leaf = surface(ellipsoid((14, 7, 1)), LEAF_GREEN, (-12, 3, height + 13), (0.3, 0.35, -0.3))
    return [surface(stalk, STALK_BROWN), leaf]


def _apple(colour: Colour) -> list[Part]:
    profile = spline((0, 4), (15, 0), (30, 15), (35, 38), (28, 58), (14, 63), (0, 55))
    skin = Canvas(3, 1, blend(colour, YELLOW, 0.3 if colour == GREEN else 0)).mottle(YELLOW, 0.1, (40, 3))
    return [
        *hidden(ball((0, 0, 33), 32.5, colour), upright(16, 0, 10, colour)),
        surface(lathe(profile), skin.texture),
        *_stalk_and_leaf(55),
    ]


def _pear(colour: Colour) -> list[Part]:
    profile = spline((0, 2), (17, 1), (30, 18), (28, 42), (18, 60), (13, 78), (0, 88))
    skin = Canvas(2, 1, blend(colour, (0.7, 0.75, 0.2), 0.7)).mottle(BROWN, 0.14, (90, 45))
    return [
        *hidden(ball((0, 0, 30), 29.5, colour), upright(17, 0, 10, colour)),
        *hidden(rod((0, 0, 55), (0, 0, 73), 14, colour, "capsule")),
        surface(lathe(profile), skin.texture),
        *_stalk_and_leaf(86),
    ]


def _banana(colour: Colour) -> list[Part]:
    angles = np.linspace(-0.85, 0.95, 15)
    path = np.column_stack([88 * np.sin(angles), 88 * np.cos(angles), np.full(len(angles), 16)])
    radii = (3, 9, 13, 15, 16, 16.5, 16.5, 16.5, 16, 15, 13.5, 10, 5, 4, 4.5)
    peel = Canvas(60, 170, colour).mottle(BROWN, 0.08, (20, 30)).box(30, 152, 60, 18, blend(colour, GREEN, 0.35))
    for ridge in range(6):
        peel.box(12 * ridge, 85, 0.8, 170, blend(colour, BROWN, 0.4))
    peel.box(30, 0, 60, 30, STALK_BROWN).box(30, 170, 60, 26, STALK_BROWN)
    segments = (rod(vector3(a), vector3(b), 15.5, colour, "capsule") for a, b in pairwise(path[[2, 5, 8, 10]]))
    return [*hidden(*segments), surface(tube(path, radii, 10), peel.texture)]


def _lemon(colour: Colour) -> list[Part]:
    body = spline((6, -36), (19, -26), (27, 0), (19, 26), (7, 36))
    profile = [(0, -41), (3.5, -40), *body, (4.5, 42), (0, 44)]
    peel = Canvas(1, 2, colour).mottle(blend(colour, BROWN, 0.5), 0.12, (50, 100)).box(0, 1, 0.06, 2, LEAF_GREEN)
    return [*hidden(rod((-7, 0, 26), (7, 0, 26), 26, colour, "capsule")), lying_lathe(profile, peel, 26)]


def _carrot(colour: Colour) -> list[Part]:
    skin = Canvas(115, 80, colour)
    for ring in range(16):
        skin.box(8 + 6.5 * ring, 29 * ring % 80, 0.8, 38, blend(colour, BROWN, 0.6))
    profile = [(0, 0), (3, 2), (7, 25), (11, 60), (14, 95), (14, 107), (10, 114), (0, 115)]
    stalks = (
        surface(tube([(113, 0, 14), (130, 4 * side, 15), (148, 11 * side, 16 + side)], (2, 2.5, 3.5)), LEAF_GREEN)
        for side in (-1.2, -0.4, 0.4, 1.2)
    )
    parts = [
        *hidden(rod((68, 0, 14), (101, 0, 14), 13.5, colour, "capsule")),
        *hidden(rod((18, 0, 14), (68, 0, 14), 7, colour, "capsule")),
        *hidden(box((131, 0, 15), (17, 8, 3), LEAF_GREEN)),
        lying_lathe(profile, skin, 14),
        *stalks,
    ]
    resting = at((0, 0, 0), (0, -np.arcsin((13.5 - 7) / 50), 0))  # on its taper
    return [part.moved(resting) for part in parts]


def _milk_carton(colour: Colour) -> list[Part]:
    side = Canvas(56, 88, WHITE).box(28, 80, 56, 18, colour).box(28, 3, 56, 7, colour).text(28, 22, "MILK", 20, colour)
    for x, y, radius in ((12, 48, 8), (19, 53, 6), (43, 58, 7), (39, 42, 4)):
        side.disc(x, y, radius, BLACK)
    side.text(28, 80, "fresh", 11, WHITE)
    return [
        *hidden(block((56, 56, 88), colour), box((0, 0, 100), (12, 28, 12), colour)),
        *side_decals([side], (56, 56), 0, 88),
        surface(extrusion([(-28, 0), (28, 0), (0, 20)], 56), colour, (0, 28, 88), FACING_MINUS_Y),
        box((0, 0, 110), (1.2, 28, 5), WHITE, solid=False),
        rod((14, 0, 98), (18, 0, 103.5), 9, WHITE, solid=False),
    ]


def _jam_jar(colour: Colour) -> list[Part]:
    glass = Canvas(190, 66, blend(colour, BLACK, 0.4)).box(95, 2, 190, 8, (0.7, 0.66, 0.66))
    for x in (32, 95, 158):
        glass.box(x, 37, 50, 36, (0.98, 0.95, 0.85), 6).text(x, 30, "JAM", 16, BLACK)
        glass.disc(x - 5, 46, 5, colour).disc(x + 5, 46, 5, colour).disc(x, 41, 2.5, LEAF_GREEN)
    lid = Canvas(8, 8, WHITE)
    for column, row in np.ndindex(8, 8):
        lid.box(column + 0.5, row + 0.5, 1, 1, blend(WHITE, RED, (column % 2 + row % 2) / 2))
    return [
        *hidden(upright(30, 0, 76, colour)),
        surface(lathe([(0, 0), (26, 0), (30, 4), (30, 54), (26, 62), (26, 66)]), glass.texture),
        surface(rounded_box((58, 58, 11), 28.9, 2), lid.texture, (0, 0, 65)),
    ]


KINDS = (
    Kind("apple", _apple, 0.15, ("red", "green")),
    Kind("banana", _banana, 0.11, ("yellow",)),
    Kind("milk carton", _milk_carton, 0.2, ("blue", "green", "red")),
    Kind("pear", _pear, 0.14, ("green", "yellow")),
    Kind("lemon", _lemon, 0.1, ("yellow",)),
    Kind("carrot", _carrot, 0.06, ("orange",)),
    Kind("jam jar", _jam_jar, 0.22, ("red", "purple")),
)
