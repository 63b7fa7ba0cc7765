"""The objects round the robot, as the `state` track shows them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Bounds, Pose, Vector3
from vla_core.status import Failed

ShapeKind = Literal["box", "cylinder", "capsule", "sphere"]
RESTING_GAP = 0.015  # m
FURNITURE_AREA = 0.25  # m^2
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


def between(start: ArrayLike, end: ArrayLike, radius: float, kind: ShapeKind = "capsule") -> Shape:
    """A cylinder between two points, or a capsule whose caps are centred on them."""
    along = np.subtract(end, start)
    turn, _ = Rotation.align_vectors([along], [(0, 0, 1)])
    half = float(np.linalg.norm(along)) / 2 + (radius if kind == "capsule" else 0)
    return Shape(kind, Pose.of(np.add(start, along / 2), turn.as_matrix()), (radius, radius, half))


@dataclass(frozen=True)
class Articulation:
    """How a drawer, door or knob moves, in the world frame. At 0, or the limit nearest to it, it is closed or off."""

    kind: Literal["slide", "hinge"]
    axis: Vector3
    anchor: Vector3
    position: float  # m or rad
    lower: float
    upper: float

    def at(self, openness: float) -> float:
        """The position from 0, closed, to 1."""
        closed, opened = min(max(0.0, self.lower), self.upper), max(self.lower, self.upper, key=abs)
        return closed + openness * (opened - closed)

    @property
    def openness(self) -> float:
        return (self.position - self.at(0)) / (self.at(1) - self.at(0))

    def motions(self, positions: Array) -> Array:
        """The transforms (n, 4, 4) that take the part from where it is to those positions."""
        steps, motions = np.outer(positions - self.position, self.axis), np.tile(np.eye(4), (len(positions), 1, 1))
        if self.kind == "hinge":
            motions[:, :3, :3] = Rotation.from_rotvec(steps).as_matrix()
            steps = self.anchor - motions[:, :3, :3] @ self.anchor
        motions[:, :3, 3] = steps
        return motions


@lru_cache(maxsize=256)
def _outline(shapes: tuple[Shape, ...]) -> Array:
    return np.concatenate([shape.outline() for shape in shapes])


@dataclass(frozen=True)
class SceneObject:
    name: str
    label: str
    movable: bool
    pose: Pose
    shapes: tuple[Shape, ...]
    parent: str = ""  # for a part that moves on a joint
    joint: Articulation | None = None

    @cached_property
    def outline(self) -> Array:
        return self.pose.apply(_outline(self.shapes))

    @cached_property
    def centroid(self) -> Array:
        volumes = np.prod([shape.half_size for shape in self.shapes], axis=1)
        return self.pose.apply(np.average([shape.pose.xyz for shape in self.shapes], axis=0, weights=volumes))

    @cached_property
    def foot(self) -> Array:
        """The middle of what it stands on, which a handle or spout does not shift."""
        lowest = self.outline[self.outline[:, 2] < self.bounds.low[2] + self.bounds.size[2] / 6]
        return np.append(Bounds.around(lowest).centre[:2], self.bounds.low[2])

    @cached_property
    def heading(self) -> float:
        """The direction, about the vertical, of a level edge of its largest shape."""
        largest = max(self.shapes, key=lambda shape: round(float(np.prod(shape.half_size)), 12))
        axes = self.pose.rotation @ largest.pose.rotation
        level = axes[:2, np.argmin(np.abs(axes[2]).round(1) - 1e-3 * np.array(largest.half_size))]
        return float(np.arctan2(level[1], level[0]))

    @property
    def ajar(self) -> bool:
        return bool(self.joint and self.joint.openness > 0.2)

    @property
    def is_furniture(self) -> bool:
        """Such as a table or the floor. What lies on it has not been put anywhere."""
        return bool(self.bounds.size[:2].prod() > FURNITURE_AREA)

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
        for item in self.objects:
            if item.name == name:
                return item
        raise Failed(f"{name} is no longer in the scene.")

    def without(self, *names: str) -> "Scene":
        return Scene(tuple(item for item in self.objects if item.name not in names))

    def parts(self, name: str) -> list[SceneObject]:
        return [item for item in self.objects if item.parent == name]

    def at_tool(self, tool: Pose) -> list[SceneObject]:
        """The loose objects that may be between the fingers."""
        return [item for item in self.objects if item.movable and item.bounds.contains(tool.position, IN_HAND)]

    def is_put_away(self, item: SceneObject) -> bool:
        """Whether it is in or on something other than a table or the floor."""
        places = (other for other in self.objects if other.name != item.name and not other.is_furniture)
        return any(item.is_at(relation, place) for place in places for relation in ("in", "on"))

    def with_discoveries(self, later: "Scene") -> "Scene":
        """Each object as it was when it was first known for what it is. Cameras find what was hidden at the start."""
        known = {(item.name, item.label) for item in self.objects}
        found = [item for item in later.objects if (item.name, item.label) not in known]
        return Scene((*self.without(*(item.name for item in found)).objects, *found))

    def contents(self) -> str:
        return f"It holds: {', '.join(sorted({item.label for item in self.objects}))}."


def levelled(item: SceneObject) -> tuple[SceneObject, Pose]:
    """A copy at the origin that is tipped about as the object is, and the pose that takes the copy onto the object.

    What follows from shape and gravity alone can be cached by that copy.
    """
    copy = _tipped(item.shapes, tuple(item.pose.rotation[2].round(1) + 0.0))
    return copy, item.pose @ copy.pose.inverse()


@lru_cache(maxsize=256)
def _tipped(shapes: tuple[Shape, ...], up: Vector3) -> SceneObject:
    rotation, _ = Rotation.align_vectors([0, 0, 1], up)
    return SceneObject("", "", True, Pose.of((0, 0, 0), rotation.as_matrix()), shapes)
