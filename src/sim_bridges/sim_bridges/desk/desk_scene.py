"""A desk scene: a desk with its goals and its seeded layouts, whether built in, read from a file or generated."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sim_bridges.desk.goal_score import Goal
from sim_bridges.desk.suite import GENERATED_SUITES, is_scene_file
from sim_bridges.mujoco_world.objects import free_joint_values
from vla_core.suite import EpisodeSetup
from vla_description.desk import BUILT_IN_DESK, Desk, scatter_items
from vla_description.parts import Prop


@dataclass(frozen=True)
class DeskScene:
    """Two scenes are equal if their content is."""

    content: str  # a digest of all that defines it; empty for the built-in desk
    desk: Desk = field(compare=False)
    scatter: Callable[[np.random.Generator], list[Prop]] = field(compare=False)  # the items without a fixed pose
    goals: tuple[Goal, ...] = field(default=(), compare=False)

    def layout(self, setup: EpisodeSetup) -> dict[str, list[float]]:
        """The values of each loose item's free joint at the start of an episode."""
        scattered = self.scatter(np.random.default_rng([setup.seed, setup.episode]))
        return {item.name: free_joint_values(item.pose) for item in (*self.desk.items, *scattered)}


BUILT_IN_SCENE = DeskScene("", BUILT_IN_DESK, scatter_items)


def scene_of(setup: EpisodeSetup) -> DeskScene:
    if setup.suite not in GENERATED_SUITES and not is_scene_file(setup.suite):
        return BUILT_IN_SCENE
    from sim_bridges.desk.scenes.suites import load_scene  # slow to import, and the built-in desk needs none of it

    return load_scene(setup)
