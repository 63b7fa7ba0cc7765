"""Digests of the files that a learned policy's actions depend on."""

import os
from pathlib import Path

from vla_core.digests import (
    CONFIG_SUFFIXES,
    WEIGHT_SUFFIXES,
    combined_digest,
    digest,
    input_entries,
    named_digests,
    script_inputs,
)
from vla_core.plugin_digests import plugin_digests
from vla_policy_node.backends.adapters import base_of_adapter
from vla_policy_node.backends.plugin_policy import class_file
from vla_policy_node.profiles.profile import Profile

PROCESSOR_PREFIX = "policy_"  # of LeRobot's processors and their statistics


def model_digests(profile: Profile) -> dict[str, str]:
    digests = {"profile": digest(profile.with_fields(published=None).model_dump_json().encode())}
    if profile.statistics:
        digests |= named_digests("statistics file", [Path(profile.statistics)])
    if profile.plugin:
        file = class_file(profile.plugin)
        digests |= (
            named_digests("policy code", script_inputs(file)) if file else plugin_digests("policy", profile.plugin)
        )
        locations = [
            str(value)
            for name, value in profile.options.items()
            if name == "checkpoint" or str(value).endswith((*WEIGHT_SUFFIXES, *CONFIG_SUFFIXES))
        ]
    else:
        locations = [profile.checkpoint]
        if base := base_of_adapter(Path(profile.checkpoint), profile.options):
            digests |= named_digests("base model file", _checkpoint_files(base))
    for location in locations:
        digests |= named_digests("checkpoint file", _checkpoint_files(location))
    return digests


def served_digest(profile: Profile) -> str:
    """One digest for a model that has been loaded. It does not depend on where the files are."""
    digests = model_digests(profile)
    if not (profile.plugin or _checkpoint_files(profile.checkpoint)):
        digests[profile.checkpoint] = _hub_revision(profile.checkpoint)
    options = {name: value for name, value in profile.options.items() if not _checkpoint_files(str(value))}
    without_paths = profile.with_fields(checkpoint="", checkpoints={}, statistics="", options=options, published=None)
    return combined_digest(digests | {"profile": without_paths.model_dump_json()})


def _hub_revision(name: str) -> str:
    """The commit that huggingface_hub last fetched."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "huggingface")
    cache = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
    reference = cache / f"models--{name.replace('/', '--')}" / "refs" / "main"
    return reference.read_text() if reference.is_file() else ""


def _checkpoint_files(location: str) -> list[Path]:
    """A file of weights is loaded with the configuration and processors beside it, but not with other epochs'."""
    path = Path(location).expanduser()
    if not (location and os.path.exists(path)):
        return []
    if path.is_dir():
        return input_entries(path)
    if not path.with_name("config.json").exists():
        return [path]
    siblings = (file for file in input_entries(path.parent) if file.is_file() and file != path)
    companions = [
        file for file in siblings if file.suffix not in WEIGHT_SUFFIXES or file.name.startswith(PROCESSOR_PREFIX)
    ]
    return [path, *companions]
