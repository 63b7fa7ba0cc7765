"""How a graph starts a learned policy."""

from pathlib import Path

from vla_core.graph import NodeSpec, Parameter, Policy, PolicyRequest
from vla_core.status import Refused
from vla_policy_node.model_digests import model_digests
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.profile_resolution import find_profile, fingerprint

NODE = NodeSpec("vla_policy_node", "policy", "vla_policy_node.node")
SMALL = 500 * 2**20  # bytes of weights that each worker of a sweep may load for itself


def learned(request: PolicyRequest) -> Policy:
    profile = find_profile(request)
    if request.robot not in profile.robots:
        raise Refused(f"{request.name} is for the robot {' or '.join(profile.robots)}, not '{request.robot}'.")
    if not request.lockstep and request.latency > 0.9:
        raise Refused("In real time, --latency is at most 900 ms: older answers are not carried out.")
    usual, hosted = profile.actions.replan, "://" not in profile.checkpoint
    settings: dict[str, Parameter] = {"replan": request.replan or usual or "the model's"}
    if request.chunking != "auto" or request.latency:
        settings |= {"chunking": request.chunking, "latency": request.latency}
    if not request.name.startswith("openpi://"):  # a server's weights cannot be seen
        settings |= {"checkpoint": profile.checkpoint, "fingerprint": fingerprint(profile)}
    departures = (
        [f"replan: {request.replan} instead of {usual}."] if usual and request.replan not in (None, usual) else []
    )
    departures += [f"latency: {1000 * request.latency:g} ms for each inference."] if request.latency else []
    departures += [f"chunking: {request.chunking}."] if request.chunking not in ("auto", "wait") else []
    node = NODE.configured(
        profile=profile.model_dump_json(),
        python=request.python_of(profile.backend) if hosted else "",
        replan=request.replan or 0,
        timeout=request.timeout,
        lockstep=request.lockstep,
        seed=request.seed,
        chunking=request.chunking,
        latency=request.latency,
    )
    published = profile.published if not request.checkpoint else None  # they are one model's
    return Policy(
        node,
        track="vision",
        author=f"the plug-in {profile.plugin}" if profile.plugin else f"the model at {profile.checkpoint}",
        settings=settings,
        contents=model_digests(profile),
        departures=tuple(departures),
        ends_by_itself=profile.checkpoint.startswith("replay://"),
        serves=profile.serves,
        require=profile.require_instruction,
        profile=profile.model_dump(mode="json", exclude_defaults=True),
        heavy=(hosted and not _is_small(profile)) or (bool(profile.plugin) and "checkpoint" in profile.options),
        published={suite: (rate, published.source) for suite, rate in published.success_rates.items()}
        if published
        else {},
    )


def _is_small(profile: Profile) -> bool:
    path = Path(profile.checkpoint)
    return path.exists() and sum(file.stat().st_size for file in (path, *path.glob("*.safetensors"))) < SMALL
