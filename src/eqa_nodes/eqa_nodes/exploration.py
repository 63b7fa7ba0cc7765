"""The exploration loop: take a view, fuse it into the map, and let a strategy answer or choose the next pose."""

from math import dist
from typing import Protocol
from zlib import crc32

import numpy as np

from eqa_nodes.inquiry import Answer, ExplorationStep, Inquiry, Shot
from eqa_nodes.mapping.floor_map import FloorMap
from eqa_nodes.mapping.viewpoints import ReachableFloor, Viewpoint, next_best_views
from vla_core.sites import Pose2D, step_budget
from vla_core.status import Refused

ARRIVAL_TOLERANCE_M = 1.0


class Exploration:
    """One walk through a site: its views so far, and the map that is built from them."""

    def __init__(self, inquiry: Inquiry) -> None:
        if not inquiry.walker:
            raise Refused("This reasoner explores, so it needs a house or a Habitat scene, not recorded frames.")
        self.inquiry = inquiry
        self._walker = inquiry.walker
        first = self._walker.look(None)
        assert first.stand
        self.steps: list[ExplorationStep] = []
        self.floor = FloorMap(first.stand, first.camera)
        self.budget = inquiry.max_steps or step_budget(self._walker.area)
        self.random = np.random.default_rng(crc32(first.rgb.data))
        self._add_step(first)

    @property
    def current(self) -> ExplorationStep:
        return self.steps[-1]

    def viewpoints(self) -> list[Viewpoint]:
        """Candidates for the next view, the best first."""
        return next_best_views(self.floor, self.current.pose)

    def reachable(self, radius_cells: int) -> ReachableFloor:
        return ReachableFloor(self.floor, self.current.pose, radius_cells)

    def most_relevant(self, count: int) -> list[ExplorationStep]:
        """The most relevant steps, in the order of the walk. Ties go to the later step."""
        ranked = sorted(range(len(self.steps)), key=lambda index: (self.steps[index].relevance, index))
        return [self.steps[index] for index in sorted(ranked[-count:])]

    def run(self, strategy: "ExplorationStrategy") -> Answer:
        while True:
            answer = strategy.assess(self)
            self.inquiry.on_step(self)
            if answer:
                return answer
            goal = strategy.next_pose(self) if len(self.steps) < self.budget else None
            if not goal:
                return strategy.conclude(self)
            self.inquiry.canceled.check()
            self._add_step(self._walker.look(goal))
            if dist(goal[:2], self.current.pose[:2]) > ARRIVAL_TOLERANCE_M:
                self.floor.mark_unreachable(goal)

    def _add_step(self, shot: Shot) -> None:
        assert shot.stand and shot.depth is not None
        self.floor.fuse(shot.stand, shot.depth)
        self.floor.mark_unobservable(shot.stand)
        self.steps.append(ExplorationStep(shot, shot.stand))


class ExplorationStrategy(Protocol):
    """The part of an exploring reasoner that judges each view and decides where to go."""

    def assess(self, exploration: Exploration) -> Answer | None:
        """Judges the latest view. Returning an answer ends the walk."""

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        """The goal of the next step, or None if there is nowhere to go."""

    def conclude(self, exploration: Exploration) -> Answer:
        """The answer when no step is left, or there is nowhere to go."""


class CoverageStrategy:
    """Greedy next-best-view exploration of the whole site, whatever the question is."""

    def assess(self, exploration: Exploration) -> Answer | None:
        return None

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        viewpoints = exploration.viewpoints()
        return viewpoints[0].first_step if viewpoints else None

    def conclude(self, exploration: Exploration) -> Answer:
        return Answer("", [step.shot for step in exploration.steps])
