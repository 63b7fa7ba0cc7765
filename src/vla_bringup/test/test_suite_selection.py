import subprocess
import sys

import pytest

from vla_bringup.graphs import suite_selection
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.status import Refused
from vla_core.suite import Suite


def resolve(**settings):
    return RobotGraphBuilder.resolve(RobotGraphSettings(record=False, **settings), missions=None)


def test_a_robot_gets_the_options_that_its_suite_declares():
    assert resolve(faults=True).robot_options == {"faults": True}
    assert resolve(robot="vsarena", policy="voxposer").robot_options == {"mode": "state"}
    assert resolve(robot="vsarena", policy="stacker").robot_options == {}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"render": "fast"}, "--render does not apply to desk_cleanup, which takes --faults"),
        ({"suite": "desk_skills", "faults": True}, "--faults does not apply to desk_skills"),
        ({"suite": "vsarena", "stand_in": True}, "--stand-in does not apply"),
        ({"suite": "vsarena", "track": "vision"}, "has no depth"),
    ],
)
def test_what_a_suite_does_not_declare_is_refused(settings, message):
    with pytest.raises(Refused, match=message):
        resolve(**settings)


@pytest.mark.parametrize(
    ("fields", "settings", "departure"),
    [
        ({"faults": True}, {"faults": True}, "one fault was set off"),
        ({"options": ("render",)}, {"render": "fast"}, "fast rendering"),
        ({"options": ("allow_drift",)}, {"allow_drift": True}, "the drift check was off"),
        ({"options": ("stand_in",)}, {"stand_in": True}, "NOT COMPARABLE"),
    ],
)
def test_an_outside_suite_can_take_any_simulators_option(monkeypatch, fields, settings, departure):
    suite = Suite("mine", robot="desk", instructions=("Lift it.",), max_steps=1, episodes=1, seed=0, **fields)
    monkeypatch.setattr(suite_selection, "load_suite", lambda name: suite)
    builder = resolve(**settings)
    robot = builder.graph(builder.run, builder.setup).nodes[0]
    assert robot.parameters["options"] == settings
    (stated,) = builder.manifest().departures
    assert departure in stated


def test_a_run_records_the_versions_that_its_simulator_depends_on():
    assert {"mujoco", "numpy"} <= resolve().manifest().versions.keys()
    assert {"mujoco", "numpy"} & resolve(robot="vsarena", policy="stacker").manifest().versions.keys() == {"mujoco"}


def test_the_simulators_options_are_listed_without_importing_a_simulator():
    code = "import sys; from vla_bringup.cli.arguments import parser; parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sim_bridges.libero.options" in modules
    assert not {"mujoco", "libero", "robosuite", "numpy"} & set(modules)
