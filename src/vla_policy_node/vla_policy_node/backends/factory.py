"""The back-end factory: opens the model that a profile names."""

import math
import os
import sys
from collections.abc import Callable
from typing import Any

from vla_core.ipc.worker_loop import PROGRESS_ARGUMENT
from vla_policy_node.backends.model import Model
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.backends.openvla_oft_server import OpenvlaOftModel
from vla_policy_node.backends.plugin_policy import class_file
from vla_policy_node.backends.replay import ReplayModel
from vla_policy_node.backends.vla_eval_server import VlaEvalModel
from vla_policy_node.backends.worker_model import WorkerModel
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.statistics import read_statistics

POLICY_PYTHON_VARIABLE = "VLA_POLICY_PYTHON"  # the user's own interpreter, for FILE.py:Class
WORKER_TARGETS = {  # what a worker process calls to build its model
    "plugin": "vla_policy_node.backends.plugin_policy:PluginPolicy",
    "lerobot": "vla_policy_node.backends.lerobot_startup:load_policy",
    "openvla": "vla_policy_node.backends.openvla_policy:OpenvlaPolicy",
}


def open_model(
    profile: Profile,
    python: str,
    timeout: float,
    batch: int = 1,
    *,
    first_timeout: float = 0.0,
    on_progress: Callable[[str], object] = bool,
) -> Model:
    """`python` is the interpreter for a checkpoint, which starts to load at once. `batch` is the largest batch.

    `first_timeout` is for a server's or a plug-in's first answer. A checkpoint's has no time limit.
    """
    match profile.checkpoint.partition("://")[0]:
        case "openpi":
            return OpenpiModel(profile.checkpoint, timeout, first_timeout)
        case "vla-eval":
            return VlaEvalModel(profile.checkpoint, timeout, first_timeout, str(profile.options.get("suite", "")))
        case "openvla-oft":
            return OpenvlaOftModel(profile.checkpoint, timeout, first_timeout)
        case "replay":
            return ReplayModel(profile.checkpoint)
        case "plugin":
            python, path = plugin_environment(profile.plugin)
            plugin = {"name": profile.plugin, "options": profile.options, "path": path}
            return WorkerModel(python, WORKER_TARGETS["plugin"], plugin, timeout, batch, first_timeout)
    arguments: dict[str, Any] = {
        "checkpoint": profile.checkpoint,
        "options": profile.options,
        "statistics": read_statistics(profile) if profile.normalisation == "model" else {},
        "prompt": profile.prompt.key,
        PROGRESS_ARGUMENT: None,
    }
    if profile.backend == "openvla":
        arguments["suite"] = next(iter(profile.checkpoints), "")
    return WorkerModel(python, WORKER_TARGETS[profile.backend], arguments, timeout, batch, math.inf, on_progress)


def plugin_environment(name: str) -> tuple[str, list[str]]:
    """The interpreter for a user's class, and the folders to add to its import path."""
    own_python = os.environ.get(POLICY_PYTHON_VARIABLE)
    return (own_python, []) if own_python and class_file(name) else (sys.executable, sys.path)
