"""Containers and surfaces: the places that things are put in or on."""

from dataclasses import replace
from math import pi

import numpy as np

from vla_core.geometry import Pose
from vla_description.catalogue.kind import METRES_PER_MM, Kind, block, round_wall, side_decals, top_decal, upright
from vla_description.desk import Container
from vla_description.meshes import lathe, rounded_box, tube
from vla_description.palette import BLACK, BLUE, RED, SILVER, WHITE, blend
from vla_description.parts import Colour, Part, box, hidden, surface
from vla_description.textures import Canvas, wood


def _open_box(length: float, width: float, height: float, colour: Colour) -> list[Part]:
    """By its inner size. Its walls and floor are 6 mm thick."""
    half_widths = (METRES_PER_MM * length / 2, METRES_PER_MM * width / 2)
    container = Container("", "", Pose(), half_widths, METRES_PER_MM * height, colour)
    return [part.scaled(1 / METRES_PER_MM) for part in container.prop.parts]


def _rim(length: float, width: float, height: float, radius: float, colour: Colour) -> Part:
    corner = [(length / 2 - 8, width / 2), (length / 2 - 2, width / 2 - 2), (length / 2, width / 2 - 8)]
    half = [*corner, *((x, -y) for x, y in reversed(corner))]
    outline = [*half, *((-x, -y) for x, y in half), corner[0]]
    return surface(tube([(x, y, height) for x, y in outline], radius), colour)


def _tray(colour: Colour) -> list[Part]:
    floor = Canvas(210, 150, blend(colour, BLACK, 0.25)).box(105, 75, 200, 140, blend(colour, WHITE, 0.12), 12)
    arcs = np.linspace(0, pi, 9)
    handles = (
        surface(tube([(side * (108 + 20 * np.sin(a) ** 0.5), 35 * np.cos(a), 18) for a in arcs], 3.5), colour)
        for side in (-1, 1)
    )
    return [*_open_box(210, 150, 18, colour), top_decal(floor, 210, 150, 6), _rim(217, 157, 17, 4.5, colour), *handles]


