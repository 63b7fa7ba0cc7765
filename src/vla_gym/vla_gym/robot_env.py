"""A simulated Robot as a Gymnasium environment, under its suite's protocol."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from os import PathLike, fspath
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from vla_core.robot import Frame, Robot
from vla_core.status import Refused
from vla_core.suite import Suite, load_suite
from vla_gym.layout import FINGER_JOINTS, FRAME_KEYS, Info, Layout, Observation, whole_number
from vla_gym.lazy_frames import LazyFrames

RESET_OPTIONS = ("suite", "task", "episode", "max_steps")
MAX_DRAWN_EPISODES = 1_000_000  # of a suite that has as many as there are seeds


class RobotEnv(gymnasium.Env, ABC):
    """Steps one action or a chunk. The reward is 1 on the step at which the suite counts a success."""

    robot_name: str
    rows_reversed = False  # in observations; `render` is always upright

    def __init__(
        self,
        robot: Robot,
        layout: Layout,
        suite: str | PathLike,
        task: int,
        max_steps: int | None,
        render_mode: str | None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise Refused(f"render_mode is None or 'rgb_array', not {render_mode!r}.")
        self.robot = robot
        self.layout = layout
        self.render_mode = render_mode
        self.observation_space = layout.observation_space()
        self.action_space = layout.action_space()
        self.suite = self._load_suite(suite)
        self.task = whole_number("task", task)
        self.suite.setup(self.task, 0, self.suite.seed)
        self._max_steps = _optional_number("max_steps", max_steps, least=1)
        self._seed: int | None = None  # the last one given
        self._steps = 0
        self._is_running = False
        self._frames: Callable[[str], Frame] | None = None

    @property
    def task_description(self) -> str:
        return self.suite.instructions[self.task]

    @property
    def max_steps(self) -> int:
        return self._max_steps or self.suite.for_task(self.task).max_steps

    def count_episodes(self, suite: str, tasks: Sequence[int] | None) -> dict[int, int]:
        """The number of start states of these tasks, or of all. Raises `Refused` if one cannot run."""
        loaded = self._load_suite(suite)
        chosen = range(len(loaded.instructions)) if tasks is None else sorted(set(tasks))
        for task in chosen:
            loaded.setup(task, 0, loaded.seed)
        return {task: loaded.for_task(task).max_episodes for task in chosen}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        """`options` may name the `episode`, which is otherwise drawn. A `suite`, `task` or `max_steps` stays."""
        options = options or {}
        if unknown := [name for name in options if name not in RESET_OPTIONS]:
            raise Refused(f"reset has no option {unknown[0]!r}. It takes: {', '.join(RESET_OPTIONS)}.")
        suite = self._load_suite(options["suite"]) if "suite" in options else self.suite
        task = whole_number("task", options.get("task", self.task))
        episode = _optional_number("episode", options.get("episode"))
        max_steps = _optional_number("max_steps", options.get("max_steps", self._max_steps), least=1)
        seed = _optional_number("seed", seed)
        suite.setup(task, episode or 0, seed or 0)

        if seed is not None:
            self._seed = seed
            super().reset(seed=seed)
            if episode is not None:  # environments that start different episodes with one seed then go different ways
                self._np_random = np.random.default_rng([seed, episode])
        if episode is None:
            episode = int(self.np_random.integers(min(suite.for_task(task).max_episodes, MAX_DRAWN_EPISODES)))
        setup = suite.setup(task, episode, suite.seed if self._seed is None else self._seed)
        self._is_running = False
        self.robot.reset(setup)
        self.suite = suite
        self.task = task
        self._max_steps = max_steps
        self._steps = 0
        self._is_running = True
        info = {"is_success": False, "task": task, "episode": episode, "instruction": self.task_description}
        return self._observe(), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        """A chunk stops where the episode ends. `info["steps"]` is the number of actions that were applied."""
        if not self._is_running:
            raise ResetNeeded("No episode is running. Call reset first.")
        first_step = self._steps
        max_steps = self.max_steps
        for row in self.layout.chunk(action):
            self.robot.apply(row)
            self._steps += 1
            terminated = self.suite.ends_on_success and self.robot.succeeded()
            truncated = not terminated and self._steps >= max_steps
            if terminated or truncated:
                self._is_running = False
                break
        is_success = bool(self.robot.succeeded())
        reward = float(is_success and not self._is_running)
        info = {"is_success": is_success, "steps": self._steps - first_step}
        return self._observe(), reward, terminated, truncated, info

    def render(self) -> np.ndarray | None:
        """The main camera's frame."""
        if self._frames is None:
            raise ResetNeeded("There is nothing to render. Call reset first.")
        return self._frames(FRAME_KEYS["image"]).rgb if self.render_mode else None

    def close(self) -> None:
        self._is_running = False
        self.robot.close()

    @abstractmethod
    def _controller_rotation(self) -> np.ndarray:
        """The 3x3 matrix that an observation holds as `eef.mat`."""

    def _load_suite(self, name: str | PathLike) -> Suite:
        suite = load_suite(fspath(name))
        if suite.robot != self.robot_name:
            raise Refused(f"{suite.name} is a suite for the robot '{suite.robot}', and this is '{self.robot_name}'.")
        return suite

    def _observe(self) -> Observation:
        state = self.robot.state()
        arm_positions, finger_positions = np.split(state.joint_positions, [-FINGER_JOINTS])
        arm_velocities, finger_velocities = np.split(state.joint_velocities, [-FINGER_JOINTS])
        tool = state.tool_pose
        robot_state = {
            "eef": {"pos": np.array(tool.xyz), "quat": np.array(tool.xyzw), "mat": self._controller_rotation()},
            "gripper": {"qpos": finger_positions, "qvel": finger_velocities},
            "joints": {"pos": arm_positions, "vel": arm_velocities},
        }
        frames = self._frames = self.robot.snapshot()
        if self.layout.image_size is None:
            return {"robot_state": robot_state}
        rows = slice(None, None, -1 if self.rows_reversed else 1)
        pixels = LazyFrames(lambda key: np.ascontiguousarray(frames(FRAME_KEYS[key]).rgb[rows]))
        return {"pixels": pixels, "robot_state": robot_state}


def _optional_number(name: str, value: Any, least: int = 0) -> int | None:
    return None if value is None else whole_number(name, value, least)
