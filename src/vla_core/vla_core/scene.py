"""The scene: the objects round the robot, each with a pose, primitive shapes, and perhaps a joint."""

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
# What an object's pose rests on:
#   seen       the latest images show it there
#   occluded   images have shown it there since it last moved, and the latest cannot
#   predicted  no image has, since the hand carried it or let it go
#   missing    the latest images show that place empty
Evidence = Literal["seen", "occluded", "predicted", "missing"]
RESTING_GAP_M = 0.015  # between an object and what it rests on, at most
MIN_FURNITURE_AREA_M2 = 0.25  # seen from above
MIN_SUPPORT_WIDTH_M = 0.025
AT_TOOL_MARGIN_M = 0.005  # from an object's bounds to the point between the fingers
MIN_HIDDEN_SHARE = 0.25  # of a support's corners that lie under what stands on it
MIN_AJAR_OPENNESS = 0.2
FOOT_HEIGHT_DIVISOR = 6  # an object's foot is its lowest sixth
POINTS_PER_RING = 12  # in the outline of a round shape


@dataclass(frozen=True)
class Shape:
    """A geometric primitive, posed in its object's frame."""

    kind: ShapeKind  # round shapes have their axis along z
    pose: Pose
    half_size: Vector3  # of the box that bounds it

    def outline(self) -> Array:
        """Points whose convex hull is close to the shape, in its parent's frame."""
        if self.kind == "box":
            return self.pose.apply(np.array(list(product((-1, 1), repeat=3))) * self.half_size)
        radius, _, half_length = self.half_size
        if self.kind == "cylinder":
            rings = [(radius, half_length)]  # each by its radius and its height
        else:
            equator = (radius, half_length - radius)
            pole = (0.0, half_length)
            at_45_degrees = (0.707 * radius, half_length - 0.293 * radius)
            rings = [equator, pole, at_45_degrees]
        angles = np.linspace(0, 2 * np.pi, POINTS_PER_RING, endpoint=False)
        points = [(r * np.cos(a), r * np.sin(a), side * z) for r, z in rings for side in (-1, 1) for a in angles]
        return self.pose.apply(np.array(points))


def shape_between(start: ArrayLike, end: ArrayLike, radius: float, kind: ShapeKind = "capsule") -> Shape:
    """A cylinder between two points, or a capsule whose caps are centred on them."""
    along = np.subtract(end, start)
    rotation, _ = Rotation.align_vectors([along], [(0, 0, 1)])
    half_length = float(np.linalg.norm(along)) / 2
    if kind == "capsule":
        half_length += radius
    return Shape(kind, Pose.of(np.add(start, along / 2), rotation.as_matrix()), (radius, radius, half_length))


@dataclass(frozen=True)
class Articulation:
    """The joint of a drawer, door or knob, in the world frame. At 0, or the limit nearest to 0, it is closed or off."""

    kind: Literal["slide", "hinge"]
    axis: Vector3
    anchor: Vector3
    position: float  # m or rad
    lower: float
    upper: float
    uncertainty: float = 0.0  # of the position, if cameras estimated the joint; 0 if it is known exactly

    def at(self, openness: float) -> float:
        """The joint's position at an openness from 0, closed, to 1, fully open."""
        closed = min(max(0.0, self.lower), self.upper)
        opened = max(self.lower, self.upper, key=abs)
        return closed + openness * (opened - closed)

    @property
    def openness(self) -> float:
        return (self.position - self.at(0)) / (self.at(1) - self.at(0))

    def motions(self, positions: Array) -> Array:
        """The transforms (n, 4, 4) that take the part from where it is to those positions."""
        along_axis = np.outer(positions - self.position, self.axis)
        motions = np.tile(np.eye(4), (len(positions), 1, 1))
        if self.kind == "hinge":
            motions[:, :3, :3] = Rotation.from_rotvec(along_axis).as_matrix()
            motions[:, :3, 3] = self.anchor - motions[:, :3, :3] @ self.anchor
        else:
            motions[:, :3, 3] = along_axis
        return motions


@lru_cache(maxsize=256)
def _outline(shapes: tuple[Shape, ...]) -> Array:
    return np.concatenate([shape.outline() for shape in shapes])


