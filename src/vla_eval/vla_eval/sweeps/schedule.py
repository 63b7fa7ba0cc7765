"""Hands jobs to workers so that each loads as few scenes as it can."""

import threading
from collections import Counter, deque
from collections.abc import Iterable

from vla_eval.sweeps.episode_runner import Job


class Schedule:
    def __init__(self, jobs: Iterable[Job]) -> None:
        self._tasks: dict[int, deque[Job]] = {}
        for job in jobs:
            self._tasks.setdefault(job.setup.task, deque()).append(job)
        self._workers: Counter[int] = Counter()
        self._lock = threading.Lock()

    @property
    def empty(self) -> bool:
        return not any(self._tasks.values())

    def take(self, last: Job | None) -> Job | None:
        """A worker stays with its task to the end, then starts an untouched one, or else helps with the longest."""
        with self._lock:
            if last and self._tasks[last.setup.task]:
                return self._tasks[last.setup.task].popleft()
            left = [index for index, jobs in self._tasks.items() if jobs]
            if not left:
                return None
            task = min(left, key=lambda index: (self._workers[index], -len(self._tasks[index])))
            self._workers[task] += 1
            return self._tasks[task].popleft()

    def put_back(self, job: Job) -> None:
        with self._lock:
            self._tasks[job.setup.task].appendleft(job)
