"""The desk's one task."""

from vla_core.suite import Suite
from vla_description import desk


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
        other_robots=("piper", "piper_emulated"),
        noisy_depth=True,
        labels=tuple(prop.label for prop in (*desk.FURNITURE, *desk.LOOSE)),
    )
