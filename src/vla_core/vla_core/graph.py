"""Node specifications, and the contract between the stack and a policy plug-in. Plain data, without ROS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

Parameter = str | int | float | bool


@dataclass(frozen=True)
class NodeSpec:
    """A ROS node to start: its executable and its parameters."""

    package: str
    executable: str
    module: str  # runs the same node with `python -m`
    parameters: Mapping[str, Any] = field(default_factory=dict)  # a nested value becomes dotted parameters
    name: str = ""  # in the graph; by default the executable's
    remappings: tuple[tuple[str, str], ...] = ()  # of this node alone
    environment: Mapping[str, str] = field(default_factory=dict)  # likewise

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or self.executable)

    def configured(self, **parameters: Any) -> "NodeSpec":
        return replace(self, parameters={**self.parameters, **parameters})


@dataclass(frozen=True)
class PolicyRequest:
    """What the user asked of a policy. A `vla.policies` function turns it into a `Policy`, or raises `Refused`."""

    name: str  # as the user wrote it: an entry point's name, an address with that as its scheme, or a profile
    robot: str
    replan: int | None  # actions applied from each chunk; None for the policy's usual number
    timeout: float  # s of wall time for one inference
    model: str = ""  # the author of the language model that is to write its programs, if one was named
    labels: tuple[str, ...] = ()  # of the objects that the suite's scenes can hold
    checkpoint: str = ""  # in place of a profile's own
    lockstep: bool = True
    chunking: str = "auto"
    latency: float = 0.0  # s
    seed: int = 0
    profiles: Path = Path()  # the folder of the built-in profiles
    python_of: Callable[[str], str] = str  # the interpreter of an optional part, which is set up if need be
    suite: str = ""  # the standard suite that is run or varied, for a model that has a checkpoint for each
    first_timeout: float = 0.0  # s for the first inference, if that is to be longer than `timeout`
    max_chunk_age: float = 1.0  # s from an observation to its chunk, in real time
    seed_given: bool = False  # by the user


@dataclass(frozen=True)
class Policy:
    """A policy that is ready to start: its node, its capabilities, and what a run's manifest records about it."""

    node: NodeSpec  # serves `execute_skill`
    track: str  # vision or state
    author: str  # who writes its programs or actions
    settings: Mapping[str, Parameter] = field(default_factory=dict)  # that results depend on
    departures: tuple[str, ...] = ()  # from the standard protocol
    ends_by_itself: bool = False  # otherwise the verifier watches it, and says when to stop
    serves: Callable[[str], bool] = bool  # whether it can take an instruction; by default any
    require: Callable[[str], object] = bool  # raises `Refused` for an instruction that a sweep would be wasted on
    profile: Mapping[str, Any] = field(default_factory=dict)  # of a learned policy, to be kept with the run
    heavy: bool = False  # a sweep should not load it once for each core
    published: Mapping[str, tuple[float, str]] = field(default_factory=dict)  # by suite: success rate and source
    contents: Mapping[str, str] = field(default_factory=dict)  # digests of the files that results depend on
    unloads: bool = False  # it can put down whatever the gripper holds, on any surface of the scene
    takes_objects: bool = False  # it takes a step's grounded form, and reads a sentence that comes without one
    learned: bool = True  # it takes the request's replan, checkpoint, chunking, latency and timeout; if not, none
    robot_options: Mapping[str, Parameter] = field(default_factory=dict)  # keyword arguments that its robot needs
    seed: int | None = None  # in place of the suite's standard seed
    notes: tuple[str, ...] = ()  # for the user
