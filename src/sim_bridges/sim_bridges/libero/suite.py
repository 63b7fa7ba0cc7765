"""LIBERO's suites: the five standard ones, under the protocol of OpenVLA and openpi, and a user's own BDDL file.

A new variant of LIBERO goes here. It needs a step budget in `LIBERO_STEP_BUDGETS`, a task list from
`tasks.suite_tasks`, and a `vla.suites` entry point in setup.cfg.
"""

from dataclasses import replace

from sim_bridges.libero.options import LIBERO_SIMULATOR
from sim_bridges.libero.tasks import LiberoTask, read_bddl, suite_tasks
from vla_core.digests import digest
from vla_core.suite import MAX_SEED, Suite

LIBERO_STEP_BUDGETS = {
    "libero_spatial": 220,
    "libero_object": 280,
    "libero_goal": 300,
    "libero_10": 520,
    "libero_90": 400,
}
USER_TASK_MAX_STEPS = 600  # the budget in LIBERO's own configuration
STORED_STATES = 50  # start states that LIBERO stores for each task


def load(name: str) -> Suite:
    tasks = suite_tasks(name)
    suite = Suite(
        name,
        robot="libero",
        instructions=tuple(task.instruction for task in tasks),
        max_steps=LIBERO_STEP_BUDGETS.get(name, USER_TASK_MAX_STEPS),
        episodes=STORED_STATES,
        max_episodes=STORED_STATES,
        seed=7,
        ends_on_success=True,
        noisy_depth=True,
        options=LIBERO_SIMULATOR.option_names,
        mission="any",
    )
    return suite if name in LIBERO_STEP_BUDGETS else _for_user_task(suite, tasks[0])


def _for_user_task(suite: Suite, task: LiberoTask) -> Suite:
    """Without stored start states, each episode's scene is sampled from a seed of its own."""
    states = task.start_states()
    bddl = read_bddl(task.bddl).encode()
    if states is None:
        return replace(suite, max_episodes=MAX_SEED, seed_per_episode=True, content=digest(bddl))
    return replace(
        suite,
        episodes=min(len(states), STORED_STATES),
        max_episodes=len(states),
        content=digest(bddl + states.tobytes()),
    )
