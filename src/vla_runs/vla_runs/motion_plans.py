"""Recorded motion plans, as arrays for drawing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vla_core.geometry import Array

# A gripper as pairs of segment ends in the tool frame: two fingers, the palm and the wrist. Written in cm.
GRIPPER_SEGMENTS_M = (
    np.array([(0, -3, 1), (0, -3, -3), (0, 3, 1), (0, 3, -3), (0, -3, -3), (0, 3, -3), (0, 0, -3), (0, 0, -7)]) / 100
)


@dataclass(frozen=True, eq=False)
class MotionPlanArrays:
    """A MotionPlan message: the path, the grasp poses, and square slices through the value maps."""

    purpose: str
    path: Array
    velocity: Array
    grasps: Array
    corners: Array  # (slice, 3, 3): the first cell, the step along a row, and the step down a column
    affordance: Array  # (slice, row, column)
    avoidance: Array

    @classmethod
    def of(cls, plan: Any) -> "MotionPlanArrays":
        return cls(
            plan.purpose,
            path=np.array(plan.path, float).reshape(-1, 3),
            velocity=np.array(plan.velocity, float).reshape(-1),
            grasps=np.array(plan.grasps, float).reshape(-1, 4, 4),
            corners=np.array(plan.corners, float).reshape(-1, 3, 3),
            affordance=np.array(plan.affordance, float).reshape(-1, plan.side, plan.side),
            avoidance=np.array(plan.avoidance, float).reshape(-1, plan.side, plan.side),
        )

    @staticmethod
    def cells_of(corners: Array, side: int) -> Array:
        """The world position of each cell, with shape (slice, row, column, 3)."""
        rows, columns = np.indices((side, side))
        return np.asarray(np.einsum("rck,ski->srci", np.dstack([np.ones_like(rows), columns, rows]), corners))

    @property
    def cells(self) -> Array:
        return self.cells_of(self.corners, self.avoidance.shape[1])

    def hands(self) -> Array:
        """For each grasp, the ends of the gripper's segments in the world frame."""
        return GRIPPER_SEGMENTS_M @ np.swapaxes(self.grasps[:, :3, :3], 1, 2) + self.grasps[:, None, :3, 3]
