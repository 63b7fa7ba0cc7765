"""Where to let go: the hand and its load are lowered, in the mind, until something is about to touch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vla_core.distance import Solids
from vla_core.geometry import Array
from vla_core.scene import Scene, SceneObject
from vla_core.spec import RobotSpec
from vla_voxposer.poses import DOWNWARD, TURNS, UP, about, bearing, posed, reach, reach_nearby, shifted

OUTWARD_TILTS = np.radians(np.arange(0, 91, 15))
GAP = 0.006  # m left round the hand and the load
SPARE = 0.012  # m from the load to a wall
HOVER = 0.02  # m above the target and its contents, where the descent starts
MAX_FALL = 0.1  # m
ORIENTATIONS_TRIED = 10


@dataclass(frozen=True, eq=False)
class Release:
    above: Array
    pose: Array
    joints: Array  # at `above`
    short_by: float  # m that the load still has to fall to be in or on the target


def plan_release(
    spec: RobotSpec, hand: Array, load: Array, joints: Array, relation: str, target: SceneObject, scene: Scene
) -> Release | None:
    """`hand` and `load` are clouds in the tool frame, `joints` hold the load now, and `scene` is without it."""
    contents = [item for item in scene.objects if item.movable and target.covers(item.bounds.centre)]
    rim = target.bounds.high[2]
    drops = []
    for top in sorted({rim, max(item.bounds.high[2] for item in (target, *contents))}):
        for release in _releases(spec, hand, load, joints, relation, target, Solids(scene.objects), top + HOVER):
            if release.short_by <= 0:
                return release
            drops.append(release)
    # Where a container's contents keep the hand out, the load is dropped in from as low as can be.
    return min(drops, key=lambda release: release.short_by, default=None)


def _releases(
    spec: RobotSpec,
    hand: Array,
    load: Array,
    joints: Array,
    relation: str,
    target: SceneObject,
    solids: Solids,
    start: float,
) -> Iterator[Release]:
    """The best release for each of the best orientations, lowering the load's underside from the height `start`."""
    aboves, arrival = _hovering(spec, load, spec.chain.forward(joints)[:3, :3], relation, target, start)
    if not len(aboves):
        return
    solved, reached = reach(spec, aboves, joints)
    tipped = np.arccos(np.clip(aboves[:, 2, :3] @ spec.chain.forward(joints)[2, :3], -1, 1))
    costs = 1.5 * tipped + 0.15 * np.abs(solved - joints)[:, 1:].max(axis=1) + 0.3 * np.abs(solved[:, -3])
    # A load that is square to the target takes the least of its room.
    footprints = np.ptp(load @ np.swapaxes(target.pose.rotation.T @ aboves[:, :3, :3], 1, 2), axis=1).prod(axis=1)
    costs += 0.5 * np.minimum(footprints / footprints.min() - 1, 0.4)
    ranked = np.flatnonzero(reached)[np.argsort(costs[reached].round(6), kind="stable")]

    body, offsets, floor = np.vstack([load, hand]), _offsets(target), start - target.bounds.low[2]
    walls, allowed = Solids([target]), MAX_FALL if relation == "in" else 0.0
    for index in ranked[:ORIENTATIONS_TRIED]:
        tries = shifted(aboves[index], offsets)
        lowered, fallen = _free_fall(solids, body, tries, floor), _free_fall(solids, load, tries, floor)
        short_by = start - lowered - arrival[index]
        works = (solids.clearance(body, tries) > GAP) & (start - fallen <= arrival[index]) & (short_by <= allowed)
        # Aim at the middle, unless there is room to spare at a side: then the middle is left for what comes next.
        spare = walls.clearance(load, shifted(tries, (arrival[index] - start) * UP)) > SPARE
        aside = np.where(spare & (relation == "in"), -0.3, 1.0) * np.linalg.norm(offsets, axis=1)
        spot_costs = aside - lowered - fallen
        for spot in np.flatnonzero(works)[np.argsort(spot_costs[works].round(6), kind="stable")]:
            above, pose = tries[spot], shifted(tries[spot], -lowered[spot] * UP)
            if reach_nearby(spec, np.array([above, pose]), np.tile(solved[index], (2, 1))).all():
                yield Release(above, pose, solved[index], float(short_by[spot]))
                break


def _hovering(
    spec: RobotSpec, load: Array, held: Array, relation: str, target: SceneObject, start: float
) -> tuple[Array, Array]:
    """Tool poses over the target's middle in which the load fits, and the heights at which it has arrived."""
    rotations = about("z", TURNS) @ held
    if relation == "in":  # a load may be tipped into a container, as a pen must be
        outward = about("z", float(bearing(spec, target.bounds.centre))) @ about("y", -OUTWARD_TILTS) @ DOWNWARD
        rotations = np.concatenate([rotations, (outward[:, None] @ about("z", TURNS)).reshape(-1, 3, 3)])
    turned = load @ np.swapaxes(rotations, 1, 2)
    low, high = turned.min(axis=1), turned.max(axis=1)
    undersides = np.column_stack([(low + high)[:, :2] / 2, low[:, 2]])
    aboves = posed(np.array([*target.bounds.centre[:2], start]) - undersides, rotations)
    rim = target.bounds.high[2]
    entering = np.minimum(high[:, 2] - low[:, 2], target.bounds.size[2]) / 3
    arrival = rim - entering if relation == "in" else np.full(len(rotations), rim + 2 * GAP)
    fits = Solids([target]).clearance(load, shifted(aboves, (arrival - start)[:, None] * UP)) > GAP
    return aboves[fits], arrival[fits]


def _offsets(target: SceneObject) -> Array:
    """Spots over the target: its middle, and rings round it."""
    angles = TURNS[::3]
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * target.bounds.size / 2
    return np.vstack([np.zeros(3), *(share * ring for share in (0.15, 0.3, 0.42, 0.52, 0.62))])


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
