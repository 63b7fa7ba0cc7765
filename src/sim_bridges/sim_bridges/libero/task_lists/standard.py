"""The task lists of LIBERO's five suites."""

import re
from functools import cache

from sim_bridges.libero.files import package_folder, read_task_map
from sim_bridges.libero.task_lists.task import LiberoTask

LIBERO_STEP_BUDGETS = {  # of OpenVLA and openpi
    "libero_spatial": 220,
    "libero_object": 280,
    "libero_goal": 300,
    "libero_10": 520,
    "libero_90": 400,
}


@cache
def standard_tasks(suite: str) -> tuple[LiberoTask, ...]:
    folder = package_folder()
    return tuple(
        LiberoTask(
            folder / "bddl_files" / suite / f"{name}.bddl",
            prompt_from_name(name),
            folder / "init_files" / suite / f"{name}.pruned_init",
            suite,
        )
        for name in read_task_map(folder)[suite]
    )


def prompt_from_name(name: str) -> str:
    """As the reference evaluations make it. The `:language` inside the file often differs."""
    return re.sub(r"^[A-Z_]+SCENE\d+_", "", name).replace("_", " ")
