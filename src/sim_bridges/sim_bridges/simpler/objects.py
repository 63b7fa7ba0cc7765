"""An engine's bodies as a scene: each convex part becomes its tightest box."""

from dataclasses import replace
from typing import Any

import numpy as np

from vla_core.geometry import Array, Bounds, Pose, vector3
from vla_core.scene import Articulation, Scene, SceneObject, Shape

# Words in an asset's name that tell of its making, and not of the thing.
NOISE = {"baked", "bridge", "generated", "modified", "objaverse", "opened", "light", "larger", "shorter", "3cm", "v2"}
LABELS = {"table cloth": "towel"}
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
    shapes = tuple(map(_box_round, body["pieces"]))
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


def _box_round(points: Array) -> Shape:
    """Along the body's axes, unless the points' own are much tighter."""
    own = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2].T
    own[:, 2] = np.cross(own[:, 0], own[:, 1])
    boxes = [(Bounds.around(points @ axes), axes, bias) for axes, bias in ((np.eye(3), 1.0), (own, 1.3))]
    bounds, axes, _ = min(boxes, key=lambda box: box[0].size.prod() * box[2])
    return Shape("box", Pose.of(axes @ bounds.centre, axes), vector3(np.maximum(bounds.size / 2, 1e-4)))
