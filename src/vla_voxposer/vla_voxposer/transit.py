"""A free move from one pose to another, as tool poses that the arm can take and that hit nothing."""

import numpy as np

from vla_core.distance import Solids
from vla_core.geometry import Array
from vla_core.spec import RobotSpec
from vla_voxposer.maps import value_maps
from vla_voxposer.path import cheapest_path
from vla_voxposer.poses import posed

CAUTIONS = (12.0, 100.0)
GAP = 0.004  # m
MAX_JOINT_STEP = 0.6  # rad between neighbouring poses; more is a flip of posture
MIN_POSES = 12


def plan_transit(
    spec: RobotSpec, solids: Solids, body: Array, joints: Array, goal: Array, goal_joints: Array
) -> Array | None:
    """Poses (n, 4, 4) from the one at `joints` to `goal`, for a cloud `body` in the tool frame."""
    chain = spec.chain
    start = chain.forward(joints)
    swept = chain.forward(np.linspace(joints, goal_joints, 3))[:, :3, :3]
    maps = value_maps(spec, start[:3, 3], goal[:3, 3], solids, (body @ np.swapaxes(swept, 1, 2)).reshape(-1, 3))
    # A body that starts close to something may leave.
    needed = min(GAP, float(solids.clearance(body, start)) - 1e-3)
    for caution in CAUTIONS:
        path = cheapest_path(maps, start[:3, 3], goal[:3, 3], caution)
        positions = _resample(path, max(len(path), MIN_POSES))
        # The joints move evenly, but for the least change that keeps the tool on the path. Asking for
        # orientations as well would spin the wrist wherever it passes through straight.
        even = np.linspace(joints, goal_joints, len(positions))
        solved = chain.inverse(posed(positions, np.eye(3)), even, iterations=12, turn_weight=0.0)
        poses = np.concatenate([chain.forward(solved[:-1]), goal[None]])
        between = chain.forward((solved[1:] + solved[:-1]) / 2)
        if (
            np.abs(np.diff(solved, axis=0)).max() < MAX_JOINT_STEP
            and spec.workspace.contains(poses[1:, :3, 3]).all()
            and solids.clearance(body, np.concatenate([poses[1:-1], between])).min() > needed
        ):
            return poses[1:]
    return None


def _resample(path: Array, count: int) -> Array:
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    return np.column_stack([np.interp(np.linspace(0, along[-1], count), along, axis) for axis in path.T])
