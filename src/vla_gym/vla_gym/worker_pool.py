"""The worker processes of a vector environment, called side by side."""

import sys
import weakref
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import count
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess

CALL_TIMEOUT_S = 600.0
# Each worker has one core, where more threads only wait for each other.
WORKER_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class FramesHandle:
    """One observation's frames, which their worker can render for as long as this exists."""

    def __init__(self, frames_id: int, released: deque[int]) -> None:
        self.id = frames_id
        weakref.finalize(self, released.append, frames_id)


class WorkerPool:
    """Environment i lives in worker i modulo their number. Workers are new interpreters, never forks."""

    def __init__(self, entry_point: str, settings: Sequence[dict[str, Any]], workers: int) -> None:
        self._workers = [
            WorkerProcess(
                sys.executable,
                "vla_gym.worker:EnvGroup",
                {"entry_point": entry_point, "settings": dict(list(enumerate(settings))[first::workers])},
                WORKER_ENVIRONMENT,
                import_path=sys.path,
            )
            for first in range(workers)
        ]
        self._released: list[deque[int]] = [deque() for _ in self._workers]
        self._frames_ids = count()
        self._threads = ThreadPoolExecutor(workers)

    def new_handle(self, env: int) -> FramesHandle:
        return FramesHandle(next(self._frames_ids), self._released[env % len(self._workers)])

    def run(self, method: str, arguments: Mapping[int, dict[str, Any]]) -> dict[int, Any]:
        """A method of `EnvGroup`, with arguments and results by environment."""
        interrupted = Cancellation()
        calls = []
        for number, (worker, released) in enumerate(zip(self._workers, self._released, strict=True)):
            if own := {env: each for env, each in arguments.items() if env % len(self._workers) == number}:
                request = {
                    "method": method,
                    "arguments": own,
                    "released": [released.pop() for _ in range(len(released))],
                }
                calls.append(self._threads.submit(worker.call, "run", request, CALL_TIMEOUT_S, interrupted))
        try:
            wait(calls)
        finally:
            interrupted.set()
        results = {env: result for call in calls for env, result in call.result().items()}
        return {env: results[env] for env in arguments}

    def close(self) -> None:
        """A later call starts the workers again."""
        for worker in self._workers:
            worker.close()
