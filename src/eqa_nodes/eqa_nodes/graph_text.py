"""A scene graph as text for a model: each object with its room or its frames, its relations and its notes."""

from collections.abc import Iterator

import numpy as np

from eqa_nodes.scene_graph import ObjectNode, SceneGraph
from vla_core.geometry import Bounds

NEAR_RELATION_DISTANCE_M = 1.2
ON_TOP_GAP_M = 0.15
MAX_LISTED_NODES = 40
MAX_LISTED_FRAMES = 4  # for one node


def listed_nodes(graph: SceneGraph) -> list[ObjectNode]:
    """The nodes that a model is told of: first those with notes, then those asked for, then the best seen."""
    ranked = sorted(graph.nodes, key=lambda node: (not node.notes, node.label not in graph.sought, -node.best.quality))
    return ranked[:MAX_LISTED_NODES]


def graph_text(graph: SceneGraph, rooms: dict[ObjectNode, int] | None = None) -> str:
    """A line for each listed node."""
    nodes = listed_nodes(graph)
    lines = [f"{node.name}: {'; '.join(_statements(node, nodes, rooms or {}))}" for node in nodes]
    return "\n".join(lines) or "Nothing yet."


def _statements(node: ObjectNode, nodes: list[ObjectNode], rooms: dict[ObjectNode, int]) -> Iterator[str]:
    if node in rooms:
        yield f"in room {rooms[node]}"
    else:
        yield f"seen in {', '.join(shot.name for shot in list(node.sightings)[:MAX_LISTED_FRAMES])}"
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
