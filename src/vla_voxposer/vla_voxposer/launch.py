"""How a graph starts this skill."""

from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.language import parse
from vla_core.mission import RULES
from vla_core.status import Refused


def voxposer(request: PolicyRequest) -> Policy:
    if request.name != "voxposer" or request.replan:
        raise Refused("voxposer takes no address and no --replan: it follows waypoints, not chunks.")
    node = NodeSpec("vla_voxposer", "voxposer", "vla_voxposer.node")
    if request.model:
        settings = {"program_model": request.model}
        return Policy(node.configured(writer="model"), "state", request.model, settings, ends_by_itself=True)
    return Policy(node, "state", RULES, ends_by_itself=True, serves=lambda text: parse(text) is not None)
