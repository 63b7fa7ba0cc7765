"""The task lists of LIBERO-PRO's 16 suites."""

from dataclasses import replace
from pathlib import Path

from sim_bridges.libero.assets import absence_of_assets
from sim_bridges.libero.files import benchmark_folder, read_bddl
from sim_bridges.libero.options import PRO_SUITES
from sim_bridges.libero.task_file import checked_instruction
from sim_bridges.libero.task_lists.standard import standard_tasks
from sim_bridges.libero.task_lists.task import LiberoTask, find_states


def pro_tasks(suite: str, leaky_prompts: bool) -> tuple[LiberoTask, ...]:
    """In the order of the base suite. Its prompts are the leaky ones, because the files keep their names."""
    folder = benchmark_folder("libero_pro")
    originals = standard_tasks(PRO_SUITES[suite])
    return tuple(_perturbed(original, folder, suite, leaky_prompts) for original in originals)


def _perturbed(original: LiberoTask, folder: Path, suite: str, leaky_prompts: bool) -> LiberoTask:
    bddl = folder / "bddl_files" / suite / original.bddl.name
    task = replace(original, bddl=bddl, states=find_states(folder / "init_files" / suite, bddl.stem))
    if not bddl.is_file():
        return replace(task, not_run=f"Its task file {bddl} is absent.")
    text = read_bddl(bddl)
    try:
        language = checked_instruction(text).lower()  # as LIBERO's parser gives it
    except ValueError as problem:
        return replace(task, not_run=f"{bddl}, {problem}")
    states = task.start_states()
    if states is None or not states.size:
        return replace(task, not_run=f"{folder / 'init_files' / suite} has no start states for {bddl.stem}.")
    return replace(
        task, instruction=original.instruction if leaky_prompts else language, not_run=absence_of_assets(text)
    )