@dataclass(frozen=True)
class SceneObject:
    """A rigid body in the scene. Its derived geometry is in the world frame."""

    name: str  # unique in its scene
    label: str  # what it is, in everyday words
    movable: bool
    pose: Pose
    shapes: tuple[Shape, ...]
    parent: str = ""  # for a part that moves on a joint
    joint: Articulation | None = None
    colours: tuple[str, ...] = ()  # everyday names, the largest share first
    evidence: Evidence = "seen"
    confidence: float = 1.0  # in the label, from 0 to 1. A simulator's and a user's labels are certain
    other_labels: tuple[str, ...] = ()  # the detector's runners-up, the likeliest first

    @cached_property
    def outline(self) -> Array:
        return self.pose.apply(_outline(self.shapes))

    @cached_property
    def centroid(self) -> Array:
        volumes = np.prod([shape.half_size for shape in self.shapes], axis=1)
        return self.pose.apply(np.average([shape.pose.xyz for shape in self.shapes], axis=0, weights=volumes))

    @cached_property
    def foot(self) -> Array:
        """The centre of its base, which a handle or spout does not shift."""
        lowest = self.outline[self.outline[:, 2] < self.bounds.low[2] + self.bounds.size[2] / FOOT_HEIGHT_DIVISOR]
        return np.append(Bounds.around(lowest).centre[:2], self.bounds.low[2])

    @cached_property
    def heading(self) -> float:
        """The direction, about the vertical, of a level edge of its largest shape."""
        largest = max(self.shapes, key=lambda shape: round(float(np.prod(shape.half_size)), 12))
        axes = self.pose.rotation @ largest.pose.rotation
        tilts = np.abs(axes[2]).round(1)
        tie_break = 1e-3 * np.array(largest.half_size)  # of two level edges, the longer wins
        x, y = axes[:2, np.argmin(tilts - tie_break)]
        return float(np.arctan2(y, x))

    @property
    def ajar(self) -> bool:
        return bool(self.joint and self.joint.openness > MIN_AJAR_OPENNESS)

    @property
    def is_furniture(self) -> bool:
        """Such as a table or the floor. What lies on it has not been put anywhere."""
        return bool(self.bounds.size[:2].prod() > MIN_FURNITURE_AREA_M2)

    @property
    def is_slender(self) -> bool:
        """Such as a pen, which neither holds nor bears what lies against it."""
        return bool(np.median(self.extents) < MIN_SUPPORT_WIDTH_M)

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds.around(self.outline)

    @cached_property
    def extents(self) -> Array:
        """The sides of the box round it in its own frame."""
        return np.asarray(np.ptp(_outline(self.shapes), axis=0))

    def covers(self, points: Array) -> np.ndarray:
        """Whether points (..., 3) lie within the object's outline, seen from above."""
        edges = ConvexHull(self.outline[:, :2]).equations
        return np.asarray(np.all(points[..., :2] @ edges[:, :2].T + edges[:, 2] <= 0, axis=-1))

    def hides_from_above(self, other: "SceneObject") -> bool:
        """Whether it stands over the other. Cameras see only a strip of such a support, which `is_at` would miss."""
        is_higher = self.bounds.centre[2] > other.bounds.centre[2]
        bottom_offset = self.bounds.low[2] - other.bounds.low[2]
        is_close = -RESTING_GAP_M / 3 < bottom_offset < other.bounds.size[2] + RESTING_GAP_M
        return bool(is_higher and is_close and self.covers(other.outline).mean() >= MIN_HIDDEN_SHARE)

    def is_at(self, relation: str, target: "SceneObject") -> bool:
        """Whether the object is `in` or `on` the target."""
        if not target.covers(self.bounds.centre):
            return False
        bottom = self.bounds.low[2]
        target_top = target.bounds.high[2]
        if bottom < target.bounds.low[2] - RESTING_GAP_M:
            return False
        if relation == "in":
            min_depth = min(self.bounds.size[2], target.bounds.size[2]) / 4
            return bool(bottom < target_top - min_depth)
        return bottom < target_top + RESTING_GAP_M and self.bounds.centre[2] > target.bounds.centre[2]


@dataclass(frozen=True)
class Scene:
    """All objects at one moment, from a simulator or from perception. Index it by an object's name."""

    objects: tuple[SceneObject, ...]

    @property
    def names(self) -> set[str]:
        return {item.name for item in self.objects}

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
        loose = (item for item in self.objects if item.movable)
        return [item for item in loose if item.bounds.contains(tool.position, AT_TOOL_MARGIN_M)]

    def is_put_away(self, item: SceneObject) -> bool:
        """Whether it is in or on something other than a table or the floor."""
        return self.support_of(item) is not None

    def support_of(self, item: SceneObject) -> tuple[str, SceneObject] | None:
        """The smallest object, other than a table, that it lies in or on, after that relation."""
        others = [other for other in self.without(item.name).objects if not (other.is_furniture or other.is_slender)]
        others.sort(key=lambda other: float(other.bounds.size.prod()))
        places = ((relation, other) for other in others for relation in ("in", "on") if item.is_at(relation, other))
        return next(places, None)

    def with_discoveries(self, later: "Scene") -> "Scene":
        """This scene, plus the objects that are new or newly labelled in a later one, as hidden objects are."""
        known = {(item.name, item.label) for item in self.objects}
        found = [item for item in later.objects if (item.name, item.label) not in known]
        return Scene((*self.without(*(item.name for item in found)).objects, *found))


def gravity_aligned_copy(item: SceneObject) -> tuple[SceneObject, Pose]:
    """A canonical copy at the origin, tilted about as the object is, and the pose that takes it onto the object.

    The copy is a cache key for whatever follows from shape and gravity alone.
    """
    up = item.pose.rotation[2].round(1) + 0.0  # the sum turns -0.0 into 0.0
    copy = _tilted_copy(item.shapes, tuple(up))
    return copy, item.pose @ copy.pose.inverse()


@lru_cache(maxsize=256)
def _tilted_copy(shapes: tuple[Shape, ...], up: Vector3) -> SceneObject:
    rotation, _ = Rotation.align_vectors([0, 0, 1], up)
    return SceneObject("", "", True, Pose.of((0, 0, 0), rotation.as_matrix()), shapes)
