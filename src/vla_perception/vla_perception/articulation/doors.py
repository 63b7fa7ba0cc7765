"""Door detection: a panel on an upright hinge at one side of a housing's face, shut or open, and the cavity behind it.

Points are in the face's frame. `side` is 1 for a hinge at the face's +y edge, and -1 for one at the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import siegelslopes

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import Articulation, SceneObject, Shape
from vla_perception.articulation.handles import Handle, find_handles, in_frame
from vla_perception.articulation.housings import Face, box, extent, hollow_housing, turned
from vla_perception.articulation.parts import FurnitureModel, PartModel
from vla_perception.segmentation.depth_views import DepthView, in_free_space
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud

POSITION_UNCERTAINTY_RAD = 0.06


@dataclass(frozen=True)
class DoorPriors:
    """What is assumed of the parts of a door and its cavity that do not show."""

    thickness_m: float = 0.02
    wall_m: float = 0.025  # round the cavity
    cavity_depth_ratio: float = 0.75  # to its width
    lintel_m: float = 0.018  # over it
    past_handle_m: float = 0.025  # from a shut door's handle to its free edge
    foot_gap_m: float = 0.01  # under a shut door
    swing_rad: float = 2.0


@dataclass(frozen=True)
class DoorThresholds:
    """How a door is told from other things before a face."""

    min_handle_offset_share: float = 0.1  # of the housing's width, from its middle
    angles_deg: tuple[int, ...] = tuple(range(12, 169, 3))  # at which an open door is sought
    top_band_m: float = 0.025  # under the housing's top, in which the door's top edge lies
    max_thickness_m: float = 0.045
    min_thickness_m: float = 0.008
    strip_m: float = 0.015  # along the door
    min_length_share: float = 0.4  # of the housing's width
    min_seen_share: float = 0.6  # of its top edge
    min_height_share: float = 0.6  # of its height
    min_recess_m: float = 0.015  # of a point behind the face, to be in the cavity
    min_open_share: float = 0.1  # of the face's middle, that the cameras see into
    max_hinge_shift_m: float = 0.05  # from where it was guessed to be while the door was shut


DOOR_PRIORS = DoorPriors()
DOOR_THRESHOLDS = DoorThresholds()


@dataclass(frozen=True)
class _Panel:
    """A door. Its frame is on the hinge at the table's height, and has the face's axes when it is shut."""

    side: int
    hinge: tuple[float, float]
    angle: float
    length: float
    thickness: float
    z: tuple[float, float]

    @property
    def frame(self) -> Pose:
        return turned(self.side * self.angle).moved((*self.hinge, 0.0))

    @property
    def y(self) -> tuple[float, float]:
        """Its ends, in its own frame."""
        return (-self.length, 0.0) if self.side > 0 else (0.0, self.length)


def fit_door(face: Face, cloud: PointCloud, views: Sequence[DepthView]) -> FurnitureModel | None:
    """None unless an upright handle shows on the face, or an open panel beside a cavity."""
    cloud = in_frame(cloud, face.frame)
    inside = _cavity_points(face, cloud.points)
    if _has_opening(face, views):
        panels = [panel for side in (-1, 1) if (panel := _open_panel(face, cloud.points, side))]
        if panels:
            panel = max(panels, key=lambda each: each.length)
            outer_face = panel.frame @ Pose((panel.thickness, 0.0, 0.0))
            handles = find_handles(in_frame(cloud, outer_face), panel.y, panel.z)
            grips = [shape for handle in handles for shape in handle.shapes(panel.thickness)]
            return _model(face, panel, grips, inside, _blocks_beside(face, panel, cloud.points))
    for handle in find_handles(cloud, (-face.width / 2, face.width / 2), (0.0, face.height)):
        if handle.upright and abs(handle.y) > DOOR_THRESHOLDS.min_handle_offset_share * face.width:
            return _shut_door(face, handle)
    return None


def refitted_door(shut: SceneObject, model: FurnitureModel) -> PartModel | None:
    """The model's door, with the handle that showed when it was shut. None if that is not the same door, open."""
    limits = DOOR_THRESHOLDS
    part = model.parts[0]
    door = part.item
    assert door.joint and shut.joint
    hinge_shift = np.linalg.norm(np.subtract(door.joint.anchor, shut.joint.anchor))
    thickening, lengthening, _ = 2 * np.subtract(door.shapes[0].half_size, shut.shapes[0].half_size)
    is_same = door.label == "door" and hinge_shift < limits.max_hinge_shift_m and lengthening < limits.strip_m
    if not is_same or not door.ajar:
        return None
    grips = [replace(shape, pose=shape.pose.moved((thickening, 0, 0))) for shape in shut.shapes[1:]]
    return PartModel(replace(door, shapes=(door.shapes[0], *grips)), (part.visible[0], *grips))


