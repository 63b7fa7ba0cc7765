"""Picking an object up, and putting it down or holding it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from vla_core.control.waypoint_follower import Waypoint, separation
from vla_core.geometry import Array, Pose
from vla_core.language.spatial_relations import WORDS, Destination, is_at, locate
from vla_core.scene import SceneObject
from vla_core.status import Failed
from vla_voxposer.grasping.grasp_ranking import Grasp, grasps
from vla_voxposer.motion_executor import CLOSE_SPEED, ExecutionFailed, MotionExecutor, has_moved
from vla_voxposer.planning.body_points import load_cloud
from vla_voxposer.planning.collision_model import STANDOFF
from vla_voxposer.planning.poses import UP, shifted
from vla_voxposer.primitives.handover import plan_offer
from vla_voxposer.primitives.placement import BRUSH, GAPS, PlacementSampler, Release

GRASPS_TRIED, GRASPS_COMPARED = 60, 3
RELEASES_TRIED = 6
GOOD_RELEASE = 0.9  # the cost under which no other grasp is worth a look
SLIPPED = 0.006  # m that the load may shift in the hand before its release is planned again
BACKING = np.arange(0.03, 0.13, 0.01)  # m; it takes the least of these that leaves the object plainly free
TAKING = 1.0  # s that the open hand stays still for a person


class NoMotionFound(Failed):
    """No motion was found, and none was made."""


@dataclass(frozen=True, eq=False)
class GraspOption:
    cost: float
    grasp: Grasp
    lifted: Array


class PickAndPlace:
    def __init__(
        self, pilot: MotionExecutor, name: str, destination: Destination | None, later: Sequence[str] = ()
    ) -> None:
        """`later` are to come to the same place."""
        self._pilot, self._name, self._destination, self._later = pilot, name, destination, later
        self._label, self._upright = self._item.label, self._item.pose.rotation
        self._opening, self._tried = pilot.wider(), list[Array]()  # grasps, in the object's frame
        self.where = "in the person's hand"
        if destination:
            self.where = f"{WORDS[destination.relation]} the {pilot.scene[destination.target].label}"

    @property
    def _item(self) -> SceneObject:
        return self._pilot.scene[self._name]

    def pick(self) -> None:
        """Take the best grasp from which the object can also be put down."""
        pilot = self._pilot
        if pilot.holds(self._item):
            return
        pilot.say(f"picking up {self._name}")
        pilot.get_clear()
        if self._tried:
            pilot.let_settle(self._name, pilot.width)
        item, space = self._item, pilot.space()
        self._upright = self._upright if self._upright[2] @ item.pose.rotation[2] > 0.8 else item.pose.rotation
        for options in self._options(item):
            for option in options:
                grasp = option.grasp
                if route := pilot.route(space, pilot.hand(grasp.opening), grasp.way_out, grasp.joints):
                    pilot.travel(route, grasp.opening, [grasp.pose, *(other.grasp.pose for other in options)])
                    return self._take(item, option)
                self._obstacle = f"There is no free path to the {self._label}."
        raise NoMotionFound(self._obstacle)

    def has_ample_room(self) -> bool:
        return any(self._options(self._item, GAPS[:1], tried=10))

    def place(self) -> None:
        pilot, destination = self._pilot, self._destination
        assert destination
        pilot.say(f"placing it {self.where}")
        release = self._bring_over()
        try:
            pilot.follow(pilot.through([release.pose], 0.0))
        except ExecutionFailed:
            if not is_at(self._item, destination, pilot.scene):
                pilot.follow(pilot.through(release.way_in[-1:], 0.0))
                raise
        self.withdraw()

    def withdraw(self) -> None:
        """Let go of the object at its destination, and back away."""
        pilot, destination = self._pilot, self._destination
        assert destination
        pilot.follow([Waypoint(pilot.tool, self._opening)])
        backwards = pilot.tool.apply(np.outer(BACKING, (0, 0, -1)))
        pilot.withdraw(self._opening, length=BACKING[np.argmin(self._item.bounds.contains(backwards, 0.012))])
        pilot.let_settle(self._name, self._opening)
        if not is_at(self._item, destination, pilot.scene):
            raise ExecutionFailed(f"The {self._label} did not stay {self.where}.")

    def hand_over(self) -> None:
        pilot = self._pilot
        pilot.say(f"placing it {self.where}")
        route = plan_offer(pilot, pilot.space(self._name), self._body())
        pilot.travel(route, 0.0)
        self._require_load()
        pilot.arm.await_confirmation()
        pilot.look()
        if separation(pilot.tool.matrix, route.poses[-1]) > 0.015:
            raise Failed("The arm was moved while it waited, so it keeps hold.")
        pilot.arm.follow([Waypoint(pilot.tool, self._opening, CLOSE_SPEED, dwell=TAKING)])
        pilot.look()

    def _take(self, planned: SceneObject, option: GraspOption) -> None:
        pilot, grasp = self._pilot, option.grasp
        if has_moved(planned, self._item):
            raise ExecutionFailed(f"The {self._label} moved as the hand came for it.")
        self._opening = grasp.opening
        self._tried.append(np.linalg.inv(planned.pose.matrix) @ grasp.pose)
        pilot.follow([*pilot.through([grasp.pose], grasp.opening), *pilot.through([option.lifted], 0.0)])
        self._require_load()
        pilot.carried.add(self._name)

    def _options(
        self, item: SceneObject, gaps: Sequence[float] = GAPS, tried: int = GRASPS_TRIED
    ) -> Iterator[list[GraspOption]]:
        """Grasps by the cost of the whole move, a few at a time: first those with ample room, then those with less."""
        pilot, placer = self._pilot, self._placer() if self._destination else None
        shunned, seen = item.pose.matrix @ np.reshape(self._tried, (-1, 4, 4)), list[GraspOption]()

        no_release = f"No grasp lets the arm put the {self._label} {self.where}."

        def suits(pose: Array, hand: Array) -> bool:
            if placer and not placer.admits(np.linalg.inv(pose) @ item.pose.matrix, hand):
                self._obstacle = no_release
                return False
            return True

        def lifted() -> Iterator[GraspOption]:
            rest = pilot.space(self._name)
            for grasp in islice(grasps(pilot.space(), item, pilot.joints, shunned=shunned, suits=suits), tried):
                body = np.vstack([load_cloud(item, Pose.from_matrix(grasp.pose)), pilot.hand(grasp.opening)])
                if (way := rest.way_out(body, grasp.pose, grasp.joints, UP)) is not None:
                    seen.append(GraspOption(grasp.cost, grasp, way[-1]))
                    yield seen[-1]
                elif rest.trace(up := shifted(grasp.pose, STANDOFF * UP)[None], grasp.joints)[1]:
                    seen.append(GraspOption(grasp.cost + 1.0, grasp, up[0]))  # it leans on a neighbour, or so it seems
                    yield seen[-1]

        self._obstacle = f"The hand has no grasp of the {self._label} that fits and that the arm reaches."
        for gap, options in zip(gaps, (lifted(), seen), strict=False):
            found: list[GraspOption] = []
            for option in options:
                grasp, cost = option.grasp, 0.0
                if placer:
                    in_hand = np.linalg.inv(grasp.pose) @ item.pose.matrix
                    release = next(placer.releases(in_hand, pilot.hand(grasp.opening), grasp.joints, gap), None)
                    if release is None:
                        self._obstacle = no_release
                        continue
                    cost = release.cost
                found = sorted([*found, replace(option, cost=option.cost + cost)], key=lambda each: round(each.cost, 6))
                if len(found) == GRASPS_COMPARED or found[0].cost < grasp.cost + GOOD_RELEASE:
                    yield found
                    found = []
            yield found

    def _placer(self) -> PlacementSampler:
        pilot = self._pilot
        assert self._destination
        place = locate(self._destination, pilot.scene, self._item)
        later = [pilot.scene[name] for name in self._later]
        return PlacementSampler(pilot.space(self._name), self._item, self._upright, place, later)

    def _bring_over(self, attempts: int = 3) -> Release:
        """To where the entry starts; again, if the load shifted in the hand on the way."""
        pilot = self._pilot
        in_hand, placer, space = pilot.tool.inverse() @ self._item.pose, self._placer(), pilot.space(self._name)
        openings = dict.fromkeys((self._opening, min(self._opening, pilot.wider())))
        for gap, opening in ((gap, opening) for gap in (*GAPS, BRUSH) for opening in openings):
            for release in islice(
                placer.releases(in_hand.matrix, pilot.hand(opening), pilot.joints, gap), RELEASES_TRIED
            ):
                if route := pilot.route(space, self._body(), release.way_in, release.joints):
                    self._opening = opening
                    pilot.travel(route, 0.0)
                    self._require_load()
                    shift = separation(in_hand.matrix, (pilot.tool.inverse() @ self._item.pose).matrix)
                    return self._bring_over(attempts - 1) if shift > SLIPPED and attempts > 1 else release
        raise Failed(f"There is no free way to put the {self._label} {self.where}.")

    def _body(self) -> Array:
        return np.vstack([load_cloud(self._item, self._pilot.tool), self._pilot.hand()])

    def _require_load(self) -> None:
        if not self._pilot.holds(self._item):
            raise ExecutionFailed(f"The {self._label} slipped from the hand.")
