"""`vla eval`."""

import os
import threading
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import psutil
from tqdm import tqdm

from vla_bringup import workspace
from vla_bringup.cli.common import catch_interrupts, resolve, settings_of
from vla_bringup.cli.results import conclude
from vla_bringup.sim import Sim
from vla_core.cancellation import Cancellation
from vla_core.language import normalise
from vla_core.status import Refused
from vla_eval.episode import Job
from vla_eval.sweep import Sweep
from vla_eval.worker import LocalWorker, Worker
from vla_runs.folder import EpisodeRecord, Manifest

WORKER_BYTES = 3_500_000_000  # a graph with a LIBERO scene, its textures and its renderer
FOR_MISSIONS = {"mission", "config", "model", "verifier_model", "planner", "verifier"}
MAX_JOBS = 1_000_000
MAX_LOCAL_WORKERS = 100  # each takes a ROS domain


def evaluate(arguments: Namespace) -> int:
    settings = settings_of(arguments, clock="lockstep")
    sim = resolve(settings, missions=True if settings.model_fields_set & FOR_MISSIONS else None)
    if sim.hardware and sim.hardware.real:
        raise Refused("A sweep needs someone to lay the scene out and judge it. On the real arm, use `vla mission`.")
    # In real time, graphs would change each other's results.
    if sim.settings.clock == "realtime" or sim.settings.arena or sim.policy.heavy:
        arguments.workers = arguments.workers or 1
    if arguments.ray:
        workspace.require("ray")
    jobs, manifest = _plan(sim, arguments)
    interrupted = catch_interrupts()
    # A bar whose pipe has closed keeps its lock, which would hang the exit. The sweep takes turns at it anyway.
    tqdm.set_lock(threading.Semaphore(MAX_JOBS))
    with sim.run.locked():
        sim.run.adopt(manifest)
        sweep = Sweep(sim.run, interrupted)
        outcomes = Counter[str](record.outcome for record in sweep.records.values() if record.outcome != "error")
        print(
            f"{sim.suite.name}: {len(jobs)} episodes, {outcomes.total()} done before, into {sim.run.path}", flush=True
        )
        try:
            with (
                _workers(sim, arguments, interrupted, len(sweep.remaining(jobs))) as workers,
                tqdm(total=len(jobs), initial=outcomes.total(), unit="episode", mininterval=1, smoothing=0.05) as bar,
            ):

                def show(record: EpisodeRecord) -> None:
                    outcomes[record.outcome] += 1
                    bar.set_postfix(outcomes, refresh=False)
                    bar.update()

                sweep.on_record = show
                sweep.complete(jobs, workers)
        finally:
            records = sorted(sweep.records.values(), key=lambda record: record.id)
            status = conclude(sim.run, records, 0 if interrupted.is_set() else arguments.videos) if records else 1
            if records and sweep.remaining(jobs):
                print(f"To run what is left, and the errors again, repeat the command with --out {sim.run.path}")
    if interrupted.is_set():
        raise KeyboardInterrupt
    return status


def _plan(sim: Sim, arguments: Namespace) -> tuple[list[Job], Manifest]:
    suite, seed, reworded = sim.suite, sim.setup.seed, arguments.instruction
    tasks = arguments.tasks or list(range(len(suite.instructions)))
    own = {task: suite.for_task(task) for task in tasks}
    counts = {task: arguments.episodes or own[task].episodes for task in tasks}
    for task in reversed(tasks):
        suite.setup(task, counts[task] - 1, seed)
    if (total := sum(counts.values())) > MAX_JOBS:
        raise Refused(f"That is {total} episodes; the limit for one run is {MAX_JOBS}.")
    if reworded is not None and not normalise(reworded):
        raise Refused("--instruction is empty.")
    for task in tasks:
        (sim.missions.check if sim.missions else sim.policy.require)(reworded or suite.instructions[task])
    jobs = [
        Job(
            suite.setup(task, episode, seed),
            reworded or suite.instructions[task],
            as_mission=sim.missions is not None,
            max_steps=arguments.max_steps or own[task].max_steps,
            worded_by_robot=suite.worded_by_robot and not reworded,
            settling=suite.settling,
            record_frames=not arguments.no_frames,
        )
        for task in tasks
        for episode in range(counts[task])
    ]
    episodes, max_steps = _one_or_each(counts.values()), _one_or_each(job.max_steps for job in jobs)
    manifest = sim.manifest(command="eval", tasks=tasks, episodes=episodes, max_steps=max_steps, instruction=reworded)
    standard = {
        "tasks": (len(tasks), len(suite.instructions)),
        "episodes a task": (episodes, _one_or_each(each.episodes for each in own.values())),
        "step budget": (max_steps, _one_or_each(each.max_steps for each in own.values())),
        "seed": (seed, suite.seed),
    }
    manifest.departures += [
        f"{what}: {ours} instead of {usual}." for what, (ours, usual) in standard.items() if ours != usual
    ]
    if sim.settings.clock == "realtime" and not sim.hardware:
        manifest.departures.append("the world ran on in real time.")
    if reworded:
        manifest.departures.append(f"instruction: '{reworded}' instead of each task's own.")
    if sim.missions and not suite.as_mission:
        manifest.departures.append("tasks ran as missions, through the planner and the verifier.")
    manifest.planned_episodes = len(jobs)
    return jobs, manifest


def _one_or_each(values: Iterable[int]) -> int | list[int]:
    first, *others = dict.fromkeys(values)
    return [first, *others] if others else first


@contextmanager
def _workers(sim: Sim, arguments: Namespace, canceled: Cancellation, jobs: int) -> Iterator[Sequence[Worker]]:
    def numbers(cores: int) -> range:
        return range(max(1, min(arguments.workers or cores, jobs)))

    if arguments.ray:
        from vla_eval.ray_worker import RayWorker, cluster

        with cluster(arguments.ray) as cores:
            yield [RayWorker(sim.run, sim.portable_graph(), canceled, number) for number in numbers(cores)]
    else:
        fit = psutil.virtual_memory().available // WORKER_BYTES
        local = numbers(min(len(os.sched_getaffinity(0)), fit))[:MAX_LOCAL_WORKERS]
        yield [LocalWorker(sim.run, sim.graph, canceled, number) for number in local]
