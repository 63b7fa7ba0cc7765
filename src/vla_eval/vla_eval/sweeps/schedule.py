"""Job scheduling: assigns jobs so that each worker loads as few scenes, and starts as few graphs, as possible."""

import threading
from collections import Counter, deque
from collections.abc import Iterable

from vla_eval.sweeps.episode_runner import Job

Task = tuple[str, int]  # a suite, and an index in it


class Schedule:
    """A thread-safe queue of jobs, grouped by task. Tasks are begun in the order of their jobs."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        waiting: dict[Task, deque[Job]] = {}
        for job in jobs:
            waiting.setdefault(_task_of(job), deque()).append(job)
        self._waiting = deque(waiting.items())
        self._begun: dict[Task, deque[Job]] = {}  # only those with jobs left
        self._workers_by_task: Counter[Task] = Counter()
        self._lock = threading.Lock()

    @property
    def empty(self) -> bool:
        with self._lock:
            return not (self._waiting or self._begun)

    def take(self, previous: Job | None) -> Job | None:
        with self._lock:
            task = _task_of(previous) if previous and _task_of(previous) in self._begun else self._join_task()
            if task is None:
                return None
            job = self._begun[task].popleft()
            if not self._begun[task]:
                del self._begun[task]
            return job

    def put_back(self, job: Job) -> None:
        with self._lock:
            self._begun.setdefault(_task_of(job), deque()).appendleft(job)

    def _join_task(self) -> Task | None:
        """The next task that nobody has begun, or else the one with the fewest workers and the most jobs."""
        if self._waiting:
            task, jobs = self._waiting.popleft()
            self._begun[task] = jobs
        elif self._begun:
            task = min(self._begun, key=lambda each: (self._workers_by_task[each], -len(self._begun[each])))
        else:
            return None
        self._workers_by_task[task] += 1
        return task


def _task_of(job: Job) -> Task:
    return job.setup.suite, job.setup.task
