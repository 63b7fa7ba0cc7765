"""The protocols of LIBERO's suites (those of OpenVLA and openpi), of LIBERO-PRO and LIBERO-Plus, and of users' files.

A new variant of LIBERO needs a module in `task_lists/`, a line in `tasks.py`, and a `vla.suites` entry point.
"""

from dataclasses import dataclass, replace
from functools import cache

from sim_bridges.libero.files import read_bddl
from sim_bridges.libero.options import LIBERO_SIMULATOR, PLUS_SUITE, PRO_SUITES
from sim_bridges.libero.task_lists.standard import LIBERO_STEP_BUDGETS, standard_tasks
from sim_bridges.libero.task_lists.task import LiberoTask
from sim_bridges.libero.tasks import LEAKY_PROMPTS, split_name, suite_tasks
from vla_core.digests import digest
from vla_core.suite import MAX_SEED, EpisodeSetup, Suite

NEW_TASK_MAX_STEPS = 600  # the budget in LIBERO's own configuration
STORED_STATES = 50  # start states that LIBERO stores for each task
SEED_NOTE = (
    "The seed does not choose LIBERO's start states: episode n always takes stored state n. It moves fixtures by "
    "millimetres, and seeds sensor noise and the policy."
)
LEAKY_PRO_DEPARTURE = "leaky prompts: each is its file's name, which is the original task's whatever the goal is."
LEAKY_PLUS_DEPARTURE = "leaky prompts: each is its file's name, which tells the policy what was varied."
USER_FILES_DEPARTURE = "a task file of the user's own, which has no reference for the drift check."


@dataclass(frozen=True)
class LiberoSuite(Suite):
    """Its tasks may differ in base suite and stored start states. Without such states, each episode is sampled."""

    bases: tuple[str, ...] = ()
    stored_states: tuple[int, ...] = ()  # the number of each task's

    def for_task(self, task: int) -> Suite:
        protocol = super().for_task(task)
        if not 0 <= task < len(self.stored_states):
            return protocol
        stored = self.stored_states[task]
        return replace(protocol, base=self.bases[task], max_episodes=stored or MAX_SEED, seed_per_episode=not stored)

    def setup(self, task: int, episode: int, seed: int) -> EpisodeSetup:
        return Suite.setup(self.for_task(task), task, episode, seed)


@cache
def load(name: str) -> Suite:
    tasks = suite_tasks(name)
    benchmark, parts = split_name(name)
    suite = LiberoSuite(
        name,
        robot="libero",
        instructions=tuple(task.instruction for task in tasks),
        max_steps=max(map(_step_budget, tasks)),
        episodes=STORED_STATES,
        max_episodes=STORED_STATES,
        seed=7,
        seed_note=SEED_NOTE,
        ends_on_success=True,
        noisy_depth=True,
        options=LIBERO_SIMULATOR.option_names,
        mission="any",
        not_run={index: task.not_run for index, task in enumerate(tasks) if task.not_run},
    )
    if benchmark in LIBERO_STEP_BUDGETS:
        return suite
    if benchmark == PLUS_SUITE:
        return replace(
            _with_files_of(suite, tasks, episodes=1),
            categories=tuple(task.category for task in tasks),
            departures=(LEAKY_PLUS_DEPARTURE,) if LEAKY_PROMPTS in parts else (),
        )
    suite = _with_files_of(suite, tasks, episodes=STORED_STATES)
    if benchmark not in PRO_SUITES:
        return _for_user_files(suite, tasks)
    if LEAKY_PROMPTS in parts:
        return replace(suite, departures=(LEAKY_PRO_DEPARTURE,))
    return replace(suite, notes=_notes_on_wording(benchmark, tasks))


def _step_budget(task: LiberoTask) -> int:
    return LIBERO_STEP_BUDGETS.get(task.base, NEW_TASK_MAX_STEPS)


def _with_files_of(suite: LiberoSuite, tasks: tuple[LiberoTask, ...], episodes: int) -> LiberoSuite:
    """Adds what depends on the files: each task's protocol, and their digest."""
    counts = {}
    digests = []
    for files, task in {(task.bddl, task.states): task for task in tasks}.items():
        text = read_bddl(task.bddl).encode() if task.bddl.is_file() else b""
        states = task.start_states()
        counts[files] = 0 if states is None else len(states)
        digests.append(digest(text if states is None else text + states.tobytes()))
    stored = tuple(counts[task.bddl, task.states] for task in tasks)
    bases = tuple(task.base for task in tasks)
    per_task = tuple(
        (min(count or episodes, episodes), _step_budget(task)) for count, task in zip(stored, tasks, strict=True)
    )
    return replace(
        suite,
        episodes=max(count for count, _ in per_task),
        max_episodes=max(count or MAX_SEED for count in stored),
        per_task=per_task,
        base=bases[0] if len(set(bases)) == 1 else "",
        bases=bases,
        stored_states=stored,
        content=digests[0] if len(tasks) == 1 else digest(repr((digests, suite.instructions)).encode()),
    )


def _notes_on_wording(benchmark: str, tasks: tuple[LiberoTask, ...]) -> tuple[str, ...]:
    """LIBERO-PRO's files keep LIBERO's `:language`, which LIBERO's own evaluation never sends."""
    if benchmark.endswith(("_lan", "_task")):
        return ()
    originals = standard_tasks(PRO_SUITES[benchmark])
    reworded = sum(task.instruction != original.instruction for task, original in zip(tasks, originals, strict=True))
    note = (
        f"{reworded} prompts of {benchmark}, from its files' :language, are worded otherwise than those of "
        f"{PRO_SUITES[benchmark]}. For the latter, run {benchmark}:{LEAKY_PROMPTS}."
    )
    return (note,) if reworded else ()


def _for_user_files(suite: LiberoSuite, tasks: tuple[LiberoTask, ...]) -> Suite:
    notes = []
    if variants := [task for task in tasks if task.base]:
        notes.append(
            "Taken for variants of LIBERO's tasks, with their step budgets, and their prompts where :language is "
            f"unchanged: {_listed(variants)}."
        )
    if sampled := [task for task in tasks if task.states is None]:
        notes.append(f"No stored start states were found, so episode n is drawn with seed + n: {_listed(sampled)}.")
    suite = replace(suite, departures=(USER_FILES_DEPARTURE,), notes=tuple(notes))
    return replace(suite, seed_per_episode=True, seed_note="") if len(sampled) == len(tasks) else suite


def _listed(tasks: list[LiberoTask]) -> str:
    return tasks[0].bddl.name + (f" and {len(tasks) - 1} more" if len(tasks) > 1 else "")
