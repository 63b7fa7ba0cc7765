"""The task list of a user's own BDDL file, or of a folder of them."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sim_bridges.libero.assets import absence_of_assets
from sim_bridges.libero.files import read_bddl
from sim_bridges.libero.task_file import checked_instruction, goal_of, language_of, problem_of
from sim_bridges.libero.task_lists.plus import ADDED_STATES_FOLDER, VARIANT_NAME
from sim_bridges.libero.task_lists.standard import LIBERO_STEP_BUDGETS, standard_tasks
from sim_bridges.libero.task_lists.task import LiberoTask, find_states
from vla_core.status import Refused

MAX_TASK_FILES = 20_000


class _Identity(NamedTuple):
    """What a change of layout leaves as it is in a task file."""

    problem: str
    language: str
    goal: list[list[str]]

    @staticmethod
    def of(text: str) -> "_Identity":
        return _Identity(problem_of(text), language_of(text), goal_of(text))


def user_tasks(path: Path) -> tuple[LiberoTask, ...]:
    return tuple(map(_task, _task_files(path) if path.is_dir() else [path]))


def _task_files(folder: Path) -> list[Path]:
    """By name, with numbers in their numerical order. Subfolders and hidden files are left out."""
    try:
        files = [file for file in folder.iterdir() if file.suffix.lower() == ".bddl" and not file.name.startswith(".")]
    except OSError as error:
        raise Refused(f"Cannot read {folder}: {error.strerror}.") from None
    if not files:
        raise Refused(f"{folder} holds no .bddl file. Name the folder that the task files are directly in.")
    if len(files) > MAX_TASK_FILES:
        raise Refused(f"{folder} holds {len(files)} task files; at most {MAX_TASK_FILES} make one suite.")
    return sorted(files, key=lambda file: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.stem), file.name))


def _task(path: Path) -> LiberoTask:
    text = read_bddl(path)
    try:
        instruction = checked_instruction(text)
    except ValueError as problem:
        raise Refused(f"{path}, {problem}") from None
    identity = _Identity.of(text)
    original = _original(path.stem, identity)
    if original and identity.language == _standard_identities()[original].language:
        instruction = original.instruction  # its author left the words alone, so the policy must hear the same
    base = original.base if original else ""
    return LiberoTask(path, instruction, _states(path), base, not_run=absence_of_assets(text))


def _original(name: str, identity: _Identity) -> LiberoTask | None:
    """The standard task that a file varies: it has its name, or its goal and either its words or part of its name."""
    identities = _standard_identities()
    namesakes = [task for task in identities if task.bddl.stem == name]
    same_goal = [task for task, its in identities.items() if its.goal == identity.goal]
    suffixed = [task for task in same_goal if name.startswith(task.bddl.stem)]
    renamed = [task for task in same_goal if identities[task] == identity]
    return next(iter([*namesakes, *suffixed, *renamed]), None)


@cache
def _standard_identities() -> dict[LiberoTask, _Identity]:
    tasks = (task for suite in LIBERO_STEP_BUDGETS for task in standard_tasks(suite))
    return {task: _Identity.of(read_bddl(task.bddl)) for task in tasks}


def _states(path: Path) -> Path | None:
    """Beside the task file, or where the layout of LIBERO or LIBERO-Plus has them."""
    init_files = path.parent.parent.parent / "init_files"
    places = [
        (path.parent, path.stem),
        (init_files / path.parent.name, path.stem),
        (init_files / ADDED_STATES_FOLDER / path.parent.name, path.stem),
    ]
    variant = VARIANT_NAME.fullmatch(path.stem)
    if variant and not variant["layout"]:
        places.append((init_files / path.parent.name, variant["base"]))
    return next(filter(None, (find_states(folder, name) for folder, name in places)), None)
