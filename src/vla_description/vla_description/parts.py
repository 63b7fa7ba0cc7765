"""Model building blocks: shapes, links, joints and props, from which the URDF and the MJCF are both written."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Bounds, Pose, Vector3, vector3
from vla_core.scene import Shape, ShapeKind, shape_between
from vla_description.meshes import Mesh, Texture

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Part:
    """One coloured primitive or mesh of a link or a prop."""

    shape: Shape  # of a mesh, its bounding box
    colour: Colour
    solid: bool = True  # False for a part that is visual only. A solid mesh collides as its convex hull
    visible: bool = True  # False for a part that only collides
    mesh: Mesh | None = None  # in the frame of the link or prop
    texture: Texture | None = field(default=None, compare=False)  # for the mesh, in place of the colour

    def outline(self) -> Array:
        return self.mesh.vertices if self.mesh else self.shape.outline()

    def moved(self, pose: Pose) -> "Part":
        if self.mesh:
            return self._with_mesh(self.mesh.moved(pose))
        return replace(self, shape=replace(self.shape, pose=pose @ self.shape.pose))

    def scaled(self, factor: float) -> "Part":
        if self.mesh:
            return self._with_mesh(self.mesh.scaled(factor))
        pose = Pose(vector3(factor * self.shape.pose.position), self.shape.pose.xyzw)
        return replace(self, shape=Shape(self.shape.kind, pose, vector3(np.multiply(factor, self.shape.half_size))))

    def _with_mesh(self, mesh: Mesh) -> "Part":
        return replace(self, shape=_bounding_box(mesh), mesh=mesh)


@dataclass(frozen=True)
class Inertial:
    """A link's mass in kg, its centre of mass in m, and its inertia tensor in kg m^2."""

    mass: float
    centre: Vector3
    moments: Vector3  # xx, yy, zz
    products: Vector3  # xy, xz, yz


@dataclass(frozen=True)
class JointModel:
    """The joint by which a link moves about or along its z axis, with its limits in SI units."""

    joint: str
    kind: Literal["revolute", "prismatic"]
    lower: float
    upper: float
    effort: float
    velocity: float
    direction: int = 1


@dataclass(frozen=True)
class Link:
    """One rigid body of the arm. `origin` is its pose in its parent's frame."""

    name: str
    parent: str
    origin: Pose
    inertial: Inertial
    parts: tuple[Part, ...]
    motion: JointModel | None = None


@dataclass(frozen=True)
class Prop:
    """Furniture, or, with a mass, a loose item. Its origin is the middle of its underside."""

    name: str
    label: str
    parts: tuple[Part, ...]
    pose: Pose = field(default_factory=Pose)
    mass: float | None = None
    uniform_density: bool = False  # otherwise the first part carries all the mass


@dataclass(frozen=True)
class CameraMount:
    """A camera that is fixed to a link, or to the world."""

    name: str
    parent: str
    pose: Pose  # the optical frame: z forward, x right, y down
    fovy_deg: float


def at(xyz: Vector3, rpy: Vector3 = (0, 0, 0)) -> Pose:
    """A pose from a position, and roll, pitch and yaw."""
    return Pose.of(xyz, Rotation.from_euler("xyz", rpy).as_matrix())


def look_at(eye: Vector3, target: Vector3, up: Vector3 = (0, 0, 1)) -> Pose:
    """The optical frame of a camera at `eye` that looks at `target`."""
    rotation, _ = Rotation.align_vectors([np.subtract(target, eye), up], [(0, 0, 1), (0, -1, 0)], weights=[np.inf, 1])
    return Pose.of(eye, rotation.as_matrix())


def box(centre: Vector3, half_size: Vector3, colour: Colour, rpy: Vector3 = (0, 0, 0), solid: bool = True) -> Part:
    return Part(Shape("box", at(centre, rpy), half_size), colour, solid)


def ball(centre: Vector3, radius: float, colour: Colour, solid: bool = True) -> Part:
    return Part(Shape("sphere", Pose(centre), (radius, radius, radius)), colour, solid)


def rod(
    start: Vector3, end: Vector3, radius: float, colour: Colour, kind: ShapeKind = "cylinder", solid: bool = True
) -> Part:
    """A cylinder or a capsule between two points."""
    return Part(shape_between(start, end, radius, kind), colour, solid)


def surface(mesh: Mesh, look: Colour | Texture, xyz: Vector3 = (0, 0, 0), rpy: Vector3 = (0, 0, 0)) -> Part:
    """A visual mesh with a colour or a texture."""
    mesh = mesh.moved(at(xyz, rpy))
    if isinstance(look, tuple):
        return Part(_bounding_box(mesh), look, solid=False, mesh=mesh)
    mean_colour = vector3(look.mean(axis=(0, 1)) / 255)
    return Part(_bounding_box(mesh), mean_colour, solid=False, mesh=mesh, texture=look)


def hidden(*parts: Part) -> list[Part]:
    """Collision shapes for a model that is drawn from meshes."""
    return [replace(part, visible=False) for part in parts]


def solid_outline(parts: Iterable[Part]) -> Array:
    return np.vstack([part.outline() for part in parts if part.solid])


def with_origin_underneath(parts: Iterable[Part]) -> tuple[Part, ...]:
    """Moved so that the origin is the middle of their underside, as a prop's is."""
    parts = tuple(parts)
    bounds = Bounds.around(solid_outline(parts))
    shift = Pose((-bounds.centre[0], -bounds.centre[1], -bounds.low[2]))
    return tuple(part.moved(shift) for part in parts)


def _bounding_box(mesh: Mesh) -> Shape:
    bounds = Bounds.around(mesh.vertices)
    return Shape("box", Pose(vector3(bounds.centre)), vector3(bounds.size / 2))


def xml_numbers(*values: float) -> str:
    """An XML attribute that loses no digits."""
    return " ".join(repr(float(value)) for value in values)
