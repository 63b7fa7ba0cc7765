"""A vector environment's worker. Its environments share one OpenGL context, and so their textures and meshes."""

from dataclasses import asdict
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

from vla_core.status import Fault, Refused
from vla_gym.lazy_frames import LazyFrames


class EnvGroup:
    """Runs calls on its environments. An observation's frames stay here, under the id that the caller chose."""

    def __init__(self, entry_point: str, settings: dict[int, dict[str, Any]]) -> None:
        """`settings` has the keyword arguments of each environment, by its index in the vector."""
        module, _, name = entry_point.partition(":")
        env_class = getattr(import_module(module), name)
        known = signature(env_class).parameters
        if unknown := [key for each in settings.values() for key in each if key not in known]:
            raise Refused(f"{name} has no argument {unknown[0]!r}. It takes: {', '.join(known)}.")
        self._envs = {index: env_class(**each) for index, each in settings.items()}
        self._frames: dict[int, LazyFrames] = {}

    def run(self, method: str, arguments: dict[int, dict[str, Any]], released: list[int]) -> dict[int, Any]:
        """Calls one of the methods below for each environment in `arguments`."""
        for frames_id in released:
            self._frames.pop(frames_id, None)
        return {index: getattr(self, method)(self._envs[index], **each) for index, each in arguments.items()}

    def layout(self, env: Any) -> dict[str, Any]:
        return asdict(env.layout)

    def reset(self, env: Any, frames_id: int, seed: int | None, options: dict[str, Any]) -> list[Any]:
        return self._without_frames(env.reset(seed=seed, options=options), frames_id)

    def step(self, env: Any, frames_id: int, action: np.ndarray) -> list[Any]:
        return self._without_frames(env.step(action), frames_id)

    def frame(self, _: Any, frames_id: int, key: str) -> np.ndarray:
        if frames_id not in self._frames:
            raise Fault("That frame was not read before its worker ended.")
        return self._frames[frames_id][key]

    def call(self, env: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        attribute = getattr(env, name)
        return attribute(*args, **kwargs) if callable(attribute) else attribute

    def _without_frames(self, result: tuple, frames_id: int) -> list[Any]:
        observation, *rest = result
        if "pixels" in observation:
            self._frames[frames_id] = observation["pixels"]
        return [observation["robot_state"], *rest]
