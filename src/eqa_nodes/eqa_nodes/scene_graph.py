"""A memory of things, the frames that show them, and notes on them. A model reads it as text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from eqa_nodes.detection import points_in
from eqa_nodes.inquiry import Shot
from eqa_nodes.mapping.floor_map import CELL, FloorMap, corner_of
from eqa_nodes.mapping.kernels import FREE
from vla_core.geometry import Bounds
from vla_perception.naming.colours import likeness, shares
from vla_perception.naming.frame_detector import Detection

SURE = 0.12  # the detector's score, for a thing to be kept
SAME_PLACE, SAME_LOOK, NEAR = 0.8, 0.85, 1.2  # m, likeness of colours, m
DOORWAY = 0.6  # m from both sides; floor that is no further from anything parts two rooms
MAX_LISTED = 40


@dataclass(eq=False)
class Thing:
    name: str
    label: str
    colours: np.ndarray
    bounds: Bounds | None = None
    score: float = 0.0
    boxes: dict[Shot, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class SceneGraph:
    def __init__(self) -> None:
        self.things: list[Thing] = []

    def add(self, shot: Shot, detections: Iterable[Detection]) -> None:
        """Two of one label are one thing if they are in one place, or without depth if they look alike."""
        for found in detections:
            left, top, right, bottom = found.box.astype(int)
            if found.score < SURE or found.label == "wall" or right <= left or bottom <= top:
                continue
            colours, points = shares(shot.rgb[top:bottom, left:right].reshape(-1, 3)), points_in(shot, found.box)
            seen = Thing(
                f"{found.label} {len(self.things) + 1}",
                found.label,
                colours,
                Bounds.around(points) if len(points) else None,
            )
            thing = next((known for known in self.things if shot not in known.boxes and _same(known, seen)), seen)
            self.things += [seen] * (thing is seen)
            thing.boxes[shot] = found.box
            if found.score > thing.score:
                thing.score, thing.bounds = found.score, seen.bounds or thing.bounds

    def listed(self) -> list[Thing]:
        return sorted(self.things, key=lambda thing: (not thing.notes, -thing.score))[:MAX_LISTED]

    def text(self, floor: FloorMap | None = None) -> str:
        things = self.listed()
        rooms = _rooms(floor, things) if floor else {}
        return (
            "\n".join(f"{thing.name}: {'; '.join(_facts(thing, things, rooms))}" for thing in things) or "Nothing yet."
        )


def _same(one: Thing, other: Thing) -> bool:
    if one.label != other.label:
        return False
    if one.bounds and other.bounds:
        return bool(np.linalg.norm(one.bounds.centre - other.bounds.centre) < SAME_PLACE)
    return likeness(one.colours, other.colours) > SAME_LOOK


def _facts(thing: Thing, things: list[Thing], rooms: dict[Thing, int]) -> Iterator[str]:
    yield (
        f"in room {rooms[thing]}"
        if thing in rooms
        else f"seen in {', '.join(shot.name for shot in list(thing.boxes)[:4])}"
    )
    for other in things:
        if other is not thing and (mine := thing.bounds) and (theirs := other.bounds):
            above = theirs.contains(np.append(mine.centre[:2], theirs.centre[2]))
            if above and abs(mine.low[2] - theirs.high[2]) < 0.15:
                yield f"on top of {other.name}"
            elif theirs.contains(np.array([mine.low, mine.high])).all():
                yield f"contained in {other.name}"
            elif np.linalg.norm(mine.centre - theirs.centre) < NEAR:
                yield f"near {other.name}"
    yield from thing.notes


def _rooms(floor: FloorMap, things: list[Thing]) -> dict[Thing, int]:
    window = floor.window()
    labels, count = ndimage.label(ndimage.distance_transform_edt(floor.states[window] == FREE) > DOORWAY / CELL)
    cells = np.argwhere(labels)
    points = floor.point(cells + corner_of(window))
    placed = {thing: thing.bounds.centre[:2] for thing in things if thing.bounds and count}
    return {thing: int(labels[tuple(cells[np.hypot(*(points - at).T).argmin()])]) for thing, at in placed.items()}
