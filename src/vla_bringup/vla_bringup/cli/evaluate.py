"""`vla eval`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from vla_bringup import workspace
from vla_bringup.cli.common import catch_interrupts, resolve, settings_of
from vla_bringup.cli.sweeping import MAX_JOBS, graphs_that_fit, sweep
from vla_bringup.graphs import suites
from vla_bringup.graphs.sim import Sim
from vla_bringup.graphs.skills import USUAL
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.cancellation import Cancellation
from vla_core.language.grammar import normalise
from vla_core.status import Refused
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.worker import LocalWorker, SweepWorker
from vla_runs.run_folder import Manifest

WORKER_BYTES = 3_500_000_000  # a graph with a LIBERO scene, its textures and its renderer
FOR_MISSIONS = {"mission", "config", "model", "verifier_model", "planner", "verifier"}  # each turns missions on
QUESTION_SUITES = ("house", "openeqa", "hmeqa", "express")
MAX_LOCAL_WORKERS = 100  # each takes a ROS domain


def evaluate(arguments: Namespace) -> int:
    watch = arguments.watch
    asks = arguments.suite.partition(":")[0] in QUESTION_SUITES
    given = given_options(arguments)
    if asks and arguments.track == "vision":  # as questions always are
        given.remove("track")
    refuse_unused(given, arguments.suite, {OptionCondition.ROBOT_SUITE: not asks, OptionCondition.QUESTION_SUITE: asks})
    refuse_unused(given, "this sweep", {OptionCondition.PAGE: watch, OptionCondition.LOCAL: not arguments.ray})
    if not arguments.policy:
        if not asks:
            suites.chosen(settings_of(arguments))  # no policy would mend a suite that is unknown or not installed
        raise Refused(f"--policy is required, such as --policy {'frontier' if asks else USUAL}. See `vla eval --help`.")
    if asks:
        from vla_bringup.cli import questions

        return questions.evaluate(arguments)
    if not arguments.ray and (arguments.workers or 0) > MAX_LOCAL_WORKERS:
        raise Refused(f"--workers is at most {MAX_LOCAL_WORKERS} on one machine. For more, use --ray.")
    settings = settings_of(arguments, clock="lockstep")
    sim = resolve(settings, missions=True if settings.model_fields_set & FOR_MISSIONS else None)
    if sim.hardware and sim.hardware.real:
        raise Refused("A sweep needs someone to lay the scene out and judge it. On the real arm, use `vla mission`.")
    if watch and (sim.settings.clock == "realtime" or sim.settings.arena):
        raise Refused("In real time, a viewer's load could change the score. Leave --watch out, or use lock-step.")
    # In real time, graphs would change each other's results.
    if sim.settings.clock == "realtime" or sim.settings.arena or sim.policy.heavy:
        arguments.workers = arguments.workers or 1
    if arguments.ray:
        workspace.require("ray")
    jobs, manifest = _plan(sim, arguments)
    interrupted = catch_interrupts()
    with ExitStack() as page:
        first = None
        if watch:
            from vla_bringup.cli.watching import watching_sweep

            first = page.enter_context(watching_sweep(sim, arguments, interrupted))
        workers = partial(_workers, sim, arguments, interrupted, first)
        return sweep(sim.run, manifest, jobs, workers, interrupted, arguments.videos)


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
def _workers(
    sim: Sim, arguments: Namespace, canceled: Cancellation, first: SweepWorker | None, jobs: int
) -> Iterator[Sequence[SweepWorker]]:
    def numbers(cores: int) -> range:
        return range(max(1, min(arguments.workers or cores, jobs)))

    if arguments.ray:
        from vla_eval.sweeps.ray_worker import RayWorker, cluster

        with cluster(arguments.ray) as cores:
            yield [RayWorker(sim.run, sim.portable_graph(), canceled, number) for number in numbers(cores)]
    else:
        local = numbers(graphs_that_fit(WORKER_BYTES))[:MAX_LOCAL_WORKERS]
        workers = [LocalWorker(sim.run, sim.graph, canceled, number) for number in local]
        yield [first or workers[0], *workers[1:]]
