"""Vector environments over several cores. Frames are rendered and sent only when they are read."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from vla_core.status import Refused
from vla_gym.layout import Info, Layout, Observation, whole_number
from vla_gym.lazy_frames import LazyFrames
from vla_gym.worker_pool import FramesHandle, WorkerPool

PER_ENVIRONMENT = ("suite", "task", "episode")  # each may be one value for all, or a list with one for each


class _RemoteObservation(NamedTuple):
    robot_state: dict[str, Any]
    frames: FramesHandle


class RobotVectorEnv(VectorEnv):
    """Environment i gives what a single one would with its seed, however many others and workers there are."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    entry_point: ClassVar[str]

    def __init__(
        self,
        num_envs: int = 1,
        workers: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        """By default there is a worker for each core that this process may use."""
        self.num_envs = whole_number("num_envs", num_envs, least=1)
        workers = len(os.sched_getaffinity(0)) if workers is None else whole_number("workers", workers, least=1)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.render_mode = settings.get("render_mode")
        self._observations: dict[int, _RemoteObservation] = {}  # of those whose state is known
        self._terminated = np.zeros(self.num_envs, bool)
        self._truncated = np.zeros(self.num_envs, bool)
        self._pool = WorkerPool(self.entry_point, self._for_each(settings), min(workers, self.num_envs))
        try:
            self._layout = Layout(**self._pool.run("layout", {env: {} for env in range(self.num_envs)})[0])
        except BaseException:
            self._pool.close()
            raise
        self.metadata = self.metadata | {"render_fps": self._layout.rate_hz, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self._layout.observation_space()
        self.single_action_space = self._layout.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """With `options["reset_mask"]`, only those environments are reset."""
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise Refused(f"reset_mask must be {self.num_envs} booleans, one for each environment.")
        self._require_state(np.flatnonzero(~mask))
        seeds = self._seeds(seed, has_episodes=options.get("episode") is not None)
        each = self._for_each(options)
        requests = {env: {"seed": seeds[env], "options": each[env]} for env in np.flatnonzero(mask).tolist()}
        infos = self._reset(requests)
        self.closed = False
        return self._batch(), self._merged(infos)

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        """An action or a chunk for each. With autoreset disabled, one that has ended waits for its reset."""
        if len(actions) != self.num_envs:
            raise Refused(f"There are {self.num_envs} environments, and actions for {len(actions)}.")
        chunks = [self._layout.chunk(action) for action in actions]
        self._require_state(range(self.num_envs))
        had_ended = self._terminated | self._truncated
        rewards = np.zeros(self.num_envs)
        infos: dict[int, Info] = {}
        requests = {env: {"action": chunks[env]} for env in np.flatnonzero(~had_ended).tolist()}
        for env, result in self._advance("step", requests).items():
            rewards[env], self._terminated[env], self._truncated[env], infos[env] = result
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            infos |= self._autoreset(had_ended)
        terminated = self._terminated.copy()
        truncated = self._truncated.copy()
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            final = {env: {"final_obs": self._single(env), "final_info": info} for env, info in infos.items()}
            infos |= {env: info | final[env] for env, info in self._autoreset(terminated | truncated).items()}
        return self._batch(), rewards, terminated, truncated, self._merged(infos)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each environment's attribute, or its method's result, if that is plain data."""
        request = {"name": name, "args": args, "kwargs": kwargs}
        return tuple(self._pool.run("call", dict.fromkeys(range(self.num_envs), request)).values())

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def close_extras(self, **_: Any) -> None:
        self._observations.clear()
        self._pool.close()

    def _seeds(self, seed: Any, has_episodes: bool) -> list[int | None]:
        """Gymnasium's seed + i, but named episodes share the seed: they are then the same wherever they run."""
        if seed is not None and not np.ndim(seed):
            first = whole_number("seed", seed)
            return [first if has_episodes else first + env for env in range(self.num_envs)]
        return self._spread("seed", seed)

    def _for_each(self, values: Mapping[str, Any]) -> list[dict[str, Any]]:
        columns = {
            name: self._spread(name, value) if name in PER_ENVIRONMENT else [_plain(value)] * self.num_envs
            for name, value in values.items()
        }
        return [{name: column[env] for name, column in columns.items()} for env in range(self.num_envs)]

    def _spread(self, name: str, value: Any) -> list[Any]:
        values = list(value) if np.ndim(value) else [value] * self.num_envs
        if len(values) != self.num_envs:
            raise Refused(f"There are {self.num_envs} environments, and {len(values)} values of {name}.")
        return list(map(_plain, values))

    def _require_state(self, envs: Iterable[int]) -> None:
        if unknown := [int(env) for env in envs if env not in self._observations]:
            raise ResetNeeded(f"Environments {unknown} were never reset, or their last call failed. Reset them.")

    def _autoreset(self, mask: np.ndarray) -> dict[int, Info]:
        return self._reset({env: {"seed": None, "options": {}} for env in np.flatnonzero(mask).tolist()})

    def _reset(self, requests: dict[int, dict[str, Any]]) -> dict[int, Info]:
        results = self._advance("reset", requests)
        self._terminated[list(requests)] = False
        self._truncated[list(requests)] = False
        return {env: info for env, (info,) in results.items()}

    def _advance(self, method: str, requests: dict[int, dict[str, Any]]) -> dict[int, list[Any]]:
        """Keeps the new observations, and returns the rest of each result."""
        handles = {env: self._pool.new_handle(env) for env in requests}
        for env in requests:
            self._observations.pop(env, None)
        results = self._pool.run(method, {env: each | {"frames_id": handles[env].id} for env, each in requests.items()})
        for env, (robot_state, *_) in results.items():
            self._observations[env] = _RemoteObservation(robot_state, handles[env])
        return {env: rest for env, (_, *rest) in results.items()}

    def _batch(self) -> Observation:
        space = self.single_observation_space["robot_state"]
        states = [self._observations[env].robot_state for env in range(self.num_envs)]
        robot_state = concatenate(space, states, create_empty_array(space, self.num_envs))
        return self._observation(robot_state, range(self.num_envs), slice(None))

    def _single(self, env: int) -> Observation:
        return self._observation(self._observations[env].robot_state, [env], 0)

    def _observation(self, robot_state: dict[str, Any], envs: Iterable[int], rows: int | slice) -> Observation:
        if self._layout.image_size is None:
            return {"robot_state": robot_state}
        handles = {env: self._observations[env].frames for env in envs}

        def render(key: str) -> np.ndarray:
            frames = self._pool.run("frame", {env: {"frames_id": each.id, "key": key} for env, each in handles.items()})
            return np.stack(list(frames.values()))[rows]

        return {"pixels": LazyFrames(render), "robot_state": robot_state}

    def _merged(self, infos: dict[int, Info]) -> Info:
        merged: Info = {}
        for env, info in infos.items():
            merged = self._add_info(merged, info, env)
        return merged


class LiberoVectorEnv(RobotVectorEnv):
    entry_point = "vla_gym.libero_env:LiberoEnv"


class DeskVectorEnv(RobotVectorEnv):
    entry_point = "vla_gym.desk_env:DeskEnv"


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value
