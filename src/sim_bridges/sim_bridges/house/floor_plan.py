"""Floor plans: a house's rooms, doors and contents, generated from a seed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import cycle, product

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import minimum_spanning_tree

from sim_bridges.house.furnishings import DISTRACTORS, FURNITURE, MODELS, QUESTION_OBJECTS
from sim_bridges.house.primitives import COLOURS, GeomAttributes, footprint_half_size
from vla_core.sites import Pose2D

Rectangle = np.ndarray  # its lowest and its highest corner
Room = tuple[str, Rectangle]

ROOM_FURNITURE = {
    "bedroom": ("bed", "wardrobe"),
    "bathroom": ("bathtub", "toilet"),
    "kitchen": ("stove", "refrigerator"),
    "living room": ("sofa", "television"),
    "study": ("bookshelf", "table"),
    "hall": (),
}
ROOM_SIDE_RANGE_M = (3.8, 5.0)
HALF_WALL_THICKNESS_M = 0.06
HALF_DOOR_WIDTH_M = 0.55
DOOR_FROM_CORNER_M = 1.0  # at least, to its middle
DOORWAY_HALF_SIZE_M = (0.4, 0.8)  # along and across the wall: the floor that is kept clear
SPARE_DOOR_THRESHOLD = 1.8  # on a random cost from 1 to 2, so that one wall in five gets a door that is not needed
WALKER_RADIUS_M = 0.22
FLOOR_CELL_M = 0.1
QUESTION_OBJECTS_PER_HOUSE = 8  # the other kinds are what a house lacks
ITEM_CLEARANCE_M = 0.25
FURNITURE_WALL_GAP_M = 0.02
MOVABLE_WALL_GAP_M = 0.3
PLACEMENT_ATTEMPTS = 40
MIN_CONNECTED_SHARE = 0.97  # of the walkable floor, that can be reached from the start


@dataclass(frozen=True, eq=False)
class WantedItem:
    """An item that is still to be given a place in its room."""

    name: str
    colour: str
    room: Room
    parts: list[GeomAttributes]
    state: str = ""


@dataclass(frozen=True, eq=False)
class PlacedItem:
    """A piece of furniture or a movable object, where it stands in a house."""

    name: str
    colour: str
    room: str
    pose: Pose2D
    footprint: Rectangle
    parts: list[GeomAttributes]
    state: str = ""  # such as open, for a kind that has states
    support: str = "floor"
    height_m: float = 0.0  # of its base


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """One house, in metres from its corner."""

    size: np.ndarray
    rooms: list[Room]
    walls: list[Rectangle]
    items: list[PlacedItem]
    start: Pose2D

    @cached_property
    def open_floor(self) -> np.ndarray:
        """A grid of the cells that nothing stands on."""
        return self._free_cells(0.0)

    @cached_property
    def walkable(self) -> np.ndarray:
        """A grid of the cells that the walker's centre can be in."""
        return self._free_cells(WALKER_RADIUS_M)

    def _free_cells(self, margin: float) -> np.ndarray:
        clear = np.ones(np.ceil(self.size / FLOOR_CELL_M).astype(int) + 1, bool)
        for low, high in (*self.walls, *(item.footprint for item in self.items)):
            (x0, y0), (x1, y1) = np.ceil(np.maximum([low - margin, high + margin], 0) / FLOOR_CELL_M).astype(int)
            clear[x0:x1, y0:y1] = False
        return clear


@cache
def plan_for(seed: int, number: int, columns: int = 3, rows: int = 2) -> FloorPlan:
    """Each movable kind is there at most once. In a house with more than six rooms, furniture comes again."""
    return sample_plan(np.random.default_rng([seed, number]), _usual_items, columns, rows)


ItemChooser = Callable[[np.random.Generator, list[Room]], list[WantedItem]]


def sample_plan(random: np.random.Generator, choose_items: ItemChooser, columns: int, rows: int) -> FloorPlan:
    while True:
        if plan := _try_plan(random, choose_items, columns, rows):
            return plan


def _try_plan(random: np.random.Generator, choose_items: ItemChooser, columns: int, rows: int) -> FloorPlan | None:
    """None if the contents do not fit, or cut a part of the floor off."""
    xs, ys = (np.cumsum([0, *random.uniform(*ROOM_SIDE_RANGE_M, count).round(1)]) for count in (columns, rows))
    cells = list(product(range(columns), range(rows)))
    names = cycle(random.permutation(list(ROOM_FURNITURE)).tolist())
    rooms = [(next(names), np.array([xs[i : i + 2], ys[j : j + 2]]).T) for i, j in cells]
    walls, doorways = _walls(random, cells, [bounds for _, bounds in rooms])
    items = _place(random, choose_items(random, rooms), doorways, is_large=len(rooms) > len(ROOM_FURNITURE))
    if items is None:
        return None
    _, start_room = rooms[random.integers(len(rooms))]
    x, y = start_room.mean(axis=0).round(1).tolist()
    _, (_, far_corner) = rooms[-1]
    plan = FloorPlan(far_corner, rooms, walls, items, Pose2D(x, y, random.uniform(-np.pi, np.pi)))
    components, _ = ndimage.label(plan.walkable)
    reachable = components == components[round(x / FLOOR_CELL_M), round(y / FLOOR_CELL_M)]
    return plan if reachable[plan.walkable].mean() > MIN_CONNECTED_SHARE else None


