"""The five suites, under the protocol that OpenVLA and openpi use, and a user's own task file."""

from dataclasses import replace
from hashlib import sha256

from sim_bridges.libero.tasks import read_bddl, suite_tasks
from vla_core.suite import MAX_SEED, Suite

MAX_STEPS = {"libero_spatial": 220, "libero_object": 280, "libero_goal": 300, "libero_10": 520, "libero_90": 400}
OWN_TASK_STEPS = 600  # the budget in LIBERO's own configuration
STORED_STATES = 50


def load(name: str) -> Suite:
    tasks = suite_tasks(name)
    suite = Suite(
        name,
        robot="libero",
        instructions=tuple(task.instruction for task in tasks),
        max_steps=MAX_STEPS.get(name, OWN_TASK_STEPS),
        episodes=STORED_STATES,
        max_episodes=STORED_STATES,
        seed=7,
        ends_on_success=True,
        noisy_depth=True,
        options=("render", "allow_drift"),
        mission="groceries" if name == "libero_object" else "any",
    )
    if name in MAX_STEPS:
        return suite
    states = tasks[0].start_states()
    content = read_bddl(tasks[0].bddl).encode() + (b"" if states is None else states.tobytes())
    stored = MAX_SEED if states is None else len(states)
    return replace(
        suite,
        episodes=min(stored, STORED_STATES),
        max_episodes=stored,
        seed_per_episode=states is None,
        content=sha256(content).hexdigest()[:16],
    )
