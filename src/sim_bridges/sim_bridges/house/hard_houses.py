"""The harder houses: other kinds of object, several of a kind, objects on furniture, and furniture with states."""

from dataclasses import replace
from functools import cache
from itertools import cycle

import numpy as np

from sim_bridges.house.floor_plan import ROOM_FURNITURE, FloorPlan, PlacedItem, Room, WantedItem, sample_plan
from sim_bridges.house.furnishings import FURNITURE
from sim_bridges.house.hard_furnishings import FLOOR_OBJECTS, SMALL_OBJECTS, STATES, SUPPORT_SPOTS
from sim_bridges.house.primitives import COLOURS
from vla_core.sites import Pose2D

HARD_STREAM = 1  # in the random generator's seed, so that these are not the usual houses' rooms
COUNTED_KINDS = ("barrel", "bowling pin", "bucket", "suitcase", "traffic cone")
COUNTED_KINDS_PER_HOUSE = 2
COUNTS = (1, 2, 3, 4)
SINGLE_KINDS_PER_HOUSE = 4


@cache
def hard_plan_for(seed: int, number: int) -> FloorPlan:
    """One small object stands on the floor, and one on each kind of support."""
    random = np.random.default_rng([seed, number, HARD_STREAM])
    on_floor, *on_furniture = random.permutation(list(SMALL_OBJECTS)).tolist()
    plan = sample_plan(random, lambda random, rooms: _floor_items(random, rooms, on_floor), columns=3, rows=2)
    supports = [item for item in plan.items if item.name in SUPPORT_SPOTS]
    raised = [_on_top(random, name, support) for name, support in zip(on_furniture, supports, strict=False)]
    return replace(plan, items=[*plan.items, *raised])


def _floor_items(random: np.random.Generator, rooms: list[Room], small_object: str) -> list[WantedItem]:
    counted = random.permutation(COUNTED_KINDS)[:COUNTED_KINDS_PER_HOUSE].tolist()
    singles = random.permutation([name for name in FLOOR_OBJECTS if name not in counted])[:SINGLE_KINDS_PER_HOUSE]
    several = [name for name in counted for _ in range(random.choice(COUNTS))]
    names = [*singles.tolist(), small_object, "chair", *several]
    shuffled_rooms = cycle([rooms[index] for index in random.permutation(len(rooms))])
    furniture = [(name, room) for room in rooms for name in ROOM_FURNITURE[room[0]]]
    return [_wanted(random, name, room) for name, room in (*furniture, *zip(names, shuffled_rooms, strict=False))]


def _wanted(random: np.random.Generator, name: str, room: Room) -> WantedItem:
    colour = str(random.choice(list(COLOURS)))
    if name in STATES:
        state = str(random.choice(list(STATES[name])))
        return WantedItem(name, colour, room, STATES[name][state], state)
    return WantedItem(name, colour, room, (FURNITURE | FLOOR_OBJECTS | SMALL_OBJECTS)[name])


def _on_top(random: np.random.Generator, name: str, support: PlacedItem) -> PlacedItem:
    """In another colour than its support's."""
    forward_m, height_m = SUPPORT_SPOTS[support.name]
    x, y, yaw = support.pose
    pose = Pose2D(x - forward_m * np.sin(yaw), y + forward_m * np.cos(yaw), yaw)
    colour = str(random.choice([each for each in COLOURS if each != support.colour]))
    parts = SMALL_OBJECTS[name]
    return PlacedItem(name, colour, support.room, pose, support.footprint, parts, "", support.name, height_m)
