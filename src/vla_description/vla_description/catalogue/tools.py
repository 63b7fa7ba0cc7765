"""Hand tools."""

from vla_description.catalogue.kind import Kind, lying_lathe
from vla_description.meshes import extrusion, tube
from vla_description.palette import BEIGE, BLACK, SILVER, blend
from vla_description.parts import Colour, Part, box, hidden, rod, surface
from vla_description.textures import Canvas


def _screwdriver(colour: Colour) -> list[Part]:
    grip = Canvas(80, 78, colour)
    for flute in range(6):
        grip.box(30, 13 * flute + 6.5, 42, 5, BLACK, 2.4)
    profile = [(0, 0), (8, 1), (12.5, 8), (12.5, 52), (8.5, 63), (11, 72), (10, 77), (4, 80)]
    return [
        *hidden(box((39, 0, 12), (39, 11.5, 12), colour)),
        lying_lathe(profile, grip, 12),
        rod((78, 0, 12), (138, 0, 12), 3, SILVER),
        surface(extrusion([(134, -3), (141, -4.5), (152, -3), (152, 3), (141, 4.5), (134, 3)], 2), SILVER, (0, 0, 11)),
    ]


def _hammer(colour: Colour) -> list[Part]:
    steel = blend(SILVER, BLACK, 0.3)
    face = tube([(140, y, 11) for y in (-34, -33, -22, -19, -10)], (9, 11, 11, 7, 8))
    claw = tube([(140, 8, 11), (139, 20, 11), (134, 32, 11), (125, 42, 11)], (10, 8, 5, 1.5))
    return [
        *hidden(rod((10, 0, 11), (130, 0, 11), 10.5, colour, "capsule"), box((139, 2, 11), (11, 36, 11), steel)),
        lying_lathe([(0, 0), (10, 1), (11, 8), (10, 35), (11, 66), (8, 68)], colour, 11),
        lying_lathe([(8, 68), (7, 110), (8, 152), (0, 152)], BEIGE, 11),
        box((140, 0, 11), (10.5, 12, 10.5), steel, solid=False),
        surface(face, steel),
        surface(claw, steel),
    ]


KINDS = (
    Kind("screwdriver", _screwdriver, 0.06, ("red", "yellow", "blue", "green")),
    Kind("hammer", _hammer, 0.18, ("black", "red", "blue")),
)
