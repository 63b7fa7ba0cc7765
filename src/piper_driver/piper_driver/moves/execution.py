"""Execution of a standard action's goal: its turn, its lease, and the arm's state while its actions run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_interfaces.msg import ActionChunk, Observation
from vla_interfaces.srv import ExecuteChunk, Observe
from vla_ros import convert
from vla_ros.clients import BlockingServiceClient
from vla_ros.remote_robot import Lease

STEPS_BETWEEN_REPORTS = 2
WIDTH_TOLERANCE_M = 0.002
WIDTH_PROGRESS_M = 0.0005  # that counts as moving
FINGER_STALL_S = 0.8  # longer than the driver waits before it takes still fingers with no load for a fault


class Preemption:
    """One goal at a time: a new one cancels the one that runs, and waits for its end."""

    def __init__(self) -> None:
        self._newest = Cancellation()
        self._newest_lock = Lock()
        self._running = Lock()

    @contextmanager
    def turn(self, canceled: Cancellation) -> Iterator[None]:
        with self._newest_lock:
            self._newest.set()
            self._newest = canceled
        with self._running:
            canceled.check()
            yield


class ChunkExecution:
    """Sends actions through the robot node's guard."""

    def __init__(self, node: Node) -> None:
        self._observe = BlockingServiceClient(node, Observe, "observe")
        self._execute = BlockingServiceClient(node, ExecuteChunk, "execute_chunk")

    def start(self, lease: Lease, actions: Array) -> Observation:
        """Returns once the first action is applied."""
        now = self._observe.checked().observation
        chunk = ActionChunk(
            lease=lease.id, episode=now.episode, step=now.step, action_size=7, actions=convert.doubles(actions)
        )
        first: Observation = self._execute.checked(chunk=chunk, reply_after=1).observation
        return first

    def run(self, lease: Lease, actions: Array, canceled: Cancellation) -> Iterator[tuple[int, Observation]]:
        """The steps taken and the state, every few steps, also after the last action. Raises once the lease ends."""
        canceled.check()
        observation = self.start(lease, actions)
        step_before = observation.step - 1
        while True:
            steps = observation.step - step_before
            yield steps, observation
            if not observation.queued_actions:  # the robot node would reply at once
                time.sleep(lease.spec.action_space.period)
            more = ActionChunk(lease=lease.id)
            reply = self._execute.checked(canceled, chunk=more, reply_after=steps + STEPS_BETWEEN_REPORTS)
            observation = reply.observation


class FingerProgress:
    """Tells fingers that have reached their width from those that still move, and from those that have stalled."""

    def __init__(self, target_width: float) -> None:
        self.has_reached = False
        self.still_s = 0.0
        self._target_width = target_width
        self._width = -1.0
        self._moved_at_s = 0.0

    def update(self, width: float, now_s: float) -> None:
        if abs(width - self._width) > WIDTH_PROGRESS_M:
            self._width = width
            self._moved_at_s = now_s
        self.still_s = now_s - self._moved_at_s
        self.has_reached = abs(width - self._target_width) <= WIDTH_TOLERANCE_M

    @property
    def has_stalled(self) -> bool:
        return not self.has_reached and self.still_s >= FINGER_STALL_S
