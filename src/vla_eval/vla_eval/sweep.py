"""Many episodes on private graphs, each result written as it comes."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from vla_core.status import Code, Ended, Fault
from vla_core.suite import EpisodeSetup
from vla_eval.episode import EpisodeRunner, Job
from vla_eval.outcomes import read_record
from vla_eval.schedule import Schedule
from vla_eval.scoring import read_run
from vla_ros.private_graph import private_graph
from vla_ros.supervisor import Graph
from vla_runs.folder import EpisodeRecord, RunFolder
from vla_runs.writing import write_error_bag

MAX_ERRORS_IN_A_ROW = 3  # episodes, each after all its attempts; then something is broken for good


@dataclass
class Sweep:
    run: RunFolder
    graph: Callable[[EpisodeSetup], Graph]  # with the robot in that scene
    canceled: threading.Event
    attempts: int = 3
    on_record: Callable[[EpisodeRecord], None] = lambda record: None
    on_event: Callable[[Any], None] = lambda event: None
    records: dict[str, EpisodeRecord] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._lock, self._halted = threading.Lock(), threading.Event()
        if any(self.run.path.glob("bags/*")):
            self.records = {record.id: record for record in read_run(self.run)}

    def remaining(self, jobs: Sequence[Job]) -> list[Job]:
        return [job for job in jobs if job.id not in self.records or self.records[job.id].outcome == "error"]

    def complete(self, jobs: Sequence[Job], workers: int) -> None:
        jobs = self.remaining(jobs)
        again = {job.id for job in jobs}
        self.run.write_records(record for record in self.records.values() if record.id not in again)
        schedule = Schedule(jobs)
        with ThreadPoolExecutor(workers) as pool:
            for worker in [pool.submit(self._work, schedule, number) for number in range(min(workers, len(jobs)))]:
                worker.result()

    def _work(self, schedule: Schedule, number: int) -> None:
        worker, errors = _Worker(self, number), 0
        try:
            for job in schedule.share():
                if self._halted.is_set() or self.canceled.is_set():
                    return
                record = worker.run(job)
                if record is None:
                    return
                with self._lock:
                    self.records[job.id] = record
                    self.run.append(record)
                    self.on_record(record)
                errors = errors + 1 if record.outcome == "error" else 0
                if errors == MAX_ERRORS_IN_A_ROW:
                    raise Fault(f"Stopped after {errors} episodes in a row ended in error. The last: {record.reason}")
        except BaseException:
            self._halted.set()
            raise
        finally:
            worker.close()


class _Worker:
    """One graph, replaced whenever it breaks."""

    def __init__(self, sweep: Sweep, number: int) -> None:
        self._sweep, self._logs = sweep, sweep.run.path / "logs" / f"worker{number}"
        self._graph = ExitStack()
        self._runner: EpisodeRunner | None = None

    def run(self, job: Job) -> EpisodeRecord | None:
        """None if the sweep was canceled before the episode began."""
        run, record = self._sweep.run, None
        for _ in range(self._sweep.attempts):
            run.require_space()
            try:
                self._attempt(job)
            except Ended as ended:
                self.close()
                if ended.status.code is Code.CANCELED:
                    break
                run.set_aside(job.id)
                start = {"id": job.id, "instruction": job.instruction, **vars(job.setup)}
                write_error_bag(run.bag(job.id), start, Code.ERROR, str(ended))
            record = read_record(run, job.id)
            if record.outcome != "error" or self._sweep.canceled.is_set():
                break
            self.close()
        return record

    def close(self) -> None:
        self._runner = None
        self._graph.close()

    def _attempt(self, job: Job) -> None:
        sweep = self._sweep
        if self._runner is None:
            graph = self._graph.enter_context(private_graph(sweep.graph(job.setup), self._logs))
            self._runner = EpisodeRunner(graph, sweep.canceled, sweep.on_event)
        self._runner.ready(job)
        sweep.run.set_aside(job.id)
        self._runner.run(job)
