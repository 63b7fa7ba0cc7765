"""Benchmark suites: their tasks and their standard evaluation protocol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from vla_core import plugins
from vla_core.status import Refused

MAX_SEED = 2**32 - 1
FOLDER_PLUGIN = "bddl"  # a folder is a suite of the task files in it


@dataclass(frozen=True)
class EpisodeSetup:
    """All that determines an episode's initial state."""

    suite: str
    task: int = 0
    episode: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Suite:
    """A benchmark's tasks and protocol. A `vla.suites` entry point is one, or a function from a name to one."""

    name: str
    robot: str
    instructions: tuple[str, ...]  # one for each task
    max_steps: int  # the step budget of an episode
    episodes: int  # for each task, in the standard protocol
    seed: int  # of the standard protocol
    max_episodes: int = MAX_SEED  # the number of distinct start states
    ends_on_success: bool = False  # otherwise success is checked at the last step
    notes_first_success: bool = False  # records the first successful step too, when only the last one counts
    settling: float = 0.0  # s that the arm holds still after a skill ends by itself, before success is checked
    as_mission: bool = False  # the instructions are goals for the planner, not for a skill
    mission: str = ""  # the built-in mission folder that fits its scenes
    seed_per_episode: bool = False  # episode n takes seed + n, because nothing else would vary its scene
    faults: bool = False  # the same as "faults" in `options`
    noisy_depth: bool = False  # the same as "noisy_depth" in `options`; the `vision` track sets that option
    other_robots: tuple[str, ...] = ()  # that can be given its goals too
    labels: tuple[str, ...] = ()  # of every object that its scenes can hold, if they are known
    content: str = ""  # a digest of the user's task file, if it was read from one
    per_task: tuple[tuple[int, int], ...] = ()  # each task's number of episodes and step budget, where they differ
    worded_by_robot: bool = False  # each episode has an instruction of its own, which `Robot.instruction` gives
    has_goals: bool = True  # without, it only lays a scene out, and nothing can be scored
    options: tuple[str, ...] = ()  # the names of the simulator options that its robot takes
    has_depth: bool = True  # without it, no objects can be found from its robot's cameras
    state_options: Mapping[str, str] = field(default_factory=dict, hash=False)  # make its robot give object poses
    categories: tuple[str, ...] = ()  # one for each task, in a suite that is scored by category
    not_run: Mapping[int, str] = field(default_factory=dict, hash=False)  # why a task cannot run on this machine
    departures: tuple[str, ...] = ()  # from the benchmark's protocol, because of how the suite was named
    notes: tuple[str, ...] = ()  # for the user; they are no departures
    seed_note: str = ""  # what another seed does not change
    base: str = ""  # the suite that all of its tasks are variants of, if there is one
    part: str = ""  # the isolated environment of the workspace that it runs in
    require: Callable[[], object] = field(default=bool, compare=False)  # raises if it cannot run on this machine

    def takes(self, option: str) -> bool:
        """Whether its robot has that keyword argument."""
        has_own_field = {"faults": self.faults, "noisy_depth": self.noisy_depth}
        return option in self.options or has_own_field.get(option, False)

    def for_task(self, task: int) -> "Suite":
        """The suite with that task's own episodes and step budget."""
        if not 0 <= task < len(self.per_task):
            return self
        episodes, max_steps = self.per_task[task]
        return replace(self, episodes=episodes, max_episodes=episodes, max_steps=max_steps)

    def category(self, task: int) -> str:
        return self.categories[task] if self.categories else ""

    def setup(self, task: int, episode: int, seed: int) -> EpisodeSetup:
        episode_seed = seed + episode if self.seed_per_episode else seed
        setup = EpisodeSetup(self.name, task, episode, episode_seed)
        self.check(setup)
        return setup

    def check(self, setup: EpisodeSetup) -> None:
        for quantity, value, count in (
            ("task", setup.task, len(self.instructions)),
            ("episode", setup.episode, self.for_task(setup.task).max_episodes),
            ("seed", setup.seed, MAX_SEED + 1),
        ):
            if not 0 <= value < count:
                raise Refused(f"{self.name} has no {quantity} {value}; choose from 0 to {count - 1}.")
        if setup.task in self.not_run:
            raise Refused(self.not_run[setup.task])


def suite_plugin(name: str) -> str:
    """The name of the plug-in that loads a suite: a file's extension, or else the part before any colon."""
    path = Path(name)
    if "/" in name and (path.is_dir() or (path.is_absolute() and not path.suffix)):
        return FOLDER_PLUGIN
    return path.suffix.lstrip(".").lower() or name.partition(":")[0]


def load_suite(name: str) -> Suite:
    plugin = plugins.load("suite", suite_plugin(name))
    suite: Suite = plugin(name) if callable(plugin) else replace(plugin, name=name)
    return suite
