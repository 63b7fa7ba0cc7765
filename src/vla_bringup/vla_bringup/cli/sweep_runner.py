"""Running a sweep in the terminal: its progress bar, its summary, and the hint on how to resume it."""

import os
import threading
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import psutil
from tqdm import tqdm

from vla_bringup.cli.resuming import start_or_resume
from vla_bringup.cli.run_summary import publish_and_print
from vla_core.cancellation import Cancellation
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.worker import SweepWorker
from vla_runs.manifest import FORMAT_VERSION, Manifest, Shard
from vla_runs.run_folder import NOT_RUN_FILE, EpisodeRecord, RunFolder

MAX_SWEEP_EPISODES = 1_000_000
MAX_NOT_RUN_SHOWN = 3


def graphs_that_fit(bytes_each: int) -> int:
    """One for each core, as far as the free memory allows."""
    cores = len(os.sched_getaffinity(0))
    return max(1, min(cores, psutil.virtual_memory().available // bytes_each))


def label_and_shard(jobs: Sequence[Job], manifest: Manifest, arguments: Namespace) -> tuple[list[Job], Manifest]:
    """Apply `--label` and `--shard`. Shards take turns, so that each gets its share of the long tasks."""
    manifest = manifest.model_copy(update={"label": arguments.label or ""})
    if not arguments.shard:
        return list(jobs), manifest
    index, count = arguments.shard
    chosen = set(sorted(job.id for job in jobs)[index::count])
    manifest.shard = Shard(index=index, count=count, episodes=len(chosen))
    manifest.format_version = FORMAT_VERSION
    return [job for job in jobs if job.id in chosen], manifest


def run_sweep(
    run: RunFolder,
    manifest: Manifest,
    jobs: Sequence[Job],
    open_workers: Callable[[int], AbstractContextManager[Sequence[SweepWorker]]],
    interrupted: Cancellation,
    videos: int = 0,
    not_run: Sequence[dict[str, Any]] = (),
) -> int:
    """`open_workers` takes the number of jobs that remain. Returns the exit status."""
    # A bar whose pipe has closed keeps its lock, which would hang the exit. The sweep serialises its updates anyway.
    tqdm.set_lock(threading.Semaphore(MAX_SWEEP_EPISODES))
    with run.locked():
        sweep = start_or_resume(run, manifest, jobs, interrupted)
        outcomes = Counter[str](record.outcome for record in sweep.records.values() if record.outcome != "error")
        done = outcomes.total()
        planned = "1 episode" if len(jobs) == 1 else f"{len(jobs)} episodes"
        print(f"{manifest.settings['suite']}: {planned}, {done} done before, into {run.path}", flush=True)
        _note_tasks_not_run(run, not_run)
        try:
            with (
                open_workers(len(sweep.remaining(jobs))) as workers,
                tqdm(total=len(jobs), initial=done, unit="episode", mininterval=1, smoothing=0.05) as bar,
            ):

                def show_progress(record: EpisodeRecord) -> None:
                    outcomes[record.outcome] += 1
                    bar.set_postfix(outcomes, refresh=False)
                    bar.update()

                sweep.on_record = show_progress
                sweep.complete(jobs, workers)
        finally:
            status = 1 if jobs else 0  # there may be more shards than episodes
            if sweep.records:
                records = sorted(sweep.records.values(), key=lambda record: record.id)
                status = publish_and_print(run, records, videos=None if interrupted.is_set() else videos)
                if sweep.remaining(jobs):
                    print(f"To run what is left, and the errors again, repeat the command with --out {run.path}")
    if interrupted.is_set():
        raise KeyboardInterrupt
    return status


def _note_tasks_not_run(run: RunFolder, tasks: Sequence[dict[str, Any]]) -> None:
    if not tasks:
        (run.path / NOT_RUN_FILE).unlink(missing_ok=True)
        return
    run.write_json(NOT_RUN_FILE, list(tasks))
    print(f"{len(tasks)} tasks cannot run here, such as:")
    for task in tasks[:MAX_NOT_RUN_SHOWN]:
        print(f"  {task['suite']} {task['task']}: {task['reason']}", flush=True)
