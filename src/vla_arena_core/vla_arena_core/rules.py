"""The contest's figures. Everything in this package is in its frame: metres, right-handed, Y up."""

from dataclasses import dataclass

Point = tuple[float, float, float]

TASK = "block_stacking"
INSTRUCTION = "Stack the three cubes into a tower on the pad: cyan base, orange middle, magenta on top."
PHYSICS_HZ = 60
GRACE_TICKS = 180  # past a match's length, while a cube is held
MAX_INVALID = 5  # actions in an episode

TABLE_TOP, TABLE_X, TABLE_Z = 0.72, 0.70, 0.45  # its height, and half its sides
EDGE = 0.055  # of a cube
PAD, PAD_RADIUS = (0.48, 0.22), 0.048  # x and z
CUBES = {"block_cyan": (0, 174, 239), "block_orange": (247, 148, 30), "block_magenta": (225, 29, 143)}  # lowest first


@dataclass(frozen=True)
class ArenaTrack:
    ticks: int  # of physics, from one state to the next
    length: int  # in ticks
    late_after: float  # s
    strikes: int  # late cycles in a row that end a match

    @property
    def period(self) -> float:
        return self.ticks / PHYSICS_HZ


TRACKS = {"vla": ArenaTrack(12, 3600, 2.0, 8), "state": ArenaTrack(3, 2400, 0.15, 20)}


def height_of(layer: int) -> float:
    """Of the centre of a cube with that many beneath it."""
    return TABLE_TOP + EDGE / 2 + layer * EDGE


SLOTS: tuple[Point, ...] = tuple((PAD[0], height_of(layer), PAD[1]) for layer in range(len(CUBES)))
