"""The desk's one task."""

from vla_core.suite import Suite


def load(name: str) -> Suite:
    return Suite(
        name,
        robot="desk",
        instructions=("Clean the desk",),
        max_steps=5400,  # three minutes
        episodes=20,
        seed=0,
        as_mission=True,
        mission="desk",
        faults=True,
    )