def _usual_items(random: np.random.Generator, rooms: list[Room]) -> list[WantedItem]:
    movables = [*random.permutation(QUESTION_OBJECTS)[:QUESTION_OBJECTS_PER_HOUSE].tolist(), *DISTRACTORS]
    colours = cycle(random.permutation(list(COLOURS)).tolist())
    wanted = [(name, str(random.choice(list(COLOURS))), room) for room in rooms for name in ROOM_FURNITURE[room[0]]]
    shuffled_rooms = [rooms[index] for index in random.permutation(len(rooms))]
    wanted += zip(movables, colours, cycle(shuffled_rooms), strict=False)
    return [WantedItem(name, colour, room, MODELS[name]) for name, colour, room in wanted]


def _place(
    random: np.random.Generator, wanted: Iterable[WantedItem], doorways: list[Rectangle], is_large: bool
) -> list[PlacedItem] | None:
    """None if an item finds no place. Only a large house, whose furniture repeats, may lack a piece of that."""
    taken = list(doorways)
    items = []
    for item in wanted:
        for _ in range(PLACEMENT_ATTEMPTS):
            pose, footprint = _sample_against_wall(random, item)
            if not any(_too_near(footprint, other) for other in taken):
                items.append(PlacedItem(item.name, item.colour, item.room[0], pose, footprint, item.parts, item.state))
                taken.append(footprint)
                break
        else:
            if not (item.name in FURNITURE and is_large):
                return None
    return items


def _too_near(first: Rectangle, second: Rectangle) -> bool:
    return bool(np.all(first[0] < second[1] + ITEM_CLEARANCE_M) and np.all(second[0] < first[1] + ITEM_CLEARANCE_M))


def _walls(
    random: np.random.Generator, cells: list[tuple[int, int]], rooms: list[Rectangle]
) -> tuple[list[Rectangle], list[Rectangle]]:
    """The walls, and the doorways. Doors join all rooms in a random spanning tree, with a few to spare."""
    neighbours = np.triu(np.abs(np.array(cells)[:, None] - cells).sum(axis=2) == 1)
    costs = np.where(neighbours, random.uniform(1, 2, neighbours.shape), 0.0)
    joined = (minimum_spanning_tree(costs).toarray() > 0) | (costs > SPARE_DOOR_THRESHOLD)
    walls = []
    doorways = []
    for index, (cell, (low, high)) in enumerate(zip(cells, rooms, strict=True)):
        for axis in (0, 1):
            along = np.eye(2)[1 - axis]
            across = np.eye(2)[axis]
            if cell[axis] == 0:  # an outer wall. The other rooms have their neighbour's there
                walls.append(np.array([low, high * along + low * across]))
            start = low * along + high * across
            next_cell = (cell[0] + 1 - axis, cell[1] + axis)
            if next_cell in cells and joined[index, cells.index(next_cell)]:
                length = (high - low) @ along
                door = start + along * random.uniform(DOOR_FROM_CORNER_M, length - DOOR_FROM_CORNER_M)
                walls.append(np.array([start, door - HALF_DOOR_WIDTH_M * along]))
                walls.append(np.array([door + HALF_DOOR_WIDTH_M * along, high]))
                half_size = DOORWAY_HALF_SIZE_M[0] * along + DOORWAY_HALF_SIZE_M[1] * across
                doorways.append(np.array([door - half_size, door + half_size]))
            else:
                walls.append(np.array([start, high]))
    thickness = np.array([[-HALF_WALL_THICKNESS_M], [HALF_WALL_THICKNESS_M]])
    return [wall + thickness for wall in walls], doorways


def _sample_against_wall(random: np.random.Generator, item: WantedItem) -> tuple[Pose2D, Rectangle]:
    """A pose with the model's back to one of the room's walls, and its footprint."""
    _, room = item.room
    quarter_turns = int(random.integers(4))
    sideways = quarter_turns % 2 == 1
    half_size = footprint_half_size(item.parts)[::-1] if sideways else footprint_half_size(item.parts)
    gap = HALF_WALL_THICKNESS_M + (FURNITURE_WALL_GAP_M if item.name in FURNITURE else MOVABLE_WALL_GAP_M)
    low = room[0] + half_size + gap
    high = room[1] - half_size - gap
    centre = random.uniform(low, high)
    axis = 0 if sideways else 1
    centre[axis] = low[axis] if quarter_turns in (0, 3) else high[axis]
    return Pose2D(centre[0], centre[1], quarter_turns * np.pi / 2), np.array([centre - half_size, centre + half_size])
