"""MJCF of the desk with its Piper: the model that MuJoCo simulates."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from vla_core.geometry import Pose
from vla_description import desk, piper
from vla_description.parts import Part, Prop, xml_numbers

# MuJoCo's cameras look along -z with y up.
OPTICAL_TO_MUJOCO = Pose(xyzw=(1.0, 0.0, 0.0, 0.0))

# The arm's parts collide with the world but not with each other. Its servos carry their own weight, as the
# firmware's do. Rolling friction stands for the flats and creases that stop real pens and paper balls.
MJCF_TEMPLATE = """
<mujoco model="desk">
  <compiler angle="radian" inertiagrouprange="0 0"/>
  <option timestep="0.0020833333333333333" integrator="implicitfast" cone="elliptic" impratio="10">
    <flag multiccd="enable"/>
  </option>
  <statistic extent="1" center="0.25 0 0.1"/>
  <visual>
    <global offwidth="640" offheight="480"/>
    <quality offsamples="0" numslices="20" numstacks="6" numquads="1"/>
    <map znear="0.01" zfar="10"/>
    <headlight ambient="0.42 0.42 0.42" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
  </visual>
  <default>
    <geom friction="0.8 0.005 0.0005" solref="0.006 1"/>
    <default class="item"><geom condim="6"/></default>
    <default class="arm">
      <geom contype="1" conaffinity="0" friction="1.2 0.01 0.0005"/>
      <joint armature="0.05"/>
    </default>
    <default class="revolute"><position kp="900" kv="36"/></default>
    <default class="prismatic"><position kp="2000" kv="20"/></default>
  </default>
  <worldbody>
    <light directional="true" castshadow="false" dir="-0.25 -0.25 -1" diffuse="0.45 0.45 0.43" specular="0.1 0.1 0.1"/>
  </worldbody>
</mujoco>
"""
FINGER_DAMPING_NS_M = 40  # the fingers then close in about the gripper's travel time


def desk_mjcf(items: Iterable[Prop] = desk.LOOSE_ITEMS) -> str:
    model = fromstring(MJCF_TEMPLATE)
    (world,) = model.findall("worldbody")
    _add_parts(world, desk.ROOM_PARTS)
    bodies = _add_piper(model, world)
    for prop in (*desk.FURNITURE, *items):
        _add_prop(world, prop)
    _add_parts(SubElement(world, "body", name="visitor", mocap="true", pos="2.5 0 0"), desk.PARTNER_PARTS)
    for camera in (desk.MAIN_CAMERA, piper.WRIST_CAMERA):
        attributes = _pose_attributes(camera.pose @ OPTICAL_TO_MUJOCO)
        SubElement(bodies[camera.parent], "camera", attributes, name=camera.name, fovy=str(camera.fovy_deg))
    return tostring(model, encoding="unicode")


def _add_prop(world: Element, prop: Prop) -> None:
    """A loose item gets a free joint, and its first part carries all its mass."""
    body = SubElement(world, "body", _pose_attributes(prop.pose), name=prop.name)
    _add_parts(body, prop.parts)
    if prop.mass:
        body.set("childclass", "item")
        SubElement(body, "freejoint", name=prop.name)
        body[0].set("mass", str(prop.mass))
        for geom in body.findall("geom")[1:]:
            geom.set("mass", "0")


def _add_piper(model: Element, world: Element) -> dict[str, Element]:
    """Returns the bodies by their names."""
    bodies = {"world": world}
    actuators = SubElement(model, "actuator")
    for link in piper.LINKS:
        body = SubElement(bodies[link.parent], "body", _pose_attributes(link.origin), name=link.name, childclass="arm")
        body.set("gravcomp", "1")
        bodies[link.name] = body
        inertial = link.inertial
        inertia = xml_numbers(*inertial.moments, *inertial.products)
        SubElement(body, "inertial", pos=xml_numbers(*inertial.centre), mass=str(inertial.mass), fullinertia=inertia)
        _add_parts(body, link.parts)
        if motion := link.motion:
            joint = SubElement(body, "joint", name=motion.joint, axis=xml_numbers(0, 0, motion.direction))
            joint.set("range", xml_numbers(motion.lower, motion.upper))
            if motion.kind == "prismatic":
                joint.attrib.update(type="slide", damping=str(FINGER_DAMPING_NS_M), armature="0.3")
            forces = xml_numbers(-motion.effort, motion.effort)
            SubElement(actuators, "position", {"class": motion.kind}, joint=motion.joint, forcerange=forces)
    SubElement(bodies["gripper_base"], "site", _pose_attributes(piper.TOOL), name="tool", group="4")
    # The fingers mirror each other.
    first, second = piper.FINGER_JOINTS
    SubElement(
        SubElement(model, "equality"), "joint", joint1=first, joint2=second, polycoef="0 -1 0 0 0", solref="0.006 1"
    )
    return bodies


def _add_parts(body: Element, parts: Iterable[Part]) -> None:
    for part in parts:
        kind = part.shape.kind
        x, y, z = part.shape.half_size
        size = {"box": (x, y, z), "cylinder": (x, z), "capsule": (x, z - x), "sphere": (x,)}[kind]
        geom = SubElement(body, "geom", _pose_attributes(part.shape.pose), type=kind, size=xml_numbers(*size))
        geom.set("rgba", xml_numbers(*part.colour, 1))
        if not part.solid:
            geom.attrib.update(contype="0", conaffinity="0", group="1")


def _pose_attributes(pose: Pose) -> dict[str, str]:
    x, y, z, w = pose.xyzw
    return {"pos": xml_numbers(*pose.xyz), "quat": xml_numbers(w, x, y, z)}
