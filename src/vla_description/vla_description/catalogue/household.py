"""Things from the kitchen and round the house."""

import numpy as np

from vla_description.catalogue.kind import Kind, block, round_wall, upright
from vla_description.meshes import lathe, rounded_box, tube
from vla_description.palette import BEIGE, BLACK, BROWN, SILVER, WHITE, blend
from vla_description.parts import Colour, Part, box, hidden, surface
from vla_description.textures import Canvas

SCOURER_GREEN = (0.1, 0.38, 0.2)


def _mug(colour: Colour) -> list[Part]:
    handle = [(33 + 25 * np.sin(a) ** 0.7, 0, 42 - 23 * np.cos(a)) for a in np.linspace(0, np.pi, 13)]
    return [
        *hidden(upright(33, 0, 6, colour), *round_wall((33, 2), (33, 80), 4, colour)),
        *hidden(box((56, 0, 42), (5, 5, 20), colour), *(box((44, 0, z), (10, 5, 4), colour) for z in (21, 63))),
        surface(lathe([(0, 0), (31, 0), (35, 4), (35, 78), (34, 80), (32, 80)]), colour),
        surface(lathe([(32, 80), (31, 78), (31, 10), (27, 6), (0, 6)]), blend(colour, (0.85, 0.85, 0.82), 0.7)),
        surface(tube(handle, 5), colour),
    ]


def _sponge(colour: Colour) -> list[Part]:
    foam = Canvas(90, 60, colour).mottle(blend(colour, BLACK, 0.45), 0.35, (45, 30))
    scourer = Canvas(90, 60, SCOURER_GREEN).mottle(BLACK, 0.25, (110, 70))
    return [
        *hidden(block((90, 60, 32), colour)),
        surface(rounded_box((90, 60, 9), 7, 1.5), scourer.texture),
        surface(rounded_box((90, 60, 23), 7, 3), foam.texture, (0, 0, 9)),
    ]


def _paper_cup(colour: Colour) -> list[Part]:
    sleeve = Canvas(190, 38, blend(BEIGE, BROWN, 0.4))
    for x in (32, 95, 158):
        sleeve.text(x, 19, "COFFEE", 12, WHITE)
    lid = [(34, 86), (36, 87), (36, 92), (32, 93), (30, 101), (26, 101), (25, 98), (0, 98)]
    return [
        *hidden(upright(26, 0, 35, colour), upright(31, 35, 80, colour), upright(34, 80, 100, colour)),
        surface(lathe([(0, 0), (24, 0), (34, 88)]), colour),
        surface(lathe([(28, 27), (32.4, 65)]), sleeve.texture),
        surface(lathe(lid), BLACK if colour == WHITE else WHITE),
        surface(rounded_box((4, 11, 1), 1.9), BROWN, (27.5, 0, 100.5)),
    ]


def _padlock(colour: Colour) -> list[Part]:
    bend = [(46 + 15 * np.sin(a), -15 * np.cos(a), 10) for a in np.linspace(0, np.pi, 11)]
    shackle = [(18, -15, 10), *bend, (18, 15, 10)]
    body = blend(colour, BROWN, 0.2)
    face = Canvas(44, 52, body).disc(25, 26, 5, BLACK).box(17, 26, 14, 4, BLACK)
    for x in (4, 40):
        face.box(x, 26, 1, 52, blend(body, BLACK, 0.4))
    return [
        *hidden(block((44, 52, 20), colour), box((43, 0, 10), (22, 19, 4), SILVER)),
        surface(rounded_box((44, 52, 20), 5, 3), face.texture),
        surface(tube(shackle, 4.2), SILVER),
    ]


KINDS = (
    Kind("mug", _mug, 0.2, ("white", "red", "blue", "green", "yellow", "black")),
    Kind("sponge", _sponge, 0.015, ("yellow", "pink", "blue")),
    Kind("paper cup", _paper_cup, 0.05, ("white", "red")),
    Kind("padlock", _padlock, 0.16, ("yellow", "red", "blue")),
)
