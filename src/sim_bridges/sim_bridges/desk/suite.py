"""The desk's suites: `desk_cleanup`, a whole mission, and `desk_skills`, each of its skills alone."""

from dataclasses import replace

from vla_core.suite import Suite, suite_plugin
from vla_description import desk

SKILL_INSTRUCTIONS = {  # instructions, by the last word of the object's label
    "bottle": "Put the bottle in the box.",
    "can": "Put the can in the bin.",
    "ball": "Put the paper ball in the bin.",
    "pen": "Put the pen in the pen holder.",
}
DEVELOPMENT_SUITE = "desk_generated"
HELD_OUT_SUITE = "desk_generated_held_out"
GENERATED_SUITES = (DEVELOPMENT_SUITE, HELD_OUT_SUITE)
SCENE_FILE_EXTENSIONS = ("yaml", "yml")


def is_scene_file(suite: str) -> bool:
    return suite_plugin(suite) in SCENE_FILE_EXTENSIONS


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
        labels=tuple(prop.label for prop in (*desk.FURNITURE, *desk.LOOSE_ITEMS)),
    )


def skills(name: str) -> Suite:
    """The last step is judged, so a demonstration includes the arm's retreat and its coming to rest."""
    return replace(
        load(name),
        instructions=tuple(SKILL_INSTRUCTIONS.values()),
        max_steps=600,
        episodes=50,
        as_mission=False,
        faults=False,
        settling=1.0,
        notes_first_success=True,
    )
