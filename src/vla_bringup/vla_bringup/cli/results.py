"""`vla score`, `vla compare` and `vla export`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import closing
from fnmatch import fnmatch

import numpy as np
from tqdm import tqdm

from vla_core.status import Fault, Refused
from vla_eval import compare as comparing
from vla_eval.films import Studio, examples
from vla_eval.metrics import headline, mission_lines
from vla_eval.scoring import publish, read_run
from vla_runs.actions import read_actions
from vla_runs.folder import EpisodeRecord, RunFolder
from vla_runs.reading import open_bag

EXPECTED_TO_DIFFER = {"policy", "tasks", "episodes"}


def conclude(run: RunFolder, records: list[EpisodeRecord], videos: int) -> int:
    wanted = [record.id for record in examples(records, videos) if record.steps and not run.video(record.id).exists()]
    if videos:
        with closing(Studio(run)) as studio:
            _each(wanted, lambda bag_id: studio.film(bag_id, run.video(bag_id)))
    summary, manifest = publish(run, records), run.manifest()
    for task in summary["per_task"]:
        errors = f" ({task['errors']} in error)" if task["errors"] else ""
        judged = task["successes"] + task["failures"]
        print(f"  {task['task']:2} {task['successes']:3}/{judged:<3} {task['instruction']}{errors}")
    print(headline(summary), *mission_lines(summary), sep="\n")
    for reason in list(dict.fromkeys(record.reason for record in records if record.outcome == "error"))[:3]:
        print(f"Error: {reason}")
    if manifest:
        print(
            f"Track: {manifest.track}.", *(f"{work.capitalize()} by: {who}." for work, who in manifest.authors.items())
        )
        if manifest.departures:
            print("Not the standard protocol:", *manifest.departures)
        if (manifest.planned_episodes or 0) > len(records):
            print(f"Unfinished: {len(records)} of {manifest.planned_episodes} episodes ran.")
    print(f"Report: {run.path / 'report.html'}")
    return 1 if summary["errors"] else 0


def score(arguments: Namespace) -> int:
    run = RunFolder(arguments.run.resolve())
    run.bag_ids()
    with run.locked():
        return conclude(run, read_run(run), arguments.videos)


def compare(arguments: Namespace) -> int:
    runs = RunFolder(arguments.a), RunFolder(arguments.b)
    a, b = (
        manifest.settings | manifest.versions | {"track": manifest.track} if (manifest := run.manifest()) else {}
        for run in runs
    )
    result = comparing.compare(*runs)
    for label, run, settings in zip("AB", runs, (a, b), strict=True):
        print(f"{label}: {run.path} ({settings.get('policy', 'unknown policy')})")
    for name in sorted(a.keys() | b.keys()) if a and b else ():
        if a.get(name) != b.get(name) and name not in EXPECTED_TO_DIFFER:
            print(f"They also differ in {name}: {a.get(name)} against {b.get(name)}")
    print("task pairs     A     B")
    for (task, instruction), row in result.tasks.items():
        print(f"{task:4} {row.pairs:5} {row.both + row.only_a:5} {row.both + row.only_b:5}  {instruction}")
    total = result.overall
    print(
        f"Of {total.pairs} pairs: both succeeded in {total.both}, only A in {total.only_a}, only B in {total.only_b}."
    )
    print("B - A: {:+.1%} (95% interval {:+.1%} to {:+.1%}).".format(total.difference, *total.ci95))
    better = "A" if total.difference < 0 else "B"
    verdict = f"{better} is better" if total.p_value < 0.05 else "these episodes do not show a difference"
    print(f"McNemar's exact test: p = {total.p_value:.2g}; {verdict}.")
    for reason, count in result.left_out.items():
        print(f"Left out: {count} that {reason}.")
    return 0


def export(arguments: Namespace) -> int:
    run, out = RunFolder(arguments.run), arguments.out
    run.manifest()
    ids = [bag_id for bag_id in run.bag_ids() if fnmatch(bag_id, arguments.only)]
    if not ids:
        raise Refused(f"No episode's id matches '{arguments.only}'. They look like {run.bag_ids()[0]}.")
    out.mkdir(parents=True, exist_ok=True)

    def save_actions(bag_id: str) -> None:
        with open_bag(run.bag(bag_id)) as bag:
            np.save(out / f"{bag_id}.npy", read_actions(bag))

    with closing(Studio(run)) as studio:
        formats = {"actions": save_actions, "mp4": lambda bag_id: studio.film(bag_id, out / f"{bag_id}.mp4")}
        written = _each(ids, formats[arguments.to])
    print(f"Wrote {written} of {len(ids)} episodes to {out}")
    return 0 if written == len(ids) else 1


def _each(ids: Sequence[str], write: Callable[[str], None]) -> int:
    written = 0
    for bag_id in tqdm(ids, unit="episode", delay=1):
        try:
            write(bag_id)
            written += 1
        except (Fault, Refused) as problem:
            tqdm.write(f"{bag_id} is left out. {problem}", file=sys.stderr)
    return written
