"""The plug-in back end: a user's class with `infer`, in a worker, where a hang or a crash costs one episode.

The worker may be in the user's own environment, so this module needs nothing but NumPy.
"""

import sys
from copy import deepcopy
from importlib.util import module_from_spec, spec_from_file_location
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from vla_core import plugins
from vla_core.status import BadSetup, Refused
from vla_policy_node.backends.model import Rows, checked_rows

CLASS_FILE_MARK = ".py:"  # in FILE.py:Class


def is_plain_policy(plugin: object) -> bool:
    return isinstance(plugin, type) and hasattr(plugin, "infer")


def class_file(name: str) -> Path | None:
    """The file in FILE.py:Class, or None for any other name."""
    return Path(name.rpartition(":")[0]).expanduser() if CLASS_FILE_MARK in name else None


class PluginClass:
    """A user's class, by its entry point's name or as FILE.py:Class. `path` is added to the import path."""

    def __init__(self, name: str, path: list[str]) -> None:
        sys.path[:] = dict.fromkeys([*path, *sys.path])  # a worker starts without the workspace's packages
        file = class_file(name)
        self.name = name
        self.loaded = _class_in_file(file, name.rpartition(":")[2]) if file else plugins.load("policy", name)
        if not is_plain_policy(self.loaded):
            raise Refused(f"The policy '{name}' is not a class with `infer`, so no profile can drive it.")

    def declared_profile(self) -> dict[str, Any]:
        """Its `profile`, under the key "file", "text" or "values". Empty if it has none."""
        match getattr(self.loaded, "profile", None):
            case None:
                return {}
            case Path() as file:
                return {"file": str(file.resolve())}
            case str(text):
                return {"text": text}
            case values:
                return {"values": values}

    def require_options(self, options: dict[str, Any]) -> None:
        try:
            signature(self.loaded).bind(**options)
        except TypeError as error:
            raise Refused(
                f"The policy '{self.name}' cannot be built: {error}. It gets `options` and --checkpoint."
            ) from None


class PluginPolicy:
    """A plug-in's class as `WorkerModel` hosts it.

    Each session has an instance of its own. An instance that has `reset` is reused for a later session.
    """

    def __init__(self, name: str, options: dict[str, Any], path: list[str]) -> None:
        self._name = name
        self._policy_class = PluginClass(name, path).loaded
        self._options = options
        self._idle = [self._policy_class(**options)]
        self._running: dict[int, Any] = {}  # by session

    def facts(self) -> dict[str, Any]:
        return {}

    def predict(self, requests: list[dict[str, Any]], ended: list[int]) -> list[Rows]:
        finished = [self._running.pop(caller) for caller in ended if caller in self._running]
        self._idle += [policy for policy in finished if hasattr(policy, "reset")]
        return [self._infer(request) for request in requests]

    def _infer(self, request: dict[str, Any]) -> Rows:
        caller = request["caller"]
        if caller not in self._running:
            self._running[caller] = self._reset_instance(request["seed"])
        # Frames lie in a buffer that is read-only and soon overwritten.
        reply = self._running[caller].infer(deepcopy(request["inputs"]))
        actions: Any = reply.get("actions") if isinstance(reply, dict) else reply
        return checked_rows([actions] if np.ndim(actions) == 1 else actions, f"The policy '{self._name}'")

    def _reset_instance(self, seed: int) -> Any:
        policy = self._idle.pop() if self._idle else self._policy_class(**self._options)
        if hasattr(policy, "reset"):
            arguments = {"seed": seed} if "seed" in signature(policy.reset).parameters else {}
            policy.reset(**arguments)
        return policy


def _class_in_file(file: Path, class_name: str) -> Any:
    """The file can import its neighbours, as a script can. Its `__main__` block does not run."""
    sys.path.insert(0, str(file.parent))
    module_name = f"{file.stem}_policy" if file.stem in sys.modules else file.stem
    spec = spec_from_file_location(module_name, file)
    assert spec and spec.loader
    module = sys.modules[module_name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except ImportError as error:
        raise BadSetup(
            f"{file} does not load: {error}. To run it in your own environment, set VLA_POLICY_PYTHON to its python."
        ) from None
    if not hasattr(module, class_name):
        classes = [name for name, value in vars(module).items() if is_plain_policy(value)]
        raise BadSetup(f"{file} has no class '{class_name}'. Those with `infer` are: {', '.join(classes) or 'none'}.")
    return getattr(module, class_name)
