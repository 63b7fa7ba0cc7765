"""Where to let go: the hand and its load are lowered, in the mind, until something is about to touch."""

from dataclasses import dataclass

import numpy as np

from vla_core.distance import Solids
from vla_core.geometry import Array
from vla_core.scene import Scene, SceneObject
from vla_core.spec import RobotSpec
from vla_voxposer.poses import DOWNWARD, TURNS, UP, about, bearing, posed, reach, reach_nearby, shifted

OUTWARD_TILTS = np.radians(np.arange(0, 91, 15))
GAP = 0.006  # m left round the hand and the load
HOVER = 0.02  # m above the target and its contents, where the descent starts
ORIENTATIONS_TRIED = 10


@dataclass(frozen=True, eq=False)
class Release:
    above: Array
    pose: Array
    joints: Array  # at `above`


def plan_release(
    spec: RobotSpec, hand: Array, load: Array, joints: Array, relation: str, target: SceneObject, scene: Scene
) -> Release | None:
    """`hand` and `load` are clouds in the tool frame, `joints` hold the load now, and `scene` is without it."""
    held = spec.chain.forward(joints)[:3, :3]
    rotations = about("z", TURNS) @ held
    if relation == "in":  # a load may be tipped into a container, as a pen must be
        outward = about("z", float(bearing(spec, target.bounds.centre))) @ about("y", -OUTWARD_TILTS) @ DOWNWARD
        rotations = np.concatenate([rotations, (outward[:, None] @ about("z", TURNS)).reshape(-1, 3, 3)])
    turned = load @ np.swapaxes(rotations, 1, 2)
    low, high = turned.min(axis=1), turned.max(axis=1)
    undersides = np.column_stack([(low + high)[:, :2] / 2, low[:, 2]])
    contents = [item for item in scene.objects if item.movable and target.covers(item.bounds.centre)]
    start = max(item.bounds.high[2] for item in (target, *contents)) + HOVER
    aboves = posed(np.array([*target.bounds.centre[:2], start]) - undersides, rotations)

    # The load has arrived if its underside gets down to `deep_enough`.
    rim, depth = target.bounds.high[2], target.bounds.size[2]
    entering = np.minimum(high[:, 2] - low[:, 2], depth) / 3
    deep_enough = rim - entering if relation == "in" else np.full(len(rotations), rim + 2 * GAP)
    enters = Solids([target]).clearance(load, shifted(aboves, (deep_enough - start)[:, None] * UP)) > GAP
    if not enters.any():
        return None
    aboves, deep_enough = aboves[enters], deep_enough[enters]
    solved, reached = reach(spec, aboves, joints)
    tipped = np.arccos(np.clip(aboves[:, 2, :3] @ held[2], -1, 1))
    costs = 1.5 * tipped + 0.15 * np.abs(solved - joints)[:, 1:].max(axis=1) + 0.3 * np.abs(solved[:, -3])
    ranked = np.flatnonzero(reached)[np.argsort(costs[reached].round(6), kind="stable")]

    solids, body, offsets = Solids(scene.objects), np.vstack([load, hand]), _offsets(target)
    for index in ranked[:ORIENTATIONS_TRIED]:
        tries = shifted(aboves[index], offsets)
        drops = _free_fall(solids, body, tries, start - target.bounds.low[2])
        spot_costs = -drops + 0.6 * np.linalg.norm(offsets, axis=1)
        for spot in np.argsort(spot_costs.round(6), kind="stable"):
            if start - drops[spot] > deep_enough[index]:
                continue
            above, pose = tries[spot], shifted(tries[spot], -drops[spot] * UP)
            if reach_nearby(spec, np.array([above, pose]), np.tile(solved[index], (2, 1))).all():
                return Release(above, pose, solved[index])
    return None


def _offsets(target: SceneObject) -> Array:
    """Spots over the target: its middle, and two rings round it."""
    angles = TURNS[::3]
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * target.bounds.size / 2
    return np.vstack([np.zeros(3), 0.25 * ring, 0.45 * ring])


def _free_fall(solids: Solids, cloud: Array, poses: Array, limit: float) -> Array:
    """How far each pose can go straight down and keep its gap."""
    drops = np.zeros(len(poses))
    trials, falling = drops.copy(), np.arange(len(poses))
    while len(falling):
        room = solids.clearance(cloud, shifted(poses[falling], -trials[falling, None] * UP)) - GAP
        free = (room > 0) & (trials[falling] <= limit)
        falling = falling[free]
        drops[falling] = trials[falling]
        trials[falling] += np.maximum(room[free], GAP / 2)
    return drops
