"""URDF of the Piper, alone or on its desk."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose
from vla_core.kinematics.chain import Chain
from vla_core.scene import Shape
from vla_description import piper
from vla_description.parts import Link, Part, Prop, xml_numbers


def piper_urdf(
    furniture: Iterable[Prop] = (), chain: Chain = piper.CHAIN, frames: Iterable[tuple[str, str, Pose]] = ()
) -> str:
    """`chain` gives the arm's limits. Each of `frames` is a link, the name of a frame on it, and that frame's pose."""
    robot = Element("robot", name="piper")
    SubElement(robot, "link", name="world")
    for link in piper.LINKS:
        _add_link(robot, link)
    for prop in furniture:
        _add_parts(SubElement(robot, "link", name=prop.name), prop.parts)
        _add_joint(robot, "world", prop.name, prop.pose)
    for parent, name, pose in frames:
        SubElement(robot, "link", name=name)
        _add_joint(robot, parent, name, pose)
    for joint in chain.joints:
        (limit,) = robot.findall(f"joint[@name='{joint.name}']/limit")
        limit.attrib.update(
            lower=xml_numbers(joint.lower), upper=xml_numbers(joint.upper), velocity=xml_numbers(joint.max_velocity)
        )
    indent(robot)
    return tostring(robot, encoding="unicode")


def _add_link(robot: Element, link: Link) -> None:
    element = SubElement(robot, "link", name=link.name)
    inertial = SubElement(element, "inertial")
    _add_origin(inertial, Pose(link.inertial.centre))
    SubElement(inertial, "mass", value=xml_numbers(link.inertial.mass))
    inertia = map(xml_numbers, (*link.inertial.moments, *link.inertial.products))
    SubElement(inertial, "inertia", dict(zip(("ixx", "iyy", "izz", "ixy", "ixz", "iyz"), inertia, strict=True)))
    _add_parts(element, link.parts)
    joint = _add_joint(robot, link.parent, link.name, link.origin)
    if motion := link.motion:
        joint.attrib.update(name=motion.joint, type=motion.kind)
        SubElement(joint, "axis", xyz=xml_numbers(0, 0, motion.direction))
        limits = {key: xml_numbers(getattr(motion, key)) for key in ("lower", "upper", "effort", "velocity")}
        SubElement(joint, "limit", limits)


def _add_joint(robot: Element, parent: str, child: str, origin: Pose) -> Element:
    joint = SubElement(robot, "joint", name=f"{child}_joint", type="fixed")
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    _add_origin(joint, origin)
    return joint


def _add_parts(link: Element, parts: Iterable[Part]) -> None:
    for part in parts:
        if part.mesh and not part.solid:  # a model of meshes is drawn as its collision shapes
            continue
        for pose, tag, size in _geometries(part.shape):
            visual = _add_geometry(link, "visual", pose, tag, size)
            name = "".join(f"{round(255 * channel):02x}" for channel in part.colour)
            SubElement(SubElement(visual, "material", name=name), "color", rgba=xml_numbers(*part.colour, 1))
            if part.solid:
                _add_geometry(link, "collision", pose, tag, size)


def _add_geometry(link: Element, role: str, pose: Pose, tag: str, size: dict[str, str]) -> Element:
    element = SubElement(link, role)
    _add_origin(element, pose)
    SubElement(SubElement(element, "geometry"), tag, size)
    return element


def _geometries(shape: Shape) -> list[tuple[Pose, str, dict[str, str]]]:
    """The pose, tag and attributes of each URDF primitive that makes up the shape."""
    x, y, z = shape.half_size
    radius = {"radius": xml_numbers(x)}
    if shape.kind == "box":
        return [(shape.pose, "box", {"size": xml_numbers(2 * x, 2 * y, 2 * z)})]
    if shape.kind == "sphere":
        return [(shape.pose, "sphere", radius)]
    if shape.kind == "cylinder":
        return [(shape.pose, "cylinder", {**radius, "length": xml_numbers(2 * z)})]
    # URDF has no capsule.
    caps = [(shape.pose @ Pose((0, 0, side * (z - x))), "sphere", radius) for side in (-1, 1)]
    return [(shape.pose, "cylinder", {**radius, "length": xml_numbers(2 * (z - x))}), *caps]


def _add_origin(element: Element, pose: Pose) -> None:
    rpy = Rotation.from_quat(pose.xyzw).as_euler("xyz", suppress_warnings=True)
    SubElement(element, "origin", xyz=xml_numbers(*pose.xyz), rpy=xml_numbers(*rpy))
