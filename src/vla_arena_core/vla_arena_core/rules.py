"""VSArena's rules and dimensions. This package uses the contest's frame: metres, right-handed, Y up."""

from dataclasses import dataclass

ArenaPoint = tuple[float, float, float]

ARENA_TASK = "block_stacking"
INSTRUCTION = "Stack the three cubes into a tower on the pad: cyan base, orange middle, magenta on top."
PHYSICS_HZ = 60
GRACE_TICKS = 180  # added to a match's length while a cube is held
MAX_INVALID_ACTIONS = 5  # in one episode

ARENA_TABLE_HEIGHT_M = 0.72  # the height of its surface
TABLE_HALF_X_M = 0.70
TABLE_HALF_Z_M = 0.45
CUBE_EDGE_M = 0.055  # of a cube
PAD_XZ = (0.48, 0.22)
PAD_RADIUS_M = 0.048
# Each cube's name and colour, from the bottom of the tower to the top.
CUBE_COLOURS = {"block_cyan": (0, 174, 239), "block_orange": (247, 148, 30), "block_magenta": (225, 29, 143)}


@dataclass(frozen=True)
class ArenaTrack:
    """The timing of one of the contest's tracks."""

    ticks: int  # physics ticks in a cycle, from one state message to the next
    length: int  # of a match, in ticks
    late_after_s: float  # a cycle is late if the last action is older than this
    max_late_cycles: int  # so many in a row end a match

    @property
    def period(self) -> float:
        return self.ticks / PHYSICS_HZ


TRACKS = {
    "vla": ArenaTrack(ticks=12, length=3600, late_after_s=2.0, max_late_cycles=8),
    "state": ArenaTrack(ticks=3, length=2400, late_after_s=0.15, max_late_cycles=20),
}


def layer_height(layer: int) -> float:
    """The height of a cube's centre, with `layer` cubes beneath it."""
    return ARENA_TABLE_HEIGHT_M + CUBE_EDGE_M / 2 + layer * CUBE_EDGE_M


TOWER_SLOTS: tuple[ArenaPoint, ...] = tuple(
    (PAD_XZ[0], layer_height(layer), PAD_XZ[1]) for layer in range(len(CUBE_COLOURS))
)
