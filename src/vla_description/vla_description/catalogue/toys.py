"""Toys, games and balls."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Array
from vla_description.catalogue.kind import FACING_MINUS_Y, Kind, block, side_decals, top_decal
from vla_description.meshes import Texture, ellipsoid, extrusion, lathe, rounded_box, tube
from vla_description.palette import BLACK, BLUE, GREEN, ORANGE, RED, SILVER, WHITE, YELLOW, blend
from vla_description.parts import Colour, Part, ball, box, hidden, rod, surface
from vla_description.textures import Canvas

PIPS = {  # on a face from -1 to 1
    2: ((-1, -1), (1, 1)),
    3: ((-1, -1), (0, 0), (1, 1)),
    4: tuple(product((-1, 1), (-1, 1))),
    5: ((0, 0), *product((-1, 1), (-1, 1))),
    6: tuple(product((-1, 1), (-1, 0, 1))),
    1: ((0, 0),),
}
WINDOW_BLUE = (0.2, 0.32, 0.42)


def _die(colour: Colour) -> list[Part]:
    def face(number: int) -> Canvas:
        canvas = Canvas(34, 34, colour, 128)
        for x, y in PIPS[number]:
            canvas.disc(17 + 10 * x, 17 + 10 * y, 3.8, BLACK if colour == WHITE else WHITE)
        return canvas

    return [
        *hidden(block((40, 40, 40), colour)),
        surface(rounded_box((40, 40, 40), 3.5, 3), colour),
        top_decal(face(5), 34, 34, 40),
        *side_decals([face(number) for number in (1, 3, 6, 4)], (40, 40), 0, 40, margin=3),
    ]


def _puzzle_cube(colour: Colour) -> list[Part]:
    stickers = (RED, WHITE, BLUE, YELLOW, GREEN, ORANGE)
    faces = []
    for choices in np.random.default_rng(4).integers(len(stickers), size=(5, 3, 3)):
        faces.append(Canvas(54, 54, colour, 128))
        for (column, row), choice in np.ndenumerate(choices):
            faces[-1].box(9 + 18 * column, 9 + 18 * row, 15.5, 15.5, stickers[choice], 2)
    return [block((54, 54, 54), colour), top_decal(faces[4], 54, 54, 54), *side_decals(faces, (54, 54), 0, 54)]


def _toy_brick(colour: Colour) -> list[Part]:
    studs = (
        part
        for x, y in product((-24, -8, 8, 24), (-8, 8))
        for part in (
            surface(lathe([(5, 0), (5, 4.5)], 14), blend(colour, BLACK, 0.3), (x, y, 20)),
            surface(lathe([(5, 4.5), (4, 5), (0, 5)], 14), blend(colour, WHITE, 0.15), (x, y, 20)),
        )
    )
    return [*hidden(block((64, 32, 24), colour)), surface(rounded_box((64, 32, 20), 0.8, 0.5), colour), *studs]


def _from_seam(points: int) -> Array:
    """For each pixel of a unit ball's texture, its distance from the nearest of so many points on the ball's seam.

    Distances over 0.2 are given as 0.2.
    """
    along = np.linspace(0, 2 * np.pi, points, endpoint=False)
    x = 0.72 * np.cos(along) + 0.28 * np.cos(3 * along)
    y = 0.72 * np.sin(along) - 0.28 * np.sin(3 * along)
    seam = np.column_stack([x, y, 0.898 * np.sin(2 * along)])
    longitudes, heights = np.meshgrid(np.linspace(0, 2 * np.pi, 256), np.linspace(1, -1, 192))
    radii = np.sqrt(1 - heights**2)
    pixels = np.stack([radii * np.cos(longitudes), radii * np.sin(longitudes), heights], axis=-1)
    return np.asarray(np.minimum(KDTree(seam).query(pixels, distance_upper_bound=0.2)[0], 0.2))


def _two_tone(where: np.ndarray, colour: Colour, elsewhere: Colour) -> Texture:
    return (255 * np.where(where[..., None], colour, elsewhere)).astype(np.uint8)


def _ball(radius: float, texture: Texture, colour: Colour) -> list[Part]:
    centre = (0, 0, radius)
    return [*hidden(ball(centre, radius, colour)), surface(ellipsoid(radius), texture, centre, (0.7, 0.4, 0))]


def _tennis_ball(colour: Colour) -> list[Part]:
    felt = blend(colour, (0.72, 0.92, 0.2), 0.7)
    return _ball(32, _two_tone(_from_seam(400) < 0.06, WHITE, felt), colour)


def _baseball(colour: Colour) -> list[Part]:
    from_seam = _from_seam(400)
    stitches = (from_seam < 0.1) & (_from_seam(64) ** 2 - from_seam**2 < 0.035**2)
    return _ball(35, _two_tone(stitches | (from_seam < 0.012), RED, colour), colour)


def _toy_car(colour: Colour) -> list[Part]:
    cabin = [(-32, 0), (22, 0), (9, 14), (-22, 14)]
    wheels = (
        rod((x, side * 14, 9), (x, side * outer, 9), radius, tone, solid=False)
        for x, side in product((-28, 28), (-1, 1))
        for radius, outer, tone in ((9, 21, BLACK), (4.5, 21.5, SILVER))
    )
    lamps = (ball((x, y, 17), 3.5, tone, solid=False) for x, tone in ((43, WHITE), (-43, RED)) for y in (-11, 11))
    return [
        *hidden(block((90, 41, 22), colour), block((40, 33, 15), colour, x=-6, bottom=22)),
        surface(rounded_box((92, 39, 17), 8, 4), colour, (0, 0, 5)),
        surface(extrusion(cabin, 32), WINDOW_BLUE, (0, 16, 21.5), FACING_MINUS_Y),
        surface(rounded_box((34, 33, 2.5), 3, 1), colour, (-6.5, 0, 35)),
        box((-6, 0, 28), (1.5, 16.3, 7), colour, solid=False),
        *wheels,
        *lamps,
    ]


def _rubber_duck(colour: Colour) -> list[Part]:
    tail = tube([(-20, 0, 24), (-33, 0, 32), (-41, 0, 44)], (15, 9, 1.5))
    return [
        *hidden(block((52, 44, 34), colour), ball((15, 0, 50), 18, colour)),
        surface(ellipsoid((35, 25, 20)), colour, (0, 0, 19)),
        surface(ellipsoid(18), colour, (15, 0, 50)),
        surface(tail, colour),
        surface(ellipsoid((12, 10, 4)), blend(ORANGE, RED, 0.3), (33, 0, 46)),
        *(surface(ellipsoid((19, 6, 10)), blend(colour, ORANGE, 0.2), (-4, y, 23), (0, 0.25, 0)) for y in (-21, 21)),
        *(ball((26, y, 56), 3.2, BLACK, solid=False) for y in (-10, 10)),
    ]


KINDS = (
    Kind("die", _die, 0.04, ("white", "red", "blue")),
    Kind("toy brick", _toy_brick, 0.02, ("red", "blue", "yellow", "green")),
    Kind("tennis ball", _tennis_ball, 0.058, ("yellow",)),
    Kind("puzzle cube", _puzzle_cube, 0.08, ("black",)),
    Kind("baseball", _baseball, 0.14, ("white",)),
    Kind("toy car", _toy_car, 0.06, ("red", "blue", "yellow", "green")),
    Kind("rubber duck", _rubber_duck, 0.03, ("yellow",)),
)
