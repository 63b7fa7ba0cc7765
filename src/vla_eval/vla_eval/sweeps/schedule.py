"""Job scheduling: assigns jobs so that each worker loads as few scenes as possible."""

import threading
from collections import Counter, deque
from collections.abc import Iterable

from vla_eval.sweeps.episode_runner import Job


class Schedule:
    """A thread-safe queue of jobs, grouped by task."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._jobs_by_task: dict[int, deque[Job]] = {}
        for job in jobs:
            self._jobs_by_task.setdefault(job.setup.task, deque()).append(job)
        self._workers_by_task: Counter[int] = Counter()
        self._lock = threading.Lock()

    @property
    def empty(self) -> bool:
        return not any(self._jobs_by_task.values())

    def take(self, previous: Job | None) -> Job | None:
        """The next job of the previous job's task, or else of the task with the fewest workers and the most jobs."""
        with self._lock:
            if previous and self._jobs_by_task[previous.setup.task]:
                return self._jobs_by_task[previous.setup.task].popleft()
            open_tasks = [index for index, jobs in self._jobs_by_task.items() if jobs]
            if not open_tasks:
                return None
            task = min(open_tasks, key=lambda index: (self._workers_by_task[index], -len(self._jobs_by_task[index])))
            self._workers_by_task[task] += 1
            return self._jobs_by_task[task].popleft()

    def put_back(self, job: Job) -> None:
        with self._lock:
            self._jobs_by_task[job.setup.task].appendleft(job)
