"""The objects round the robot, as the `state` track shows them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
from scipy.spatial import ConvexHull

from vla_core.geometry import Array, Bounds, Pose, Vector3
from vla_core.language import Placement, names
from vla_core.status import Refused

ShapeKind = Literal["box", "cylinder", "capsule", "sphere"]
RESTING_GAP = 0.015  # m
IN_HAND = 0.005  # m from an object's bounds to the point between the fingers


@dataclass(frozen=True)
class Shape:
    kind: ShapeKind  # round shapes have their axis along z
    pose: Pose
    half_size: Vector3  # of the box that bounds it

    def outline(self) -> Array:
        """Points whose convex hull is close to the shape, in its parent's frame."""
        if self.kind == "box":
            return self.pose.apply(np.array(list(product((-1, 1), repeat=3))) * self.half_size)
        radius, _, half = self.half_size
        rings = [(radius, half)] if self.kind == "cylinder" else [(radius, half - radius), (0.0, half)]
        if self.kind != "cylinder":
            rings.append((0.707 * radius, half - 0.293 * radius))
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        points = [(r * np.cos(a), r * np.sin(a), side * z) for r, z in rings for side in (-1, 1) for a in angles]
        return self.pose.apply(np.array(points))


@dataclass(frozen=True)
class SceneObject:
    name: str
    label: str
    movable: bool
    pose: Pose
    shapes: tuple[Shape, ...]

    @cached_property
    def outline(self) -> Array:
        return self.pose.apply(np.concatenate([shape.outline() for shape in self.shapes]))

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds.around(self.outline)

    def covers(self, points: Array) -> np.ndarray:
        """Whether points (..., 3) lie within the object's outline, seen from above."""
        edges = ConvexHull(self.outline[:, :2]).equations
        return np.asarray(np.all(points[..., :2] @ edges[:, :2].T + edges[:, 2] <= 0, axis=-1))

    def is_at(self, relation: str, target: "SceneObject") -> bool:
        """Whether the object is `in` or `on` the target."""
        if not target.covers(self.bounds.centre):
            return False
        bottom, top = self.bounds.low[2], target.bounds.high[2]
        if bottom < target.bounds.low[2] - RESTING_GAP:
            return False
        if relation == "in":
            return bool(bottom < top - min(self.bounds.size[2], target.bounds.size[2]) / 4)
        return bottom < top + RESTING_GAP and self.bounds.centre[2] > target.bounds.centre[2]


@dataclass(frozen=True)
class Scene:
    objects: tuple[SceneObject, ...]

    def __getitem__(self, name: str) -> SceneObject:
        return {item.name: item for item in self.objects}[name]

    def without(self, name: str) -> "Scene":
        return Scene(tuple(item for item in self.objects if item.name != name))

    def at_tool(self, tool: Pose) -> list[SceneObject]:
        """The loose objects that may be between the fingers."""
        return [item for item in self.objects if item.movable and item.bounds.contains(tool.position, IN_HAND)]

    def contents(self) -> str:
        return f"It holds: {', '.join(sorted({item.label for item in self.objects}))}."

    def matching(self, phrase: str) -> list[SceneObject]:
        return [item for item in self.objects if names(phrase, item.label)]

    def find(self, phrase: str) -> list[SceneObject]:
        """All objects of the one kind that the phrase names."""
        found = self.matching(phrase)
        found = [item for item in found if names(item.label, phrase)] or found
        labels = sorted({item.label for item in found})
        if not labels:
            raise Refused(f"There is no '{phrase}' in the scene. {self.contents()}")
        if len(labels) > 1:
            raise Refused(f"'{phrase}' could mean {' or '.join(labels)}. Say which.")
        return found

    def target_of(self, placement: Placement) -> SceneObject:
        targets = self.find(placement.target)
        if len(targets) > 1:
            raise Refused(f"The scene holds {len(targets)} of '{placement.target}', and nothing says which is meant.")
        return targets[0]

    def waiting(self, placement: Placement) -> list[SceneObject]:
        """The objects that a placement names and that are not yet there."""
        target = self.target_of(placement)
        things = self.find(placement.thing)
        if target in things:
            raise Refused(f"The {target.label} cannot go {placement.relation} itself.")
        return [item for item in things if not item.is_at(placement.relation, target)]
