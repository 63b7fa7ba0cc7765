"""What a simulator declares to the command line. Each simulator's folder has an `options.py` that fills this in.

Every command imports those files as it starts, so they import nothing but this one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SimulatorOption:
    """A command-line option that becomes a keyword argument of the robot. `Suite.takes` says which suites accept it."""

    name: str
    help: str
    applies_to: str  # completes "It applies to ...", when the option is refused for another suite
    departure: str  # from the benchmark's protocol, as the run's manifest states it
    choices: tuple[str, ...] = ()  # empty for an on/off switch


@dataclass(frozen=True)
class SimulatorInfo:
    """A simulator's robots, options and dependencies."""

    default_suites: Mapping[str, str]  # for each of its robots, the suite that `--robot` alone selects
    options: tuple[SimulatorOption, ...] = ()
    versioned_packages: tuple[str, ...] = ()  # results depend on their versions, so a run's manifest records them
    workspace_part: str = ""  # the part of `vla setup` without which its suites cannot be loaded
    suite_parts: Mapping[str, str] = field(default_factory=dict)  # for the suites that need a larger part instead

    @property
    def option_names(self) -> tuple[str, ...]:
        return tuple(option.name for option in self.options)
