"""The end of `vla eval` and `vla score`: a run's videos and report are written, and its summary is printed."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from vla_bringup.cli.episode_export import write_each_episode
from vla_eval.metrics import detail_lines, format_error_range, group_line, headline, seed_spread
from vla_eval.questions import metrics as question_metrics
from vla_eval.reports.videos import VideoRenderer, example_episodes
from vla_eval.scoring import write_results
from vla_eval.trials.results import trial_lines
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

MAX_ERRORS_SHOWN = 3
MAX_UNASKED_VIDEOS = 3


def publish_and_print(run: RunFolder, records: list[EpisodeRecord], videos: int | None) -> int:
    """`videos` is the number for each task and outcome, or None to render nothing at all. Returns the exit status."""
    if videos is not None:
        render_videos(run, [*example_episodes(records, videos), *_failures_after_faults(records)])
    summary = write_results(run, records)
    manifest = run.manifest()
    is_question_run = any(record.question for record in records)
    print("\n".join(question_metrics.question_lines(summary) if is_question_run else _task_lines(summary)))
    error_reasons = list(dict.fromkeys(record.reason for record in records if record.outcome == "error"))
    for reason in error_reasons[:MAX_ERRORS_SHOWN]:
        print(f"Error: {reason}")
    if manifest:
        _print_conditions(manifest, summary, records)
    print(f"Report: {run.path / 'report.html'}")
    return 1 if summary["errors"] else 0


def _failures_after_faults(records: list[EpisodeRecord]) -> list[EpisodeRecord]:
    """The first few are filmed unasked, since a fault is injected to see what it leads to."""
    failures = [
        record for record in records if record.outcome == "failure" and record.mission and record.mission.faults
    ]
    return failures[:MAX_UNASKED_VIDEOS]


def render_videos(run: RunFolder, records: list[EpisodeRecord]) -> None:
    filmable = dict.fromkeys(record.id for record in records if record.steps and not record.question)
    missing = [bag_id for bag_id in filmable if not run.video(bag_id).exists()]
    with closing(VideoRenderer(run)) as renderer:
        write_each_episode(missing, lambda bag_id: renderer.write_episode(bag_id, run.video(bag_id)))


def _task_lines(summary: dict[str, Any]) -> Iterator[str]:
    for suite, row in summary.get("per_suite", {}).items():
        yield from _breakdown(row, [task for task in summary["per_task"] if task["suite"] == suite])
        yield f"{suite}: {headline(row)}."
        if "seed_sd" in row:
            yield f"  {seed_spread(row)}."
    if "per_suite" not in summary:
        yield from _breakdown(summary, summary["per_task"])
    yield headline(summary)
    yield from detail_lines(summary)
    if "trials" in summary:
        yield from trial_lines(summary["trials"])


def _breakdown(suite: dict[str, Any], tasks: list[dict[str, Any]]) -> Iterator[str]:
    """A line for each category of the suite, or if it has none, for each task."""
    for name, row in suite.get("per_category", {}).items():
        yield f"  {name}: {group_line(row)}"
    if "per_category" in suite:
        return
    for task in tasks:
        errors = f" ({task['errors']} in error{format_error_range(task)})" if task["errors"] else ""
        judged = task["successes"] + task["failures"]
        yield f"  {task['task']:2} {task['successes']:3}/{judged:<3} {task['instruction']}{errors}"


def _print_conditions(manifest: Manifest, summary: dict[str, Any], records: list[EpisodeRecord]) -> None:
    credits = [f"{output.capitalize()} by: {author}." for output, author in manifest.authors.items()]
    credits += [f"Words read by: {reader}." for reader in dict.fromkeys(each.reader for each in records) if reader]
    print(f"Track: {manifest.track}.", *credits)
    for suite, part in manifest.by_suite.items():
        row = summary.get("per_suite", {}).get(suite, summary)
        if part.published and row["ci95"]:
            _print_published(f"Published for {suite}" if manifest.suites else "Published", *part.published, row)
    for note in manifest.notes:
        print(note)
    if manifest.departures:
        print("Not the standard protocol:", *manifest.departures)
    if manifest.shard:
        print(f"This is shard {manifest.shard} of {manifest.planned_episodes} episodes. `vla merge` joins the shards.")
    if manifest.expected_episodes > len(records):
        print(f"Unfinished: {len(records)} of {manifest.expected_episodes} episodes ran.")


def _print_published(title: str, rate: float, source: str, row: dict[str, Any]) -> None:
    low, high = row["ci95"]
    caveat = ", which leaves the errors out" if row["errors"] else ""
    relation = "inside" if low <= rate <= high else "OUTSIDE"
    print(f"{title}: {rate:.1%}, {relation} that interval{caveat} ({source}).")
