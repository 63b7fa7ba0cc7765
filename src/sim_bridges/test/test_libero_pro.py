"""LIBERO-PRO's suites, and the check of start states."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sim_bridges.libero import suite as libero_suite
from sim_bridges.libero.options import PRO_SUITES
from sim_bridges.libero.simulation import LiberoSimulation
from sim_bridges.libero.start_check import start_problems
from sim_bridges.libero.tasks import suite_tasks
from vla_core.status import Refused
from vla_core.suite import load_suite

pytestmark = pytest.mark.skipif("VLA_LIBERO_PRO" not in os.environ, reason="LIBERO-PRO is not set up: `vla setup test`")


@pytest.fixture
def own_copy(tmp_path, monkeypatch):
    """A folder with two of the suites, and no assets."""
    for kind in ("bddl_files", "init_files"):
        for name in ("libero_goal_task", "libero_goal_object"):
            shutil.copytree(Path(os.environ["VLA_LIBERO_PRO"], kind, name), tmp_path / kind / name)
    monkeypatch.setenv("VLA_LIBERO_PRO", str(tmp_path))
    caches = suite_tasks, libero_suite.load
    for cached in caches:
        cached.cache_clear()
    yield tmp_path
    for cached in caches:
        cached.cache_clear()


def test_each_suite_has_ten_tasks_with_its_own_states_and_its_base_suites_budget():
    assert len(PRO_SUITES) == 16
    for name in PRO_SUITES:
        suite = load_suite(name)
        budget = {"spatial": 220, "object": 280, "goal": 300, "10": 520}[name.split("_")[1]]
        assert suite.per_task == ((50, budget),) * 10
        assert (suite.base, suite.not_run, suite.departures) == (name.rpartition("_")[0], {}, ())
        assert {task.states.parent.name for task in suite_tasks(name)} == {name}


def test_the_prompt_is_the_files_language_unless_the_leaky_one_is_asked_for():
    assert load_suite("libero_goal_task").instructions[7] == "turn off the stove"
    leaky = load_suite("libero_goal_task:leaky_prompts")
    assert leaky.instructions[7] == "turn on the stove"
    assert "leaky prompts" in leaky.departures[0]


def test_a_suite_of_layouts_says_that_its_words_differ_too():
    assert load_suite("libero_goal_swap").notes[0].startswith("5 prompts")
    assert load_suite("libero_10_swap").notes == ()


def test_another_seed_is_said_not_to_choose_the_start_states():
    for name in ("libero_goal", "libero_goal_swap"):
        assert "does not choose" in load_suite(name).seed_note


def test_tasks_with_broken_or_absent_files_are_named_and_the_others_run(own_copy):
    goal_task = own_copy / "bddl_files/libero_goal_task"
    broken = goal_task / "turn_on_the_stove.bddl"
    broken.write_text(broken.read_text().replace("(And", "And"))
    (goal_task / "put_the_bowl_on_the_stove.bddl").unlink()
    next(own_copy.glob("init_files/libero_goal_task/put_the_bowl_on_the_plate.*")).unlink()
    suite = load_suite("libero_goal_task")
    assert sorted(suite.not_run) == [1, 7, 8]
    assert "is absent" in suite.not_run[1] and "parenthes" in suite.not_run[7]
    with pytest.raises(Refused, match="no start states for put_the_bowl_on_the_plate"):
        suite.setup(8, 0, 7)


def test_absent_objects_are_named(own_copy, monkeypatch):
    monkeypatch.setenv("VLA_LIBERO_ASSETS", str(own_copy))
    assert "articulated_objects/yellow_cabinet.xml" in load_suite("libero_goal_object").not_run[0]


def test_a_recoloured_cabinet_has_drawers_that_count_as_open():
    simulation = LiberoSimulation(suite_tasks("libero_goal_object")[0])
    simulation.reset(0, 7)
    assert start_problems(simulation.env) == []
    simulation.data.joint("yellow_cabinet_1_middle_level").qpos = -0.15
    simulation.step(np.zeros(7))
    assert start_problems(simulation.env) == ["the goal is already met"]


def test_a_bowl_that_is_knocked_out_of_its_region_is_flagged():
    simulation = LiberoSimulation(suite_tasks("libero_spatial_task")[0])
    simulation.reset(0, 7)
    assert start_problems(simulation.env) == [
        "(on akita_black_bowl_1 main_table_between_plate_ramekin_region) does not hold"
    ]
    simulation.reset(1, 7)
    assert start_problems(simulation.env) == []


def test_a_resting_bowl_that_has_no_contact_for_an_instant_is_not_flagged():
    simulation = LiberoSimulation(suite_tasks("libero_90")[36])
    simulation.reset(0, 7)
    assert start_problems(simulation.env) == []


def test_a_bowl_drawn_onto_a_fixture_rests_on_it_and_one_in_mid_air_is_flagged():
    simulation = LiberoSimulation(replace(suite_tasks("libero_spatial_swap")[7], states=None))
    simulation.reset(0, 7)
    bowl = simulation.data.joint("akita_black_bowl_1_joint0").qpos
    assert bowl[:3] == pytest.approx([-0.2746, -0.1385, 0.9289], abs=1e-3)  # where stock LIBERO has it
    assert start_problems(simulation.env) == []
    bowl[2] += 0.2
    simulation.step(np.zeros(7))
    assert start_problems(simulation.env) == [
        "(on akita_black_bowl_1 flat_stove_1_cook_region) does not hold",
        "akita_black_bowl_1 is still moving",
    ]
