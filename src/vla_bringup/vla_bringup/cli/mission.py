"""`vla mission` and `vla demo`."""

import sys
from argparse import Namespace
from contextlib import suppress
from typing import Any

from vla_bringup.cli.common import catch_interrupts, resolve, settings_of
from vla_bringup.cli.resuming import start_or_resume
from vla_bringup.graphs.sim import Sim
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.cancellation import Cancellation
from vla_core.language.goals import NotUnderstood, understand
from vla_core.language.grammar import normalise
from vla_core.status import Code, Refused
from vla_eval.scoring import publish
from vla_eval.sweeps.episode_runner import Job, OperatorCallbacks
from vla_eval.sweeps.worker import LocalWorker, SweepWorker
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import Manifest


def demo(arguments: Namespace) -> int:
    return mission(Namespace(**vars(arguments), goal="Clean the desk"))


def mission(arguments: Namespace) -> int:
    refuse_unused(given_options(arguments), "this mission", {OptionCondition.PAGE: arguments.watch})
    sim = resolve(settings_of(arguments, clock="lockstep"))
    assert sim.missions
    sim.missions.check(arguments.goal)
    # The simulator can only judge its own task; any other goal is the verifier's to judge.
    scored = not sim.real and _same_goal(arguments.goal, sim.suite.instructions[sim.setup.task])
    job = Job(sim.setup, arguments.goal, as_mission=True, scored=scored, video_fps=sim.settings.video_fps)
    manifest = sim.manifest(command="mission", goal=arguments.goal, task=sim.setup.task, episode=sim.setup.episode)
    interrupted = catch_interrupts()
    if not arguments.watch:
        terminal = LocalWorker(sim.run, sim.graph, interrupted, operator=OperatorCallbacks(_show, _consent))
        return _run(sim, job, manifest, interrupted, terminal)
    from vla_bringup.cli.watching import watching_mission

    with watching_mission(sim, arguments, interrupted, _show) as worker:
        return _run(sim, job, manifest, interrupted, worker)


def _run(sim: Sim, job: Job, manifest: Manifest, interrupted: Cancellation, worker: SweepWorker) -> int:
    with sim.run.locked():
        sweep = start_or_resume(sim.run, manifest, [job], interrupted, attempts=1)
        if sweep.remaining([job]):
            robot = sim.backend[0] if sim.backend else sim.settings.robot or sim.suite.robot
            print(f"Starting {robot}{'' if sim.real else f' (seed {sim.setup.seed})'}...", flush=True)
        else:
            print(f"{sim.run.path} already holds this mission, so it is not run again.")
        sweep.complete([job], [worker])
        if not sweep.records:
            raise KeyboardInterrupt
        record = sweep.records[job.id]
        publish(sim.run, list(sweep.records.values()))
    if record.outcome == "failure" and not record.steps:
        with open_bag(sim.run.bag(job.id)) as bag:
            if (status := bag.first("/episode_end").status).code == Code.REFUSED:
                raise Refused(status.message)
    print(f"{record.outcome.capitalize()}: {record.reason}\nReport: {sim.run.path / 'report.html'}")
    if interrupted.is_set():
        raise KeyboardInterrupt
    return 0 if record.outcome == "success" else 1


def _same_goal(goal: str, task: str) -> bool:
    with suppress(NotUnderstood):
        return understand(goal) == understand(task)
    return normalise(goal) == normalise(task)


def _show(event: Any) -> None:
    match event.kind:
        case event.PLANNED if event.plan:
            numbered = enumerate(event.plan, start=event.step + 1)
            steps = [f"\n  {number}. {step.instruction} [{step.completion_mode}]" for number, step in numbered]
            line = f"Plan, by {event.author}:" + "".join([*steps, *(f"\n  Left out: {part}" for part in event.unmet)])
        case event.STEP_STARTED:
            line = f"Step {event.step}: {event.message}"
        case event.VERDICT if not event.step:
            line = f"Whole goal {event.verdict.verdict}: {event.message}"
        case event.VERDICT if (event.moment, event.verdict.verdict) == ("confirming", "completed"):
            line = "  confirmed"
        case event.VERDICT:
            line = f"  {event.verdict.verdict}: {event.message}"
        case event.MODEL_CALLED if event.calls[0].problem and event.calls[0].reply:
            line = f"  sent back to the model: {event.message}"
        case event.RETRYING:
            line = f"  trying again: {event.message}"
        case event.REPLANNING:
            line = f"Planning again: {event.message}"
        case _:
            return
    print(line, flush=True)


def _consent(event: Any) -> bool:
    """The end of the input is a no."""
    approval = event.kind == event.AWAITING_APPROVAL
    print(
        "Run this plan? [y/N]" if approval else "The arm is holding it out. Do you have hold of it? [y/N]", flush=True
    )
    # Unbuffered: this thread may be left waiting at exit, and must hold no lock then.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        return keyboard.readline().strip().lower() in (b"y", b"yes")
