"""The suites of scene files and of generated desks."""

from pathlib import Path

from sim_bridges.desk.desk_scene import DeskScene
from sim_bridges.desk.scenes.builder import build_scene
from sim_bridges.desk.scenes.generator import KIND_SETS, generate_desk
from sim_bridges.desk.scenes.scene_file import read_scene
from sim_bridges.desk.scenes.schema import SceneFile
from vla_core.suite import EpisodeSetup, Suite

STEPS_PER_OBJECT = 900  # half a minute; a goal has that much more, for looking and for trying again


def load_scene(setup: EpisodeSetup) -> DeskScene:
    if setup.suite in KIND_SETS:
        return build_scene(SceneFile.parse(generate_desk(setup.suite, setup.seed, setup.episode), setup.suite), Path())
    return read_scene(Path(setup.suite))


def generated(name: str) -> Suite:
    return Suite(
        name,
        robot="desk",
        instructions=("Put the object in its place.",),
        max_steps=2 * STEPS_PER_OBJECT,
        episodes=50,
        seed=0,
        as_mission=True,
        mission="any",
        noisy_depth=True,
        worded_by_robot=True,
    )


def from_file(name: str) -> Suite:
    """Each goal is a task."""
    scene = read_scene(Path(name))
    most_objects = max((len(goal.objects) for goal in scene.goals), default=0)
    return Suite(
        name,
        robot="desk",
        instructions=tuple(goal.instruction for goal in scene.goals) or ("",),
        max_steps=(1 + most_objects) * STEPS_PER_OBJECT,
        episodes=20,
        seed=0,
        as_mission=True,
        mission="any",
        noisy_depth=True,
        other_robots=("piper_emulated",),
        labels=tuple(prop.label for prop in (*scene.desk.furniture, *scene.desk.items)),
        content=scene.content,
        has_goals=bool(scene.goals),
    )
