"""Scene objects from SAPIEN's bodies: each convex part becomes a box, or a row of boxes."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from vla_core.geometry import Array, Bounds, Pose, vector3
from vla_core.scene import Articulation, Scene, SceneObject, Shape

# Words in an asset's name that say how it was made, and not what it is.
ASSET_NAME_NOISE = {
    "baked",
    "bridge",
    "generated",
    "modified",
    "objaverse",
    "opened",
    "light",
    "larger",
    "shorter",
    "3cm",
    "v2",
}
LABEL_CORRECTIONS = {"table cloth": "towel"}

TABLE_SLAB_HALF_SIZE_M = (0.4, 0.6, 0.02)  # the table's own mesh is a whole room
FLOOR_BASE_DROP_M = 0.1  # a base that is this far under the objects stands beside the table, not on it
FLOOR_BASE_GAP_M = 0.15  # from such a base to the table's edge

ORIENTED_BOX_PENALTY = 1.3  # on the volume of boxes along a part's principal axes, against those along the body's
MIN_BOX_HALF_SIZE_M = 1e-4
MIN_SLICED_ASPECT = 2.5  # of a part's longest side to its middle one
SLICE_COUNT = 7


class SceneBuilder:
    """Fits boxes to an episode's bodies once, and places them for each snapshot."""

    def __init__(self, bodies: list[dict[str, Any]], snapshot: dict[str, Any], base: Pose) -> None:
        self._bodies = [(index, body, _object(body)) for index, body in enumerate(bodies) if body["pieces"]]
        has_cabinet = any(item.parent for _, _, item in self._bodies)
        self._fixed = [] if has_cabinet else [self._table(snapshot, base)]

    def _table(self, snapshot: dict[str, Any], base: Pose) -> SceneObject:
        """A slab in front of the base, under the lowest point of the objects."""
        top = min(
            Pose.from_matrix(snapshot["poses"][index]).apply(np.vstack(body["pieces"]))[:, 2].min()
            for index, body, _ in self._bodies
        )
        half_depth, _, half_thickness = TABLE_SLAB_HALF_SIZE_M
        gap = FLOOR_BASE_GAP_M if base.xyz[2] < top - FLOOR_BASE_DROP_M else 0.0
        x, y, _ = base.apply(np.array([half_depth + gap, 0, 0]))
        slab = Shape("box", Pose(), TABLE_SLAB_HALF_SIZE_M)
        return SceneObject("table", "table", False, Pose.of((x, y, top - half_thickness)), (slab,))

    def scene(self, snapshot: dict[str, Any]) -> Scene:
        """Sorted by name: a task lists its objects of interest first."""
        items = [
            replace(
                item, pose=Pose.from_matrix(snapshot["poses"][index]), joint=_joint(body, snapshot["openings"][index])
            )
            for index, body, item in self._bodies
        ]
        return Scene(tuple(sorted([*self._fixed, *items], key=lambda item: item.name)))


def _object(body: dict[str, Any]) -> SceneObject:
    whole, _, link = body["name"].partition("/")
    shapes = tuple(box for piece in body["pieces"] for box in _boxes(piece))
    if "joint" in body:
        kind = "drawer" if body["joint"]["slides"] else "door"
        return SceneObject(f"{whole}_{link}", kind, False, Pose(), shapes, whole)
    label = " ".join(word for word in whole.split("_") if word not in ASSET_NAME_NOISE)
    return SceneObject(whole, LABEL_CORRECTIONS.get(label, label), body["movable"], Pose(), shapes)


def _joint(body: dict[str, Any], position: float) -> Articulation | None:
    joint = body.get("joint")
    if not joint:
        return None
    axis = vector3(joint["frame"][:3, 2])
    anchor = vector3(joint["frame"][:3, 3])
    return Articulation("slide" if joint["slides"] else "hinge", axis, anchor, position, *joint["limits"].tolist())


def _boxes(points: Array) -> list[Shape]:
    """Along the body's axes, unless the points' principal axes give a much tighter fit."""
    principal = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2].T
    principal[:, 2] = np.cross(principal[:, 0], principal[:, 1])
    axes = np.eye(3)
    boxes = _slice_bounds(points @ axes)
    principal_boxes = _slice_bounds(points @ principal)
    if ORIENTED_BOX_PENALTY * _volume(principal_boxes) < _volume(boxes):
        axes = principal
        boxes = principal_boxes
    return [
        Shape("box", Pose.of(axes @ box.centre, axes), vector3(np.maximum(box.size / 2, MIN_BOX_HALF_SIZE_M)))
        for box in boxes
    ]


def _slice_bounds(points: Array) -> list[Bounds]:
    return [Bounds.around(part) for part in _slices(points)]


def _volume(boxes: list[Bounds]) -> float:
    return float(sum(box.size.prod() for box in boxes))


def _slices(points: Array) -> list[Array]:
    """A long part, such as a carrot, is cut across, so that its boxes taper with it."""
    size = np.ptp(points, axis=0)
    along = points[:, size.argmax()]
    is_box = len(points) <= 8
    if is_box or size.max() < MIN_SLICED_ASPECT * np.median(size):
        return [points]
    cuts = np.linspace(along.min(), along.max(), SLICE_COUNT + 1)

    def section(at: float) -> Array:
        """Where the lines between the points cross the plane `at`."""
        before = along < at
        after = along > at
        shares = (at - along[before, None]) / (along[after] - along[before, None])
        return (points[before, None] + shares[..., None] * (points[after] - points[before, None])).reshape(-1, 3)

    return [
        np.vstack([section(low), points[(along >= low) & (along <= high)], section(high)])
        for low, high in pairwise(cuts)
    ]
