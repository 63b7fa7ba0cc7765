"""`vla eval`: a sweep of a policy over a suite."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from vla_bringup import workspace
from vla_bringup.cli.graph_settings import resolve_and_warn, robot_settings
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.cli.sweep_plan import plan_suites, tasks_not_run
from vla_bringup.cli.sweep_runner import graphs_that_fit, label_and_shard, run_sweep
from vla_bringup.graphs.hardware import REAL_PIPER
from vla_bringup.graphs.policy_selection import DEFAULT_POLICY
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_bringup.graphs.suite_selection import select_suite
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.cancellation import Cancellation
from vla_core.status import Refused
from vla_eval.sweeps.worker import LocalWorker, SweepWorker, graph_by_suite
from vla_eval.trials.blinding import PERSON

ROBOT_GRAPH_BYTES = 3_500_000_000  # with a LIBERO scene, its textures and its renderer
MISSION_SETTINGS = {"mission", "config", "model", "verifier_model", "planner", "verifier"}  # each turns missions on
QUESTION_SUITES = ("house", "openeqa", "hmeqa", "express")
MAX_LOCAL_WORKERS = 100  # each takes a ROS domain


def evaluate(arguments: Namespace) -> int:
    suites = _comma_separated(arguments.suite)
    is_question_suite = any(suite.partition(":")[0] in QUESTION_SUITES for suite in suites)
    if is_question_suite and len(suites) > 1:
        raise Refused("A suite of questions needs a run of its own.")
    arguments.suite = suites[0]
    _check_options(arguments, is_question_suite)
    if is_question_suite:
        from vla_bringup.cli.commands.evaluate_questions import evaluate_questions

        return evaluate_questions(arguments)
    policies = _comma_separated(arguments.policy)
    if len(policies) > 1 or arguments.judge == PERSON or arguments.robot == REAL_PIPER:
        from vla_bringup.cli.commands.evaluate_trials import evaluate_trials

        return evaluate_trials(arguments, suites, policies)
    return _evaluate_robot(arguments, suites)


def _comma_separated(text: str) -> list[str]:
    """Commas part suites and policies, unless the whole is the name of a file or a folder."""
    names = [text] if os.path.exists(os.path.expanduser(text)) else [name.strip() for name in text.split(",")]
    if not all(names):
        raise Refused(f"'{text}' has a part without a name. Write them as A,B.")
    return names


def _check_options(arguments: Namespace, is_question_suite: bool) -> None:
    given = given_options(arguments)
    if is_question_suite and arguments.track == "vision":  # questions are always on that track
        given.remove("track")
    conditions = {OptionCondition.ROBOT_SUITE: not is_question_suite, OptionCondition.QUESTION_SUITE: is_question_suite}
    refuse_unused(given, arguments.suite, conditions)
    conditions = {OptionCondition.WATCHED: arguments.watch, OptionCondition.LOCAL_WORKERS: not arguments.ray}
    refuse_unused(given, "this sweep", conditions)
    if not arguments.policy:
        if not is_question_suite:
            select_suite(robot_settings(arguments))  # an unknown or missing suite is the first thing to report
        example = "frontier" if is_question_suite else DEFAULT_POLICY
        raise Refused(f"--policy is required, such as --policy {example}. See `vla eval --help`.")


def _evaluate_robot(arguments: Namespace, suites: list[str]) -> int:
    if not arguments.ray and (arguments.workers or 0) > MAX_LOCAL_WORKERS:
        raise Refused(f"--workers is at most {MAX_LOCAL_WORKERS} on one machine. For more, use --ray.")
    builders = [_resolve_suite(Namespace(**vars(arguments) | {"suite": suite})) for suite in suites]
    run = builders[0].run
    builders = [replace(builder, run=run) for builder in builders]
    # In real time, parallel graphs would change each other's results.
    if any(_is_in_real_time(builder) or builder.policy.heavy for builder in builders):
        arguments.workers = arguments.workers or 1
    if arguments.ray:
        workspace.require("ray")
    jobs, manifest = label_and_shard(*plan_suites(builders, arguments), arguments)
    not_run = tasks_not_run((builder.suite for builder in builders), arguments)
    interrupted = catch_interrupts()
    with ExitStack() as stack:
        watched_worker = None
        if arguments.watch:
            from vla_bringup.cli.watch_mode import watched_sweep_worker

            watched_worker = stack.enter_context(watched_sweep_worker(builders, arguments, interrupted))
        open_workers = partial(_open_workers, builders, arguments, interrupted, watched_worker)
        return run_sweep(run, manifest, jobs, open_workers, interrupted, arguments.videos, not_run)


def _resolve_suite(arguments: Namespace) -> RobotGraphBuilder:
    settings = robot_settings(arguments, clock="lockstep")
    builder = resolve_and_warn(settings, missions=True if settings.model_fields_set & MISSION_SETTINGS else None)
    if arguments.watch and _is_in_real_time(builder):
        raise Refused("In real time, a viewer's load could change the score. Leave --watch out, or use lock-step.")
    return builder


def _is_in_real_time(builder: RobotGraphBuilder) -> bool:
    return builder.settings.clock == "realtime" or bool(builder.settings.arena)


@contextmanager
def _open_workers(
    builders: Sequence[RobotGraphBuilder],
    arguments: Namespace,
    canceled: Cancellation,
    watched_worker: SweepWorker | None,
    job_count: int,
) -> Iterator[Sequence[SweepWorker]]:
    def worker_count(default: int) -> int:
        return max(1, min(arguments.workers or default, job_count))

    run = builders[0].run
    if arguments.ray:
        from vla_eval.sweeps.ray_worker import RayWorker, cluster

        graph = graph_by_suite({builder.suite.name: builder.portable_graph() for builder in builders})
        with cluster(arguments.ray) as cores:
            yield [RayWorker(run, graph, canceled, number) for number in range(worker_count(cores))]
    else:
        graph = graph_by_suite({builder.suite.name: builder.graph for builder in builders})
        count = min(worker_count(graphs_that_fit(ROBOT_GRAPH_BYTES)), MAX_LOCAL_WORKERS)
        workers = [LocalWorker(run, graph, canceled, number) for number in range(count)]
        yield [watched_worker or workers[0], *workers[1:]]
