"""Sweep planning for a robot's suite: the jobs to run, and a manifest with each departure from the protocol."""

from argparse import Namespace
from collections.abc import Iterable

from vla_bringup.cli.sweep_runner import MAX_SWEEP_EPISODES
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.language.grammar import normalise
from vla_core.status import Refused
from vla_eval.sweeps.episode_runner import Job
from vla_runs.run_folder import Manifest


def plan_sweep(builder: RobotGraphBuilder, arguments: Namespace) -> tuple[list[Job], Manifest]:
    suite = builder.suite
    if not suite.has_goals:
        raise Refused(f"{suite.name} has no `goals` to score. Add some, or give it one with `vla mission --scene`.")
    tasks = arguments.tasks or list(range(len(suite.instructions)))
    episode_counts = {task: arguments.episodes or suite.for_task(task).episodes for task in tasks}
    _check_episodes(builder, episode_counts)
    _check_instructions(builder, tasks, arguments.instruction)
    jobs = [job for task, count in episode_counts.items() for job in _jobs_of_task(builder, arguments, task, count)]
    manifest = builder.manifest(
        command="eval",
        tasks=tasks,
        episodes=_distinct(episode_counts.values()),
        max_steps=_distinct(job.max_steps for job in jobs),
        instruction=arguments.instruction,
    )
    manifest.departures += _departures(builder, episode_counts, jobs, arguments.instruction)
    manifest.planned_episodes = len(jobs)
    return jobs, manifest


def _check_episodes(builder: RobotGraphBuilder, episode_counts: dict[int, int]) -> None:
    for task, count in reversed(episode_counts.items()):
        builder.suite.setup(task, count - 1, builder.setup.seed)  # refuses a task, an episode or a seed out of range
    total = sum(episode_counts.values())
    if total > MAX_SWEEP_EPISODES:
        raise Refused(f"That is {total} episodes; the limit for one run is {MAX_SWEEP_EPISODES}.")


def _check_instructions(builder: RobotGraphBuilder, tasks: list[int], override: str | None) -> None:
    if override is not None and not normalise(override):
        raise Refused("--instruction is empty.")
    for task in tasks:
        builder.check_goal(override or builder.suite.instructions[task])


def _jobs_of_task(builder: RobotGraphBuilder, arguments: Namespace, task: int, episodes: int) -> list[Job]:
    suite = builder.suite
    max_steps = arguments.max_steps or suite.for_task(task).max_steps
    return [
        Job(
            suite.setup(task, episode, builder.setup.seed),
            arguments.instruction or suite.instructions[task],
            as_mission=builder.missions is not None,
            max_steps=max_steps,
            worded_by_robot=suite.worded_by_robot and not arguments.instruction,
            settling=suite.settling,
            record_frames=not arguments.no_frames,
        )
        for episode in range(episodes)
    ]


def _departures(
    builder: RobotGraphBuilder, episode_counts: dict[int, int], jobs: list[Job], instruction: str | None
) -> list[str]:
    suite = builder.suite
    protocols = [suite.for_task(task) for task in episode_counts]
    actual_and_standard = {
        "tasks": (len(episode_counts), len(suite.instructions)),
        "episodes a task": (_distinct(episode_counts.values()), _distinct(each.episodes for each in protocols)),
        "step budget": (_distinct(job.max_steps for job in jobs), _distinct(each.max_steps for each in protocols)),
        "seed": (builder.setup.seed, suite.seed),
    }
    departures = [
        f"{quantity}: {actual} instead of {standard}."
        for quantity, (actual, standard) in actual_and_standard.items()
        if actual != standard
    ]
    if builder.settings.clock == "realtime" and not builder.hardware:
        departures.append("the world ran on in real time.")
    if instruction:
        departures.append(f"instruction: '{instruction}' instead of each task's own.")
    if builder.missions and not suite.as_mission:
        departures.append("tasks ran as missions, through the planner and the verifier.")
    return departures


def _distinct(values: Iterable[int]) -> int | list[int]:
    """The one value if all are equal, and otherwise the list of distinct values."""
    distinct = list(dict.fromkeys(values))
    return distinct[0] if len(distinct) == 1 else distinct
