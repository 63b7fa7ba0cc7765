"""`vla mission` and `vla demo`: one mission, from a goal in words to its report."""

from argparse import Namespace

from vla_bringup.cli.graph_settings import resolve_and_warn, robot_settings
from vla_bringup.cli.mission_terminal import TerminalWorker, print_event
from vla_bringup.cli.resuming import start_or_resume
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.graphs.hardware import EMULATED_PIPER
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.cancellation import Cancellation
from vla_core.language.parser import same_meaning
from vla_core.status import Code, Refused
from vla_eval.scoring import write_results
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.worker import SweepWorker
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import Manifest, RunFolder


def demo(arguments: Namespace) -> int:
    return mission(Namespace(**vars(arguments), goal="Clean the desk"))


def mission(arguments: Namespace) -> int:
    refuse_unused(given_options(arguments), "this mission", {OptionCondition.WATCHED: arguments.watch})
    rehearses_cell = getattr(arguments, "cell", None) and arguments.robot == EMULATED_PIPER
    builder = resolve_and_warn(robot_settings(arguments, clock="lockstep", approval="ask" if rehearses_cell else ""))
    goal = arguments.goal
    setup = builder.setup
    builder.check_goal(goal)
    # The simulator can only judge its own task; any other goal is the verifier's to judge.
    scored = not builder.may_move_real_arm and same_meaning(goal, builder.suite.instructions[setup.task])
    job = Job(setup, goal, as_mission=True, scored=scored, video_fps=builder.settings.video_fps)
    manifest = builder.manifest(command="mission", goal=goal, task=setup.task, episode=setup.episode)
    interrupted = catch_interrupts()
    if arguments.watch:
        from vla_bringup.cli.watch_mode import watched_mission_worker

        with watched_mission_worker(builder, arguments, interrupted, print_event) as watched_worker:
            return _run(builder, job, manifest, interrupted, watched_worker)
    return _run(builder, job, manifest, interrupted, TerminalWorker(builder, interrupted))


def _run(
    builder: RobotGraphBuilder, job: Job, manifest: Manifest, interrupted: Cancellation, worker: SweepWorker
) -> int:
    run = builder.run
    with run.locked():
        sweep = start_or_resume(run, manifest, [job], interrupted, attempts=1)
        if sweep.remaining([job]):
            _print_start(builder)
        else:
            print(f"{run.path} already holds this mission, so it is not run again.")
        sweep.complete([job], [worker])
        if not sweep.records:
            raise KeyboardInterrupt
        record = sweep.records[job.id]
        write_results(run, list(sweep.records.values()))
    if record.outcome == "failure" and not record.steps:
        _raise_if_refused(run, job.id)
    print(f"{record.outcome.capitalize()}: {record.reason}\nReport: {run.path / 'report.html'}")
    if interrupted.is_set():
        raise KeyboardInterrupt
    return 0 if record.outcome == "success" else 1


def _print_start(builder: RobotGraphBuilder) -> None:
    robot = builder.backend_command[0] if builder.backend_command else builder.robot_name
    seed = "" if builder.may_move_real_arm else f" (seed {builder.setup.seed})"
    print(f"Starting {robot}{seed}...", flush=True)


def _raise_if_refused(run: RunFolder, episode_id: str) -> None:
    """A goal that the planner refused is bad input, and so has another exit status than a failed mission."""
    with open_bag(run.bag(episode_id)) as bag:
        status = bag.first("/episode_end").status
    if status.code == Code.REFUSED:
        raise Refused(status.message)
