"""`vla score` and `vla compare`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from vla_bringup.cli.export import each_episode
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_eval import compare as comparing
from vla_eval.metrics import further_lines, headline, range_words
from vla_eval.questions import metrics as question_metrics
from vla_eval.reports.videos import VideoRenderer, examples
from vla_eval.scoring import publish, read_run, restore_manifest
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

EXPECTED_TO_DIFFER = {"policy", "tasks", "episodes"}


def conclude(run: RunFolder, records: list[EpisodeRecord], videos: int) -> int:
    wanted = [
        record.id
        for record in examples(records, videos)
        if record.steps and not record.question and not run.video(record.id).exists()
    ]
    if videos:
        with closing(VideoRenderer(run)) as studio:
            each_episode(wanted, lambda bag_id: studio.film(bag_id, run.video(bag_id)))
    summary, manifest = publish(run, records), run.manifest()
    print("\n".join(question_metrics.lines(summary) if "per_category" in summary else _task_lines(summary)))
    for reason in list(dict.fromkeys(record.reason for record in records if record.outcome == "error"))[:3]:
        print(f"Error: {reason}")
    if manifest:
        print(
            f"Track: {manifest.track}.", *(f"{work.capitalize()} by: {who}." for work, who in manifest.authors.items())
        )
        if manifest.published and summary["ci95"]:
            (rate, source), (low, high) = manifest.published, summary["ci95"]
            caveat = ", which leaves the errors out" if summary["errors"] else ""
            place = "inside" if low <= rate <= high else "OUTSIDE"
            print(f"Published: {rate:.1%}, {place} that interval{caveat} ({source}).")
        if manifest.departures:
            print("Not the standard protocol:", *manifest.departures)
        if (manifest.planned_episodes or 0) > len(records):
            print(f"Unfinished: {len(records)} of {manifest.planned_episodes} episodes ran.")
    print(f"Report: {run.path / 'report.html'}")
    return 1 if summary["errors"] else 0


def _task_lines(summary: dict[str, Any]) -> Iterator[str]:
    for task in summary["per_task"]:
        errors = f" ({task['errors']} in error{range_words(task)})" if task["errors"] else ""
        judged = task["successes"] + task["failures"]
        yield f"  {task['task']:2} {task['successes']:3}/{judged:<3} {task['instruction']}{errors}"
    yield headline(summary)
    yield from further_lines(summary)


def score(arguments: Namespace) -> int:
    run = RunFolder(arguments.run.resolve())
    run.bag_ids()
    with run.locked():
        restore_manifest(run)
        records = read_run(run)
        of_robot = not any(record.question for record in records)
        refuse_unused(given_options(arguments), "a run of questions", {OptionCondition.ROBOT_SUITE: of_robot})
        return conclude(run, records, arguments.videos)


def _described(manifest: Manifest | None) -> dict[str, Any]:
    if manifest is None:
        return {}
    return manifest.settings | manifest.contents | manifest.versions | {"track": manifest.track}


def compare(arguments: Namespace) -> int:
    runs = RunFolder(arguments.a), RunFolder(arguments.b)
    a, b = (_described(run.manifest()) for run in runs)
    result = comparing.compare(*runs)
    for label, run, settings in zip("AB", runs, (a, b), strict=True):
        print(f"{label}: {run.path} ({settings.get('policy', 'unknown policy')})")
    for name in sorted(a.keys() | b.keys()) if a and b else ():
        if a.get(name) != b.get(name) and name not in EXPECTED_TO_DIFFER:
            print(f"They also differ in {name}: {a.get(name)} against {b.get(name)}")
    print("task pairs     A     B")
    for (task, instruction), row in result.tasks.items():
        count = result.errors[task, instruction]
        errors = f" ({count} more with an error)" if count else ""
        print(f"{task:4} {row.pairs:5} {row.both + row.only_a:5} {row.both + row.only_b:5}  {instruction}{errors}")
    total = result.overall
    print(
        f"Of {total.pairs} pairs: both succeeded in {total.both}, only A in {total.only_a}, only B in {total.only_b}."
    )
    print("B - A: {:+.1%} (95% interval {:+.1%} to {:+.1%}).".format(total.difference, *total.ci95))
    if result.errors:
        low, high = result.best_for_a.difference, result.best_for_b.difference
        print(f"With the pairs that ended in error, B - A is between {low:+.1%} and {high:+.1%}.")
    if result.better:
        verdict = f"{result.better} is better"
    elif total.p_value < comparing.SIGNIFICANCE:
        verdict = "the errors could account for that, so run them again"
    else:
        verdict = "these episodes do not show a difference"
    print(f"McNemar's exact test: p = {total.p_value:.2g}; {verdict}.")
    for reason, count in result.left_out.items():
        print(f"Left out: {count} that {reason}.")
    return 0
