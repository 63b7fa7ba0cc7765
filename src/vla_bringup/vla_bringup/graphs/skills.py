"""The part of a graph that moves the robot: a plug-in, or a learned policy by its profile or checkpoint."""

from collections.abc import Callable
from pathlib import Path

from vla_bringup import workspace
from vla_bringup.config_file import Config
from vla_bringup.graphs.hardware import EMULATED, REAL
from vla_bringup.graphs.settings import SimSettings
from vla_bringup.share import config
from vla_core import plugins
from vla_core.graph import Policy, PolicyRequest
from vla_core.status import Refused
from vla_core.suite import Suite
from vla_policy_node.backends.plugin_policy import is_plain_policy
from vla_policy_node.launch import learned

USUAL = "voxposer"


def maker(name: str) -> Callable[[PolicyRequest], Policy]:
    profiles = sorted(file.stem for file in config("policies").glob("*.yaml"))
    try:
        make: Callable[[PolicyRequest], Policy] = plugins.load("policy", name.partition("://")[0])
    except Refused as unknown:
        built_in = any(f"{each}_".startswith(f"{name}_") for each in profiles)  # with its robot's name or without
        if "://" in name or not (built_in or "/" in name or Path(name).exists()):
            raise Refused(f"{unknown} Built-in profiles: {', '.join(profiles)}.") from None
        return learned
    return learned if is_plain_policy(make) else make


def request(settings: SimSettings, suite: Suite | None, writer: str = "") -> PolicyRequest:
    return PolicyRequest(
        settings.policy,
        settings.robot or (suite.robot if suite else ""),
        settings.replan,
        settings.policy_timeout,
        writer,
        labels=suite.labels if suite and settings.robot != REAL else (),
        checkpoint=settings.checkpoint,
        lockstep=settings.clock == "lockstep",
        chunking=settings.chunking,
        latency=settings.latency / 1000,
        seed=settings.seed or 0,
        profiles=config("policies"),
        python_of=workspace.python_of,
    )


def named_in(file: Config, settings: SimSettings, note: Callable[[str], None]) -> SimSettings:
    """With the policy that `arm.policy_path` and `arm.policy_profile` name, unless the settings name one."""
    usual = settings.model_copy(update={"policy": settings.policy or USUAL})
    if settings.policy or not file.arm.policy_path:
        return usual
    checkpoint, profile = (
        path if name and Path(path := file.path(name)).exists() else name
        for name in (file.arm.policy_path, file.arm.policy_profile)
    )
    if profile:
        return settings.model_copy(update={"policy": profile, "checkpoint": checkpoint})
    if settings.robot in (REAL, EMULATED) or "://" in checkpoint or Path(checkpoint).exists():
        return settings.model_copy(update={"policy": checkpoint})
    note(f"{file.file} names a checkpoint that is not on this machine, so {USUAL} moves the simulator.")
    return usual
