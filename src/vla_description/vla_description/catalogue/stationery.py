"""Stationery."""

import numpy as np

from vla_description.catalogue.kind import Kind, block, lying_lathe, round_wall, upright
from vla_description.meshes import lathe, rounded_box
from vla_description.palette import BEIGE, BLACK, BLUE, SILVER, WHITE, blend
from vla_description.parts import Colour, Part, box, hidden, rod, surface
from vla_description.textures import Canvas


def _marker(colour: Colour) -> list[Part]:
    barrel = Canvas(80, 57, WHITE)
    for y in (0, 28.5, 57):
        barrel.box(40, y, 62, 13, colour, 3).text(40, y, "MARKER", 10, WHITE)
    return [
        *hidden(rod((9, 0, 9.5), (121, 0, 9.5), 9.5, colour, "capsule")),
        lying_lathe([(0, 0), (7, 0), (8, 8)], colour, 9.5),
        lying_lathe([(0, 8), (9, 8), (9, 88)], barrel, 9.5),
        lying_lathe([(9, 88), (10, 88), (10, 112), (8, 129), (0, 130)], colour, 9.5),
        box((108, 0, 20), (15, 2, 1.2), colour, solid=False),
    ]


def _tape_roll(colour: Colour) -> list[Part]:
    windings = [(36, 28), (33.5, 28), (31, 28), (28.5, 28), (26, 28)]
    return [
        *hidden(*round_wall((30, 0), (30, 28), 12, colour)),
        surface(lathe([(24, 0), (36, 0), (36, 28)]), colour),
        *(surface(lathe(windings[i : i + 2]), blend(colour, BLACK, 0.1 + 0.1 * (i % 2))) for i in range(4)),
        surface(lathe([(26, 28), (24, 28), (24, 0)]), BEIGE),
        box((14, -36.5, 14), (14, 0.3, 13.5), blend(colour, WHITE, 0.2), (0, 0, -0.05), solid=False),
    ]


def _stapler(colour: Colour) -> list[Part]:
    raised = (0, -0.17, 0)
    return [
        *hidden(block((120, 32, 30), colour), box((22, 0, 39), (36, 15, 9), colour)),
        surface(rounded_box((122, 34, 9), 10, 2), BLACK),
        surface(rounded_box((24, 18, 1.5), 3), SILVER, (42, 0, 9)),
        surface(rounded_box((28, 28, 20), 4, 2), BLACK, (-45, 0, 6)),
        surface(rounded_box((104, 18, 10), 2), SILVER, (2, 0, 18), (0, -0.11, 0)),
        surface(rounded_box((118, 30, 14), 12, 6), colour, (2, 0, 27), raised),
        rod((-46, -15.5, 19), (-46, 15.5, 19), 3, SILVER, solid=False),
    ]


def _glue_stick(colour: Colour) -> list[Part]:
    label = Canvas(56, 88, colour)
    for y in (15, 44, 73):
        label.box(28, y, 50, 21, WHITE, 6).text(28, y - 3, "GLUE", 13, BLACK).text(28, y + 6, "stick", 7, BLACK)
    knob = Canvas(88, 12, BLACK)
    for ridge in range(22):
        knob.box(4 * ridge, 6, 1.2, 12, SILVER)
    return [
        *hidden(upright(14.5, 0, 96, colour)),
        surface(lathe([(0, 0), (14, 0), (14, 12)]), knob.texture),
        surface(lathe([(14, 12), (14, 68)]), np.rot90(label.texture)),
        surface(lathe([(14, 68), (14.7, 68), (14.7, 94), (13, 96), (0, 96)]), blend(colour, WHITE, 0.15)),
    ]


def _eraser(colour: Colour) -> list[Part]:
    sleeve = Canvas(42, 27, BLUE).box(21, 13.5, 42, 12, WHITE).text(21, 13.5, "ERASER", 9.5, BLACK)
    return [
        *hidden(block((64, 26, 14), colour)),
        surface(rounded_box((64, 25.5, 13), 3, 2), colour, (0, 0, 0.4)),
        surface(rounded_box((42, 27, 14), 0.6, 0.3), sleeve.texture, (-10, 0, 0)),
    ]


KINDS = (
    Kind("marker", _marker, 0.02, ("blue", "red", "green", "black")),
    Kind("tape roll", _tape_roll, 0.06, ("blue", "grey", "yellow", "red")),
    Kind("stapler", _stapler, 0.15, ("red", "blue", "black")),
    Kind("glue stick", _glue_stick, 0.03, ("yellow", "red", "purple")),
    Kind("eraser", _eraser, 0.025, ("white", "pink")),
)
