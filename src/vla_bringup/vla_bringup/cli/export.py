"""`vla export`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import closing
from fnmatch import fnmatch

import numpy as np
from tqdm import tqdm

from vla_bringup import workspace
from vla_core.status import BadSetup, Fault, Refused
from vla_eval.films import Studio
from vla_eval.outcomes import read_record
from vla_policy_node.datasets.export import dataset
from vla_policy_node.datasets.samples import profile_for
from vla_runs.actions import read_actions
from vla_runs.folder import RunFolder
from vla_runs.reading import open_bag


def export(arguments: Namespace) -> int:
    run = RunFolder(arguments.run)
    run.manifest()
    ids = [bag_id for bag_id in run.bag_ids() if fnmatch(bag_id, arguments.only)]
    if not ids:
        raise Refused(f"No episode's id matches '{arguments.only}'. They look like {run.bag_ids()[0]}.")
    if arguments.to == "lerobot":
        ids = _worth_learning(run, ids, arguments.failures)
        written = _to_lerobot(run, ids, arguments)
    elif arguments.fps or arguments.size or arguments.cameras or arguments.failures:
        raise Refused("--fps, --size, --cameras and --failures apply to --to lerobot.")
    else:
        written = _to_files(run, ids, arguments)
    print(f"Wrote {written} of {len(ids)} episodes to {arguments.out}")
    return 0 if written == len(ids) else 1


def each_episode(ids: Sequence[str], write: Callable[[str], None]) -> int:
    written = 0
    for bag_id in tqdm(ids, unit="episode", delay=1):
        try:
            write(bag_id)
            written += 1
        except BadSetup:
            raise
        except (Fault, Refused) as problem:
            tqdm.write(f"{bag_id} is left out. {problem}", file=sys.stderr)
    return written


def _to_files(run: RunFolder, ids: list[str], arguments: Namespace) -> int:
    out = arguments.out
    out.mkdir(parents=True, exist_ok=True)

    def save_actions(bag_id: str) -> None:
        with open_bag(run.bag(bag_id)) as bag:
            np.save(out / f"{bag_id}.npy", read_actions(bag))

    with closing(Studio(run)) as studio:
        formats = {"actions": save_actions, "mp4": lambda bag_id: studio.film(bag_id, out / f"{bag_id}.mp4")}
        return each_episode(ids, formats[arguments.to])


def _worth_learning(run: RunFolder, ids: list[str], failures: bool) -> list[str]:
    wanted = ("success", "failure") if failures else ("success",)
    kept = [bag_id for bag_id in ids if read_record(run, bag_id).outcome in wanted]
    if not kept:
        raise Refused(
            f"None of the {len(ids)} episodes ended in {' or '.join(wanted)}. --failures takes failed ones too."
        )
    if len(kept) < len(ids):
        print(f"Leaving out {len(ids) - len(kept)} episodes that did not end in {' or '.join(wanted)}.")
    return kept


def _to_lerobot(run: RunFolder, ids: list[str], arguments: Namespace) -> int:
    with open_bag(run.bag(ids[0])) as bag:
        profile = profile_for(bag, arguments.fps, arguments.size, arguments.cameras)
    with dataset(run, profile, workspace.python_of("lerobot"), arguments.out) as written:
        return each_episode(ids, written.add)