def _has_opening(face: Face, views: Sequence[DepthView]) -> bool:
    y, z = np.meshgrid(face.width * np.linspace(-0.3, 0.3, 9), face.height * np.linspace(0.25, 0.75, 5))
    probes = np.column_stack(np.broadcast_arrays(-DOOR_THRESHOLDS.min_recess_m, y.ravel(), z.ravel()))
    return bool(in_free_space(views, face.frame.apply(probes), 0.0).mean() > DOOR_THRESHOLDS.min_open_share)


def _cavity_points(face: Face, points: Array) -> Array:
    recess = DOOR_THRESHOLDS.min_recess_m
    x, y, z = points.T
    behind = (x < -recess) & (x > recess - face.seen_depth)
    return points[behind & (np.abs(y) < face.width / 2 - recess) & (z < face.height - recess)]


def _open_panel(face: Face, points: Array, side: int) -> _Panel | None:
    """A thin upright panel, as high as the housing, that runs out from that edge of the face."""
    limits = DOOR_THRESHOLDS
    corner = (0.0, side * face.width / 2)
    near = np.linalg.norm(points[:, :2] - corner, axis=1) < face.width + limits.strip_m
    points = points[near & (points[:, 0] > limits.min_recess_m)]
    top_edge = points[np.abs(points[:, 2] - face.height) < limits.top_band_m]

    def along_panel(angle: float, chosen: Array) -> Array:
        """Points as their offset out of the panel, their distance from the corner, and their height."""
        return turned(side * angle).moved((*corner, 0.0)).local(chosen) * (1, -side, 1)

    def on_line(angle: float) -> Array:
        local = along_panel(angle, top_edge)
        return local[(np.abs(local[:, 0]) < limits.max_thickness_m) & (local[:, 1] > 0)]

    def closeness(angle: float) -> float:
        return float(np.sum(limits.max_thickness_m - np.abs(on_line(angle)[:, 0])))

    angle = float(max(np.radians(limits.angles_deg), key=closeness))
    edge = on_line(angle)
    strips = (edge[:, 1] // limits.strip_m).astype(int)
    numbers = np.unique(strips)
    if len(numbers) * limits.strip_m < limits.min_length_share * face.width:
        return None
    inner, outer = np.transpose([extent(edge[strips == number, 0]) for number in numbers])
    slope, offset = siegelslopes(inner, (numbers + 0.5) * limits.strip_m)
    thickness = max(float(np.median(outer - inner)), limits.min_thickness_m)
    angle += float(np.arctan(slope))
    hinge = (turned(side * angle).moved((*corner, 0.0))).apply(np.array([offset, 0.0, 0.0]))

    local = along_panel(angle, points)
    in_panel = local[(np.abs(local[:, 0] - offset - thickness / 2) < thickness) & (local[:, 1] > 0)]
    low, high = extent(in_panel)
    top = min(float(high[2]), face.height)
    is_panel = thickness < limits.max_thickness_m and top - low[2] > limits.min_height_share * face.height
    is_whole = len(numbers) * limits.strip_m > limits.min_seen_share * high[1]
    if not (is_panel and is_whole and min(limits.angles_deg) < np.degrees(angle) < max(limits.angles_deg)):
        return None
    return _Panel(side, (0.0, float(hinge[1])), angle, float(high[1]), thickness, (float(low[2]), top))


def _shut_door(face: Face, handle: Handle) -> FurnitureModel:
    """It is hinged at the edge that is far from the handle, and the housing's own face lies behind it."""
    priors = DOOR_PRIORS
    side = -int(np.sign(handle.y))
    thickness = priors.thickness_m
    length = min(face.width, face.width / 2 + abs(handle.y) + priors.past_handle_m)
    hinge_y = side * face.width / 2
    z = (priors.foot_gap_m, face.height)
    panel = _Panel(side, (0.0, hinge_y), 0.0, length, thickness, z)
    frame = face.frame @ Pose((-thickness, 0.0, 0.0))
    behind = Face(frame, face.width, face.height, face.depth - thickness, face.seen_depth - thickness)
    grips = [replace(each, pose=each.pose.moved((0, -hinge_y, 0))) for each in handle.shapes(thickness)]
    beside = (hinge_y - side * length, -hinge_y)
    blocks = [box((0.0, thickness), beside, z)] if length < face.width else []
    return _model(behind, panel, grips, np.empty((0, 3)), blocks)


def _blocks_beside(face: Face, panel: _Panel, points: Array) -> list[Shape]:
    """What stands out from the face where the door does not cover it, such as a panel of controls."""
    limits = DOOR_THRESHOLDS
    x, y, z = points.T
    uncovered = (panel.side * (panel.hinge[1] - y) > panel.length) & (np.abs(y) < face.width / 2)
    at_top = np.abs(z - face.height) < limits.top_band_m
    block = points[uncovered & at_top & (x > limits.min_thickness_m) & (x < limits.max_thickness_m)]
    if len(block) < MIN_CLUSTER_POINTS:
        return []
    low, high = extent(block)
    return [box((0.0, high[0]), (low[1], high[1]), (0.0, face.height))]


def _model(face: Face, panel: _Panel, grips: list[Shape], inside: Array, blocks: list[Shape]) -> FurnitureModel:
    """The cavity lies behind the door, and is no deeper than is usual unless the housing was seen to be."""
    priors = DOOR_PRIORS
    y = panel.hinge[1] + np.array(panel.y) + (priors.wall_m, -priors.wall_m)
    y = np.clip(y, priors.wall_m - face.width / 2, face.width / 2 - priors.wall_m)
    floor = panel.z[0] + priors.wall_m
    clear_of_walls = inside[(inside[:, 1] > y[0] + priors.wall_m) & (inside[:, 1] < y[1] - priors.wall_m)]
    if len(clear_of_walls) >= MIN_CLUSTER_POINTS:
        floor = float(np.quantile(clear_of_walls[:, 2], 0.4))
    floor = float(np.clip(floor, DOOR_THRESHOLDS.min_thickness_m, face.height / 2))
    ceiling = face.height - priors.lintel_m
    cavity_depth = min(max(face.seen_depth, priors.cavity_depth_ratio * np.ptp(y)), face.depth - priors.wall_m)
    shapes = (*hollow_housing(face, y.tolist(), (floor, ceiling), cavity_depth), *blocks)

    pose = face.frame @ panel.frame
    swing = max(priors.swing_rad, panel.angle)
    axis = vector3((0, 0, panel.side))
    joint = Articulation("hinge", axis, pose.xyz, panel.angle, 0.0, swing, POSITION_UNCERTAINTY_RAD)
    board = box((0.0, panel.thickness), panel.y, panel.z)
    top_rail = box((0.0, panel.thickness), panel.y, (panel.z[1] - priors.wall_m, panel.z[1]))  # over any window
    door = SceneObject("", "door", False, pose, (board, *grips), joint=joint)
    return FurnitureModel(SceneObject("", "", False, face.frame, shapes), (PartModel(door, (top_rail, *grips)),))
