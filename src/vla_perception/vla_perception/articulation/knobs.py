"""Knob detection: a grip across a round base, on a housing or right beside a flat one.

A knob turns about the normal of the surface that it stands on. It is taken to be off when its grip is in line with
the housing, and to turn on anticlockwise until it is seen to turn the other way.
"""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import Articulation, SceneObject, Shape
from vla_perception.articulation.handles import in_frame, protrusions
from vla_perception.articulation.housings import Face, box, extent, turned
from vla_perception.articulation.parts import PartModel
from vla_perception.segmentation.point_cloud import MIN_CLUSTER_POINTS, PointCloud

POSITION_UNCERTAINTY_RAD = 0.25
USUAL_TRAVEL_RAD = float(np.radians(135))
ON_FACE = Pose.of((0, 0, 0), np.array([[0, 0, 1.0], [0, -1, 0], [1, 0, 0]]))  # z out of a face, and x up


@dataclass(frozen=True)
class KnobThresholds:
    """The proportions of a knob, and where one is sought."""

    over_top_m: float = 0.012  # by which a grip rises over the housing's top, at least
    max_gap_m: float = 0.045  # from a flat housing to the base
    min_diameter_m: float = 0.025
    max_diameter_m: float = 0.12
    max_on_face_m: float = 0.07  # across a knob on an upright face; a longer thing is a handle
    max_height_m: float = 0.08
    grip_from_share: float = 0.7  # of its height, over which there is only the grip
    min_grip_elongation: float = 1.5
    base_ring: tuple[float, float] = (0.5, 0.9)  # in half lengths of the grip, from the axis
    outer_ring: tuple[float, float] = (1.5, 2.0)
    beside_cosine: float = 0.75  # between the way to a point and the grip's normal, for it to lie beside the grip
    min_ring_points: int = 8
    min_base_height_m: float = 0.005  # over what is round it


KNOB_THRESHOLDS = KnobThresholds()


def knobs_on_top(face: Face, cloud: PointCloud) -> list[PartModel]:
    """Those that stand upright: on the housing, or on the table beside it. The cloud includes the table."""
    limits = KNOB_THRESHOLDS
    centre = face.frame @ Pose((-face.depth / 2, 0.0, 0.0))
    cloud = in_frame(cloud, centre)
    half_size = np.array([face.depth, face.width]) / 2
    knobs = []
    for cluster in cloud[cloud.points[:, 2] > face.height + limits.over_top_m].clusters():
        low, high = extent(cluster.points[:, :2])
        past_edges = np.abs(low + high) / 2 - half_size
        if past_edges.max() - (high - low).max() / 2 > limits.max_gap_m:
            continue
        surface_z = 0.0 if past_edges.max() > 0 else face.height
        surface = turned(np.pi / 2 * past_edges.argmax()).moved((0, 0, surface_z))  # x towards the nearest edge
        if knob := _fit_knob(surface.local(cluster.points), surface.local(cloud.points), centre @ surface):
            knobs.append(knob)
    return knobs


def knobs_on_face(face: Face, cloud: PointCloud) -> list[PartModel]:
    cloud = in_frame(cloud, face.frame)
    clusters = protrusions(cloud, (-face.width / 2, face.width / 2), (0.0, face.height))
    clusters = [each for each in clusters if np.ptp(each.points, axis=0).max() < KNOB_THRESHOLDS.max_on_face_m]
    around = ON_FACE.local(cloud.points)
    knobs = (_fit_knob(ON_FACE.local(cluster.points), around, face.frame @ ON_FACE) for cluster in clusters)
    return [knob for knob in knobs if knob]


def _fit_knob(raised: Array, around: Array, surface: Pose) -> PartModel | None:
    """The points are in the frame of the surface: z out of it, and x along the grip of a knob that is off."""
    limits = KNOB_THRESHOLDS
    height = float(np.quantile(raised[:, 2], 0.9))
    grip_points = raised[raised[:, 2] > limits.grip_from_share * height]
    if height > limits.max_height_m or len(grip_points) < MIN_CLUSTER_POINTS:
        return None
    frame, length, width = fit_grip(grip_points)
    if not max(limits.min_diameter_m, limits.min_grip_elongation * width) < length < limits.max_diameter_m:
        return None
    base_height = _base_height(frame.local(around), length / 2, height)
    if base_height is None:
        return None

    base = Shape("cylinder", Pose((0, 0, base_height / 2)), vector3((length / 2, length / 2, base_height / 2)))
    grip = box((-length / 2, length / 2), (-width / 2, width / 2), (base_height, height))
    pose = surface @ frame
    angle = heading_of(frame)
    position = angle if abs(angle) > POSITION_UNCERTAINTY_RAD else 0.0
    axis = vector3(np.copysign(1.0, position) * surface.rotation[:, 2])
    joint = Articulation("hinge", axis, pose.xyz, abs(position), 0.0, USUAL_TRAVEL_RAD, POSITION_UNCERTAINTY_RAD)
    return PartModel(SceneObject("", "knob", False, pose, (grip, base), joint=joint), (grip,))


def _base_height(points: Array, radius: float, grip_height: float) -> float | None:
    """None unless a low step lies beside the grip, on each side that shows, and ends about where the grip does."""
    limits = KNOB_THRESHOLDS
    distances = np.linalg.norm(points[:, :2], axis=1)

    def ring_heights(ring: tuple[float, float]) -> list[float]:
        in_ring = (distances > ring[0] * radius) & (distances < ring[1] * radius)
        sides = (points[in_ring & (side * points[:, 1] > limits.beside_cosine * distances), 2] for side in (-1, 1))
        return [float(np.median(heights)) for heights in sides if len(heights) >= limits.min_ring_points]

    base = ring_heights(limits.base_ring)
    outer = ring_heights(limits.outer_ring)
    if not base or not outer:
        return None
    is_step = min(base) > max(min(outer), 0.0) + limits.min_base_height_m
    return min(base) if is_step and min(base) < grip_height / 2 else None


def fit_grip(points: Array) -> tuple[Pose, float, float]:
    """The frame, length and width of the narrowest strip that holds the points, within a quarter turn of x."""
    angles = np.radians(np.arange(-90, 90, 1.0))
    low, high = np.quantile(points[:, :2] @ np.array([-np.sin(angles), np.cos(angles)]), (0.05, 0.95), axis=0)
    axes = turned(angles[np.argmin(high - low)])
    low, high = extent(axes.local(points)[:, :2])
    length, width = (high - low).tolist()
    return axes @ Pose(vector3((*(low + high) / 2, 0.0))), length, width


def heading_of(frame: Pose) -> float:
    return float(np.arctan2(frame.rotation[1, 0], frame.rotation[0, 0]))
