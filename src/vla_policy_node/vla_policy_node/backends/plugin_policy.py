"""The plug-in back end: a user's class with `infer`, in a worker, where a hang or a crash costs one episode."""

import sys
from copy import deepcopy
from inspect import signature
from typing import Any

import numpy as np

from vla_core import plugins
from vla_core.geometry import Array
from vla_policy_node.backends.model import checked_rows


def is_plain_policy(plugin: object) -> bool:
    return isinstance(plugin, type) and hasattr(plugin, "infer")


class PluginPolicy:
    """A plug-in's class as `WorkerModel` hosts it.

    Each session has an instance of its own. An instance that has `reset` is reused for a later session.
    """

    def __init__(self, name: str, options: dict[str, Any], path: list[str]) -> None:
        sys.path[:] = dict.fromkeys([*path, *sys.path])  # a worker starts without the workspace's packages
        self._name = name
        self._policy_class = plugins.load("policy", name)
        self._options = options
        self._idle = [self._policy_class(**options)]
        self._running: dict[int, Any] = {}  # by session

    def facts(self) -> dict[str, Any]:
        return {}

    def predict(self, requests: list[dict[str, Any]], ended: list[int]) -> list[Array]:
        finished = [self._running.pop(caller) for caller in ended if caller in self._running]
        self._idle += [policy for policy in finished if hasattr(policy, "reset")]
        return [self._infer(request) for request in requests]

    def _infer(self, request: dict[str, Any]) -> Array:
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
