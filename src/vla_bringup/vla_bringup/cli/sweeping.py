"""A sweep on the terminal: its progress, its result, and how to resume it."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import psutil
from tqdm import tqdm

from vla_bringup.cli.results import conclude
from vla_bringup.cli.resuming import start_or_resume
from vla_core.cancellation import Cancellation
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.worker import SweepWorker
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

MAX_JOBS = 1_000_000


def graphs_that_fit(bytes_each: int) -> int:
    return max(1, min(len(os.sched_getaffinity(0)), psutil.virtual_memory().available // bytes_each))


def sweep(
    run: RunFolder,
    manifest: Manifest,
    jobs: Sequence[Job],
    workers_for: Callable[[int], AbstractContextManager[Sequence[SweepWorker]]],
    interrupted: Cancellation,
    videos: int = 0,
) -> int:
    # A bar whose pipe has closed keeps its lock, which would hang the exit. The sweep takes turns at it anyway.
    tqdm.set_lock(threading.Semaphore(MAX_JOBS))
    with run.locked():
        sweeping = start_or_resume(run, manifest, jobs, interrupted)
        outcomes = Counter[str](record.outcome for record in sweeping.records.values() if record.outcome != "error")
        print(
            f"{manifest.settings['suite']}: {len(jobs)} episodes, {outcomes.total()} done before, into {run.path}",
            flush=True,
        )
        try:
            with (
                workers_for(len(sweeping.remaining(jobs))) as workers,
                tqdm(total=len(jobs), initial=outcomes.total(), unit="episode", mininterval=1, smoothing=0.05) as bar,
            ):

                def show(record: EpisodeRecord) -> None:
                    outcomes[record.outcome] += 1
                    bar.set_postfix(outcomes, refresh=False)
                    bar.update()

                sweeping.on_record = show
                sweeping.complete(jobs, workers)
        finally:
            records = sorted(sweeping.records.values(), key=lambda record: record.id)
            status = conclude(run, records, 0 if interrupted.is_set() else videos) if records else 1
            if records and sweeping.remaining(jobs):
                print(f"To run what is left, and the errors again, repeat the command with --out {run.path}")
    if interrupted.is_set():
        raise KeyboardInterrupt
    return status
