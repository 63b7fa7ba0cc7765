"""The loop that every explorer shares: look, fuse, and let a guide say what comes next."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import dist
from typing import Protocol
from zlib import crc32

import numpy as np

from eqa_nodes.inquiry import Answer, Inquiry, Shot
from eqa_nodes.mapping.floor_map import FloorMap
from eqa_nodes.mapping.viewpoints import Surroundings, Viewpoint, viewpoints
from vla_core.sites import Pose2D, step_budget
from vla_core.status import Refused

ARRIVED = 1.0  # m


@dataclass
class ExplorationStep:
    shot: Shot
    stand: Pose2D
    relevance: float = 0.0
    likelihoods: Sequence[float] = ()


class Exploration:
    def __init__(self, inquiry: Inquiry) -> None:
        if not inquiry.walker:
            raise Refused("This reasoner explores, so it needs a house or a Habitat scene, not recorded frames.")
        self.inquiry, self._walker, self.steps = inquiry, inquiry.walker, list[ExplorationStep]()
        first = self._walker.look(None)
        assert first.stand
        self.floor, self.budget = FloorMap(first.stand), inquiry.max_steps or step_budget(self._walker.area)
        self.random = np.random.default_rng(crc32(first.rgb.data))
        self._add(first)

    @property
    def now(self) -> ExplorationStep:
        return self.steps[-1]

    def viewpoints(self) -> list[Viewpoint]:
        return viewpoints(self.floor, self.now.stand)

    def surroundings(self, radius: int) -> Surroundings:
        return Surroundings(self.floor, self.now.stand, radius)

    def most_relevant(self, count: int) -> list[ExplorationStep]:
        """In the order of the walk. Among equals, the later ones."""
        best = sorted(range(len(self.steps)), key=lambda index: (self.steps[index].relevance, index))[-count:]
        return [self.steps[index] for index in sorted(best)]

    def run(self, guide: "Guide") -> Answer:
        while True:
            answer = guide.consider(self)
            self.inquiry.on_step(self)
            if answer:
                return answer
            if len(self.steps) >= self.budget or not (goal := guide.next_stand(self)):
                return guide.conclude(self)
            self.inquiry.canceled.check()
            self._add(self._walker.look(goal))
            if dist(goal[:2], self.now.stand[:2]) > ARRIVED:
                self.floor.missed(goal)

    def _add(self, shot: Shot) -> None:
        assert shot.stand and shot.depth is not None
        self.floor.fuse(shot.stand, shot.depth)
        self.floor.doubt(shot.stand)
        self.steps.append(ExplorationStep(shot, shot.stand))


class Guide(Protocol):
    def consider(self, exploration: Exploration) -> Answer | None:
        """The latest view. An answer ends the walk."""

    def next_stand(self, exploration: Exploration) -> Pose2D | None: ...

    def conclude(self, exploration: Exploration) -> Answer:
        """When there is no step left, or nowhere to go."""


class Tour:
    """Sees the place, whatever the question is."""

    def consider(self, exploration: Exploration) -> Answer | None:
        return None

    def next_stand(self, exploration: Exploration) -> Pose2D | None:
        return next((viewpoint.step for viewpoint in exploration.viewpoints()), None)

    def conclude(self, exploration: Exploration) -> Answer:
        return Answer("", [step.shot for step in exploration.steps])
