"""Policy selection: a plug-in by its name, or a learned policy by its profile or checkpoint."""

from collections.abc import Callable
from pathlib import Path

from vla_bringup import workspace
from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs.hardware import PIPER_ROBOTS, REAL_PIPER
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.share import config_path
from vla_core import plugins
from vla_core.graph import Policy, PolicyRequest
from vla_core.status import Refused
from vla_core.suite import Suite
from vla_policy_node.backends.plugin_policy import class_file, is_plain_policy
from vla_policy_node.launch import learned

DEFAULT_POLICY = "voxposer"
FIRST_INFERENCE_TIMEOUT_S = 1800.0  # a server or a class may compile its model then

PolicyFactory = Callable[[PolicyRequest], Policy]


def policy_factory(name: str) -> PolicyFactory:
    if class_file(name) and "://" not in name:
        return learned
    try:
        plugin: PolicyFactory = plugins.load("policy", name.partition("://")[0])
    except Refused as unknown_plugin:
        profiles = sorted(file.stem for file in config_path("policies").glob("*.yaml"))
        # A built-in profile may be named without the robot's name at its end.
        is_profile = any(f"{profile}_".startswith(f"{name}_") for profile in profiles)
        if "://" in name or not (is_profile or "/" in name or Path(name).exists()):
            raise Refused(f"{unknown_plugin} Built-in profiles: {', '.join(profiles)}.") from None
        return learned
    return learned if is_plain_policy(plugin) else plugin


def policy_request(settings: RobotGraphSettings, suite: Suite | None, program_author: str = "") -> PolicyRequest:
    return PolicyRequest(
        name=settings.policy,
        robot=settings.robot or (suite.robot if suite else ""),
        replan=settings.replan,
        timeout=settings.policy_timeout,
        model=program_author,
        labels=suite.labels if suite and settings.robot != REAL_PIPER else (),
        checkpoint=settings.checkpoint,
        lockstep=settings.clock == "lockstep",
        chunking=settings.chunking,
        latency=settings.latency / 1000,  # ms to s
        seed=settings.seed or 0,
        profiles=config_path("policies"),
        python_of=workspace.python_of,
        suite=(suite.base or suite.name) if suite else settings.suite,
        first_timeout=0.0 if "policy_timeout" in settings.model_fields_set else FIRST_INFERENCE_TIMEOUT_S,
        max_chunk_age=settings.max_chunk_age,
        seed_given=settings.seed is not None,
    )


def with_policy(
    settings: RobotGraphSettings, config_file: ConfigFile, add_note: Callable[[str], None]
) -> RobotGraphSettings:
    """Fills `policy` in, if it is empty: from the config file's `arm` section, or else with the default."""
    with_default = settings.model_copy(update={"policy": settings.policy or DEFAULT_POLICY})
    if settings.policy or not config_file.arm.policy_path:
        return with_default
    checkpoint = _path_or_name(config_file, config_file.arm.policy_path)
    profile = _path_or_name(config_file, config_file.arm.policy_profile)
    if profile:
        return settings.model_copy(update={"policy": profile, "checkpoint": checkpoint})
    if settings.robot in PIPER_ROBOTS or "://" in checkpoint or (class_file(checkpoint) or Path(checkpoint)).exists():
        return settings.model_copy(update={"policy": checkpoint})
    add_note(
        f"{config_file.file} names a checkpoint that is not on this machine, so {DEFAULT_POLICY} moves the simulator."
    )
    return with_default


def _path_or_name(config_file: ConfigFile, value: str) -> str:
    """A value that is not an existing path may be a built-in profile, a name on the hub or a server's address."""
    path = config_file.resolve_path(value)
    return path if value and (class_file(path) or Path(path)).exists() else value
