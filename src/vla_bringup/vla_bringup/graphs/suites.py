"""The suite that the settings choose, and the settings that its robot takes."""

from pathlib import Path
from typing import Any

from vla_bringup import workspace
from vla_bringup.graphs.hardware import EMULATED, REAL
from vla_bringup.graphs.settings import SimSettings
from vla_core import plugins
from vla_core.status import Refused
from vla_core.suite import Suite, load_suite, suite_plugin

# Any other robot's is the suite of its own name.
USUAL = dict.fromkeys(("desk", REAL, EMULATED), "desk_cleanup") | {
    "libero": "libero_object",
    "widowx": "widowx_stack_cube",
    "google_robot": "google_robot_pick_coke_can",
    "maniskill": "maniskill_stack_cube",
}
# The settings that go to a robot, and how each departs from a benchmark's protocol.
DEPARTURES = {
    "render": "fast rendering, whose pixels differ from LIBERO's.",
    "allow_drift": "the drift check was off.",
    "stand_in": "a plain box stood in for any table whose mesh is missing, so this is NOT COMPARABLE with papers.",
    "faults": "one fault was set off in each episode.",
}


def chosen(settings: SimSettings) -> Suite:
    """With what it needs set up."""
    robot = settings.robot or "desk"
    plugins.find("robot", robot)
    name = settings.suite or USUAL.get(robot, robot)
    if not settings.suite and name not in plugins.names("suite"):
        raise Refused(f"Name a suite for the robot '{robot}'.")
    if plugins.find("suite", suite_plugin(name)).module.startswith("sim_bridges.libero"):
        workspace.require("libero")
    suite = load_suite(str(Path(name).expanduser().resolve()) if Path(name).suffix else name)
    plugins.find("robot", suite.robot)
    if settings.robot not in ("", suite.robot, *suite.other_robots):
        raise Refused(f"{suite.name} runs on the robot '{suite.robot}', not '{settings.robot}'.")
    if suite.part:
        workspace.python_of(suite.part)
    suite.require()
    return suite


def robot_options(settings: SimSettings) -> dict[str, Any]:
    return settings.model_dump(include=set(DEPARTURES), exclude_defaults=True)
