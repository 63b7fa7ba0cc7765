"""`vla table`: many runs' scores by suite or by category, for a paper."""

from argparse import Namespace

from vla_eval.tables.formats import FORMATS
from vla_eval.tables.results import read_table
from vla_eval.trials.blinding import require_one_policy
from vla_runs.run_folder import RunFolder


def table(arguments: Namespace) -> int:
    runs = [RunFolder(path) for path in dict.fromkeys(path.resolve() for path in arguments.run_folders)]
    for run in runs:
        require_one_policy(run)
    print(FORMATS[arguments.format](read_table(runs, by_category=arguments.by == "category")), end="")
    return 0
