"""A MotionPlan message, as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vla_core.geometry import Array

# A gripper as line segments in the tool frame: two fingers, the palm and the wrist.
HAND = np.array([(0, -3, 1), (0, -3, -3), (0, 3, 1), (0, 3, -3), (0, -3, -3), (0, 3, -3), (0, 0, -3), (0, 0, -7)]) / 100


@dataclass(frozen=True, eq=False)
class MotionPlanArrays:
    purpose: str
    path: Array
    velocity: Array
    grasps: Array
    corners: Array  # (slice, 3, 3): the first cell, the step along a row, and the step down a column
    affordance: Array  # (slice, row, column)
    avoidance: Array

    @classmethod
    def of(cls, plan: Any) -> "MotionPlanArrays":
        shapes = {"path": (3,), "velocity": (), "grasps": (4, 4), "corners": (3, 3)}
        shapes |= dict.fromkeys(("affordance", "avoidance"), (plan.side, plan.side))
        return cls(
            plan.purpose, *(np.array(getattr(plan, name), float).reshape(-1, *shape) for name, shape in shapes.items())
        )

    @staticmethod
    def cells_of(corners: Array, side: int) -> Array:
        rows, columns = np.indices((side, side))
        return np.asarray(np.einsum("rck,ski->srci", np.dstack([np.ones_like(rows), columns, rows]), corners))

    @property
    def cells(self) -> Array:
        return self.cells_of(self.corners, self.avoidance.shape[1])

    def hands(self) -> Array:
        """For each grasp, the ends of the segments that draw it."""
        return HAND @ np.swapaxes(self.grasps[:, :3, :3], 1, 2) + self.grasps[:, None, :3, 3]
