"""The task list of LIBERO-Plus. A variant's name is its base task's, with a suffix that says what is varied."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sim_bridges.libero import plus_definitions
from sim_bridges.libero.assets import absence_of_assets
from sim_bridges.libero.files import benchmark_folder, read_bddl, read_task_map
from sim_bridges.libero.task_file import language_of
from sim_bridges.libero.task_lists.standard import prompt_from_name, standard_tasks
from sim_bridges.libero.task_lists.task import LiberoTask, find_states
from sim_bridges.libero.viewpoint import Viewpoint
from vla_core.status import BadSetup

CATEGORIES = ("camera", "robot", "language", "light", "background", "noise", "layout")
ADDED_STATES_FOLDER = "libero_newobj"  # in init_files/: the one start state of each layout variant
VARIANT_NAME = re.compile(
    r"(?P<file>(?P<base>.+?)"
    r"(?:_(?P<language>language_\d+)|_(?P<light>light_\d+)|_(?P<background>(?:table|tb)_\d+)"
    r"|_(?P<layout>add_\d+|(?:moved_)?level\d+_sample\d+))?)"
    r"(?:_view_(?P<view>\d+(?:_\d+){4})_initstate_(?P<robot>\d+)(?:_noise_(?P<noise>\d+))?)?"
)
MODEL_PREAMBLE = re.compile(r"here are \d+ ")  # what the model that wrote the rewordings said before them


def plus_tasks(bases: Collection[str], categories: Collection[str], leaky_prompts: bool) -> tuple[LiberoTask, ...]:
    """The variants of these base suites and categories, in upstream's order."""
    folder = benchmark_folder("libero_plus")
    names = read_task_map(folder)
    tasks = []
    for base in bases:
        originals = {task.bddl.stem: task for task in standard_tasks(base)}
        for name in names[base]:
            variant = VARIANT_NAME.fullmatch(name)
            if variant is None or variant["base"] not in originals:
                raise BadSetup(f"{folder} lists '{name}', which is no variant of a task of {base}.")
            if _category(variant) in categories:
                tasks.append(_task(folder, originals[variant["base"]], variant, leaky_prompts))
    return tuple(tasks)


def _category(variant: re.Match[str]) -> str:
    for category in ("language", "light", "background", "layout", "noise", "robot"):
        if variant[category] not in (None, "0"):
            return category
    return "camera"


def _task(folder: Path, original: LiberoTask, variant: re.Match[str], leaky_prompts: bool) -> LiberoTask:
    category = _category(variant)
    robot_number = int(variant["robot"] or 0)
    task = replace(
        original,
        instruction=prompt_from_name(variant.string) if leaky_prompts else original.instruction,
        category=category,
        viewpoint=Viewpoint(*map(int, variant["view"].split("_"))) if variant["view"] else Viewpoint(),
        arm_start=plus_definitions.arm_starts(folder)[robot_number] if robot_number else None,
        noise=int(variant["noise"] or 0),
    )
    if variant["file"] == variant["base"]:
        return task

    bddl = folder / "bddl_files" / original.base / f"{variant['file']}.bddl"
    if not bddl.is_file():
        return replace(task, not_run=f"Its task file {bddl} is absent.")
    text = read_bddl(bddl)
    if category == "language":  # the rest of the file is the base task's
        return _reworded(task, language_of(text), leaky_prompts)
    states = original.states
    if category == "layout":
        states = find_states(folder / "init_files" / ADDED_STATES_FOLDER / original.base, bddl.stem)
    not_run = absence_of_assets(text) if states else f"{folder / 'init_files'} has no start state for {bddl.stem}."
    return replace(task, bddl=bddl, states=states, not_run=not_run)


def _reworded(task: LiberoTask, language: str, leaky_prompts: bool) -> LiberoTask:
    if MODEL_PREAMBLE.match(language) and not leaky_prompts:
        return replace(task, instruction=language, not_run=f"Its prompt is no instruction: '{language}'.")
    return replace(task, instruction=language)
