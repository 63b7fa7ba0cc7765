"""Chunk splicing: how a policy's new chunk of actions joins the one that is running."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.spec import UNLIMITED_SPEED_M_S, RobotSpec

# A jump between two rows up to this is slowed down. More is a mistake, and is left for the guard to refuse.
MAX_ROW_JUMP_RAD = 0.5
MAX_DELAY_STEPS = 1024


@dataclass(frozen=True)
class ChunkTiming:
    """How a chunk joins the queue and when it is answered, as in ActionChunk.msg and ExecuteChunk.srv."""

    splice: bool = False
    blend: int = 0
    delay: int = 0
    reply_after: int = 0
    concludes: bool = False


def resampled(rows: Array, times: Array, at: Array) -> Array:
    return np.column_stack([np.interp(at, times, column) for column in rows.T])


def blended(old: Array, new: Array, rows: int) -> Array:
    """Cross-fades two chunks that both start now. The gripper switches at once: half a grip holds nothing."""
    overlap = min(rows, len(old), len(new))
    old_share = np.arange(overlap, 0, -1)[:, None] / (overlap + 1)
    joined = new.copy()
    joined[:overlap, :-1] += old_share * (old[:overlap, :-1] - new[:overlap, :-1])
    return joined


def paced(spec: RobotSpec, previous: Array, rows: Array) -> tuple[Array, Array]:
    """The same path within the robot's speeds, and for each of its actions how many of `rows` are then done."""
    space = spec.action_space
    numbers = np.arange(len(rows) + 1.0)
    if space.mode != "joint_position":
        return rows, numbers[1:]
    path = np.vstack([previous, rows])
    joints = path[:, :-1] * space.scale
    turns = np.abs(np.diff(joints, axis=0))
    seconds = (turns / spec.chain.max_velocity).max(axis=1)
    if spec.tool_speed < UNLIMITED_SPEED_M_S:
        travel = np.linalg.norm(np.diff(spec.chain.forward(joints)[:, :3, 3], axis=0), axis=1)
        seconds = np.maximum(seconds, travel / spec.tool_speed)
    if seconds.max() <= space.period or turns.max() > MAX_ROW_JUMP_RAD:
        return rows, numbers[1:]
    times = np.append(0, np.cumsum(np.maximum(seconds / space.period, 1)))
    steps = np.arange(1, np.ceil(times[-1]) + 1)
    return resampled(path, times, steps), np.interp(steps, times, numbers)


class ChunkQueue:
    """The actions of the running chunk. Progress is counted in a chunk's own rows, however many steps they take."""

    actions: Array  # that are still to come
    progress: float
    _done: Array

    def __init__(self) -> None:
        self._recent_progress: deque[float] = deque(maxlen=MAX_DELAY_STEPS)  # of each recent step; 0 for a hold
        self.replace(np.empty((0, 0)))

    def __len__(self) -> int:
        return len(self.actions)

    def replace(self, rows: Array) -> None:
        self._load(rows, rows, np.arange(1.0, len(rows) + 1), 0, 0)

    def splice(self, spec: RobotSpec, previous: Array, rows: Array, age: int, blend: int) -> None:
        """`rows` answer the observation of `age` steps ago."""
        recent = [self._recent_progress[-back] for back in range(1, min(age, len(self._recent_progress)) + 1)]
        skipped = min(round(sum(recent)), len(rows))
        rows = rows[skipped:]
        if blend and self:
            rows = blended(self._rows[round(self.progress) - self.skipped :], rows, blend)
        actions, done = paced(spec, previous, rows) if len(rows) else (rows, np.empty(0))
        self._load(rows, actions, skipped + done, skipped, recent.count(0.0))

    def take(self) -> Array | None:
        """Call this once a step."""
        before = self.progress
        action = None
        if self:
            action = self.actions[0]
            self.progress = float(self._done[0])
            self.actions = self.actions[1:]
            self._done = self._done[1:]
        self._recent_progress.append(self.progress - before)
        return action

    def clear(self) -> None:
        self.actions = self.actions[:0]

    def _load(self, rows: Array, actions: Array, done: Array, skipped: int, held: int) -> None:
        """`held` counts the steps without an action since the observation that the chunk answers."""
        self._rows = rows
        self.actions = actions
        self._done = done
        self.progress = float(skipped)
        self.skipped = skipped
        self.held = held