def _wicker(length: int, height: int, colour: Colour) -> Canvas:
    canvas = Canvas(length, height, blend(colour, BLACK, 0.65))
    for column, row in np.ndindex(length // 12 + 2, height // 8 + 1):
        if (column + row) % 2:
            canvas.box(12 * column, 8 * row + 4, 21, 6.5, colour, 3)
            canvas.box(12 * column, 8 * row + 3, 12, 2.5, blend(colour, WHITE, 0.3), 1)
    return canvas


def _basket(colour: Colour) -> list[Part]:
    sides = [_wicker(192, 72, colour), _wicker(152, 72, colour)]
    facing_in = [_reversed(decal) for decal in side_decals(sides, (179, 139), 6, 72)]
    return [
        *_open_box(180, 140, 72, colour),
        *side_decals(sides, (192, 152), 0, 72),
        *facing_in,
        top_decal(_wicker(180, 140, colour), 180, 140, 6),
        _rim(186, 146, 70, 5.5, blend(colour, BLACK, 0.15)),
    ]


def _reversed(decal: Part) -> Part:
    """Seen from its other side."""
    assert decal.mesh
    return replace(decal, mesh=replace(decal.mesh, faces=decal.mesh.faces[:, ::-1]))


def _bowl(colour: Colour) -> list[Part]:
    outside = [(0, 0), (40, 0), (41, 5), (57, 12), (71, 26), (80, 44), (85, 62), (84, 64), (82, 64)]
    inside = [(82, 64), (80, 62), (75, 44), (66, 28), (54, 16), (38, 8), (20, 6), (0, 6)]
    return [
        *hidden(upright(42, 0, 6, colour), *round_wall((40, 4), (68, 26), 5, colour)),
        *hidden(*round_wall((68, 26), (83, 63), 5, colour)),
        surface(lathe(outside), colour),
        surface(lathe(inside), blend(colour, WHITE, 0.25)),
    ]


def _plate(colour: Colour) -> list[Part]:
    border = BLUE if colour == WHITE else WHITE
    return [
        *hidden(upright(68, 0, 6, colour), *round_wall((66, 4), (97, 17), 4, colour)),
        surface(lathe([(0, 0), (62, 0), (72, 4), (98, 16), (98, 19), (93, 18)]), colour),
        surface(lathe([(93, 18), (88, 16.5)]), border),
        surface(lathe([(88, 16.5), (74, 12.5)]), colour),
        surface(lathe([(74, 12.5), (66, 6.5)]), blend(colour, BLACK, 0.15)),
        surface(lathe([(66, 6.5), (60, 6), (0, 6)]), colour),
    ]


def _cardboard_box(colour: Colour) -> list[Part]:
    front = Canvas(192, 76, colour).text(70, 42, "FRAGILE", 24, RED).box(160, 40, 36, 28, WHITE)
    for bar in range(8):
        front.box(146 + 4 * bar, 40, 1 + bar % 3 / 2, 20, BLACK)
    end = (
        Canvas(152, 76, colour).box(76, 18, 34, 36, blend(colour, BLACK, 0.25)).text(76, 56, "THIS SIDE UP", 14, BLACK)
    )
    lighter = blend(colour, WHITE, 0.12)
    flaps = [
        *(box((0, side * 87, 68), (94, 14, 1), lighter, (-side * 0.6, 0, 0)) for side in (-1, 1)),
        *(box((side * 107, 0, 68), (14, 74, 1), lighter, (0, side * 0.6, 0)) for side in (-1, 1)),
    ]
    seam = Canvas(180, 140, blend(colour, BLACK, 0.2)).box(90, 70, 180, 2, BLACK)
    walls = _open_box(180, 140, 76, colour)
    return [*walls, *flaps, *side_decals([front, end], (192, 152), 0, 76), top_decal(seam, 180, 140, 6)]


def _cutting_board(colour: Colour) -> list[Part]:
    dark = blend(colour, BLACK, 0.4)
    groove = [(10, 8), (90, 8), (94, 13), (94, 87), (90, 92), (10, 92), (6, 87), (6, 13), (10, 8)]
    face = wood(colour).line([(x / 100, y / 100) for x, y in groove], 0.015, dark)
    handle = wood(colour).disc(0.7, 0.5, 0.16, BLACK)
    return [
        *hidden(block((200, 150, 16), colour), block((46, 44, 16), colour, x=121)),
        surface(rounded_box((200, 150, 16), 18, 2), face.texture),
        surface(rounded_box((56, 44, 15.6), 20, 2), handle.texture, (116, 0, 0)),
    ]


def _bucket(colour: Colour) -> list[Part]:
    profile = [(0, 0), (60, 0), (76, 98), (81, 99), (81, 105), (73, 105), (56, 6), (0, 6)]
    bail = [(83 * np.cos(a), -88 * np.sin(a), 96 - 48 * np.sin(a)) for a in np.linspace(0, pi, 17)]
    return [
        *hidden(upright(60, 0, 6, colour), *round_wall((58, 2), (76, 105), 5, colour)),
        surface(lathe(profile), colour),
        surface(lathe([(72.5, 74), (74, 76), (73.5, 79)]), blend(colour, BLACK, 0.25)),
        surface(tube(bail, 2.2), SILVER),
        surface(tube(bail[6:11], 5), WHITE),
    ]


def _saucepan(colour: Colour) -> list[Part]:
    handle = [(78, 0, 56), (100, 0, 61), (150, 0, 66), (178, 0, 68), (184, 0, 68)]
    return [
        *hidden(upright(78, 0, 6, colour), *round_wall((78, 2), (78, 70), 5, colour)),
        *hidden(box((132, 0, 64), (52, 9, 8), BLACK)),
        surface(lathe([(0, 0), (73, 0), (80, 7), (80, 67)]), colour),
        surface(lathe([(80, 67), (83, 69), (82, 71), (76, 70), (76, 12)]), SILVER),
        surface(lathe([(76, 12), (70, 6), (0, 6)]), blend(SILVER, BLACK, 0.3)),
        surface(tube(handle, (6, 8, 10, 9, 4)), BLACK),
    ]


KINDS = (
    Kind("tray", _tray, 0.3, ("red", "blue", "green", "black", "silver", "brown")),
    Kind("basket", _basket, 0.25, ("beige", "brown")),
    Kind("bowl", _bowl, 0.3, ("blue", "white", "green", "red", "yellow")),
    Kind("plate", _plate, 0.35, ("white", "blue", "green", "yellow")),
    Kind("cardboard box", _cardboard_box, 0.15, ("beige",)),
    Kind("cutting board", _cutting_board, 0.35, ("beige", "brown")),
    Kind("bucket", _bucket, 0.2, ("red", "blue", "yellow", "green", "silver")),
    Kind("saucepan", _saucepan, 0.5, ("silver", "red", "black")),
)
