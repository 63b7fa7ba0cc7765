"""Obstacle removal: which loose object keeps a motion from being found, and where it would be out of the way.

Both are found by planning in supposed scenes, so nothing moves here.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from vla_core.geometry import Array, vector3
from vla_core.language.spatial_relations import Destination, disc_points
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.planning.body_points import object_cloud
from vla_voxposer.planning.poses import translated
from vla_voxposer.planning.ranking import cheapest_first
from vla_voxposer.primitives.pick_and_place import PickAndPlace

FeasibilityTest = Callable[[MotionExecutor], bool]  # whether the blocked motion can be planned in the executor's scene


@dataclass(frozen=True)
class ObstacleSearch:
    """Which objects are suspected, and which spots are tried for one."""

    max_distance_m: float = 0.25  # from its base to a place where the hand must work
    max_suspects: int = 3
    min_shift_m: float = 0.1
    max_shift_m: float = 0.25
    spot_spacing_m: float = 0.05
    spot_clearance_m: float = 0.03  # from everything but the table
    remoteness_weight: float = 2.0  # of the distance from those places, against the length of the move
    max_spots: int = 4


OBSTACLE_SEARCH = ObstacleSearch()


def find_obstacle(
    executor: MotionExecutor, sites: Array, involved: Collection[str], is_feasible: FeasibilityTest
) -> SceneObject | None:
    """The nearest object without which the motion is feasible. `sites` (n, 3) are where the hand must work."""
    scene = executor.scene
    loose = (item for item in scene.without(*involved).objects if item.movable)
    distances = {item.name: float(_distance_to_sites(item.foot, sites)) for item in loose}
    nearest = sorted(distances, key=distances.__getitem__)[: OBSTACLE_SEARCH.max_suspects]
    suspects = [name for name in nearest if distances[name] < OBSTACLE_SEARCH.max_distance_m]

    def is_feasible_without(*names: str) -> bool:
        return is_feasible(executor.supposing(scene.without(*names)))

    # A search that fails is slow, so all are first ruled out together.
    if not suspects or not is_feasible_without(*suspects) or is_feasible_without():
        return None
    return next((scene[name] for name in suspects if is_feasible_without(name)), None)


def place_aside(
    executor: MotionExecutor, obstacle: SceneObject, sites: Array, is_feasible: FeasibilityTest
) -> Destination | None:
    """A free spot on its table that the arm can put it on, and where it blocks nothing.

    There is none for what could not be named, is not in view, has been put somewhere, or has something in or on it.
    """
    scene = executor.scene
    others = scene.without(obstacle.name).objects
    table = next((item for item in others if item.is_furniture and obstacle.is_at("on", item)), None)
    is_loaded = any(item.is_at(relation, obstacle) for item in others if item.movable for relation in ("in", "on"))
    is_known = obstacle.label != UNKNOWN_LABEL and obstacle.evidence == "seen"
    if table is None or is_loaded or scene.is_put_away(obstacle) or not is_known:
        return None
    for spot in _free_spots(scene, obstacle, table, sites)[: OBSTACLE_SEARCH.max_spots]:
        destination = Destination("at", table.name, point=vector3(spot))
        moved = replace(obstacle, pose=obstacle.pose.moved(spot - obstacle.foot))
        afterwards = executor.supposing(Scene((*others, moved)))
        if PickAndPlace(executor, obstacle.name, destination).is_feasible() and is_feasible(afterwards):
            return destination
    return None


def _free_spots(scene: Scene, obstacle: SceneObject, table: SceneObject, sites: Array) -> Array:
    """For the obstacle's base. A short move comes first, and one that ends far from the sites."""
    search = OBSTACLE_SEARCH
    spots = disc_points(obstacle.foot, search.max_shift_m, search.spot_spacing_m)
    shifts = spots - obstacle.foot
    lengths = np.linalg.norm(shifts, axis=1)
    surroundings = Solids(item for item in scene.without(obstacle.name).objects if not item.is_furniture)
    poses = translated(obstacle.pose.matrix, shifts)
    is_clear = surroundings.clearance(object_cloud(obstacle.shapes), poses) > search.spot_clearance_m
    is_on_table = table.covers(obstacle.outline + shifts[:, None]).all(axis=1)
    rows = np.flatnonzero(is_clear & is_on_table & (lengths > search.min_shift_m))
    remoteness = np.minimum(_distance_to_sites(spots[rows], sites), search.max_distance_m)
    costs = lengths[rows] - search.remoteness_weight * remoteness
    return np.asarray(spots[rows[cheapest_first(costs)]])


def _distance_to_sites(points: Array, sites: Array) -> Array:
    """Seen from above, to the nearest."""
    return np.asarray(np.linalg.norm((points[..., None, :] - sites)[..., :2], axis=-1).min(axis=-1))
