"""Scene geometry for the page's 3D view: the arm, the objects and the planned motion, as solids and poses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from vla_core.geometry import Array, Pose
from vla_core.robot import RobotState
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.shapes import proxy_geometry
from vla_core.spec import RobotSpec
from vla_description import desk, piper
from vla_description.parts import Part

PageSolids = list[dict[str, Any]]
Body = tuple[PageSolids, Array]  # a rigid body's solids, and its pose in the world

DESK_PROPS = {prop.name: prop for prop in (*desk.FURNITURE, *desk.LOOSE_ITEMS)}
DRAW_MODES = {Marker.CUBE_LIST: "points", Marker.LINE_STRIP: "strip", Marker.LINE_LIST: "lines"}


@dataclass(frozen=True)
class ViewpointSettings:
    """Where the 3D view starts. A length without a unit is a multiple of the arm's reach."""

    max_target_offset: float = 0.4  # from the base, towards the workspace's centre
    target_height: float = 0.16
    distance: float = 1.9
    min_reach_m: float = 0.5  # a smaller arm is seen from as far as one of this reach
    yaw_offset_rad: float = 2.0  # from the direction of the workspace


VIEWPOINT = ViewpointSettings()


def matrix_rows(matrix: Array) -> list[list[float]]:
    """The top three rows of a transform, rounded. NaN becomes 0, since JSON has none."""
    return list(np.nan_to_num(matrix[:3]).round(4).tolist())


def arm_bodies(spec: RobotSpec, state: RobotState) -> Iterator[Body]:
    if spec.finger_joints == piper.FINGER_JOINTS and len(spec.chain.joints) == len(piper.CHAIN.joints):
        yield from _piper_bodies(dict(zip(spec.joint_names, state.joint_positions, strict=True)))
        return
    base, *links = _link_solids(spec)
    frame = spec.chain.base.matrix
    yield base, frame
    for joint, angle, solids in zip(spec.chain.joints, state.joint_positions, links, strict=False):
        frame = frame @ joint.origin.matrix @ _rotation_about_z(angle)
        yield solids, frame
    yield _solids(proxy_geometry.hand(spec.gripper, round(state.gripper_width, 3))), state.tool_pose.matrix


def object_bodies(scene: Scene, on_desk: bool) -> Iterator[Body]:
    """The simulated desk's own objects are drawn from its model, and any others from their shapes."""
    for item in scene.objects:
        if on_desk and _is_built_in(item):
            solids = _part_solids(DESK_PROPS[item.name].parts)
        else:
            solids = _coloured_solids(item.shapes, proxy_geometry.colour_of(item))
        yield solids, item.pose.matrix


def _is_built_in(item: SceneObject) -> bool:
    """A scene file may give another object the same name."""
    prop = DESK_PROPS.get(item.name)
    if prop is None or prop.label != item.label:
        return False
    return np.allclose(prop.parts[0].shape.half_size, item.shapes[0].half_size)


def initial_viewpoint(spec: RobotSpec) -> dict[str, Any]:
    """The orbit camera's start: it looks at a point between the arm's base and the centre of its workspace."""
    base = spec.chain.base.position
    reach = sum(float(np.linalg.norm(joint.origin.position)) for joint in spec.chain.joints)
    ahead = (spec.workspace.centre - base) * (1, 1, 0)
    fraction = min(1.0, VIEWPOINT.max_target_offset * reach / (np.linalg.norm(ahead) + 1e-6))
    target = base + ahead * fraction + (0, 0, VIEWPOINT.target_height * reach)
    return {
        "target": target.tolist(),
        "distance": VIEWPOINT.distance * max(reach, VIEWPOINT.min_reach_m),
        "yaw": float(np.arctan2(ahead[1], ahead[0]) + VIEWPOINT.yaw_offset_rad),
    }


def marker_vertices(markers: MarkerArray) -> list[dict[str, Any]]:
    """Value maps, paths and grasps. A vertex is x, y, z, red, green, blue and opacity."""
    return [
        {
            "name": marker.ns,
            "mode": DRAW_MODES[marker.type],
            "size": marker.scale.x,
            "vertices": _rounded(
                [(p.x, p.y, p.z, c.r, c.g, c.b, c.a) for p, c in zip(marker.points, marker.colors, strict=True)]
            ),
        }
        for marker in markers.markers
        if marker.type in DRAW_MODES and len(marker.points) == len(marker.colors)
    ]


def _rounded(values: Sequence[Sequence[float]]) -> list[float]:
    return list(np.nan_to_num(values).round(4).ravel().tolist())


def _piper_bodies(positions: dict[str, float]) -> Iterator[Body]:
    frames = {"world": np.eye(4)}
    for link in piper.LINKS:
        frame = frames[link.parent] @ link.origin.matrix
        if motion := link.motion:
            moved = motion.direction * positions[motion.joint]
            frame = frame @ (_rotation_about_z(moved) if motion.kind == "revolute" else Pose((0, 0, moved)).matrix)
        frames[link.name] = frame
        yield _part_solids(link.parts), frame


def _rotation_about_z(angle: float) -> Array:
    matrix = np.eye(4)
    matrix[:2, :2] = (np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))
    return matrix


@lru_cache(maxsize=4)
def _link_solids(spec: RobotSpec) -> list[PageSolids]:
    return [_solids(parts) for parts in proxy_geometry.links(spec)]


@cache
def _part_solids(parts: tuple[Part, ...]) -> PageSolids:
    return _solids((part.shape, part.colour) for part in parts)


@lru_cache(maxsize=256)
def _coloured_solids(shapes: tuple[Shape, ...], colour: tuple[float, float, float]) -> PageSolids:
    return _solids((shape, colour) for shape in shapes)


def _solids(parts: Iterable[proxy_geometry.Coloured]) -> PageSolids:
    return [
        {
            "kind": kind,
            "matrix": matrix_rows(pose),
            "half_size": _rounded([half_size]),
            "colour": [round(255 * c) for c in colour],
        }
        for shape, colour in parts
        for kind, pose, half_size in _primitives(shape)
    ]


def _primitives(shape: Shape) -> Iterator[tuple[str, Array, Sequence[float]]]:
    """The shape as kinds that the page can draw. A capsule becomes a cylinder and two spheres."""
    if shape.kind != "capsule":
        yield shape.kind, shape.pose.matrix, shape.half_size
        return
    radius, _, half_length = shape.half_size
    yield "cylinder", shape.pose.matrix, (radius, radius, half_length - radius)
    for side in (-1, 1):
        yield "sphere", shape.pose.matrix @ Pose((0, 0, side * (half_length - radius))).matrix, (radius,) * 3
