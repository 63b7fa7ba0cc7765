"""`vla mission` and `vla demo`."""

from argparse import Namespace
from typing import Any

from vla_bringup.cli.common import catch_interrupts, settings_of
from vla_bringup.sim import Sim
from vla_core.language import normalise
from vla_core.status import Code, Refused
from vla_eval.episode import Job
from vla_eval.scoring import publish
from vla_eval.sweep import Sweep
from vla_eval.worker import LocalWorker
from vla_runs.reading import open_bag


def demo(arguments: Namespace) -> int:
    return mission(Namespace(**vars(arguments), goal="Clean the desk"))


def mission(arguments: Namespace) -> int:
    sim = Sim.resolve(settings_of(arguments, clock="lockstep"))
    assert sim.missions
    sim.missions.planner.check(arguments.goal)
    # The simulator can only judge its own task; any other goal is the verifier's to judge.
    scored = normalise(arguments.goal) == normalise(sim.suite.instructions[sim.setup.task])
    job = Job(sim.setup, arguments.goal, as_mission=True, scored=scored, video_fps=sim.settings.video_fps)
    manifest = sim.manifest(command="mission", goal=arguments.goal, task=sim.setup.task, episode=sim.setup.episode)
    interrupted = catch_interrupts()
    with sim.run.locked():
        sim.run.adopt(manifest)
        sweep = Sweep(sim.run, interrupted, attempts=1)
        if sweep.remaining([job]):
            print(f"Starting {sim.suite.robot} (seed {sim.setup.seed})...", flush=True)
        else:
            print(f"{sim.run.path} already holds this mission, so it is not run again.")
        sweep.complete([job], [LocalWorker(sim.run, sim.graph, interrupted, on_event=_show)])
        if not sweep.records:
            raise KeyboardInterrupt
        record = sweep.records[job.id]
        publish(sim.run, [record])
    if record.outcome == "failure" and not record.steps:
        with open_bag(sim.run.bag(job.id)) as bag:
            if bag.first("/episode_end").status.code == Code.REFUSED:
                raise Refused(record.reason)
    print(f"{record.outcome.capitalize()}: {record.reason}\nReport: {sim.run.path / 'report.html'}")
    if interrupted.is_set():
        raise KeyboardInterrupt
    return 0 if record.outcome == "success" else 1


def _show(event: Any) -> None:
    if event.kind == event.PLANNED and event.plan:
        steps = (f"\n  {n}. {step.instruction} [{step.completion_mode}]" for n, step in enumerate(event.plan, start=1))
        print(f"Plan, by {event.author}:{''.join(steps)}", flush=True)
    elif event.kind == event.STEP_STARTED:
        print(f"Step {event.step}: {event.message}", flush=True)
    elif event.kind == event.VERDICT:
        print(f"  {event.verdict.verdict}: {event.verdict.reason}", flush=True)
