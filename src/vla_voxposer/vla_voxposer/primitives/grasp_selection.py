"""Grasp selection: the grasp that is cheapest for a whole move, with its lift, its release and the way to it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from vla_core.geometry import Array, Pose
from vla_core.scene import SceneObject
from vla_voxposer.grasping.antipodal_grasps import sample_antipodal_grasps, sample_rim_pinches
from vla_voxposer.grasping.grasp_ranking import Grasp, ranked_grasps
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.planning.body_points import load_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import UP, translated
from vla_voxposer.planning.ranking import cost_key
from vla_voxposer.planning.retreat import RETREAT_LIMITS, plan_retreat
from vla_voxposer.planning.transit import Route
from vla_voxposer.primitives.placement import PlacementSampler
from vla_voxposer.primitives.placement_orientations import is_flat
from vla_voxposer.primitives.resting_poses import AMPLE_GAP_M, TIGHT_GAP_M


@dataclass(frozen=True)
class GraspSelection:
    """Budgets, costs and thresholds for choosing a grasp together with its release."""

    max_grasps: int = 60
    max_grasps_in_room_check: int = 10
    compared_grasps: int = 10
    good_release_cost: float = 0.9  # under which no other grasp is compared
    blocked_lift_cost: float = 1.0  # for a grasp from which no collision-free lift was found
    rim_lift_share: float = 0.7  # of its width, by which an object is lifted that may come to hang from its rim


GRASP_SELECTION = GraspSelection()


@dataclass(frozen=True, eq=False)
class GraspOption:
    """A grasp with the pose that the object is lifted to, and the cost of the move as far as it has been planned."""

    cost: float
    grasp: Grasp
    lifted: Array


@dataclass(frozen=True, eq=False)
class Approach:
    """The chosen grasp, and the route to the start of its approach."""

    option: GraspOption
    route: Route
    considered: list[Array]  # grasp poses, the chosen one first


class GraspSelector:
    """One search, in the executor's present scene. Nothing moves.

    `placements` is None for an object that is only to be held. `failed` are the tool poses of earlier attempts.
    """

    def __init__(
        self, executor: MotionExecutor, item: SceneObject, placements: PlacementSampler | None, failed: Array
    ) -> None:
        self._executor = executor
        self._item = item
        self._placements = placements
        self._failed = failed
        self.lacking = "grasp"  # what the search has last found none of: a grasp, a release or a path

    def approach(self) -> Approach | None:
        executor = self._executor
        scene = executor.planning_scene()
        for group in self._option_groups((AMPLE_GAP_M, TIGHT_GAP_M), GRASP_SELECTION.max_grasps):
            for option in group:
                grasp = option.grasp
                hand = executor.hand_cloud(grasp.opening)
                if route := executor.plan_to_approach(scene, hand, grasp.retreat, grasp.joints):
                    return Approach(option, route, [grasp.pose, *(other.grasp.pose for other in group)])
                self.lacking = "path"
        return None

    def has_ample_room(self) -> bool:
        """Whether one of the best grasps lets the object be put down with the ample gap round it."""
        return any(self._option_groups((AMPLE_GAP_M,), GRASP_SELECTION.max_grasps_in_room_check))

    def _option_groups(self, gaps: Sequence[float], max_grasps: int) -> Iterator[list[GraspOption]]:
        """Grasps by the cost of the whole move, a few at a time: all of them with one gap, then all with the next."""
        seen: list[GraspOption] = []

        def recorded() -> Iterator[GraspOption]:
            for option in self._liftable_grasps(max_grasps):
                seen.append(option)
                yield option

        yield from self._group_with_releases(recorded(), gaps[0])
        for gap in gaps[1:]:
            yield from self._group_with_releases(seen, gap)

    def _liftable_grasps(self, max_grasps: int) -> Iterator[GraspOption]:
        """A pinch of the rim is the last resort."""
        executor = self._executor
        item = self._item
        scene = executor.planning_scene()
        without_item = executor.planning_scene(item.name)
        lifts_by_sampler = {sample_antipodal_grasps: RETREAT_LIMITS.min_length_m}
        if is_flat(item):
            lifts_by_sampler[sample_rim_pinches] = GRASP_SELECTION.rim_lift_share * item.bounds.size.max()
        for sample, lift_m in lifts_by_sampler.items():
            grasps = ranked_grasps(
                scene, item, executor.joints, failed=self._failed, is_useful=self._may_be_released, sample=sample
            )
            for grasp in islice(grasps, max_grasps):
                if option := self._with_lift(without_item, grasp, lift_m):
                    yield option

    def _may_be_released(self, pose: Array, hand: Array) -> bool:
        if self._placements and not self._placements.may_fit(self._in_hand(pose), hand):
            self.lacking = "release"
            return False
        return True

    def _with_lift(self, scene: PlanningScene, grasp: Grasp, lift_m: float) -> GraspOption | None:
        load = load_cloud(self._item, Pose.from_matrix(grasp.pose))
        body = np.vstack([load, self._executor.hand_cloud(grasp.opening)])
        lift = plan_retreat(scene, body, grasp.pose, grasp.joints, UP, lift_m)
        if lift is not None:
            return GraspOption(grasp.cost, grasp, lift[-1])
        # The object leans on a neighbour, or so it seems. It is pulled straight up, if the arm can do that.
        raised = translated(grasp.pose, RETREAT_LIMITS.min_length_m * UP)
        _, reached = scene.solve_path(raised[None], grasp.joints)
        return GraspOption(grasp.cost + GRASP_SELECTION.blocked_lift_cost, grasp, raised) if reached else None

    def _group_with_releases(self, options: Iterable[GraspOption], gap: float) -> Iterator[list[GraspOption]]:
        """Add the cost of each grasp's best release. A group ends when it is full or has a good one; it is sorted."""
        group: list[GraspOption] = []
        for option in options:
            release_cost = self._release_cost(option.grasp, gap)
            if release_cost is None:
                self.lacking = "release"
                continue
            group.append(replace(option, cost=option.cost + release_cost))
            group.sort(key=lambda each: cost_key(each.cost))
            good_enough = group[0].cost < option.grasp.cost + GRASP_SELECTION.good_release_cost
            if good_enough or len(group) == GRASP_SELECTION.compared_grasps:
                yield group
                group = []
        yield group

    def _release_cost(self, grasp: Grasp, gap: float) -> float | None:
        if self._placements is None:
            return 0.0
        hand = self._executor.hand_cloud(grasp.opening)
        release = next(self._placements.releases(self._in_hand(grasp.pose), hand, grasp.joints, gap), None)
        return release.cost if release else None

    def _in_hand(self, tool: Array) -> Array:
        return np.asarray(np.linalg.inv(tool) @ self._item.pose.matrix)
