"""Named colours for models and scene files."""

from vla_description.parts import Colour

RED = (0.82, 0.12, 0.12)
ORANGE = (0.97, 0.5, 0.08)
YELLOW = (0.97, 0.82, 0.12)
GREEN = (0.15, 0.6, 0.24)
BLUE = (0.13, 0.33, 0.82)
PURPLE = (0.48, 0.2, 0.7)
PINK = (0.97, 0.52, 0.7)
BROWN = (0.5, 0.32, 0.18)
BEIGE = (0.82, 0.68, 0.48)
BLACK = (0.09, 0.09, 0.1)
GREY = (0.48, 0.49, 0.5)
SILVER = (0.76, 0.77, 0.8)
WHITE = (0.96, 0.96, 0.95)

NAMED_COLOURS: dict[str, Colour] = {
    "red": RED,
    "orange": ORANGE,
    "yellow": YELLOW,
    "green": GREEN,
    "blue": BLUE,
    "purple": PURPLE,
    "pink": PINK,
    "brown": BROWN,
    "beige": BEIGE,
    "black": BLACK,
    "grey": GREY,
    "gray": GREY,
    "silver": SILVER,
    "white": WHITE,
}


def blend(first: Colour, second: Colour, share_of_second: float) -> Colour:
    red, green, blue = (a + share_of_second * (b - a) for a, b in zip(first, second, strict=True))
    return red, green, blue
