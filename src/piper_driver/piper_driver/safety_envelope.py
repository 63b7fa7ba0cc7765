"""Safety envelope: the arm stays inside its workspace, over the table, and free of self-collision."""

import math

import numpy as np

from piper_driver.cell import CellLimits
from vla_core.control.guard import WORKSPACE_SLACK_M
from vla_core.geometry import Array, Bounds, Pose, Vector3, vector3
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_description import piper

ENVELOPE_VIOLATIONS = ("leaves the workspace", "goes into the table", "makes the arm hit itself")
TABLE_PENETRATION_M = 0.003  # fingertips that take a pen must come nearer to the table than any calibration is true
SELF_CLEARANCE_M = 0.008  # between the hand or the wrist and the base or the upper arm
MARGIN_TOLERANCE_M = 5e-4  # by which a margin that is negative already may shrink further
SWEEP_SPACING_M = 0.04  # between the copies of a finger that reach to an offset tool point
SURFACE_SPACING_M = 0.02  # between the outlines that are sampled along a link
SURFACE_VOXEL_M = 0.006  # one sampled point is kept in each
TRUNK_LINK_COUNT = 3  # the links, from the base on, that can be hit
FIRST_WRIST_LINK = 4  # the first link that can hit them
FIRST_SAMPLED_LINK = 2  # the upper arm


class SafetyEnvelope:
    """Gives the distances by which a posture keeps each of the envelope's three rules."""

    def __init__(self, limits: CellLimits, tool_offset: Vector3 = piper.NO_TOOL_OFFSET) -> None:
        """The fingers are taken to reach from their stock place to the `tool_offset`."""
        self._tool_offset = np.array(tool_offset)
        self._table_height = limits.table
        self._workspace = Bounds(*limits.workspace)
        shapes = [tuple(part.shape for part in link.parts if part.solid) for link in piper.LINKS]
        self._trunk = [Solids([SceneObject("", "", False, Pose(), link)]) for link in shapes[:TRUNK_LINK_COUNT]]
        # In the frames of joints 2 to 6. The gripper's base is fixed to the last.
        self._link_points = [_sample_surface(link) for link in (*shapes[FIRST_SAMPLED_LINK:6], shapes[6] + shapes[7])]
        self._finger_points = [
            _swept(finger.origin.apply(_sample_surface(finger_shapes)), self._tool_offset)
            for finger, finger_shapes in zip(piper.LINKS[8:], shapes[8:], strict=True)
        ]

    @classmethod
    def of(cls, spec: RobotSpec) -> "SafetyEnvelope":
        """The one that the driver of the Piper with this spec enforces."""
        limits = CellLimits(table=spec.table or 0.0, workspace=(spec.workspace.low, spec.workspace.high))
        return cls(limits, vector3(spec.chain.tool.position - piper.TOOL.position))

    def surface_points(self, frames: Array, width: float) -> list[Array]:
        """In the base's frame, for each link from the upper arm on. The last link includes the fingers."""
        fingers = [
            points + np.array([0, side * width / 2, 0])
            for points, side in zip(self._finger_points, (-1, 1), strict=True)
        ]
        local = [*self._link_points[:-1], np.vstack([self._link_points[-1], *fingers])]
        return [points @ frame[:3, :3].T + frame[:3, 3] for points, frame in zip(local, frames[1:], strict=False)]

    def margins(self, target: Array) -> Array:
        """In metres, negative for each of ENVELOPE_VIOLATIONS that holds. `target` is six angles and a width."""
        frames = piper.CHAIN.link_frames(target[:6])
        links = self.surface_points(frames, float(target[6]))
        tool = frames[-1, :3, 3] + frames[-1, :3, :3] @ self._tool_offset
        tool_inside = (self._workspace.size / 2 - np.abs(tool - self._workspace.centre)).min()
        lowest = min(points[:, 2].min() for points in links)
        hand = np.vstack(links[FIRST_WRIST_LINK - FIRST_SAMPLED_LINK :])
        distances = [
            solids.distance((hand - frame[:3, 3]) @ frame[:3, :3])
            for solids, frame in zip(self._trunk, (np.eye(4), *frames), strict=False)
        ]
        workspace_margin = tool_inside + 2 * WORKSPACE_SLACK_M
        table_margin = lowest - self._table_height + TABLE_PENETRATION_M
        self_collision_margin = _margin(np.min(distances, axis=0) - SELF_CLEARANCE_M)
        return np.array([workspace_margin, table_margin, self_collision_margin])


def least_allowed(margins: Array) -> Array:
    """Zero where the arm is inside the envelope, and a little under the present margin where it is outside."""
    return np.minimum(margins - MARGIN_TOLERANCE_M, 0)


def _swept(points: Array, offset: Array) -> Array:
    """The points, and copies of them on the way along `offset`."""
    copies = 1 + math.ceil(np.linalg.norm(offset) / SWEEP_SPACING_M)
    return np.vstack([points + shift for shift in np.linspace(np.zeros(3), offset, copies)])


def _margin(clearances: Array) -> float:
    """The least of the points' clearances; or, where some are negative, minus the norm of those.

    The deepest point alone gives no way out: as one point leaves a link, the next goes in.
    """
    if clearances.min() >= 0:
        return float(clearances.min())
    return -float(np.linalg.norm(np.minimum(clearances, 0)))


def _sample_surface(shapes: tuple[Shape, ...]) -> Array:
    """Each shape's outline, repeated along its longest side."""
    points = []
    for shape in shapes:
        outline = shape.pose.local(shape.outline())
        axis = int(np.argmax(shape.half_size))
        for share in np.linspace(1, 0, int(shape.half_size[axis] / SURFACE_SPACING_M) + 1):
            points.append(shape.pose.apply(outline * np.where(np.arange(3) == axis, share, 1)))
    all_points = np.vstack(points)
    _, first_in_voxel = np.unique((all_points / SURFACE_VOXEL_M).round(), axis=0, return_index=True)
    return all_points[first_in_voxel]
