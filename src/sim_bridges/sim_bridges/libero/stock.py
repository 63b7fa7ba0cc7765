"""LIBERO as other evaluators run it, to check the bridge against and to time it by."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from sim_bridges.libero.simulation import SETTLE, SETTLING_STEPS
from sim_bridges.libero.tasks import Task
from sim_bridges.libero.upstream import stock_environment
from vla_core.geometry import Array

Observation = dict[str, Any]


class StockLibero:
    """Keep it in a process of its own: robosuite's renderer assumes that no other exists."""

    def __init__(self, task: Task, cameras: bool = True) -> None:
        self._task = task
        self._env = stock_environment(
            task.bddl, camera_heights=256, camera_widths=256, use_camera_obs=cameras, has_offscreen_renderer=cameras
        )
        self._env.env.set_xml_processor(lambda xml: re.sub("<texture ", '<texture colorspace="linear" ', xml))
        self._samplers = list(self._env.env.object_property_initializers)

    def reset(self, episode: int, seed: int) -> Observation:
        """As a new environment's first reset. Stock's list of samplers would otherwise grow with each one."""
        self._env.env.object_property_initializers = list(self._samplers)
        self._env.seed(seed)
        self._env.reset()
        self._env.set_init_state(self._task.start_states()[episode])
        return [self.step(SETTLE)[0] for _ in range(SETTLING_STEPS)][-1]

    def step(self, action: Array) -> tuple[Observation, bool]:
        observation, _, done, _ = self._env.step(action)
        return observation, bool(done)

    def replay(self, episode: int, seed: int, actions: Iterable[Array]) -> Iterator[tuple[Observation, bool]]:
        yield self.reset(episode, seed), False
        yield from map(self.step, actions)

    def close(self) -> None:
        self._env.close()
