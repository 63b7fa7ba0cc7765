"""The arm, the objects and the planned motion, as a page draws them: rigid bodies of solids, and their poses."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from vla_core.geometry import Array, Pose
from vla_core.robot import RobotState
from vla_core.scene import Scene, Shape
from vla_core.shapes import proxy_geometry
from vla_core.spec import RobotSpec
from vla_description import desk, piper
from vla_description.parts import Part

Solids = list[dict[str, Any]]
Body = tuple[Solids, Array]  # and its pose in the world

PROPS = {prop.name: prop for prop in (*desk.FURNITURE, *desk.LOOSE)}
MODES = {Marker.CUBE_LIST: "points", Marker.LINE_STRIP: "strip", Marker.LINE_LIST: "lines"}


def rows(matrix: Array) -> list[list[float]]:
    """JSON has no NaN."""
    return list(np.nan_to_num(matrix[:3]).round(4).tolist())


def arm(spec: RobotSpec, state: RobotState) -> Iterator[Body]:
    if spec.finger_joints == piper.FINGER_JOINTS and len(spec.chain.joints) == len(piper.CHAIN.joints):
        yield from _piper(dict(zip(spec.joint_names, state.joint_positions, strict=True)))
        return
    base, *links = _links(spec)
    yield base, (frame := spec.chain.base.matrix)
    for joint, angle, solids in zip(spec.chain.joints, state.joint_positions, links, strict=False):
        yield solids, (frame := frame @ joint.origin.matrix @ _turn(angle))
    yield _solids(proxy_geometry.hand(spec.gripper, round(state.gripper_width, 3))), state.tool_pose.matrix


def objects(scene: Scene, on_desk: bool) -> Iterator[Body]:
    """The simulated desk's own objects are drawn from its model."""
    for item in scene.objects:
        modelled = on_desk and item.name in PROPS
        yield (
            _parts(PROPS[item.name].parts) if modelled else _painted(item.shapes, proxy_geometry.colour_of(item)),
            item.pose.matrix,
        )


def outlook(spec: RobotSpec) -> dict[str, Any]:
    """Where to look from, at first."""
    base, workspace = spec.chain.base.position, spec.workspace
    reach = sum(float(np.linalg.norm(joint.origin.position)) for joint in spec.chain.joints)
    ahead = (workspace.centre - base) * (1, 1, 0)
    target = base + ahead * min(1.0, 0.4 * reach / (np.linalg.norm(ahead) + 1e-6)) + (0, 0, 0.16 * reach)
    return {"target": target.tolist(), "distance": 1.9 * max(reach, 0.5), "yaw": float(np.arctan2(*ahead[1::-1]) + 2.0)}


def sketch(markers: MarkerArray) -> list[dict[str, Any]]:
    """Value maps, paths and grasps. A vertex is x, y, z, red, green, blue and opacity."""
    return [
        {
            "name": marker.ns,
            "mode": MODES[marker.type],
            "size": marker.scale.x,
            "vertices": _rounded(
                [(p.x, p.y, p.z, c.r, c.g, c.b, c.a) for p, c in zip(marker.points, marker.colors, strict=True)]
            ),
        }
        for marker in markers.markers
        if marker.type in MODES and len(marker.points) == len(marker.colors)
    ]


def _rounded(values: Sequence[Sequence[float]]) -> list[float]:
    return list(np.nan_to_num(values).round(4).ravel().tolist())


def _piper(positions: dict[str, float]) -> Iterator[Body]:
    frames = {"world": np.eye(4)}
    for link in piper.LINKS:
        frame = frames[link.parent] @ link.origin.matrix
        if motion := link.motion:
            moved = motion.direction * positions[motion.joint]
            frame = frame @ (_turn(moved) if motion.kind == "revolute" else Pose((0, 0, moved)).matrix)
        frames[link.name] = frame
        yield _parts(link.parts), frame


def _turn(angle: float) -> Array:
    matrix = np.eye(4)
    matrix[:2, :2] = (np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))
    return matrix


@lru_cache(maxsize=4)
def _links(spec: RobotSpec) -> list[Solids]:
    return [_solids(parts) for parts in proxy_geometry.links(spec)]


@cache
def _parts(parts: tuple[Part, ...]) -> Solids:
    return _solids((part.shape, part.colour) for part in parts)


@lru_cache(maxsize=256)
def _painted(shapes: tuple[Shape, ...], colour: tuple[float, float, float]) -> Solids:
    return _solids((shape, colour) for shape in shapes)


def _solids(parts: Iterable[proxy_geometry.Coloured]) -> Solids:
    return [
        {"kind": kind, "matrix": rows(pose), "half_size": _rounded([half]), "colour": [round(255 * c) for c in colour]}
        for shape, colour in parts
        for kind, pose, half in _primitives(shape)
    ]


def _primitives(shape: Shape) -> Iterator[tuple[str, Array, Sequence[float]]]:
    if shape.kind != "capsule":
        yield shape.kind, shape.pose.matrix, shape.half_size
        return
    radius, _, half = shape.half_size
    yield "cylinder", shape.pose.matrix, (radius, radius, half - radius)
    for side in (-1, 1):
        yield "sphere", shape.pose.matrix @ Pose((0, 0, side * (half - radius))).matrix, (radius,) * 3
