"""The back-end factory: opens the model that a profile names."""

import sys

from vla_policy_node.backends.model import Model
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.backends.replay import ReplayModel
from vla_policy_node.backends.vla_eval_server import VlaEvalModel
from vla_policy_node.backends.worker_model import WorkerModel
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.statistics import read_statistics

WORKER_TARGETS = {  # the class that a worker process builds
    "plugin": "vla_policy_node.backends.plugin_policy:PluginPolicy",
    "lerobot": "vla_policy_node.backends.lerobot_policy:LerobotPolicy",
    "openvla": "vla_policy_node.backends.openvla_policy:OpenvlaPolicy",
}


def open_model(profile: Profile, python: str, timeout: float, batch: int = 1) -> Model:
    """`python` is the interpreter for a checkpoint, which starts to load at once. `batch` is the largest batch."""
    match profile.checkpoint.partition("://")[0]:
        case "openpi":
            return OpenpiModel(profile.checkpoint, timeout)
        case "vla-eval":
            return VlaEvalModel(profile.checkpoint, timeout)
        case "replay":
            return ReplayModel(profile.checkpoint)
        case "plugin":
            plugin = {"name": profile.plugin, "options": profile.options, "path": sys.path}
            return WorkerModel(sys.executable, WORKER_TARGETS["plugin"], plugin, timeout, batch)
    arguments = {
        "checkpoint": profile.checkpoint,
        "options": profile.options,
        "statistics": read_statistics(profile) if profile.normalisation == "model" else {},
        "prompt": profile.prompt.key,
    }
    return WorkerModel(python, WORKER_TARGETS[profile.backend], arguments, timeout, batch)
