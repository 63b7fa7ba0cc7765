"""Sweep: runs many episodes on several workers, retries errors, and stores each result as it arrives."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from vla_core.status import BadSetup, Code, Ended, Fault, Refused
from vla_eval.outcomes import read_record
from vla_eval.scoring import read_run_so_far
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.schedule import Schedule
from vla_eval.sweeps.worker import SweepWorker
from vla_runs.bag_writer import write_error_bag
from vla_runs.resuming import needs_attempt
from vla_runs.run_folder import EpisodeRecord, RunFolder

MAX_ERRORS_IN_A_ROW = 10  # episodes, each after all its attempts; so many errors mean a permanent fault
RETRY_DELAY_S = 0.5


class Sweep:
    """The execution of a run's jobs. It starts from the results that the run's bags already hold."""

    def __init__(self, run: RunFolder, canceled: threading.Event, attempts: int = 3) -> None:

        self.on_record: Callable[[EpisodeRecord], None] = lambda record: None
        self.records = {record.id: record for record in read_run_so_far(run)}
        self._run = run
        self._canceled = canceled
        self._max_attempts = attempts
        self._lock = threading.Lock()
        self._halted = threading.Event()
        self._attempts_made: Counter[str] = Counter()
        self._errors_in_a_row = 0

    def remaining(self, jobs: Sequence[Job]) -> list[Job]:
        return [job for job in jobs if needs_attempt(self.records.get(job.id))]

    def complete(self, jobs: Sequence[Job], workers: Sequence[SweepWorker]) -> None:
        jobs = self.remaining(jobs)
        pending_ids = {job.id for job in jobs}
        self._run.write_records(record for record in self.records.values() if record.id not in pending_ids)
        schedule = Schedule(jobs)
        with ThreadPoolExecutor(len(workers)) as pool:
            futures = [pool.submit(self._work, schedule, worker) for worker in workers]
            for future in futures:
                future.result()

    def _work(self, schedule: Schedule, worker: SweepWorker) -> None:
        job = None
        try:
            while not (schedule.empty or self._halted.is_set() or self._canceled.is_set()):
                if not worker.available():
                    continue
                job = schedule.take(previous=job)
                if job:
                    self._run.require_space()
                    self._attempt(schedule, worker, job)
        except BaseException:
            self._halted.set()
            raise
        finally:
            worker.close()

    def _attempt(self, schedule: Schedule, worker: SweepWorker, job: Job) -> None:
        try:
            worker.attempt(job)
        except (BadSetup, Refused):
            raise
        except Ended as ended:
            if ended.status.code is Code.CANCELED:  # before the episode began
                return
            self._run.archive_attempt(job.id)
            start = {"id": job.id, "instruction": job.instruction, "category": job.category, **vars(job.setup)}
            write_error_bag(self._run.bag(job.id), start, Code.ERROR, str(ended))
        record = read_record(self._run, job.id)
        self.records[job.id] = record
        self._attempts_made[job.id] += 1
        may_retry = record.outcome == "error" and self._attempts_made[job.id] < self._max_attempts
        if may_retry and not self._canceled.wait(RETRY_DELAY_S):
            schedule.put_back(job)
            return
        with self._lock:
            self._run.append(record)
            self.on_record(record)
            self._errors_in_a_row = self._errors_in_a_row + 1 if record.outcome == "error" else 0
            if self._errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
                raise Fault(f"Stopped after {MAX_ERRORS_IN_A_ROW} episodes in a row ended in error. {record.reason}")
