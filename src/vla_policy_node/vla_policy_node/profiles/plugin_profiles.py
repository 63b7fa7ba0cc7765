"""Profiles of a user's policy class: an entry point, or FILE.py:Class."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.config.files import parse_yaml
from vla_core.ipc.workers import WORKER_LOAD_TIMEOUT_S, WorkerProcess
from vla_core.status import Refused
from vla_policy_node.backends.factory import plugin_environment
from vla_policy_node.backends.plugin_policy import PluginClass, class_file
from vla_policy_node.profiles.profile import PLUGIN_SCHEME, PROFILE_FILE, Profile
from vla_policy_node.profiles.statistics import read_statistics


def plugin_profile(name: str, checkpoint: str, profile: Profile | None = None) -> Profile:
    """`profile`, or else the class's own, with the class as its model. `checkpoint` becomes one of its options."""
    name = _with_absolute_file(name)
    with _inspecting(name) as call:
        profile = profile or _declared_profile(name, call("declared_profile"))
        if checkpoint:
            path = Path(checkpoint).expanduser()
            checkpoint = str(path.resolve()) if path.exists() else checkpoint
            profile = profile.with_fields(options=profile.options | {"checkpoint": checkpoint})
        call("require_options", options=profile.options)
    read_statistics(profile)  # refuses a bad file before anything starts
    return profile.with_fields(checkpoint=PLUGIN_SCHEME + name)


def _with_absolute_file(name: str) -> str:
    file = class_file(name)
    if not file:
        return name
    if not file.is_file():
        raise Refused(f"There is no file {file}.")
    return f"{file.resolve()}:{name.rpartition(':')[2]}"


@contextmanager
def _inspecting(name: str) -> Iterator[Callable[..., Any]]:
    """Gives a function that calls a method of `PluginClass`. A file is imported in a worker, as it will be run."""
    if not class_file(name):
        plugin = PluginClass(name, [])
        yield lambda method, **arguments: getattr(plugin, method)(**arguments)
        return
    python, path = plugin_environment(name)
    target = f"{PluginClass.__module__}:{PluginClass.__name__}"
    with closing(WorkerProcess(python, target, {"name": name, "path": path})) as worker:
        yield lambda method, **arguments: worker.call(method, arguments, WORKER_LOAD_TIMEOUT_S, Cancellation())


def _declared_profile(name: str, declared: dict[str, Any]) -> Profile:
    source = f"The profile of the policy '{name}'"
    match declared:
        case {"file": path}:
            return Profile.read(Path(path))
        case {"text": text}:
            return Profile.parse(parse_yaml(text, source), source)
        case {"values": values}:
            return Profile.parse(values, source)
    advice = "YAML text, a Path to some, or a dict."
    if file := class_file(name):
        if file.with_name(PROFILE_FILE).is_file():
            return Profile.read(file.with_name(PROFILE_FILE))
        advice += f" Or put a {PROFILE_FILE} beside it, or give --policy PROFILE --checkpoint {name}."
    raise Refused(f"The policy '{name}' needs a `profile`: {advice}")
