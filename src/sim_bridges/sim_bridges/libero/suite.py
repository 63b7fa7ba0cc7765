"""The five suites, under the protocol that OpenVLA and openpi use."""

from sim_bridges.libero.tasks import suite_tasks
from vla_core.suite import Suite

MAX_STEPS = {"libero_spatial": 220, "libero_object": 280, "libero_goal": 300, "libero_10": 520, "libero_90": 400}
STORED_STATES = 50


def load(name: str) -> Suite:
    return Suite(
        name,
        robot="libero",
        instructions=tuple(task.instruction for task in suite_tasks(name)),
        max_steps=MAX_STEPS[name],
        episodes=STORED_STATES,
        max_episodes=STORED_STATES,
        seed=7,
        ends_on_success=True,
        mission="groceries",
    )
