"""Stock LIBERO, as other evaluators run it: the baseline for the bridge's exactness and speed."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from sim_bridges.libero.simulation import SETTLING_ACTION, SETTLING_STEPS
from sim_bridges.libero.tasks import LiberoTask
from sim_bridges.libero.upstream import stock_environment
from vla_core.geometry import Array

StockObservation = dict[str, Any]


class StockLibero:
    """LIBERO's own environment. It needs a process of its own: robosuite's renderer assumes that no other exists."""

    def __init__(self, task: LiberoTask, cameras: bool = True) -> None:
        self._start_states = task.start_states()
        self._instruction = task.instruction
        self._env = stock_environment(
            task.bddl, camera_heights=256, camera_widths=256, use_camera_obs=cameras, has_offscreen_renderer=cameras
        )
        self._env.env.set_xml_processor(lambda xml: re.sub("<texture ", '<texture colorspace="linear" ', xml))
        self._samplers = list(self._env.env.object_property_initializers)

    def reset(self, episode: int, seed: int) -> StockObservation:
        """As a new environment's first reset. Stock's list of samplers would otherwise grow with each one."""
        self._env.env.object_property_initializers = list(self._samplers)
        self._env.seed(seed)
        self._env.reset()
        if self._start_states is not None:
            self._env.set_init_state(self._start_states[episode])
        for _ in range(SETTLING_STEPS):
            observation, _done = self.step(SETTLING_ACTION)
        return observation

    def step(self, action: Array) -> tuple[StockObservation, bool]:
        observation, _, done, _ = self._env.step(action)
        return observation, bool(done)

    def replay(self, episode: int, seed: int, actions: Iterable[Array]) -> Iterator[tuple[StockObservation, bool]]:
        yield self.reset(episode, seed), False
        yield from map(self.step, actions)

    def evaluate(
        self,
        policy: Callable[[StockObservation], StockObservation],
        episode: int,
        seed: int,
        replan: int,
        max_steps: int,
    ) -> tuple[bool, int]:
        """openpi's loop: success, and the steps taken."""
        observation = self.reset(episode, seed)
        plan: list[Array] = []
        for step in range(1, max_steps + 1):
            if not plan:
                plan = policy(self._for_openpi(observation))["actions"][:replan].tolist()
            observation, done = self.step(plan.pop(0))
            if done:
                return True, step
        return False, max_steps

    def _for_openpi(self, observation: StockObservation) -> StockObservation:
        """Independent of the policy node's own conversion, so that each checks the other."""
        from robosuite.utils.transform_utils import quat2axisangle

        main, wrist = (
            np.asarray(Image.fromarray(np.rot90(observation[key], 2)).resize((224, 224), Image.Resampling.BILINEAR))
            for key in ("agentview_image", "robot0_eye_in_hand_image")
        )
        rotvec = quat2axisangle(observation["robot0_eef_quat"])
        return {
            "observation/image": main,
            "observation/wrist_image": wrist,
            "observation/state": np.hstack([observation["robot0_eef_pos"], rotvec, observation["robot0_gripper_qpos"]]),
            "prompt": self._instruction,
        }

    def close(self) -> None:
        self._env.close()
