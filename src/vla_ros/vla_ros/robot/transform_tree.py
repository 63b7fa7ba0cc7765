"""The TF tree of a URDF at given joint positions, as `robot_state_publisher` would give it."""

from collections.abc import Sequence
from xml.etree import ElementTree

import numpy as np
from builtin_interfaces.msg import Time
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from vla_core.geometry import Array, Pose
from vla_ros import convert


class TransformTree:
    """Places each link of a URDF under its parent. `joint_names` must have every joint that moves."""

    def __init__(self, urdf: str, joint_names: Sequence[str]) -> None:
        joints = ElementTree.fromstring(urdf).findall("joint")
        kinds = np.array([joint.get("type") for joint in joints])
        axes = _vectors(joints, "axis", "xyz")
        self._parents = _attributes(joints, "parent", "link")
        self._children = _attributes(joints, "child", "link")
        self._origins = _vectors(joints, "origin", "xyz")
        self._orientations = Rotation.from_euler("xyz", _vectors(joints, "origin", "rpy"))
        self._rotation_axes = np.where((kinds == "revolute")[:, None], axes, 0.0)
        self._sliding_axes = self._orientations.apply(np.where((kinds == "prismatic")[:, None], axes, 0.0))
        self._is_movable = kinds != "fixed"
        self._indices = [joint_names.index(joint.attrib["name"]) for joint in joints if joint.get("type") != "fixed"]

    def message(self, stamp: Time, joint_positions: Array) -> TFMessage:
        positions = np.zeros((len(self._children), 1))
        positions[self._is_movable, 0] = joint_positions[self._indices]
        translations = self._origins + positions * self._sliding_axes
        rotations = (self._orientations * Rotation.from_rotvec(positions * self._rotation_axes)).as_quat()
        links = zip(self._parents, self._children, translations.tolist(), rotations.tolist(), strict=True)
        return TFMessage(
            transforms=[
                convert.transform_message(Header(stamp=stamp, frame_id=parent), child, Pose(xyz, xyzw))
                for parent, child, xyz, xyzw in links
            ]
        )


def _attributes(joints: Sequence[ElementTree.Element], tag: str, name: str, default: str = "") -> list[str]:
    elements = (joint.find(tag) for joint in joints)
    return [default if element is None else element.get(name, default) for element in elements]


def _vectors(joints: Sequence[ElementTree.Element], tag: str, name: str) -> Array:
    return np.array([text.split() for text in _attributes(joints, tag, name, "0 0 0")], float)
