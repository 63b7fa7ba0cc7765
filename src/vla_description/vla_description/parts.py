"""Model building blocks: shapes, links, joints and props, from which the URDF and the MJCF are both written."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose, Vector3
from vla_core.scene import Shape, ShapeKind, shape_between

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Part:
    """One coloured primitive of a link or a prop."""

    shape: Shape
    colour: Colour
    solid: bool = True  # False for a part that is visual only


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


def xml_numbers(*values: float) -> str:
    """An XML attribute that loses no digits."""
    return " ".join(repr(float(value)) for value in values)
