"""Hands jobs to workers so that each loads as few scenes as it can."""

import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from vla_eval.episode import Job


class Schedule:
    def __init__(self, jobs: Iterable[Job]) -> None:
        self._tasks: dict[int, deque[Job]] = {}
        for job in jobs:
            self._tasks.setdefault(job.setup.task, deque()).append(job)
        self._workers: Counter[int] = Counter()
        self._lock = threading.Lock()

    def share(self) -> Iterator[Job]:
        """One worker's jobs: a task to its end, then an untouched one, or else help with the longest."""
        task = None
        while True:
            with self._lock:
                if task is None or not self._tasks[task]:
                    left = [index for index, jobs in self._tasks.items() if jobs]
                    if not left:
                        return
                    task = min(left, key=lambda index: (self._workers[index], -len(self._tasks[index])))
                    self._workers[task] += 1
                job = self._tasks[task].popleft()
            yield job
