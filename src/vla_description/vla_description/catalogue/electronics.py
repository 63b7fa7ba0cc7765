"""Electronic and electrical things."""

from dataclasses import replace

import numpy as np

from vla_description.catalogue.kind import Kind, block, lying_lathe
from vla_description.meshes import ellipsoid, rounded_box
from vla_description.palette import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, PURPLE, RED, SILVER, WHITE, YELLOW, blend
from vla_description.parts import Colour, Part, at, ball, box, hidden, rod, surface
from vla_description.textures import Canvas

COPPER = (0.8, 0.48, 0.2)


def _phone(colour: Colour) -> list[Part]:
    """In its case."""
    face = Canvas(66, 136, colour).box(33, 68, 63, 133, BLACK, 9).box(33, 68, 59, 128, (0.12, 0.25, 0.5), 7)
    face.box(33, 8, 18, 4, BLACK, 2).text(33, 25, "9:41", 16, WHITE).box(33, 128, 20, 1.2, WHITE)
    icons = (GREEN, WHITE, ORANGE, RED, (0.3, 0.7, 1.0), YELLOW, PURPLE, PINK, SILVER)
    for row, column in np.ndindex(5, 4):
        face.box(12.5 + 13.7 * column, 46 + 17 * row, 10, 10, icons[(4 * row + column) % len(icons)], 2.5)
    return [*hidden(block((66, 136, 12), colour)), surface(rounded_box((66, 136, 12), 10, 2), face.texture)]


def _calculator(colour: Colour) -> list[Part]:
    face = Canvas(70, 112, colour).box(35, 18, 58, 19, (0.7, 0.78, 0.66), 2).text(39, 18, "1234.5", 14, BLACK)
    face.box(50, 34, 26, 6, (0.25, 0.14, 0.1))
    for row, keys in enumerate(("C%M/", "789x", "456-", "123+", "0.=E")):
        for column, key in enumerate(keys):
            is_digit = key.isdigit()
            x, y = 12.5 + 15 * column, 47 + 13.5 * row
            face.box(x, y, 12.5, 10.5, WHITE if is_digit else ORANGE if column == 3 else SILVER, 2)
            face.text(x, y, key, 8, BLACK)
    return [*hidden(block((70, 112, 14), colour)), surface(rounded_box((70, 112, 14), 7, 2), face.texture)]


def _battery(colour: Colour) -> list[Part]:
    wrapper = Canvas(58, 100, colour).box(49, 50, 19, 100, COPPER)
    for y in (17, 50, 83):
        wrapper.text(20, y - 4, "ALKALINE", 7.5, WHITE).text(20, y + 6, "1.5 V", 8, WHITE).text(49, y, "+", 16, BLACK)
    return [
        *hidden(rod((0, 0, 16), (58, 0, 16), 16, colour)),
        lying_lathe([(13, 0), (16, 1), (16, 57), (13, 58)], wrapper, 16),
        lying_lathe([(0, 0), (13, 0), (13, 58), (5, 58), (5, 62), (0, 62)], SILVER, 16),
    ]


def _light_bulb(colour: Colour) -> list[Part]:
    globe = [(29 * np.sin(a), 76 - 29 * np.cos(a)) for a in np.linspace(0.9, np.pi, 10)]
    thread = [(13.5 - 2 * (turn % 2), 7 + 2.2 * turn) for turn in range(10)]
    parts = [
        *hidden(ball((76, 0, 29), 29, colour), rod((14, 0, 29), (56, 0, 29), 13.5, colour, "capsule")),
        lying_lathe([(13, 27), (14, 36), (17, 47), *globe], colour, 29),
        lying_lathe([(8, 4), *thread, (13, 28)], blend(SILVER, BLACK, 0.2), 29),
        lying_lathe([(0, 0), (4, 0), (8, 4)], BLACK, 29),
    ]
    resting = at((0, 0, 0), (0, -np.arcsin((29 - 13.5) / 62), 0))  # on its globe and its cap
    return [part.moved(resting) for part in parts]


