"""Scene graph: the objects that have been detected, with their frames, relations and notes, as text for a model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from eqa_nodes.colour_histograms import colour_histogram_of, histogram_similarity
from eqa_nodes.detection import foreground_points
from eqa_nodes.inquiry import Shot
from eqa_nodes.mapping.floor_map import CELL_SIZE_M, FloorMap, corner_of
from eqa_nodes.mapping.kernels import FREE
from vla_core.geometry import Bounds
from vla_perception.naming.frame_detector import Detection

MIN_NODE_SCORE = 0.12  # of the detector
MERGE_DISTANCE_M = 0.8
MERGE_COLOUR_SIMILARITY = 0.85
NEAR_RELATION_DISTANCE_M = 1.2
ON_TOP_GAP_M = 0.15
DOORWAY_HALF_WIDTH_M = 0.6  # floor with less clearance than this separates two rooms
MAX_LISTED_NODES = 40
MAX_LISTED_FRAMES = 4  # for one node


@dataclass(eq=False)
class ObjectNode:
    """One object of a scene graph."""

    name: str  # unique, as in "chair 3"
    label: str
    colour_histogram: np.ndarray
    bounds: Bounds | None = None  # in the world; None without depth
    score: float = 0.0  # of its best detection
    boxes: dict[Shot, np.ndarray] = field(default_factory=dict)  # in pixels, in each frame that shows it
    notes: list[str] = field(default_factory=list)


class SceneGraph:
    """The objects of a place, each merged from its detections in several frames."""

    def __init__(self) -> None:
        self.nodes: list[ObjectNode] = []

    def add(self, shot: Shot, detections: Iterable[Detection]) -> None:
        for detection in detections:
            left, top, right, bottom = detection.box.astype(int)
            if detection.score < MIN_NODE_SCORE or detection.label == "wall" or right <= left or bottom <= top:
                continue
            histogram = colour_histogram_of(shot.rgb[top:bottom, left:right].reshape(-1, 3))
            points = foreground_points(shot, detection.box)
            bounds = Bounds.around(points) if len(points) else None
            name = f"{detection.label} {len(self.nodes) + 1}"
            node = self._match_or_add(ObjectNode(name, detection.label, histogram, bounds), shot)
            node.boxes[shot] = detection.box
            if detection.score > node.score:
                node.score = detection.score
                node.bounds = bounds or node.bounds

    def listed_nodes(self) -> list[ObjectNode]:
        """The nodes that a model is told of: first those with notes, then those with the highest scores."""
        return sorted(self.nodes, key=lambda node: (not node.notes, -node.score))[:MAX_LISTED_NODES]

    def text(self, floor: FloorMap | None = None) -> str:
        """A line for each listed node. With a map, nodes are assigned to rooms."""
        nodes = self.listed_nodes()
        rooms = _room_numbers(floor, nodes) if floor else {}
        lines = [f"{node.name}: {'; '.join(_statements(node, nodes, rooms))}" for node in nodes]
        return "\n".join(lines) or "Nothing yet."

    def _match_or_add(self, candidate: ObjectNode, shot: Shot) -> ObjectNode:
        for node in self.nodes:
            if shot not in node.boxes and _is_same_object(node, candidate):
                return node
        self.nodes.append(candidate)
        return candidate


def _is_same_object(one: ObjectNode, other: ObjectNode) -> bool:
    """Nodes with one label are matched by position or, without depth, by colour."""
    if one.label != other.label:
        return False
    if one.bounds and other.bounds:
        return bool(np.linalg.norm(one.bounds.centre - other.bounds.centre) < MERGE_DISTANCE_M)
    return histogram_similarity(one.colour_histogram, other.colour_histogram) > MERGE_COLOUR_SIMILARITY


def _statements(node: ObjectNode, nodes: list[ObjectNode], rooms: dict[ObjectNode, int]) -> Iterator[str]:
    if node in rooms:
        yield f"in room {rooms[node]}"
    else:
        yield f"seen in {', '.join(shot.name for shot in list(node.boxes)[:MAX_LISTED_FRAMES])}"
    for other in nodes:
        if other is node or not (node.bounds and other.bounds):
            continue
        if relation := _spatial_relation(node.bounds, other.bounds):
            yield f"{relation} {other.name}"
    yield from node.notes


def _spatial_relation(subject: Bounds, reference: Bounds) -> str | None:
    is_over = reference.contains(np.append(subject.centre[:2], reference.centre[2]))
    if is_over and abs(subject.low[2] - reference.high[2]) < ON_TOP_GAP_M:
        return "on top of"
    if reference.contains(np.array([subject.low, subject.high])).all():
        return "contained in"
    if np.linalg.norm(subject.centre - reference.centre) < NEAR_RELATION_DISTANCE_M:
        return "near"
    return None


def _room_numbers(floor: FloorMap, nodes: list[ObjectNode]) -> dict[ObjectNode, int]:
    """A room is a connected region of floor that is wider than a doorway. Each node belongs to the nearest."""
    window = floor.window()
    clearance_cells = ndimage.distance_transform_edt(floor.states[window] == FREE)
    room_of_cell, room_count = ndimage.label(clearance_cells > DOORWAY_HALF_WIDTH_M / CELL_SIZE_M)
    if not room_count:
        return {}
    cells = np.argwhere(room_of_cell)
    points = floor.point(cells + corner_of(window))
    rooms = {}
    for node in nodes:
        if node.bounds:
            nearest = np.hypot(*(points - node.bounds.centre[:2]).T).argmin()
            rooms[node] = int(room_of_cell[tuple(cells[nearest])])
    return rooms
