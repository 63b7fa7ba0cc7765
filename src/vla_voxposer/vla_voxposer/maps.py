"""Value maps: voxel grids that say where the tool should go and where it should not."""

from dataclasses import dataclass

import numpy as np

from vla_core.distance import Solids
from vla_core.geometry import Array
from vla_core.spec import RobotSpec

VOXEL = 0.02  # m
DETOUR = np.array([0.14, 0.14, 0.24])  # m that a path may stray from the box round its ends
WARY = 0.04  # m of clearance below which avoidance starts to rise


@dataclass(frozen=True, eq=False)
class ValueMaps:
    origin: Array  # the centre of voxel (0, 0, 0)
    affordance: Array  # m to the goal
    avoidance: Array  # 0 where the tool is safe, about 1 where something touches, more beyond

    def voxel(self, position: Array) -> np.ndarray:
        index = np.round((position - self.origin) / VOXEL).astype(int)
        return np.asarray(np.clip(index, 0, np.array(self.affordance.shape) - 1))


def value_maps(spec: RobotSpec, start: Array, goal: Array, solids: Solids, body: Array) -> ValueMaps:
    """`body` (n, 3) is all that moves with the tool, as offsets from it along the world's axes."""
    low = np.maximum(np.minimum(start, goal) - DETOUR * (1, 1, 0), np.add(spec.workspace.low, VOXEL / 2))
    high = np.minimum(np.maximum(start, goal) + DETOUR, np.subtract(spec.workspace.high, VOXEL / 2))
    shape = np.maximum((high - low) // VOXEL + 1, 1).astype(int)
    centres = _centres(low, shape)

    # The clearance of the whole body with the tool in each voxel: the distance field, eroded by the body.
    offsets = np.unique(np.round(body / VOXEL).astype(int), axis=0)
    least = offsets.min(axis=0)
    field = solids.distance(_centres(low + least * VOXEL, shape + np.ptp(offsets, axis=0))).astype(np.float32)
    clearance = np.full(shape, WARY, np.float32)
    for x, y, z in offsets - least:
        np.minimum(clearance, field[x : x + shape[0], y : y + shape[1], z : z + shape[2]], out=clearance)

    # Swinging round the base, rather than cutting past it, keeps the arm from folding into itself.
    base = spec.chain.base.position[:2]
    keep_out = min(np.linalg.norm(start[:2] - base), np.linalg.norm(goal[:2] - base))
    cutting_in = np.maximum(0, 0.85 * keep_out - np.linalg.norm(centres[..., :2] - base, axis=-1))
    avoidance = (1 - clearance / WARY) ** 2 + (cutting_in / WARY) ** 2
    return ValueMaps(low, np.linalg.norm(centres - goal, axis=-1), avoidance)


def _centres(origin: Array, shape: np.ndarray) -> Array:
    return np.asarray(origin + VOXEL * np.moveaxis(np.indices(tuple(shape)), 0, -1))
