"""A node of a ROS graph, as data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

Parameter = str | int | float | bool


@dataclass(frozen=True)
class NodeSpec:
    package: str
    executable: str  # also the node's name
    module: str  # runs the same node with `python -m`
    parameters: Mapping[str, Parameter] = field(default_factory=dict)

    def configured(self, **parameters: Parameter) -> "NodeSpec":
        return replace(self, parameters={**self.parameters, **parameters})


@dataclass(frozen=True)
class PolicyRequest:
    name: str  # as the user wrote it: an entry point's name, or an address with that as its scheme
    robot: str
    replan: int | None  # actions applied from each chunk; None for the policy's usual number
    timeout: float  # s on the wall's clock for one inference
    model: str = ""  # the author of the language model that is to write its programs, if one was named
    labels: tuple[str, ...] = ()  # as the suite gives them


@dataclass(frozen=True)
class Policy:
    """`vla.policies` entry points are functions from a request to one of these. They raise `Refused` on a mismatch."""

    node: NodeSpec  # serves `execute_skill`
    track: str  # vision or state
    author: str  # who writes its programs or actions
    settings: Mapping[str, Parameter] = field(default_factory=dict)  # that results depend on
    departures: tuple[str, ...] = ()
    ends_by_itself: bool = False  # otherwise the verifier watches it, and says when to stop
    serves: Callable[[str], bool] = bool  # whether it can take an instruction; by default any
