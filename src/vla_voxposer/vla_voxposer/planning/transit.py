"""A free move from one pose to another, as tool poses that the arm can take and that hit nothing."""

from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array, Bounds, vector3
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.poses import UP, posed, shifted
from vla_voxposer.planning.value_maps import MotionConstraints, ValueMaps

TRIES = (
    (10.0, (0.0, 1.0)),
    (40.0, (0.2, 0.75)),
    (40.0, (0.0, 0.35)),
    (40.0, (0.65, 1.0)),
)  # caution, and where to turn
GAP = 0.008  # m
MAX_JOINT_STEP = 0.6  # rad between neighbouring poses; more is a flip of posture
SAMPLE, TURN_SAMPLE = 0.015, 0.12  # m and rad between poses
RISES = (0.08, 0.16)  # m, to a place to turn in


@dataclass(frozen=True, eq=False)
class Route:
    poses: Array  # without the start
    speeds: Array
    maps: ValueMaps
    joints: Array  # at the end


def plan_transit(
    space: PlanningScene, body: Array, joints: Array, goal: Array, goal_joints: Array, manner: MotionConstraints
) -> Route | None:
    """From the pose at `joints` to `goal`, for a cloud `body` in the tool frame."""
    if direct := _leg(space, body, joints, goal, goal_joints, manner, TRIES):
        return direct
    # Where there is no room to turn on the way, it goes up first.
    start, middle = space.spec.chain.forward(np.array([joints, (joints + goal_joints) / 2]))
    ends = ((middle, (joints + goal_joints) / 2), (start, joints), (goal, goal_joints))
    for via, seed in ((shifted(pose, rise * UP), seed) for rise in RISES for pose, seed in ends):
        solved = space.spec.chain.inverse(via, seed)
        if not (space.attains(solved, via) and space.solids.clearance(body, via) > 2 * GAP):
            continue
        if (up := _leg(space, body, joints, via, solved, manner, TRIES[1:2])) and (
            down := _leg(space, body, solved, goal, goal_joints, manner, TRIES[1:3])
        ):
            return Route(
                np.concatenate([up.poses, down.poses]), np.append(up.speeds, down.speeds), down.maps, down.joints
            )
    return None


def _leg(
    space: PlanningScene,
    body: Array,
    joints: Array,
    goal: Array,
    goal_joints: Array,
    manner: MotionConstraints,
    tries: tuple[tuple[float, tuple[float, float]], ...],
) -> Route | None:
    chain, workspace = space.spec.chain, space.spec.workspace
    start, rotations = chain.forward(joints), chain.forward(np.linspace(joints, goal_joints, 17))[:, :3, :3]
    bounds = Bounds(vector3(np.add(workspace.low, 0.01)), vector3(np.subtract(workspace.high, 0.01)))
    # A body that starts or ends close to something may come as close.
    needed = min(GAP, 0.8 * space.solids.clearance(body, np.array([start, goal]), -0.02).min() - 5e-4)
    arm_needed = min(0.0, space.arm_clearance(np.array([joints, goal_joints])).min() - 0.002)
    for caution, turning in tries:
        ends = start[:3, 3], goal[:3, 3]
        maps = ValueMaps(bounds, *ends, space.solids, body, rotations, turning, chain.base.xyz, manner)
        if (path := cheapest_path(maps, caution)) is None:
            continue
        positions, turned = _resample(maps, path, np.abs(goal_joints - joints).max())
        even = joints + turned[:, None] * (goal_joints - joints)
        # Where asking for orientations would spin the wrist, as it passes through straight, only the path is kept.
        for turn_weight in (0.05, 0.0):
            targets = posed(positions, chain.forward(even)[:, :3, :3])
            solved = chain.inverse(targets, even, iterations=12, turn_weight=turn_weight)
            solved[0], solved[-1] = joints, goal_joints
            poses = np.concatenate([chain.forward(solved[:-1]), goal[None]])
            if np.abs(np.diff(solved, axis=0)).max() > MAX_JOINT_STEP / (2 if turn_weight else 1):
                continue
            between = chain.forward((solved[1:] + solved[:-1]) / 2)
            room = np.minimum(*space.solids.clearance(body, np.array([poses[1:], between]), needed))
            if (
                room.min() > needed
                and space.arm_clearance(solved).min() > arm_needed
                and workspace.contains(poses[1:, :3, 3]).all()
                and not any(_enters(zone.depth(poses[:, :3, 3])) for zone in manner.avoidance)
            ):
                speeds = maps.velocity(poses[1:, :3, 3], room)
                if chain.rest:  # an arm that is steered by its tool alone must not overshoot into a limit
                    margins = np.minimum(solved - chain.lower, chain.upper - solved).min(axis=1)[1:]
                    speeds *= np.clip(margins / 0.4, 0.45, 1)
                return Route(
                    poses[1:], np.maximum(speeds, 0.4 * maps.velocity(poses[1:, :3, 3], room + 1)), maps, goal_joints
                )
    return None


def _enters(depths: Array) -> bool:
    return bool(depths.max() > max(0, depths[0], depths[-1]) + 0.01)


def _resample(maps: ValueMaps, path: Array, turn: float) -> tuple[Array, Array]:
    """Positions, and the share of the turn at each, in steps that are small in both."""
    fine = np.column_stack([np.interp(np.arange(0, len(path) - 0.9, 0.125), range(len(path)), axis) for axis in path.T])
    turned = np.maximum.accumulate(maps.progress(fine))
    turned[0], turned[-1] = 0.0, 1.0
    steps = np.maximum(np.linalg.norm(np.diff(fine, axis=0), axis=1) / SAMPLE, np.diff(turned) * turn / TURN_SAMPLE)
    along = np.append(0, np.cumsum(steps + 1e-6))
    chosen = np.linspace(0, along[-1], max(3, int(along[-1]) + 2))
    *axes, shares = (np.interp(chosen, along, values) for values in (*fine.T, turned))
    return np.column_stack(axes), shares
