"""The hand and its load as points on their surfaces, for collision checks."""

from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from vla_core.geometry import Array, Bounds, Pose
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.kernels import RUN
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import GripperSpec

SPACING = 0.008  # m; with the planners' margins, no wall fits between two points
MOST_SAMPLES = 9  # along one side of a face


def box_surface(bounds: Bounds, spacing: float) -> Array:
    counts = np.ceil(bounds.size / spacing).astype(int) + 1
    axes = [np.linspace(*line) for line in zip(bounds.low, bounds.high, counts, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    return points[~bounds.contains(points, margin=-1e-6)]


@lru_cache(maxsize=32)
def fingers_cloud(gripper: GripperSpec, opening: float) -> Array:
    finger = np.vstack([box_surface(part, 0.75 * SPACING) for part in (gripper.finger, *gripper.knuckles)])
    finger = _in_runs(finger + np.array([0, opening / 2, 0]))
    return np.vstack([finger, finger * (1, -1, 1)])


@lru_cache(maxsize=32)
def hand_cloud(gripper: GripperSpec, opening: float) -> Array:
    """In the tool frame."""
    body = np.vstack([box_surface(part, 1.4 * SPACING) for part in gripper.body])
    around = body[:, None] + 1e-3 * np.vstack([np.eye(3), -np.eye(3)])
    buried = np.any([part.contains(around) for part in gripper.body], axis=0).all(axis=1)
    return np.vstack([fingers_cloud(gripper, opening), _in_runs(body[~buried])])


@lru_cache(maxsize=64)
def object_cloud(shapes: tuple[Shape, ...]) -> Array:
    """In the object's frame: points of its bounding box pulled onto its surface, and its shapes' corners."""
    item = SceneObject("", "", True, Pose(), shapes)
    solids = Solids([item])
    points = _onto(solids, box_surface(item.bounds, SPACING))
    points = np.vstack([item.outline, points])
    points = points[np.abs(solids.distance(points)) < 1e-3]
    _, kept = np.unique(np.round(points / (0.6 * SPACING)), axis=0, return_index=True)
    return _in_runs(points[kept])


def load_cloud(item: SceneObject, tool: Pose) -> Array:
    """In the tool frame."""
    return (tool.inverse() @ item.pose).apply(object_cloud(item.shapes))


@lru_cache(maxsize=64)
def faces(shapes: tuple[Shape, ...]) -> tuple[Array, Array]:
    """Points in the open on every face of every shape, however small, and their normals. In the object's frame."""
    points, normals = [], []
    for shape in shapes:
        half = np.array(shape.half_size)
        counts = np.clip(2 * (half // SPACING) + 1, 1, MOST_SAMPLES).astype(int)  # odd, so that one is in the middle
        lines = [size * (2 * np.arange(count) + 1 - count) / count for size, count in zip(half, counts, strict=True)]
        grids = (
            np.meshgrid(*(half[a] * np.array([-1, 1]) if a == axis else lines[a] for a in range(3)))
            for axis in range(3)
        )
        own = Solids([SceneObject("", "", True, Pose(), (shape,))])
        on_shape = _onto(own, shape.pose.apply(np.vstack([np.stack(grid, axis=-1).reshape(-1, 3) for grid in grids])))
        points.append(on_shape)
        normals.append(own.normal(on_shape))
    every, outward = np.vstack(points), np.vstack(normals)
    exposed = Solids([SceneObject("", "", True, Pose(), shapes)]).distance(every + 0.004 * outward) > 0.002
    return every[exposed], outward[exposed]


def _onto(solids: Solids, points: Array) -> Array:
    for _ in range(3):
        points = points - solids.distance(points)[:, None] * solids.normal(points)
    return points


def _in_runs(points: Array) -> Array:
    """Ordered so that each run lies close together."""
    ordered = points[KDTree(points, leafsize=RUN // 2).indices]
    return np.vstack([ordered, np.repeat(ordered[-1:], -len(ordered) % RUN, axis=0)])
