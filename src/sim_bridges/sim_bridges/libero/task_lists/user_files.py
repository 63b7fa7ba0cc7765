"""The task list of a user's own BDDL file, or of a folder of them."""

import re
from functools import cache
from pathlib import Path

from sim_bridges.libero.assets import absence_of_assets
from sim_bridges.libero.files import read_bddl
from sim_bridges.libero.task_file import checked_instruction, goal_of, language_of, problem_of
from sim_bridges.libero.task_lists.plus import ADDED_STATES_FOLDER, VARIANT_NAME
from sim_bridges.libero.task_lists.standard import LIBERO_STEP_BUDGETS, standard_tasks
from sim_bridges.libero.task_lists.task import LiberoTask, find_states
from vla_core.status import Refused

USER_TASK_MAX_STEPS = 600  # the budget in LIBERO's own configuration
MAX_TASK_FILES = 20_000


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
    original = _original(path.stem, text)
    if original and language_of(text) == language_of(read_bddl(original.bddl)):
        instruction = original.instruction  # its author left the words alone, so the policy must hear the same
    max_steps = original.max_steps if original else USER_TASK_MAX_STEPS
    return LiberoTask(path, instruction, _states(path), max_steps, not_run=absence_of_assets(text))


def _original(name: str, text: str) -> LiberoTask | None:
    """The task of LIBERO's that a file varies: the one whose name begins its own, or else its renamed copy."""
    tasks = [task for suite in LIBERO_STEP_BUDGETS for task in standard_tasks(suite)]
    if namesakes := [task for task in tasks if f"{name}_".startswith(f"{task.bddl.stem}_")]:
        return max(namesakes, key=lambda task: len(task.bddl.stem))
    signature = _signature(text)
    return next((task for task in tasks if _signature_of(task) == signature), None)


def _signature(text: str) -> tuple[object, ...]:
    return problem_of(text), language_of(text), goal_of(text)


@cache
def _signature_of(task: LiberoTask) -> tuple[object, ...]:
    return _signature(read_bddl(task.bddl))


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
