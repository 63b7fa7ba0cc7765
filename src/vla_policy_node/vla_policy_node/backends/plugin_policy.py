"""A plug-in's class with `infer`, hosted in a worker process, where a hang or a crash costs one episode."""

import sys
from copy import deepcopy
from inspect import signature
from typing import Any

import numpy as np

from vla_core import plugins
from vla_core.geometry import Array
from vla_policy_node.backends.model import rows_of


def is_plain_policy(plugin: object) -> bool:
    return isinstance(plugin, type) and hasattr(plugin, "infer")


class PluginPolicy:
    """Skills that run side by side have an instance each. One that can be reset is used again."""

    def __init__(self, name: str, options: dict[str, Any], path: list[str]) -> None:
        sys.path[:] = dict.fromkeys([*path, *sys.path])  # a worker starts without the workspace's packages
        self._name, self._kind, self._options = name, plugins.load("policy", name), options
        self._idle, self._running = [self._kind(**options)], dict[int, Any]()

    def facts(self) -> dict[str, Any]:
        return {}

    def predict(self, requests: list[dict[str, Any]], ended: list[int]) -> list[Array]:
        finished = [self._running.pop(caller) for caller in ended if caller in self._running]
        self._idle += [policy for policy in finished if hasattr(policy, "reset")]
        return [self._infer(request) for request in requests]

    def _infer(self, request: dict[str, Any]) -> Array:
        if request["caller"] not in self._running:
            self._running[request["caller"]] = self._fresh(request["seed"])
        # Frames lie in a buffer that is read-only and soon overwritten.
        reply = self._running[request["caller"]].infer(deepcopy(request["inputs"]))
        actions: Any = reply.get("actions") if isinstance(reply, dict) else reply
        return rows_of([actions] if np.ndim(actions) == 1 else actions, f"The policy '{self._name}'")

    def _fresh(self, seed: int) -> Any:
        policy = self._idle.pop() if self._idle else self._kind(**self._options)
        if hasattr(policy, "reset"):
            policy.reset(**({"seed": seed} if "seed" in signature(policy.reset).parameters else {}))
        return policy
