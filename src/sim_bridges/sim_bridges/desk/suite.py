"""The desk's tasks: cleaning all of it, and each skill that this takes."""

from dataclasses import replace

from vla_core.suite import Suite
from vla_description import desk

SKILLS = {  # by the noun that their item's label ends in
    "bottle": "Put the bottle in the box.",
    "can": "Put the can in the bin.",
    "ball": "Put the paper ball in the bin.",
    "pen": "Put the pen in the pen holder.",
}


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


def skills(name: str) -> Suite:
    """The last step is judged, so a demonstration includes the arm's withdrawal and its standing still."""
    return replace(
        load(name),
        instructions=tuple(SKILLS.values()),
        max_steps=600,
        episodes=50,
        as_mission=False,
        faults=False,
        settling=1.0,
        notes_first_success=True,
    )