def _remote_control(colour: Colour) -> list[Part]:
    keys = GREY if colour == WHITE else SILVER
    face = Canvas(42, 145, colour).disc(11, 12, 4.5, RED).disc(31, 12, 3.5, keys)
    for row, column in np.ndindex(4, 3):
        x, y = 10 + 11 * column, 26 + 9.5 * row
        face.box(x, y, 8.5, 6.5, keys, 2).text(x, y, "123456789-0+"[3 * row + column], 5, BLACK)
    face.disc(21, 80, 15, keys).disc(21, 80, 7.5, colour).text(21, 80, "OK", 6, keys)
    for column, key in enumerate((RED, GREEN, YELLOW, BLUE)):
        face.box(8 + 8.7 * column, 103, 6.5, 4.5, key, 1)
    for x in (11, 31):
        face.box(x, 123, 9, 24, keys, 4).text(x, 117, "+", 8, BLACK).text(x, 129, "-", 8, BLACK)
    return [*hidden(block((42, 145, 18), colour)), surface(rounded_box((42, 145, 18), 11, 3), face.texture)]


def _computer_mouse(colour: Colour) -> list[Part]:
    seam = GREY if colour == BLACK else BLACK
    shell = ellipsoid((52, 30, 28))
    x, y, z = shell.vertices.T
    vertices = np.column_stack([x, y * (1 - x / 500), np.maximum(z * (1 - x / 260), -7)])
    shell = replace(shell, vertices=vertices, uv=np.column_stack([x / 104 + 0.5, y / 60 + 0.5]))
    top = Canvas(104, 60, colour).line([(56, 30), (104, 30)], 1.3, seam).box(78, 30, 22, 9, seam, 4)
    top.line([(60, 0), (57, 15), (56, 30), (57, 45), (60, 60)], 1.3, seam)
    return [
        *hidden(block((76, 54, 18), colour), box((-4, 0, 25), (28, 17, 8), colour)),
        surface(shell, top.texture, (0, 0, 7)),
        rod((26, -2.5, 24), (26, 2.5, 24), 9, SILVER, solid=False),
    ]


def _flashlight(colour: Colour) -> list[Part]:
    grip = Canvas(88, 80, colour)
    for ridge in range(9):
        grip.box(14 + 5 * ridge, 40, 2, 80, GREY if colour == BLACK else BLACK)
    parts = [
        *hidden(rod((14, 0, 20), (90, 0, 20), 14, colour, "capsule"), rod((100, 0, 20), (124, 0, 20), 20, colour)),
        lying_lathe([(0, 0), (12, 0), (14, 2), (14, 88)], grip, 20),
        lying_lathe([(14, 88), (20, 104), (20, 118)], colour, 20),
        lying_lathe([(20, 118), (21, 119), (21, 125), (17, 125)], SILVER, 20),
        lying_lathe([(17, 125), (10, 127), (0, 128)], (1.0, 0.98, 0.8), 20),
        surface(rounded_box((14, 9, 5), 3, 1), BLACK if colour == RED else RED, (72, 0, 32)),
    ]
    resting = at((0, 0, 0), (0, -np.arctan((20 - 14) / 86), 0))  # on its tail and its head
    return [part.moved(resting) for part in parts]


KINDS = (
    Kind("phone", _phone, 0.16, ("black", "white", "blue", "silver")),
    Kind("calculator", _calculator, 0.09, ("black", "grey", "blue")),
    Kind("battery", _battery, 0.13, ("black", "blue")),
    Kind("light bulb", _light_bulb, 0.035, ("white",)),
    Kind("remote control", _remote_control, 0.09, ("black", "white")),
    Kind("computer mouse", _computer_mouse, 0.08, ("black", "white", "grey", "blue", "red")),
    Kind("flashlight", _flashlight, 0.11, ("black", "red", "blue", "yellow")),
)
