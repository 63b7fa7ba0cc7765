"""Users' own task files, and assets that are not the reference's."""

import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest

from sim_bridges.libero import drift
from sim_bridges.libero.robot import LiberoRobot
from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.suite import LIBERO_STEP_BUDGETS
from sim_bridges.libero.tasks import suite_tasks
from vla_core.status import BadSetup, Refused
from vla_core.suite import EpisodeSetup, load_suite

pytestmark = pytest.mark.skipif("VLA_LIBERO_ASSETS" not in os.environ, reason="LIBERO is not set up: `vla setup test`")


@pytest.fixture
def text():
    return suite_tasks("libero_goal")[3].bddl.read_text()


def test_a_task_file_saved_on_windows_runs_as_in_stock(tmp_path, text):
    (path := tmp_path / "My Task.BDDL").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    suite, robot = load_suite(str(path)), LiberoRobot()
    assert "drawer" in suite.instructions[0] and suite.setup(0, 3, 7).seed == 10
    robot.reset(suite.setup(0, 3, 7))
    actions = np.random.default_rng(0).uniform(-1, 1, (6, 7)).repeat(5, axis=0)
    for action in actions:
        robot.apply(action)
    *_, (stock, _) = StockLibero(suite_tasks(str(path))[0], cameras=False).replay(3, 10, actions)
    np.testing.assert_array_equal(robot.state().tool_pose.xyz, stock["robot0_eef_pos"])
    np.testing.assert_array_equal(robot.state().joint_velocities[:7], stock["robot0_joint_vel"])


def test_start_states_beside_a_task_file_are_used(tmp_path, text):
    (path := tmp_path / "mine.bddl").write_text(text)
    shutil.copy(suite_tasks("libero_goal")[3].states, tmp_path / "mine.pruned_init")
    suite = load_suite(str(path))
    assert (suite.max_episodes, suite.setup(0, 3, 7).seed) == (50, 7)


def test_a_start_state_file_cannot_run_code(tmp_path, text):
    (path := tmp_path / "mine.bddl").write_text(text)
    with zipfile.ZipFile(tmp_path / "mine.init", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(os.getcwd))
    with pytest.raises(Refused, match="getcwd"):
        load_suite(str(path))


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (":language", ":lang", "mean ':language'"),
        (":goal", ":gaol", "mean ':goal'"),
        ("(:init", ":init", "parentheses"),
    ],
)
def test_a_broken_task_file_is_refused(tmp_path, text, old, new, problem):
    (path := tmp_path / "mine.bddl").write_text(text.replace(old, new))
    with pytest.raises(Refused, match=problem):
        load_suite(str(path))


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("- plate", "- platter", "platter"),
        ("(And ", "(And (Close wooden_cabinet_1_top_side) ", "joint.*top_side"),
        ("(:init", "(:init (Open bowl_drainer_1_left_region)", "joint.*left_region"),
    ],
)
def test_a_name_that_liberos_models_lack_is_named(tmp_path, text, old, new, name):
    (path := tmp_path / "mine.bddl").write_text(text.replace(old, new))
    with pytest.raises(BadSetup, match=name):
        LiberoRobot().reset(EpisodeSetup(str(path)))


def test_every_task_has_a_reference():
    with np.load(drift.REFERENCE_FILE) as reference:
        tasks = [task for suite in LIBERO_STEP_BUDGETS for task in suite_tasks(suite)]
        assert set(reference) == {drift.reference_key(task, what) for task in tasks for what in drift.DRIFT_TOLERANCES}


def test_mujocos_darker_colours_are_caught_before_the_first_frame(monkeypatch):
    monkeypatch.setattr("sim_bridges.libero.simulation.restore_colours", lambda model: None)
    robot = LiberoRobot()
    robot.reset(EpisodeSetup("libero_object"))
    with pytest.raises(BadSetup, match="pixels"):
        robot.frame("main")
    robot.close()


def test_other_physics_is_caught_unless_allowed(monkeypatch):
    def sideways_gravity(model):
        model.opt.gravity[0] = 20

    monkeypatch.setattr("sim_bridges.libero.simulation.restore_colours", sideways_gravity)
    with pytest.raises(BadSetup, match="settled poses"):
        LiberoRobot().reset(EpisodeSetup("libero_object"))
    LiberoRobot(allow_drift=True).reset(EpisodeSetup("libero_object"))
