"""`vla score` and `vla export`."""

import sys
from argparse import Namespace

import numpy as np
from tqdm import tqdm

from vla_core.status import Fault
from vla_eval.metrics import headline
from vla_eval.scoring import publish, read_run
from vla_runs.actions import read_actions
from vla_runs.folder import EpisodeRecord, RunFolder
from vla_runs.reading import open_bag


def conclude(run: RunFolder, records: list[EpisodeRecord]) -> int:
    summary, manifest = publish(run, records), run.manifest()
    for task in summary["per_task"]:
        errors = f" ({task['errors']} in error)" if task["errors"] else ""
        judged = task["successes"] + task["failures"]
        print(f"  {task['task']:2} {task['successes']:3}/{judged:<3} {task['instruction']}{errors}")
    print(headline(summary))
    if manifest:
        print(
            f"Track: {manifest.track}. "
            + " ".join(f"{work.capitalize()} by: {who}." for work, who in manifest.authors.items())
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
        return conclude(run, read_run(run))


def export(arguments: Namespace) -> int:
    run = RunFolder(arguments.run)
    run.manifest()
    ids, written = run.bag_ids(), 0
    arguments.out.mkdir(parents=True, exist_ok=True)
    for bag_id in tqdm(ids, unit="episode", delay=1):
        try:
            with open_bag(run.bag(bag_id)) as bag:
                np.save(arguments.out / f"{bag_id}.npy", read_actions(bag))
            written += 1
        except Fault as fault:
            tqdm.write(f"{bag_id} is left out. {fault}", file=sys.stderr)
    print(f"Wrote {written} of {len(ids)} episodes to {arguments.out}")
    return 0 if written == len(ids) else 1
