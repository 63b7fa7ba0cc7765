"""Scene graph: the objects of a place. The detector proposes each, and the recogniser names it from its best views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from eqa_nodes.detection import crop, detect_objects, foreground_points
from eqa_nodes.inquiry import Inquiry, Shot
from vla_core.geometry import Array, Bounds

MIN_BOX_SIDE_PX = 8
MAX_DETECTIONS_PER_FRAME = 12
MAX_RANGE_M = 4.5  # what is further away waits for a later view
OUTLIER_PERCENT = 3  # of an object's points, on each side of its bounds
BORDER_PX = 3
CUT_OFF_QUALITY = 0.4  # the factor for a box at the frame's border, which may show only a part
RENAMING_QUALITY_RATIO = 1.25  # a view is embedded if it is so much better than the object's best
MERGE_PADDING_M = 0.1
MERGE_IOU = 0.3  # of two padded bounds
MERGE_COSINE = 0.9  # of two embeddings, where there is no depth
BUILDING_PARTS = ("wall", "floor", "ceiling", "doorway")


@dataclass(frozen=True, eq=False)
class Sighting:
    """One detection, with what depth tells of it."""

    shot: Shot
    box: np.ndarray  # in pixels
    bounds: Bounds | None  # in the world; None without depth
    quality: float  # about the angle that the object spans, in radians

    @property
    def close_up(self) -> Shot:
        return crop(self.shot, self.box)


@dataclass(eq=False)
class ObjectNode:
    """One object of a scene graph."""

    number: int
    best: Sighting
    label: str = ""
    sightings: dict[Shot, Sighting] = field(default_factory=dict)
    weighted_embeddings: list[Array] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.label} {self.number}"

    @property
    def bounds(self) -> Bounds | None:
        return self.best.bounds

    @property
    def embedding(self) -> Array:
        total = np.sum(self.weighted_embeddings, axis=0)
        return np.asarray(total / np.linalg.norm(total))


class SceneGraph:
    """The objects of a place, each merged from its detections in several frames. `sought` are the phrases asked for."""

    def __init__(self, inquiry: Inquiry, sought: Sequence[str]) -> None:
        self.sought = list(sought)
        self._inquiry = inquiry
        self._nodes: list[ObjectNode] = []

    @property
    def nodes(self) -> list[ObjectNode]:
        return [node for node in self._nodes if node.label not in BUILDING_PARTS]

    def add(self, shot: Shot) -> list[ObjectNode]:
        """Returns the nodes that are new, or that this frame shows better than any before."""
        improved = []
        for sighting in self._sightings_in(shot):
            node = self._match(sighting) or self._new_node(sighting)
            node.sightings.setdefault(shot, sighting)
            is_better = sighting.quality > RENAMING_QUALITY_RATIO * node.best.quality
            if node not in improved and (is_better or not node.weighted_embeddings):
                node.best = sighting
                node.weighted_embeddings.append(self._embed(sighting) * sighting.quality**2)
                improved.append(node)
        for node in self._nodes:
            if shot in node.sightings:
                node.label = self._label(node)
        return improved

    def margin(self, node: ObjectNode, phrase: str) -> float:
        return self._inquiry.recogniser().margin(node.embedding, phrase)

    def _sightings_in(self, shot: Shot) -> Iterator[Sighting]:
        detections = detect_objects(self._inquiry, shot, self.sought)
        boxes = [each.box for each in detections if each.label not in BUILDING_PARTS]
        for box in boxes[:MAX_DETECTIONS_PER_FRAME]:
            if min(box[2:] - box[:2]) >= MIN_BOX_SIDE_PX and (sighting := _sighting(shot, box)):
                yield sighting

    def _match(self, sighting: Sighting) -> ObjectNode | None:
        """By position or, without depth, by appearance."""
        if bounds := sighting.bounds:
            scores = {node: _padded_iou(node.bounds, bounds) - MERGE_IOU for node in self._nodes if node.bounds}
        else:
            embedding = self._embed(sighting)
            scores = {node: float(node.embedding @ embedding) - MERGE_COSINE for node in self._nodes}
        return max((node for node in scores if scores[node] > 0), key=scores.__getitem__, default=None)

    def _new_node(self, sighting: Sighting) -> ObjectNode:
        self._nodes.append(ObjectNode(len(self._nodes) + 1, sighting))
        return self._nodes[-1]

    def _embed(self, sighting: Sighting) -> Array:
        return np.asarray(self._inquiry.recogniser().embed([sighting.close_up.rgb])[0])

    def _label(self, node: ObjectNode) -> str:
        margins = {phrase: self.margin(node, phrase) for phrase in self.sought}
        winners = [phrase for phrase in margins if margins[phrase] > 0]
        return max(winners, key=margins.__getitem__) if winners else self._inquiry.recogniser().name(node.embedding)


def _sighting(shot: Shot, box: np.ndarray) -> Sighting | None:
    """None if depth shows only floor there, or something far away."""
    height, width, _ = shot.rgb.shape
    is_cut_off = min(*box[:2], width - box[2], height - box[3]) < BORDER_PX
    factor = CUT_OFF_QUALITY if is_cut_off else 1.0
    if shot.depth is None:
        return Sighting(shot, box, None, factor * float(max(box[2:] - box[:2])) / width)
    points = foreground_points(shot, box)
    if not len(points):
        return None
    bounds = Bounds.around(np.percentile(points, [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT], axis=0))
    offset = shot.camera_pose.local(bounds.centre)
    distance = float(np.linalg.norm(offset))
    if distance > MAX_RANGE_M:
        return None
    off_axis_cosine = offset[2] / distance  # a wide lens distorts what is near the frame's edge
    return Sighting(shot, box, bounds, factor * float(off_axis_cosine * np.linalg.norm(bounds.size)) / distance)


def _padded_iou(one: Bounds, other: Bounds) -> float:
    padding = 2 * MERGE_PADDING_M
    shared = (np.minimum(one.high, other.high) - np.maximum(one.low, other.low) + padding).clip(min=0).prod()
    return float(shared / ((one.size + padding).prod() + (other.size + padding).prod() - shared))
