"""Everything that `vla eval` sends to a policy on LIBERO-PRO or LIBERO-Plus, against that project's own environment.

SOURCE holds the project's `libero` package, with its assets, and with what it imports on the PYTHONPATH (LIBERO-Plus:
gym, wand, ImageMagick, scikit-image). The policy hashes each observation, so one differing bit changes the rest.
"""

import os
import pickle
import random
import re
import sys
import zipfile
from argparse import ArgumentParser
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from exactness import REPLAN, SEED, evaluate, listening

from sim_bridges.libero.options import BASE_SUITES, PRO_SUITES
from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.task_lists.plus import CATEGORIES
from sim_bridges.libero.tasks import suite_tasks
from vla_policy_node.stand_in import serving

STEPS = 11  # three observations
VARIANTS_PER_CATEGORY = 5
PLUS_AS_UPSTREAM = "libero_plus:leaky_prompts"


class UpstreamTask(StockLibero):
    """A task as the project's own benchmark class and environment give it, in the loop that stock LIBERO runs in."""

    def __init__(self, benchmark, index, prompt_from_file):
        from libero.libero.envs import OffScreenRenderEnv

        bddl = benchmark.get_task_bddl_file_path(index)
        self._env = OffScreenRenderEnv(bddl_file_name=bddl, camera_heights=256, camera_widths=256)
        self._env.env.set_xml_processor(lambda xml: re.sub("<texture ", '<texture colorspace="linear" ', xml))
        self._samplers = list(self._env.env.object_property_initializers)
        self._start_states = benchmark.get_task_init_states(index)
        self._instruction = self._env.language_instruction if prompt_from_file else benchmark.get_task(index).language


def upstream_benchmarks(source, names, config_folder):
    """LIBERO-Plus needs two names that NumPy 2 has dropped, and torch only to unpickle arrays."""

    def load_states(path, **_):
        with zipfile.ZipFile(path) as archive:
            return pickle.load(archive.open(next(name for name in archive.namelist() if name.endswith("data.pkl"))))

    np.float_ = np.float64
    from_text = np.fromstring
    np.fromstring = lambda data, *rest, **named: (from_text if named else np.frombuffer)(data, *rest, **named)
    package = source / "libero" / "libero"
    (config_folder / "config.yaml").write_text(f"bddl_files: {package}/bddl_files\ninit_states: {package}/init_files\n")
    os.environ["LIBERO_CONFIG_PATH"] = str(config_folder)
    sys.modules["torch"] = SimpleNamespace(load=load_states, Tensor=type("Tensor", (), {}))
    sys.path.insert(0, str(source))
    sys.modules["libero"] = SimpleNamespace(__path__=[str(source / "libero")], __spec__=None)  # not the installed one
    from libero.libero.benchmark import get_benchmark

    with redirect_stdout(StringIO()):
        return [get_benchmark(name)() for name in names]


def heard_from_us(out, suite, tasks):
    heard = []
    with serving(listening(heard)) as address:
        evaluate(out, suite, address, "--tasks", ",".join(map(str, tasks)), "--episodes", 1, "--max-steps", STEPS)
    return dict(zip(tasks, np.reshape(heard, (len(tasks), -1)).tolist(), strict=True))


def heard_from_upstream(benchmark, index, prompt_from_file):
    heard = []
    task = UpstreamTask(benchmark, index, prompt_from_file)
    task.evaluate(listening(heard), 0, SEED, REPLAN, STEPS)
    task.close()
    return heard


def compare_pro(source, folder, suites):
    """One task of each suite, which makes four of each kind. Yields its name, and whether all was equal."""
    chosen = {suite: random.Random(suite).randrange(10) for suite in suites or PRO_SUITES}
    ours = {suite: heard_from_us(folder / suite, suite, [task])[task] for suite, task in chosen.items()}
    for (suite, task), benchmark in zip(chosen.items(), upstream_benchmarks(source, chosen, folder), strict=True):
        yield f"{suite} {task}", ours[suite] == heard_from_upstream(benchmark, task, prompt_from_file=True)


def plus_sample(tasks, category):
    runnable = [index for index, task in enumerate(tasks) if task.category == category and not task.not_run]
    shuffled = random.Random(category).sample(runnable, len(runnable))
    if category == "noise":  # one of each kind, which has ten severities
        return list({(tasks[index].noise - 1) // 10: index for index in shuffled}.values())
    return shuffled[:VARIANTS_PER_CATEGORY]


def compare_plus(source, folder, categories):
    tasks = suite_tasks(PLUS_AS_UPSTREAM)
    chosen = sorted(index for category in categories or CATEGORIES for index in plus_sample(tasks, category))
    ours = heard_from_us(folder / "run", PLUS_AS_UPSTREAM, chosen)
    benchmarks = upstream_benchmarks(source, BASE_SUITES, folder)
    theirs = [(benchmark, index) for benchmark in benchmarks for index in range(benchmark.get_num_tasks())]
    prompts = [benchmark.get_task(index).language for benchmark, index in theirs]
    yield f"all {len(tasks)} prompts", prompts == [task.instruction for task in tasks]
    states = (benchmark.get_task_init_states(index) for benchmark, index in theirs)
    yield "all start states", all(map(np.array_equal, states, (task.start_states() for task in tasks)))
    for index in chosen:
        heard = heard_from_upstream(*theirs[index], prompt_from_file=False)
        yield f"{tasks[index].category} {index}", ours[index] == heard


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=("pro", "plus"))
    parser.add_argument("source", type=Path, metavar="SOURCE")
    parser.add_argument("only", nargs="*", help="suites of LIBERO-PRO, or categories of LIBERO-Plus")
    arguments = parser.parse_args()
    compare = compare_pro if arguments.benchmark == "pro" else compare_plus
    differing = 0
    with TemporaryDirectory() as folder:
        for name, equal in compare(arguments.source.resolve(), Path(folder), arguments.only):
            print(name, "equal" if equal else "DIFFERS", flush=True)
            differing += not equal
    sys.exit(f"{differing} differ" if differing else 0)


if __name__ == "__main__":
    main()
