"""MJCF of the desk with its Piper: the model that MuJoCo simulates."""

from collections.abc import Iterable
from io import BytesIO
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np
from PIL import Image

from vla_core.digests import digest
from vla_core.geometry import Array, Pose
from vla_description import desk, piper
from vla_description.meshes import Mesh, Texture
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
MESH_SPECULAR = "0.3"


class _Assets:
    """A model's meshes and textures: their elements, and the files that those name."""

    def __init__(self, model: Element) -> None:
        self.files: dict[str, bytes] = {}
        self._element = SubElement(model, "asset")

    def add_mesh(self, mesh: Mesh) -> str:
        """Returns its name. The file is in MuJoCo's binary format."""
        counts = (len(mesh.vertices), 0, len(mesh.uv), len(mesh.faces))  # MuJoCo computes the normals
        arrays = ((counts, "<i4"), (mesh.vertices, "<f4"), (mesh.uv, "<f4"), (mesh.faces, "<i4"))
        name = self._add_file("msh", b"".join(np.asarray(values, kind).tobytes() for values, kind in arrays))
        SubElement(self._element, "mesh", name=name, file=name, inertia="shell")  # it need not be closed
        return name

    def add_material(self, texture: Texture) -> str:
        encoded = BytesIO()
        Image.fromarray(texture).save(encoded, "png", compress_level=0)
        name = self._add_file("png", encoded.getvalue())
        SubElement(self._element, "texture", name=name, file=name, type="2d")
        SubElement(self._element, "material", name=name, texture=name, specular=MESH_SPECULAR)
        return name

    def _add_file(self, extension: str, content: bytes) -> str:
        name = f"{digest(content)}_{len(self.files)}.{extension}"  # MuJoCo caches assets by their names
        self.files[name] = content
        return name


def desk_mjcf(setting: desk.Desk = desk.BUILT_IN_DESK) -> tuple[str, dict[str, bytes]]:
    """The XML, and the files that it names."""
    model = fromstring(MJCF_TEMPLATE)
    assets = _Assets(model)
    (world,) = model.findall("worldbody")
    _add_parts(world, desk.ROOM_PARTS, assets)
    bodies = _add_piper(model, world, assets)
    for prop in (*setting.furniture, *setting.items):
        _add_prop(world, prop, assets)
    _add_parts(SubElement(world, "body", name="visitor", mocap="true", pos="2.5 0 0"), desk.PARTNER_PARTS, assets)
    for camera in (setting.camera, piper.WRIST_CAMERA):
        attributes = _pose_attributes(camera.pose @ OPTICAL_TO_MUJOCO)
        SubElement(bodies[camera.parent], "camera", attributes, name=camera.name, fovy=str(camera.fovy_deg))
    return tostring(model, encoding="unicode"), assets.files


def _add_prop(world: Element, prop: Prop, assets: _Assets) -> None:
    """A loose item gets a free joint."""
    body = SubElement(world, "body", _pose_attributes(prop.pose), name=prop.name)
    _add_parts(body, prop.parts, assets)
    if prop.mass:
        body.set("childclass", "item")
        SubElement(body, "freejoint", name=prop.name)
        for geom, share in zip(body.findall("geom"), _mass_shares(prop), strict=True):
            geom.set("mass", xml_numbers(share * prop.mass))


def _mass_shares(prop: Prop) -> Array:
    if not prop.uniform_density:
        return np.eye(len(prop.parts))[0]
    volumes = np.array([np.prod(part.shape.half_size) if part.solid else 0.0 for part in prop.parts])
    return np.asarray(volumes / volumes.sum())


def _add_piper(model: Element, world: Element, assets: _Assets) -> dict[str, Element]:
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
        _add_parts(body, link.parts, assets)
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


def _add_parts(body: Element, parts: Iterable[Part], assets: _Assets) -> None:
    for part in parts:
        if part.mesh:
            geom = SubElement(body, "geom", type="mesh", mesh=assets.add_mesh(part.mesh))
        else:
            kind = part.shape.kind
            x, y, z = part.shape.half_size
            size = {"box": (x, y, z), "cylinder": (x, z), "capsule": (x, z - x), "sphere": (x,)}[kind]
            geom = SubElement(body, "geom", _pose_attributes(part.shape.pose), type=kind, size=xml_numbers(*size))
        if part.texture is None:
            geom.set("rgba", xml_numbers(*part.colour, 1 if part.visible else 0))
        else:
            geom.set("material", assets.add_material(part.texture))
        if not part.solid:
            geom.attrib.update(contype="0", conaffinity="0", group="1")


def _pose_attributes(pose: Pose) -> dict[str, str]:
    x, y, z, w = pose.xyzw
    return {"pos": xml_numbers(*pose.xyz), "quat": xml_numbers(w, x, y, z)}
