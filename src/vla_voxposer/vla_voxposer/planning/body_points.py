"""Surface point clouds of the hand and of objects, for collision checks and contact sampling."""

from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Array, Bounds, Pose
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.kernels import POINTS_PER_SPHERE
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import GripperSpec

BODY_POINT_SPACING_M = 0.008  # with the planners' margins, no wall fits between two points
FINGER_SPACING_M = 0.75 * BODY_POINT_SPACING_M
PALM_SPACING_M = 1.4 * BODY_POINT_SPACING_M
MERGE_CELL_M = 0.6 * BODY_POINT_SPACING_M  # an object's points are thinned to one in each cube of this size
ON_SURFACE_M = 1e-3
PROJECTION_STEPS = 3
MAX_SAMPLES_PER_SIDE = 9  # of a face
EXPOSURE_PROBE_M = 0.004  # a point is exposed if, this far along its normal, half as much room is left


def box_surface(bounds: Bounds, spacing: float) -> Array:
    """A grid of points on the faces of a box, no further apart than `spacing`."""
    counts = np.ceil(bounds.size / spacing).astype(int) + 1
    axes = [np.linspace(*line) for line in zip(bounds.low, bounds.high, counts, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    return points[~bounds.contains(points, margin=-1e-6)]


@lru_cache(maxsize=32)
def fingers_cloud(gripper: GripperSpec, opening: float) -> Array:
    """Both fingers, in the tool frame."""
    closed = np.vstack([box_surface(part, FINGER_SPACING_M) for part in (gripper.finger, *gripper.knuckles)])
    finger = _sort_for_culling(closed + np.array([0, opening / 2, 0]))
    return np.vstack([finger, finger * (1, -1, 1)])


@lru_cache(maxsize=32)
def hand_cloud(gripper: GripperSpec, opening: float) -> Array:
    """The fingers, the palm and the wrist, in the tool frame."""
    body = np.vstack([box_surface(part, PALM_SPACING_M) for part in gripper.body])
    neighbours = body[:, None] + ON_SURFACE_M * np.vstack([np.eye(3), -np.eye(3)])
    buried = np.any([part.contains(neighbours) for part in gripper.body], axis=0).all(axis=1)
    return np.vstack([fingers_cloud(gripper, opening), _sort_for_culling(body[~buried])])


@lru_cache(maxsize=64)
def object_cloud(shapes: tuple[Shape, ...]) -> Array:
    """In the object's frame: points of its bounding box projected onto its surface, and its shapes' corners."""
    item = _at_origin(shapes)
    solids = Solids([item])
    projected = _project_onto(solids, box_surface(item.bounds, BODY_POINT_SPACING_M))
    points = np.vstack([item.outline, projected])
    points = points[np.abs(solids.distance(points)) < ON_SURFACE_M]
    _, kept = np.unique(np.round(points / MERGE_CELL_M), axis=0, return_index=True)
    return _sort_for_culling(points[kept])


def load_cloud(item: SceneObject, tool: Pose) -> Array:
    """An object that the hand carries, in the tool frame."""
    return (tool.inverse() @ item.pose).apply(object_cloud(item.shapes))


@lru_cache(maxsize=64)
def face_samples(shapes: tuple[Shape, ...]) -> tuple[Array, Array]:
    """Exposed points on every face of every shape, however small, and their normals. In the object's frame."""
    points_by_shape = []
    normals_by_shape = []
    for shape in shapes:
        solid = Solids([_at_origin((shape,))])
        on_shape = _project_onto(solid, shape.pose.apply(_face_grids(np.array(shape.half_size))))
        points_by_shape.append(on_shape)
        normals_by_shape.append(solid.normal(on_shape))
    points = np.vstack(points_by_shape)
    normals = np.vstack(normals_by_shape)
    exposed = Solids([_at_origin(shapes)]).distance(points + EXPOSURE_PROBE_M * normals) > EXPOSURE_PROBE_M / 2
    return points[exposed], normals[exposed]


def _face_grids(half_size: Array) -> Array:
    """Points on the six faces of a box. Each row has an odd count, so that one point is in the middle."""
    counts = np.clip(2 * (half_size // BODY_POINT_SPACING_M) + 1, 1, MAX_SAMPLES_PER_SIDE).astype(int)
    rows = [half * (2 * np.arange(count) + 1 - count) / count for half, count in zip(half_size, counts, strict=True)]
    grids = []
    for axis in range(3):
        coordinates = list(rows)
        coordinates[axis] = half_size[axis] * np.array([-1, 1])
        grids.append(np.stack(np.meshgrid(*coordinates), axis=-1).reshape(-1, 3))
    return np.vstack(grids)


def _at_origin(shapes: tuple[Shape, ...]) -> SceneObject:
    return SceneObject("", "", True, Pose(), shapes)


def _project_onto(solids: Solids, points: Array) -> Array:
    for _ in range(PROJECTION_STEPS):
        points = points - solids.distance(points)[:, None] * solids.normal(points)
    return points


def _sort_for_culling(points: Array) -> Array:
    """Order and pad the points so that each block that the distance kernels cull together is compact."""
    ordered = points[KDTree(points, leafsize=POINTS_PER_SPHERE // 2).indices]
    padding = np.repeat(ordered[-1:], -len(ordered) % POINTS_PER_SPHERE, axis=0)
    return np.vstack([ordered, padding])
