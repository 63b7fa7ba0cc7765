"""The policy plug-in for learned policies: from a request to the node that a graph starts, and what a run records."""

from contextlib import suppress
from pathlib import Path

from vla_core.cancellation import Cancellation
from vla_core.control.guard import MAX_CHUNK_AGE_S
from vla_core.graph import NodeSpec, Parameter, Policy, PolicyRequest
from vla_core.status import Fault, Refused
from vla_policy_node.backends.adapters import ADAPTER_CONFIG_FILE
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.backends.plugin_policy import class_file
from vla_policy_node.model_digests import model_digests
from vla_policy_node.profiles.benchmark_demands import benchmark_demands
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.profile_resolution import HANDSHAKE_TIMEOUT_S, find_profile, fingerprint

POLICY_NODE = NodeSpec("vla_policy_node", "policy", "vla_policy_node.node")
MAX_LATENCY_SHARE = 0.9  # of the age at which a chunk is refused, in real time
SMALL_CHECKPOINT_BYTES = 500 * 2**20  # each worker of a sweep may load a smaller one for itself


def learned(request: PolicyRequest) -> Policy:
    profile = find_profile(request)
    if request.robot not in profile.robots:
        raise Refused(f"{request.name} is for the robot {' or '.join(profile.robots)}, not '{request.robot}'.")
    if not request.lockstep and request.latency > MAX_LATENCY_SHARE * request.max_chunk_age:
        limit_ms = 1000 * MAX_LATENCY_SHARE * request.max_chunk_age
        raise Refused(f"In real time, --latency is at most {limit_ms:g} ms, unless --max-chunk-age allows more.")
    demands = benchmark_demands(profile, request)
    settings = _recorded_settings(request, profile)
    node = POLICY_NODE.configured(
        profile=profile.model_dump(mode="json", exclude_defaults=True, exclude={"published"}),
        python=request.python_of(profile.backend) if _loads_checkpoint(profile) else "",
        replan=request.replan or 0,
        timeout=request.timeout,
        lockstep=request.lockstep,
        seed=request.seed,
        chunking=request.chunking,
        latency=request.latency,
        max_chunk_age=request.max_chunk_age,
        first_timeout=request.first_timeout,
    )
    return Policy(
        node,
        track="vision",
        author=f"the plug-in {profile.plugin}" if profile.plugin else f"the model at {profile.checkpoint}",
        settings=settings,
        contents=model_digests(profile),
        departures=_protocol_departures(request, profile) + demands.departures,
        ends_by_itself=profile.checkpoint.startswith("replay://"),
        serves=profile.serves,
        require=profile.require_instruction,
        profile=profile.model_dump(mode="json", exclude_defaults=True),
        heavy=_is_heavy(profile),
        published=_published_rates(request, profile),
        robot_options=demands.robot_options,
        seed=demands.seed,
        notes=_seed_notes(request, profile),
    )


def _recorded_settings(request: PolicyRequest, profile: Profile) -> dict[str, Parameter]:
    settings: dict[str, Parameter] = {"replan": request.replan or profile.actions.replan or "the model's"}
    if request.chunking != "auto" or request.latency:
        settings |= {"chunking": request.chunking, "latency": request.latency}
    if request.max_chunk_age != MAX_CHUNK_AGE_S:
        settings["max_chunk_age"] = request.max_chunk_age
    if not request.name.startswith("openpi://"):  # a server's weights cannot be seen
        settings |= {"checkpoint": profile.checkpoint, "fingerprint": fingerprint(profile)}
    return settings


def _protocol_departures(request: PolicyRequest, profile: Profile) -> tuple[str, ...]:
    departures = []
    standard_replan = profile.actions.replan
    if standard_replan and request.replan not in (None, standard_replan):
        departures.append(f"replan: {request.replan} instead of {standard_replan}.")
    if request.latency:
        departures.append(f"latency: {1000 * request.latency:g} ms for each inference.")
    if request.chunking not in ("auto", "wait"):
        departures.append(f"chunking: {request.chunking}.")
    return tuple(departures)


def _seed_notes(request: PolicyRequest, profile: Profile) -> tuple[str, ...]:
    scheme = profile.checkpoint.partition("://")[0]
    if not request.seed_given or scheme not in ("openpi", "vla-eval"):
        return ()
    if scheme == "openpi":
        with suppress(Fault):
            if OpenpiModel(profile.checkpoint, HANDSHAKE_TIMEOUT_S).extension_metadata(Cancellation()):
                return ()
    return (f"--seed does not reach the noise of {profile.checkpoint}: its protocol has no seed, so it draws its own.",)


def _published_rates(request: PolicyRequest, profile: Profile) -> dict[str, tuple[float, str]]:
    """By suite, with their source. They hold only for the profile's own checkpoint."""
    if request.checkpoint or not profile.published:
        return {}
    return {suite: (rate, profile.published.source) for suite, rate in profile.published.success_rates.items()}


def _loads_checkpoint(profile: Profile) -> bool:
    return "://" not in profile.checkpoint


def _is_heavy(profile: Profile) -> bool:
    if profile.plugin:  # a file may load its weights by itself
        return "checkpoint" in profile.options or bool(class_file(profile.plugin))
    return _loads_checkpoint(profile) and not _is_small(Path(profile.checkpoint))


def _is_small(checkpoint: Path) -> bool:
    if not checkpoint.exists() or (checkpoint / ADAPTER_CONFIG_FILE).exists():
        return False
    files = (checkpoint, *checkpoint.glob("*.safetensors"))
    return sum(file.stat().st_size for file in files) < SMALL_CHECKPOINT_BYTES
