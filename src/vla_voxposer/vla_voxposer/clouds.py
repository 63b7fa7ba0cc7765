"""The hand and its load as points on their surfaces, in the tool frame, for collision checks."""

from functools import lru_cache

import numpy as np

from vla_core.distance import Solids
from vla_core.geometry import Array, Bounds, Pose
from vla_core.scene import SceneObject
from vla_core.spec import GripperSpec

SPACING = 0.008  # m; with the planners' margins, no wall fits between two points


def lattice(bounds: Bounds, spacing: float) -> Array:
    counts = np.ceil(bounds.size / spacing).astype(int) + 1
    axes = [np.linspace(*line) for line in zip(bounds.low, bounds.high, counts, strict=True)]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)


def box_surface(bounds: Bounds, spacing: float) -> Array:
    points = lattice(bounds, spacing)
    return points[~bounds.contains(points, margin=-1e-6)]


@lru_cache(maxsize=32)
def hand_cloud(gripper: GripperSpec, opening: float) -> Array:
    finger = box_surface(gripper.finger, SPACING) + np.array([0, opening / 2, 0])
    return np.vstack([finger, finger * (1, -1, 1), *(box_surface(part, 1.5 * SPACING) for part in gripper.body)])


def load_cloud(item: SceneObject, tool: Pose) -> Array:
    """Points of the object's bounding box, in its own frame, pulled onto its surface."""
    solids = Solids([item])
    points = item.pose.apply(box_surface(Bounds.around(item.pose.local(item.outline)), SPACING))
    for _ in range(2):
        points = points - solids.distance(points)[:, None] * solids.normal(points)
    return tool.local(points)
