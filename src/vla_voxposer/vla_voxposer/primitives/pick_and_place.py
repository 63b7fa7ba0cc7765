"""Pick and place: grasping an object and lifting it, then putting it down or handing it over."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from vla_core.control.waypoint_follower import Waypoint, separation
from vla_core.geometry import Array
from vla_core.language.point_destinations import destination_at
from vla_core.language.spatial_relations import RELATION_WORDS, Destination, is_at, placement_region
from vla_core.scene import SceneObject
from vla_core.status import Failed, Refused
from vla_voxposer.motion_executor import APPROACH_SPEED_M_S, ExecutionFailed, MotionExecutor, NoMotionFound, has_moved
from vla_voxposer.planning.transit import Route
from vla_voxposer.primitives.closer_look import look_for, measure_again
from vla_voxposer.primitives.grasp_selection import GraspOption, GraspSelector
from vla_voxposer.primitives.handover import HANDOVER_SETTINGS, plan_handover
from vla_voxposer.primitives.placement import SCRAPING_GAP_M, PlacementSampler, Release
from vla_voxposer.primitives.resting_poses import AMPLE_GAP_M, TIGHT_GAP_M, RestingPoseSampler


@dataclass(frozen=True)
class PickAndPlaceSettings:
    """Budgets and thresholds for carrying an object and letting go of it."""

    max_releases: int = 6  # for each gap and opening
    min_upright_cosine: float = 0.8  # an object that has tipped further is put down as it lies now
    max_slip_m: float = 0.006  # that the load may shift in the hand before its release is planned again
    max_release_plans: int = 3
    withdrawal_margin_m: float = 0.012  # between the tool point and the box round a released object
    perceived_wall_error_m: float = 0.015  # a stiff arm that meets a rim stops for a collision, and does not yield


PICK_AND_PLACE = PickAndPlaceSettings()
WITHDRAWAL_LENGTHS_M = np.arange(0.03, 0.13, 0.01)  # the least of these that keeps that margin is taken


class NoReleaseFound(Failed):
    """The object cannot be put down at its destination as the hand holds it."""


class PickAndPlace:
    """Moves one object, and remembers between attempts which grasps have failed.

    With no destination the object is held, or handed over. `later` name objects that are to come to the same place.
    """

    def __init__(
        self, executor: MotionExecutor, name: str, destination: Destination | None, later: Sequence[str] = ()
    ) -> None:
        self._executor = executor
        self._name = name
        self._destination = destination
        self._later = later
        self._label = self._item.label
        self._upright = self._item.pose.rotation
        self._release_opening = executor.release_opening()
        self._tried_grasps: list[Array] = []  # in the object's frame
        self._lost_before = [item.name for item in executor.scene.objects if _is_lost(item)]
        self._was_measured_again = False
        self._lifted_from: Array | None = None  # where its base was, if this primitive lifted it
        self.destination_phrase = "in the person's hand"
        if destination:
            self.destination_phrase = (
                f"{RELATION_WORDS[destination.relation]} the {executor.scene[destination.target].label}"
            )

    @property
    def _item(self) -> SceneObject:
        return self._executor.scene[self._name]

    def pick(self) -> None:
        """Take the best grasp from which the object can also be put down."""
        executor = self._executor
        if executor.holds(self._item):
            return
        executor.begin_phase(f"picking up {self._name}")
        executor.withdraw_if_cramped()
        if self._tried_grasps:
            if self._item.bounds.contains(executor.tool.position, PICK_AND_PLACE.withdrawal_margin_m):
                executor.withdraw(self._release_opening)
            executor.wait_until_settled(self._name, executor.gripper_width)
        if self._tried_grasps or _is_lost(self._item):
            self._find(f"The cameras no longer show the {self._label} where it was.")
        as_planned, option = self._approach()
        if self._item.shapes != as_planned.shapes:  # the wrist camera has corrected them on the way
            as_planned, option = self._approach()
        self._grasp_and_lift(as_planned, option)

    def has_ample_room(self) -> bool:
        """Whether one of the best grasps lets the object be put down with the ample gap round it."""
        return self._grasp_selector().has_ample_room()

    def is_feasible(self) -> bool:
        """Whether there is a grasp that the hand can get to, and that lets the object be put down. Nothing moves."""
        return self._grasp_selector().approach() is not None

    def place(self) -> None:
        """An object that has turned in the hand, and cannot be put down so, is put back to be grasped again."""
        executor = self._executor
        executor.begin_phase(f"placing it {self.destination_phrase}")
        try:
            release = self._carry_to_entry()
        except NoReleaseFound as failure:
            if not self._put_back():
                raise
            raise ExecutionFailed(str(failure)) from None
        try:
            executor.move_through([release.pose], 0.0)
        except ExecutionFailed:
            if not self._has_arrived():
                executor.move_through(release.retreat[-1:], 0.0)
                raise
        self.release_and_withdraw()

    def release_and_withdraw(self) -> None:
        """Let go of the object at its destination, and back away."""
        executor = self._executor
        executor.follow([Waypoint(executor.tool, self._release_opening)])
        behind_tool = executor.tool.apply(np.outer(WITHDRAWAL_LENGTHS_M, (0, 0, -1)))
        too_near = self._item.bounds.contains(behind_tool, PICK_AND_PLACE.withdrawal_margin_m)
        executor.withdraw(self._release_opening, min_length=WITHDRAWAL_LENGTHS_M[np.argmin(too_near)])
        executor.rise_clear_of(self._item, self._release_opening)
        executor.wait_until_settled(self._name, self._release_opening)
        if _is_lost(self._item):
            self._find(f"The {self._label} was let go {self.destination_phrase}, but the cameras do not find it.")
        for name in self._settled_unseen():
            look_for(executor, name)
        if not self._has_arrived():
            raise ExecutionFailed(f"The {self._label} did not stay {self.destination_phrase}.")

    def hand_over(self) -> None:
        """Hold the object out, and let go once a person confirms that they have it."""
        executor = self._executor
        executor.begin_phase(f"placing it {self.destination_phrase}")
        scene = executor.planning_scene(self._name)
        route = plan_handover(executor, scene, self._loaded_hand())
        executor.follow_route(route, 0.0)
        self._require_held()
        executor.arm.await_confirmation()
        executor.observe()
        if separation(executor.tool.matrix, route.poses[-1]) > HANDOVER_SETTINGS.max_drift_m:
            raise Failed("The arm was moved while it waited, so it keeps hold.")
        let_go = Waypoint(executor.tool, self._release_opening, APPROACH_SPEED_M_S, dwell=HANDOVER_SETTINGS.dwell_s)
        executor.arm.follow([let_go])  # a failure here is final: the object is no longer the arm's to pick up again
        executor.observe()

    def _find(self, failure: str) -> None:
        """Take a closer look if the cameras do not show the object. Raises `Failed` if they show its place empty."""
        look_for(self._executor, self._name)
        if self._item.evidence == "missing":
            raise Failed(failure)

    def _settled_unseen(self) -> list[str]:
        """What had been put in or on something, and has left its place there during this move, as by rolling off."""
        scene = self._executor.scene
        others = scene.without(self._name, *self._lost_before).objects
        return [item.name for item in others if item.movable and _is_lost(item) and scene.is_put_away(item)]

    def _approach(self) -> tuple[SceneObject, GraspOption]:
        """Move to the start of the best grasp's approach. Returns the object as planned for, and that grasp."""
        executor = self._executor
        item = self._item
        rotation = item.pose.rotation
        if self._upright[2] @ rotation[2] <= PICK_AND_PLACE.min_upright_cosine:
            self._upright = rotation
        selector = self._grasp_selector()
        if approach := selector.approach():
            executor.follow_route(approach.route, approach.option.grasp.opening, approach.considered)
            return item, approach.option
        if selector.lacking == "grasp" and not self._was_measured_again:
            self._was_measured_again = True
            if measure_again(executor, self._name):  # a distant camera may have made it too wide or too flat
                return self._approach()
        reasons = {
            "grasp": f"The hand has no grasp of the {self._label} that fits and that the arm reaches.",
            "release": f"No grasp lets the arm put the {self._label} {self.destination_phrase}.",
            "path": f"There is no free path to the {self._label}.",
        }
        raise NoMotionFound(reasons[selector.lacking])

    def _grasp_selector(self) -> GraspSelector:
        placements = self._placement_sampler() if self._destination else None
        failed = self._item.pose.matrix @ np.reshape(self._tried_grasps, (-1, 4, 4))
        return GraspSelector(self._executor, self._item, placements, failed)

    def _grasp_and_lift(self, as_planned: SceneObject, option: GraspOption) -> None:
        executor = self._executor
        grasp = option.grasp
        if self._item.shapes == as_planned.shapes and has_moved(as_planned, self._item):
            raise ExecutionFailed(f"The {self._label} moved as the hand came for it.")
        self._release_opening = grasp.opening
        self._tried_grasps.append(np.linalg.inv(as_planned.pose.matrix) @ grasp.pose)
        executor.follow([*executor.waypoints([grasp.pose], grasp.opening), *executor.waypoints([option.lifted], 0.0)])
        self._require_held()
        executor.carried.add(self._name)
        self._lifted_from = as_planned.foot

    def _put_back(self) -> bool:
        """Set the object down where it was lifted from, and say whether there was a way."""
        if self._lifted_from is None:
            return False
        back = copy(self)
        back._lifted_from = None
        back._later = ()
        back.destination_phrase = "where it was"
        try:
            back._destination = destination_at(self._lifted_from.tolist(), self._executor.scene, [self._name])
            back.place()
        except (Refused, NoReleaseFound):
            return False
        return True

    def _placement_sampler(self) -> PlacementSampler:
        executor = self._executor
        assert self._destination
        region = placement_region(self._destination, executor.scene, self._item)
        later = [executor.scene[name] for name in self._later]
        scene = executor.planning_scene(self._name)
        is_stiff = executor.spec.action_space.mode == "joint_position"
        wall_error_m = PICK_AND_PLACE.perceived_wall_error_m if is_stiff and executor.arm.uses_cameras else 0.0
        return PlacementSampler(RestingPoseSampler(scene, self._item, self._upright, region, later), wall_error_m)

    def _carry_to_entry(self) -> Release:
        """Move to where the line of entry starts, and plan again if the load shifted in the hand on the way."""
        for _ in range(PICK_AND_PLACE.max_release_plans):
            in_hand = self._pose_in_hand()
            release, route, self._release_opening = self._plan_release(in_hand)
            self._executor.follow_route(route, 0.0)
            self._require_held()
            if separation(in_hand, self._pose_in_hand()) <= PICK_AND_PLACE.max_slip_m:
                break
        return release

    def _plan_release(self, in_hand: Array) -> tuple[Release, Route, float]:
        """A release, the route to its line of entry, and the opening that the hand has room for there."""
        executor = self._executor
        sampler = self._placement_sampler()
        scene = executor.planning_scene(self._name)
        openings = [self._release_opening]
        if executor.release_opening() < self._release_opening:
            openings.append(executor.release_opening())
        for gap, opening in product((AMPLE_GAP_M, TIGHT_GAP_M, SCRAPING_GAP_M), openings):
            releases = sampler.releases(in_hand, executor.hand_cloud(opening), executor.joints, gap)
            for release in islice(releases, PICK_AND_PLACE.max_releases):
                if route := executor.plan_to_approach(scene, self._loaded_hand(), release.retreat, release.joints):
                    return release, route, opening
        raise NoReleaseFound(f"There is no free way to put the {self._label} {self.destination_phrase}.")

    def _pose_in_hand(self) -> Array:
        return (self._executor.tool.inverse() @ self._item.pose).matrix

    def _loaded_hand(self) -> Array:
        return np.vstack([self._executor.load_cloud(self._item), self._executor.hand_cloud()])

    def _has_arrived(self) -> bool:
        assert self._destination
        return is_at(self._item, self._destination, self._executor.scene)

    def _require_held(self) -> None:
        if not self._executor.holds(self._item):
            raise ExecutionFailed(f"The {self._label} slipped from the hand.")


def _is_lost(item: SceneObject) -> bool:
    """Whether no image has shown where it is now."""
    return item.evidence in ("predicted", "missing")
