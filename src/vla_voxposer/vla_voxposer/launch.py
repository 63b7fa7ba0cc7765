"""How a graph starts this skill."""

from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.status import Refused


def voxposer(request: PolicyRequest) -> Policy:
    if request.name != "voxposer" or request.replan:
        raise Refused("voxposer takes no address and no --replan: it follows waypoints, not chunks.")
    return Policy(NodeSpec("vla_voxposer", "voxposer", "vla_voxposer.node"), track="state", author="built-in rules")
