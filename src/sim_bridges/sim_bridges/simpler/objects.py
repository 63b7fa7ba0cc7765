"""An engine's bodies as a scene: each convex part becomes a box, or a row of them."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from vla_core.geometry import Array, Bounds, Pose, vector3
from vla_core.scene import Articulation, Scene, SceneObject, Shape

# Words in an asset's name that tell of its making, and not of the thing.
NOISE = {"baked", "bridge", "generated", "modified", "objaverse", "opened", "light", "larger", "shorter", "3cm", "v2"}
LABELS = {"table cloth": "towel"}
SLICES = 7
SLAB = (0.4, 0.6, 0.02)  # m, half the size of what stands for the table, whose mesh is a whole room


class Objects:
    def __init__(self, bodies: list[dict[str, Any]], moment: dict[str, Any], base: Pose) -> None:
        self._bodies = [(index, body, _object(body)) for index, body in enumerate(bodies) if body["pieces"]]
        self._fixed: list[SceneObject] = []
        if not any(item.parent for _, _, item in self._bodies):
            lowest = min(
                Pose.from_matrix(moment["poses"][index]).apply(np.vstack(body["pieces"]))[:, 2].min()
                for index, body, _ in self._bodies
            )
            ahead = base.apply(np.array([SLAB[0] + 0.15 * (base.xyz[2] < lowest - 0.1), 0, 0]))
            slab = Shape("box", Pose(), SLAB)
            self._fixed.append(SceneObject("table", "table", False, Pose.of((*ahead[:2], lowest - SLAB[2])), (slab,)))

    def scene(self, moment: dict[str, Any]) -> Scene:
        """Sorted by name: a task lists its objects of interest first."""
        items = [
            replace(item, pose=Pose.from_matrix(moment["poses"][index]), joint=_joint(body, moment["openings"][index]))
            for index, body, item in self._bodies
        ]
        return Scene(tuple(sorted([*self._fixed, *items], key=lambda item: item.name)))


def _object(body: dict[str, Any]) -> SceneObject:
    whole, _, link = body["name"].partition("/")
    shapes = tuple(box for piece in body["pieces"] for box in _boxes(piece))
    if "joint" in body:
        return SceneObject(
            f"{whole}_{link}", "drawer" if body["joint"]["slides"] else "door", False, Pose(), shapes, whole
        )
    label = " ".join(word for word in whole.split("_") if word not in NOISE)
    return SceneObject(whole, LABELS.get(label, label), body["movable"], Pose(), shapes)


def _joint(body: dict[str, Any], position: float) -> Articulation | None:
    if not (joint := body.get("joint")):
        return None
    axis, anchor = vector3(joint["frame"][:3, 2]), vector3(joint["frame"][:3, 3])
    return Articulation("slide" if joint["slides"] else "hinge", axis, anchor, position, *joint["limits"].tolist())


def _boxes(points: Array) -> list[Shape]:
    """Along the body's axes, unless the points' own are much tighter."""
    own = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2].T
    own[:, 2] = np.cross(own[:, 0], own[:, 1])
    ways = [([Bounds.around(part) for part in _slices(points @ axes)], axes) for axes in (np.eye(3), own)]
    volumes = [sum(box.size.prod() for box in boxes) for boxes, _ in ways]
    boxes, axes = ways[int(1.3 * volumes[1] < volumes[0])]
    return [Shape("box", Pose.of(axes @ box.centre, axes), vector3(np.maximum(box.size / 2, 1e-4))) for box in boxes]


def _slices(points: Array) -> list[Array]:
    """A long part, such as a carrot, is cut across, so that its boxes taper with it."""
    size = np.ptp(points, axis=0)
    along = points[:, size.argmax()]
    if len(points) <= 8 or size.max() < 2.5 * np.median(size):
        return [points]
    cuts = np.linspace(along.min(), along.max(), SLICES + 1)

    def section(at: float) -> Array:
        """Where the lines between the points cross it."""
        before, after = along < at, along > at
        shares = (at - along[before, None]) / (along[after] - along[before, None])
        return (points[before, None] + shares[..., None] * (points[after] - points[before, None])).reshape(-1, 3)

    return [
        np.vstack([section(low), points[(along >= low) & (along <= high)], section(high)])
        for low, high in pairwise(cuts)
    ]
