"""Suite selection: the suite that the settings name or imply, and the simulator options that they set."""

import os
from pathlib import Path
from typing import Any

from sim_bridges.desk.suite import is_scene_file
from sim_bridges.simulators import SIMULATOR_OPTIONS, simulator_of_module, simulator_of_robot
from vla_bringup import workspace
from vla_bringup.graphs.hardware import PIPER_ROBOTS
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_core import plugins
from vla_core.status import Refused
from vla_core.suite import FOLDER_PLUGIN, Suite, load_suite, suite_plugin

DEFAULT_ROBOT = "desk"


def select_suite(settings: RobotGraphSettings) -> Suite:
    """Loads the suite, checks that it fits the robot, and sets up the parts of the workspace that it needs."""
    robot = settings.robot or DEFAULT_ROBOT
    plugins.find("robot", robot)
    if settings.scene and settings.suite:
        raise Refused("Give a scene file or a suite, not both.")
    if settings.scene and not is_scene_file(settings.scene):
        raise Refused(f"The scene {settings.scene} must be a .yaml file.")
    suite = _load(settings.scene or settings.suite or _default_suite(robot))
    plugins.find("robot", suite.robot)
    if settings.robot not in ("", suite.robot, *suite.other_robots):
        raise Refused(f"{suite.name} runs on the robot '{suite.robot}', not '{settings.robot}'.")
    if suite.part:
        workspace.python_of(suite.part)
    suite.require()
    return suite


def simulator_options(settings: RobotGraphSettings) -> dict[str, Any]:
    """The simulator options that are not at their defaults."""
    return settings.model_dump(include=set(SIMULATOR_OPTIONS), exclude_defaults=True)


def _default_suite(robot: str) -> str:
    simulated_robot = "desk" if robot in PIPER_ROBOTS else robot  # a Piper takes the desk's goals
    name = simulator_of_robot(simulated_robot).default_suites[simulated_robot]
    if name not in plugins.names("suite"):
        raise Refused(f"Name a suite for the robot '{robot}'.")
    return name


def _load(name: str) -> Suite:
    path = Path(os.path.expanduser(name))
    is_registered = name != FOLDER_PLUGIN and name.partition(":")[0] in plugins.names("suite")
    if not is_registered and (path.suffix or "/" in name or os.path.isdir(path)):
        name = str(path.resolve())
    plugin = suite_plugin(name)
    simulator = simulator_of_module(plugins.find("suite", plugin).module)
    if simulator and simulator.workspace_part:
        workspace.require(simulator.suite_parts.get(plugin, simulator.workspace_part))
    return load_suite(name)
