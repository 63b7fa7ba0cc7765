"""Sweep planning for robots' suites: the jobs to run, and a manifest with each departure from the protocol."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from vla_bringup.cli.sweep_runner import MAX_SWEEP_EPISODES
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.language.grammar import normalise
from vla_core.status import Refused
from vla_core.suite import Suite
from vla_eval.sweeps.episode_runner import Job
from vla_runs.episode_ids import suite_in_id
from vla_runs.growth import Extent
from vla_runs.manifest import FORMAT_VERSION, Manifest, combine_suites


def plan_suites(builders: Sequence[RobotGraphBuilder], arguments: Namespace) -> tuple[list[Job], Manifest]:
    """One run of every builder's suite."""
    names_by_id: dict[str, str] = {}
    for name in (builder.suite.name for builder in builders):
        if other := names_by_id.get(suite_in_id(name)):
            raise Refused(f"The episodes of {other} and {name} would have the same ids. Give each suite once.")
        names_by_id[suite_in_id(name)] = name
    jobs: list[Job] = []
    manifests = []
    for builder in builders:
        suite_jobs, manifest = plan_sweep(builder, arguments)
        jobs += suite_jobs
        manifests.append(manifest)
        _check_total(len(jobs))
    return jobs, combine_suites(manifests)


def plan_sweep(builder: RobotGraphBuilder, arguments: Namespace) -> tuple[list[Job], Manifest]:
    """The run of one suite."""
    suite = builder.suite
    if not suite.has_goals:
        raise Refused(f"{suite.name} has no `goals` to score. Add some, or give it one with `vla mission --scene`.")
    tasks = _chosen_tasks(suite, arguments)
    not_run = [task for task in tasks if task in suite.not_run]
    if not_run == tasks:
        raise Refused(f"None of these tasks of {suite.name} can run here. {suite.not_run[tasks[0]]}")
    seeds = _seeds(builder, arguments)
    episode_counts = {
        task: arguments.episodes or suite.for_task(task).episodes for task in tasks if task not in suite.not_run
    }
    _check_episodes(suite, episode_counts, seeds)
    _check_instructions(builder, episode_counts, arguments.instruction)
    jobs = [
        job for task, count in episode_counts.items() for job in _jobs_of_task(builder, arguments, task, count, seeds)
    ]
    manifest = builder.manifest(
        command="eval",
        seed=_distinct(seeds),
        tasks=tasks,
        episodes=_distinct(episode_counts.values()),
        max_steps=_distinct(job.max_steps for job in jobs),
        instruction=arguments.instruction,
    )
    manifest.departures += _departures(builder, manifest.settings, episode_counts)
    manifest.planned_episodes = len(jobs)
    manifest.not_run = dict(Counter(suite.category(task) for task in not_run))
    if suite.seed_note and seeds != [suite.seed]:
        manifest.notes.append(suite.seed_note)
    if len(seeds) > 1:
        manifest.format_version = FORMAT_VERSION
    return jobs, manifest


def tasks_not_run(suites: Iterable[Suite], arguments: Namespace) -> list[dict[str, Any]]:
    """The chosen tasks that this machine cannot run, each with the reason."""
    return [
        {"suite": suite.name, "task": task, "category": suite.category(task), "reason": suite.not_run[task]}
        for suite in suites
        for task in _chosen_tasks(suite, arguments)
        if task in suite.not_run
    ]


def _chosen_tasks(suite: Suite, arguments: Namespace) -> list[int]:
    return arguments.tasks or list(range(len(suite.instructions)))


def _seeds(builder: RobotGraphBuilder, arguments: Namespace) -> list[int]:
    """A stored run's first seed stays the first, since the ids of its episodes name no seed."""
    seeds = arguments.seeds or [builder.setup.seed]
    if len(seeds) > 1 and builder.suite.seed_per_episode:
        raise Refused(
            f"Each episode of {builder.suite.name} has a seed of its own, so several seeds would repeat scenes. "
            "Give one --seed, and more --episodes."
        )
    stored = builder.run.manifest()
    first = stored.of_suite(builder.suite.name).seeds[:1] if stored else []
    return sorted(seeds, key=lambda seed: (seed not in first, seed))


def _check_episodes(suite: Suite, episode_counts: dict[int, int], seeds: list[int]) -> None:
    for task, count in reversed(episode_counts.items()):
        suite.setup(task, count - 1, max(seeds))  # refuses a task, an episode or a seed out of range
    _check_total(sum(episode_counts.values()) * len(seeds))


def _check_total(episodes: int) -> None:
    if episodes > MAX_SWEEP_EPISODES:
        raise Refused(f"That is {episodes} episodes; the limit for one run is {MAX_SWEEP_EPISODES}.")


def _check_instructions(builder: RobotGraphBuilder, tasks: Iterable[int], override: str | None) -> None:
    """In a suite that is scored by category, a wording that the policy cannot read is a result, and not bad input."""
    if override is not None and not normalise(override):
        raise Refused("--instruction is empty.")
    if override:
        builder.check_goal(override)
    elif not builder.suite.categories:
        for task in tasks:
            builder.check_goal(builder.suite.instructions[task])


def _jobs_of_task(
    builder: RobotGraphBuilder, arguments: Namespace, task: int, episodes: int, seeds: list[int]
) -> list[Job]:
    suite = builder.suite
    max_steps = arguments.max_steps or suite.for_task(task).max_steps
    return [
        Job(
            suite.setup(task, episode, seed),
            arguments.instruction or suite.instructions[task],
            as_mission=builder.missions is not None,
            max_steps=max_steps,
            worded_by_robot=suite.worded_by_robot and not arguments.instruction,
            settling=suite.settling,
            record_frames=not arguments.no_frames,
            category=suite.category(task),
            names_seed=seed != seeds[0],
        )
        for seed in seeds
        for episode in range(episodes)
    ]


def _departures(builder: RobotGraphBuilder, settings: dict[str, Any], runnable_tasks: Iterable[int]) -> list[str]:
    suite = builder.suite
    protocols = [suite.for_task(task) for task in runnable_tasks]
    actual_and_standard = {
        Extent.TASKS: (len(settings["tasks"]), len(suite.instructions)),
        Extent.EPISODES: (settings["episodes"], _distinct(each.episodes for each in protocols)),
        Extent.STEPS: (settings["max_steps"], _distinct(each.max_steps for each in protocols)),
        Extent.SEED: (settings["seed"], suite.seed),
    }
    departures = [
        f"{extent.prefix}{actual} instead of {standard}."
        for extent, (actual, standard) in actual_and_standard.items()
        if actual != standard
    ]
    if builder.settings.clock == "realtime" and not builder.hardware:
        departures.append("the world ran on in real time.")
    if instruction := settings["instruction"]:
        departures.append(f"instruction: '{instruction}' instead of each task's own.")
    if builder.missions and not suite.as_mission:
        departures.append("tasks ran as missions, through the planner and the verifier.")
    return departures


def _distinct(values: Iterable[int]) -> int | list[int]:
    """The one value if all are equal, and otherwise the list of distinct values."""
    distinct = list(dict.fromkeys(values))
    return distinct[0] if len(distinct) == 1 else distinct
