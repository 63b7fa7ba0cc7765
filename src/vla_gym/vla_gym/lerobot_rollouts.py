"""One task, as LeRobot's evaluation loop uses a vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vla_gym.layout import Info, Observation
from vla_gym.vector_env import LiberoVectorEnv

MAX_VIDEO_INTERVAL = 5  # steps between a video's fresh frames


class TaskRollouts:
    """LeRobot's loop converts both frames at every step, so the last ones are repeated until the policy reads again.

    The n-th rollout starts from stored state n, whatever the batch size.
    """

    def __init__(
        self,
        envs: LiberoVectorEnv,
        reset_options: dict[str, Any],
        start_states: int,
        frame_keys: Mapping[str, str],
        frame_interval: int,
        has_state: bool,
    ) -> None:
        """`frame_keys` has our names by those that the policy expects."""
        self.num_envs = envs.num_envs
        self.metadata = envs.metadata
        self.unwrapped = self
        self.closes_workers = False
        self._envs = envs
        self._reset_options = reset_options
        self._start_states = start_states
        self._frame_keys = frame_keys
        self._frame_interval = frame_interval
        self._has_state = has_state
        self._rollouts = 0

    def reset(self, seed: Sequence[int] | None = None, options: object = None) -> tuple[Observation, Info]:
        episodes = (self._rollouts + np.arange(self.num_envs)) % self._start_states
        self._rollouts += self.num_envs
        observation, info = self._envs.reset(seed=seed, options=self._reset_options | {"episode": episodes})
        instructions = tuple(info["instruction"])
        self._attributes = {
            "task": instructions,
            "task_description": instructions,
            "_max_episode_steps": self._envs.call("max_steps"),
        }
        self._steps = 0
        return self._observe(observation, has_ending=False), info

    def step(self, actions: np.ndarray) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        observation, rewards, terminated, truncated, info = self._envs.step(actions)
        self._steps += 1
        return self._observe(observation, has_ending=bool(rewards.any())), rewards, terminated, truncated, info

    def call(self, name: str) -> tuple[Any, ...]:
        if name == "render":  # turned by half a circle, as in LeRobot's own videos
            return tuple(self._video_frames["image"][:, ::-1, ::-1])
        if name not in self._attributes:
            raise AttributeError(name)
        return self._attributes[name]

    get_attr = call

    def close(self) -> None:
        self._rollouts = 0
        if self.closes_workers:
            self._envs.close()

    def _observe(self, observation: Observation, has_ending: bool) -> Observation:
        frames = observation["pixels"]
        steps_since_reading = self._steps % self._frame_interval
        if steps_since_reading == 0:
            self._policy_frames = {name: frames[key] for name, key in self._frame_keys.items()}
        if steps_since_reading % MAX_VIDEO_INTERVAL == 0 or has_ending:
            self._video_frames = frames
        state = {"robot_state": observation["robot_state"]} if self._has_state else {}
        return {"pixels": dict(self._policy_frames), **state}
