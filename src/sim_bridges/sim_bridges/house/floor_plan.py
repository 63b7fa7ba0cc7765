"""A house's rooms, doors and contents, from a seed."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import cycle, product

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import minimum_spanning_tree

from sim_bridges.house.furnishings import ASKED, COLOURS, DISTRACTORS, MOVABLE, half_sides
from vla_core.sites import Pose2D

Rectangle = np.ndarray  # its lowest and its highest corner

ROOMS = {
    "bedroom": ("bed", "wardrobe"),
    "bathroom": ("bathtub", "toilet"),
    "kitchen": ("stove", "refrigerator"),
    "living room": ("sofa", "television"),
    "study": ("bookshelf", "table"),
    "hall": (),
}
SIDE = (3.8, 5.0)  # m, of a room
WALL, DOOR, BODY = 0.06, 0.55, 0.22  # m: half a wall's thickness, half a door's width, and the walker's radius
CELL = 0.1
PRESENT = 8  # of the kinds that are asked about; the rest are what a house lacks


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    colour: str
    room: str
    stand: Pose2D
    footprint: Rectangle


@dataclass(frozen=True, eq=False)
class FloorPlan:
    size: np.ndarray
    rooms: list[tuple[str, Rectangle]]
    walls: list[Rectangle]
    items: list[Item]
    start: Pose2D

    @cached_property
    def open_floor(self) -> np.ndarray:
        return self._clear(0.0)

    @cached_property
    def walkable(self) -> np.ndarray:
        return self._clear(BODY)

    def _clear(self, margin: float) -> np.ndarray:
        clear = np.ones(np.ceil(self.size / CELL).astype(int) + 1, bool)
        for low, high in (*self.walls, *(item.footprint for item in self.items)):
            (x0, y0), (x1, y1) = np.ceil(np.maximum([low - margin, high + margin], 0) / CELL).astype(int)
            clear[x0:x1, y0:y1] = False
        return clear


@cache
def plan_for(seed: int, number: int, columns: int = 3, rows: int = 2) -> FloorPlan:
    """Each movable kind is there at most once. In a house with more than six rooms, furniture comes again."""
    random = np.random.default_rng([seed, number])
    while not (plan := _drawn(random, columns, rows)):
        pass
    return plan


def _drawn(random: np.random.Generator, columns: int, rows: int) -> FloorPlan | None:
    edges = [np.cumsum([0, *random.uniform(*SIDE, count).round(1)]) for count in (columns, rows)]
    cells = list(product(range(columns), range(rows)))
    names = cycle(random.permutation(list(ROOMS)).tolist())
    rooms = [(next(names), np.array([edges[0][i : i + 2], edges[1][j : j + 2]]).T) for i, j in cells]
    walls, taken = _walls(random, cells, [bounds for _, bounds in rooms])
    kinds, colours = (
        [*random.permutation(ASKED)[:PRESENT].tolist(), *DISTRACTORS],
        cycle(random.permutation(list(COLOURS)).tolist()),
    )
    wanted = [(name, str(random.choice(list(COLOURS))), room) for room in rooms for name in ROOMS[room[0]]]
    wanted += zip(kinds, colours, cycle(rooms[index] for index in random.permutation(len(rooms))), strict=False)
    items = []
    for name, colour, (room, bounds) in wanted:
        for _ in range(40):
            stand, footprint = _against_a_wall(random, name, bounds)
            if not any(
                np.all(footprint[0] < other[1] + 0.25) and np.all(other[0] < footprint[1] + 0.25) for other in taken
            ):
                items.append(Item(name, colour, room, stand, footprint))
                taken.append(footprint)
                break
        else:
            if name in MOVABLE or len(rooms) <= len(ROOMS):
                return None
    x, y = rooms[random.integers(len(rooms))][1].mean(axis=0).round(1).tolist()
    plan = FloorPlan(rooms[-1][1][1], rooms, walls, items, Pose2D(x, y, random.uniform(-np.pi, np.pi)))
    parts, _ = ndimage.label(plan.walkable)
    own = parts == parts[round(x / CELL), round(y / CELL)]
    return plan if own[plan.walkable].mean() > 0.97 else None


def _walls(
    random: np.random.Generator, cells: list[tuple[int, int]], rooms: list[Rectangle]
) -> tuple[list[Rectangle], list[Rectangle]]:
    """And the floor that doors need clear. Doors join all rooms, with a few to spare."""
    neighbours = np.triu(np.abs(np.array(cells)[:, None] - cells).sum(axis=2) == 1)
    costs = neighbours * random.uniform(1, 2, neighbours.shape)
    joined = (minimum_spanning_tree(costs).toarray() > 0) | (costs > 1.8)
    walls, doorways = [], []
    for index, (cell, (low, high)) in enumerate(zip(cells, rooms, strict=True)):
        for axis in (0, 1):
            along, across = np.eye(2)[1 - axis], np.eye(2)[axis]
            if not cell[axis]:
                walls.append(np.array([low, high * along + low * across]))
            start, beyond = low * along + high * across, (cell[0] + 1 - axis, cell[1] + axis)
            if beyond in cells and joined[index, cells.index(beyond)]:
                door = start + along * random.uniform(1.0, (high - low) @ along - 1.0)
                walls += [np.array([start, door - DOOR * along]), np.array([door + DOOR * along, high])]
                doorways.append(door + np.outer((-1, 1), 0.4 * along + 0.8 * across))
            else:
                walls.append(np.array([start, high]))
    return [wall + np.array([[-WALL], [WALL]]) for wall in walls], doorways


def _against_a_wall(random: np.random.Generator, name: str, room: Rectangle) -> tuple[Pose2D, Rectangle]:
    quarter = int(random.integers(4))
    axis, half = 1 - quarter % 2, half_sides(name)[:: -1 if quarter % 2 else 1]
    gap = WALL + (0.3 if name in MOVABLE else 0.02)
    low, high = room[0] + half + gap, room[1] - half - gap
    centre = random.uniform(low, high)
    centre[axis] = (low if quarter in (0, 3) else high)[axis]
    return Pose2D(centre[0], centre[1], quarter * np.pi / 2), np.array([centre - half, centre + half])
