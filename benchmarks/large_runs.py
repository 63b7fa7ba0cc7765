"""Times `vla table` on 20 runs of 10,000 episodes, and the report of one. The records are drawn at random.

python benchmarks/large_runs.py [FOLDER]
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from vla_eval.failures.modes import FailureMode
from vla_eval.scoring import write_results
from vla_runs.manifest import Manifest, combine_suites
from vla_runs.run_folder import EpisodeRecord, RunFolder

VLA = Path(__file__).resolve().parents[1] / "vla"
RUNS = 20
SUITES = ("libero_spatial", "libero_object", "libero_goal", "libero_10")
SEEDS = [1, 2, 3, 4, 5]
TASKS = 10
EPISODES = 50
FAILURE_SHARE = 0.3


def drawn_record(random: Random, suite: str, seed: int, task: int, episode: int) -> EpisodeRecord:
    name = f"{suite}-t{task:02d}-e{episode:03d}-s{seed}"
    failed = random.random() < FAILURE_SHARE
    return EpisodeRecord(
        id=name,
        suite=suite,
        task=task,
        episode=episode,
        seed=seed,
        instruction=f"pick up the black bowl number {task} from the table and place it on the plate",
        outcome="failure" if failed else "success",
        steps=random.randrange(80, 220),
        reason="The step budget ran out." if failed else "The simulator found the task done.",
        bag=f"bags/{name}",
        judge="simulator",
        conditions={"on black_bowl_1 plate_1": not failed},
        failure=random.choice(list(FailureMode)).value if failed else "",
        failure_detail="The hand reached black_bowl_1, but never carried it." if failed else "",
    )


def write_run(path: Path, random: Random) -> tuple[RunFolder, list[EpisodeRecord]]:
    run = RunFolder(path)
    parts = [Manifest(settings={"suite": suite, "seed": SEEDS, "policy": path.name}) for suite in SUITES]
    run.write_manifest(combine_suites(parts))
    records = [
        drawn_record(random, suite, seed, task, episode)
        for suite in SUITES
        for seed in SEEDS
        for task in range(TASKS)
        for episode in range(EPISODES)
    ]
    run.write_records(records)
    return run, records


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(folder: Path) -> None:
    random = Random(0)
    paths = [folder / f"policy{number}" for number in range(RUNS)]
    for path in paths:
        run, records = write_run(path, random)
    began = time.perf_counter()
    cpu_before = children_cpu_s()
    subprocess.run([VLA, "table", *paths], check=True, stdout=subprocess.DEVNULL)
    print(f"table: {time.perf_counter() - began:.1f} s, {children_cpu_s() - cpu_before:.1f} CPU s")
    began = time.process_time()
    write_results(run, records)
    size_mb = (run.path / "report.html").stat().st_size / 1e6
    print(f"summary and report of {len(records)} episodes: {time.process_time() - began:.1f} CPU s, {size_mb:.1f} MB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
