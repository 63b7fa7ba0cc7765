"""CPU time of `vla eval` on random LIBERO-Plus variants against that project's own loop, loading included.

SOURCE is as for robustness.py. Ours counts every process, its start-up and its bags. Upstream takes about a minute
for a variant, so by default it runs every tenth of them in order, and its total is estimated from their mean.
"""

import random
from argparse import ArgumentParser
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from exactness import REPLAN, SEED, evaluate
from robustness import PLUS_AS_UPSTREAM, UpstreamTask, upstream_benchmarks
from speed import cpu

from sim_bridges.libero.options import BASE_SUITES
from sim_bridges.libero.tasks import suite_tasks
from vla_policy_node.stand_in import serving, wander


def our_seconds(out, chosen):
    used = cpu()
    with serving() as address:
        settings = ["--tasks", ",".join(map(str, chosen)), "--episodes", 1, "--replan", REPLAN]
        evaluate(out, PLUS_AS_UPSTREAM, address, *settings)
    return (cpu() - used) / len(chosen)


def upstream_seconds(benchmark, index, max_steps):
    used = cpu()
    task = UpstreamTask(benchmark, index, prompt_from_file=False)
    task.evaluate(wander, 0, SEED, REPLAN, max_steps)
    task.close()
    return cpu() - used


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="SOURCE")
    parser.add_argument("--variants", type=int, default=200)
    parser.add_argument("--stride", type=int, default=10, help="upstream runs every n-th of them")
    parser.add_argument("--repeats", type=int, default=3, help="each takes other variants for upstream")
    options = parser.parse_args()
    tasks = suite_tasks(PLUS_AS_UPSTREAM)
    runnable = [index for index, task in enumerate(tasks) if not task.not_run]
    chosen = sorted(random.Random(SEED).sample(runnable, options.variants))
    with TemporaryDirectory() as folder:
        ours = median(our_seconds(Path(folder, str(repeat)), chosen) for repeat in range(options.repeats))
        print(f"ours: {ours:.2f} s a variant, over {len(chosen)}", flush=True)
        benchmarks = upstream_benchmarks(options.source.resolve(), BASE_SUITES, Path(folder))
        variants = [(benchmark, index) for benchmark in benchmarks for index in range(benchmark.get_num_tasks())]
        samples = [chosen[repeat % options.stride :: options.stride] for repeat in range(options.repeats)]
        theirs = median(mean(upstream_seconds(*variants[n], tasks[n].max_steps) for n in sample) for sample in samples)
    print(f"upstream: {theirs:.1f} s a variant, over {len(samples[0])}: {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
