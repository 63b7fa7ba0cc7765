"""`vla eval`."""

import os
from argparse import Namespace
from collections import Counter
from dataclasses import replace

from tqdm import tqdm

from vla_bringup.cli.common import catch_interrupts, settings_of
from vla_bringup.cli.results import conclude
from vla_bringup.sim import Sim
from vla_core.suite import Suite
from vla_eval.episode import Job
from vla_eval.sweep import Sweep
from vla_runs.folder import EpisodeRecord


def evaluate(arguments: Namespace) -> int:
    sim = Sim.resolve(settings_of(arguments, clock="lockstep"), missions=True if arguments.mission else None)
    suite = sim.suite
    tasks = arguments.tasks or list(range(len(suite.instructions)))
    episodes = arguments.episodes or suite.episodes
    suite.check(replace(sim.setup, task=tasks[-1], episode=episodes - 1))
    jobs = [
        Job(
            replace(sim.setup, task=task, episode=episode),
            suite.instructions[task],
            as_mission=sim.missions is not None,
            video_fps=sim.settings.video_fps if episode < arguments.videos else 0.0,
        )
        for task in tasks
        for episode in range(episodes)
    ]
    manifest = sim.manifest(command="eval", tasks=tasks, episodes=episodes, max_steps=suite.max_steps)
    manifest.planned_episodes, manifest.departures = len(jobs), _departures(suite, tasks, episodes, sim.setup.seed)

    interrupted = catch_interrupts()
    with sim.run.locked():
        sim.run.adopt(manifest)
        sweep = Sweep(sim.run, sim.graph, interrupted)
        outcomes = Counter[str](record.outcome for record in sweep.records.values() if record.outcome != "error")
        print(f"{suite.name}: {len(jobs)} episodes, {outcomes.total()} done before, into {sim.run.path}", flush=True)
        try:
            with tqdm(total=len(jobs), initial=outcomes.total(), unit="episode", mininterval=1, smoothing=0.05) as bar:

                def show(record: EpisodeRecord) -> None:
                    outcomes[record.outcome] += 1
                    bar.set_postfix(outcomes, refresh=False)
                    bar.update()

                sweep.on_record = show
                sweep.complete(jobs, arguments.workers or len(os.sched_getaffinity(0)))
        finally:
            status = conclude(sim.run, sorted(sweep.records.values(), key=lambda r: r.id)) if sweep.records else 1
    if interrupted.is_set():
        print(f"To resume, run the same command with --out {sim.run.path}")
        raise KeyboardInterrupt
    return status


def _departures(suite: Suite, tasks: list[int], episodes: int, seed: int) -> list[str]:
    standard = {
        "tasks": (len(tasks), len(suite.instructions)),
        "episodes a task": (episodes, suite.episodes),
        "seed": (seed, suite.seed),
    }
    return [f"{what}: {ours} instead of {usual}." for what, (ours, usual) in standard.items() if ours != usual]
