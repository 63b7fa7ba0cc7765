"""How a graph starts a policy."""

from urllib.parse import urlsplit

from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.status import Refused

NODE = NodeSpec("vla_policy_node", "policy", "vla_policy_node.node")
OPENPI_REPLAN = 5  # as in openpi's own evaluation


def openpi(request: PolicyRequest) -> Policy:
    if "@" in request.name or "?" in request.name:
        raise Refused("The policy's address is stored with the run, so it may hold no key. Set OPENPI_API_KEY instead.")
    try:
        url = urlsplit(request.name)
        valid = url.hostname and url.port and not url.path.strip("/")
    except ValueError:
        valid = False
    if not valid:
        raise Refused(f"'{request.name}' is not a server's address. Write openpi://HOST:PORT.")
    if request.robot != "libero":
        raise Refused(f"openpi servers are sent LIBERO's observation, which the robot '{request.robot}' cannot give.")
    replan = request.replan or OPENPI_REPLAN
    return Policy(
        NODE.configured(server=f"ws://{url.netloc}", replan=replan, timeout=request.timeout),
        track="vision",
        author=f"the model at {request.name}",
        settings={"replan": replan},
        departures=() if replan == OPENPI_REPLAN else (f"replan: {replan} instead of {OPENPI_REPLAN}.",),
    )
