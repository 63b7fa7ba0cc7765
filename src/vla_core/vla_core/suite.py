"""Benchmarks: their tasks and their standard protocol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from vla_core import plugins
from vla_core.status import Refused

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class EpisodeSetup:
    suite: str
    task: int = 0
    episode: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Suite:
    """`vla.suites` entry points are one of these, or a function from the suite's name to one."""

    name: str
    robot: str
    instructions: tuple[str, ...]  # one for each task
    max_steps: int
    episodes: int  # for each task, in the standard protocol
    seed: int  # the standard one
    max_episodes: int = MAX_SEED
    ends_on_success: bool = False  # otherwise the last step is judged
    notes_first_success: bool = False  # beside that judgement
    settling: float = 0.0  # s that the arm holds, after a skill that ends by itself, before the judgement
    as_mission: bool = False  # the instructions are goals for the planner, not for a skill
    mission: str = ""  # the built-in mission folder that fits its scenes
    seed_per_episode: bool = False  # episode n takes seed + n, because nothing else would vary its scene
    faults: bool = False  # its robot takes the option `faults`
    noisy_depth: bool = False  # its robot takes the option `noisy_depth`, which the `vision` track sets
    other_robots: tuple[str, ...] = ()  # that can be given its goals too
    labels: tuple[str, ...] = ()  # of every object that its scenes can hold, if they are known
    content: str = ""  # a digest of the file that it was read from, if it is a user's own
    per_task: tuple[tuple[int, int], ...] = ()  # episodes, which are then all that there are, and step budget
    worded_by_robot: bool = False  # each episode has an instruction of its own, which `Robot.instruction` gives
    options: tuple[str, ...] = ()  # other settings that its robot takes: render, allow_drift or stand_in
    has_depth: bool = True  # without it, no objects can be found from its robot's cameras
    state_options: Mapping[str, str] = field(default_factory=dict, hash=False)  # that make its robot give poses
    part: str = ""  # of the workspace, that it needs
    require: Callable[[], object] = field(default=bool, compare=False)  # raises if it cannot run on this machine

    def takes(self, option: str) -> bool:
        return option in self.options or {"faults": self.faults, "noisy_depth": self.noisy_depth}.get(option, False)

    def for_task(self, task: int) -> "Suite":
        if not 0 <= task < len(self.per_task):
            return self
        episodes, max_steps = self.per_task[task]
        return replace(self, episodes=episodes, max_episodes=episodes, max_steps=max_steps)

    def setup(self, task: int, episode: int, seed: int) -> EpisodeSetup:
        setup = EpisodeSetup(self.name, task, episode, seed + episode * self.seed_per_episode)
        self.check(setup)
        return setup

    def check(self, setup: EpisodeSetup) -> None:
        for what, value, count in (
            ("task", setup.task, len(self.instructions)),
            ("episode", setup.episode, self.for_task(setup.task).max_episodes),
            ("seed", setup.seed, MAX_SEED + 1),
        ):
            if not 0 <= value < count:
                raise Refused(f"{self.name} has no {what} {value}; choose from 0 to {count - 1}.")


def suite_plugin(name: str) -> str:
    """A file is read by the plug-in that is named after its extension. What follows a colon is for the plug-in."""
    return Path(name).suffix.lstrip(".").lower() or name.partition(":")[0]


def load_suite(name: str) -> Suite:
    plugin = plugins.load("suite", suite_plugin(name))
    suite: Suite = plugin(name) if callable(plugin) else replace(plugin, name=name)
    return suite
