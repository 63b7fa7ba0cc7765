"""A node of a ROS graph, as data."""

from collections.abc import Mapping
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
class Policy:
    """What a `vla.policies` entry point names."""

    node: NodeSpec  # serves `execute_skill`
    track: str  # vision or state
    author: str  # who writes its programs or actions
