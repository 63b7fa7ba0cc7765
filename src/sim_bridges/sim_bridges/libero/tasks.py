"""The tasks that a suite's name stands for: a benchmark's suite with any parts after colons, or a path."""

from functools import cache
from pathlib import Path

from sim_bridges.libero.options import BASE_SUITES, PLUS_SUITE, PRO_SUITES
from sim_bridges.libero.task_lists.plus import CATEGORIES, plus_tasks
from sim_bridges.libero.task_lists.pro import pro_tasks
from sim_bridges.libero.task_lists.standard import LIBERO_STEP_BUDGETS, standard_tasks
from sim_bridges.libero.task_lists.task import LiberoTask
from sim_bridges.libero.task_lists.user_files import user_tasks
from vla_core.config.spelling import did_you_mean
from vla_core.status import Refused

LEAKY_PROMPTS = "leaky_prompts"
BASE_SUITES_BY_PART = {suite.removeprefix("libero_"): suite for suite in BASE_SUITES}


def split_name(name: str) -> tuple[str, list[str]]:
    """The benchmark's suite and the parts after it. A path has neither."""
    suite, *parts = name.split(":")
    if suite == PLUS_SUITE:
        known = [*BASE_SUITES_BY_PART, *CATEGORIES, LEAKY_PROMPTS]
    elif suite in PRO_SUITES:
        known = [LEAKY_PROMPTS]
    elif suite in LIBERO_STEP_BUDGETS:
        known = []
    else:
        return "", []
    for part in parts:
        if part not in known:
            choices = f"It takes: {', '.join(known)}." if known else "It takes none."
            raise Refused(f"{suite} has no part '{part}'.{did_you_mean(part, known)} {choices}")
    return suite, parts


@cache
def suite_tasks(name: str) -> tuple[LiberoTask, ...]:
    suite, parts = split_name(name)
    if suite == PLUS_SUITE:
        bases = [base for part, base in BASE_SUITES_BY_PART.items() if part in parts]
        categories = [category for category in CATEGORIES if category in parts]
        return plus_tasks(bases or BASE_SUITES, categories or CATEGORIES, LEAKY_PROMPTS in parts)
    if suite in PRO_SUITES:
        return pro_tasks(suite, LEAKY_PROMPTS in parts)
    return standard_tasks(suite) if suite else user_tasks(Path(name))
