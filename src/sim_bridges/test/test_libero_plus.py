"""LIBERO-Plus's variants. The expected numbers are those of its own code and its own table of categories."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from sim_bridges.libero.assets import absence_of_assets
from sim_bridges.libero.robot import LiberoRobot
from sim_bridges.libero.sensor_noise import SensorNoise
from sim_bridges.libero.simulation import LiberoSimulation
from sim_bridges.libero.tasks import suite_tasks
from sim_bridges.libero.viewpoint import Viewpoint
from vla_core.status import BadSetup, Refused
from vla_core.suite import EpisodeSetup, load_suite

needs_files = pytest.mark.skipif("VLA_LIBERO_PLUS" not in os.environ, reason="not set up: `vla setup test`")
CHEQUERED = np.random.RandomState(0).randint(0, 256, (32, 32, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
FIRST_TASK = "pick up the black bowl between the plate and the ramekin and place it on the plate"


@pytest.mark.parametrize(
    ("number", "greens"),
    [
        (2, [112, 30, 19, 112, 125, 102, 80, 62, 48]),
        (9, [114, 122, 105, 87, 101, 157, 96, 161, 167]),
        (13, [99, 115, 74, 151, 144, 178, 126, 87, 66]),
        (21, [144, 68, 67, 131, 127, 212, 53, 158, 59]),
        (27, [156, 52, 84, 89, 134, 130, 155, 169, 116]),
        (33, [186, 67, 146, 138, 86, 176, 114, 116, 162]),
        (40, [130, 224, 161, 57, 132, 58, 173, 127, 163]),
        (44, [91, 139, 60, 160, 128, 195, 194, 55, 55]),
        (50, [94, 111, 93, 141, 137, 159, 125, 88, 65]),
    ],
)
def test_noise_gives_upstreams_second_frame_without_making_the_first(number, greens):
    noisy = SensorNoise(number, np.random.RandomState(number).get_state()).apply(CHEQUERED, steps=1)
    assert noisy[7::96, 16::104, 1].ravel().tolist() == pytest.approx(greens, abs=1)  # a processor's rounding


@pytest.mark.parametrize("number", [5, 35, 45])
def test_random_noise_depends_on_the_step_but_not_on_the_order_of_asking(number):
    forwards, backwards = (SensorNoise(number, np.random.RandomState(1).get_state()) for _ in range(2))
    frames = [forwards.apply(CHEQUERED, steps) for steps in range(3)]
    assert not np.array_equal(frames[1], frames[2])
    for steps in (2, 0, 1, 2):
        np.testing.assert_array_equal(backwards.apply(CHEQUERED, steps), frames[steps])


@pytest.mark.parametrize(
    ("numbers", "position", "wxyz"),
    [
        ((0, 0, 100, 0, 0), [0.6586, 0, 1.6104], [0.638, 0.3048, 0.3048, 0.638]),
        ((35, 15, 100, 0, 0), [0.3493, 0.2446, 1.7532], [0.439, 0.143, 0.2747, 0.8434]),
        ((0, 0, 163, 0, 0), [1.0735, 0, 2.121], [0.638, 0.3048, 0.3048, 0.638]),
        ((0, 0, 100, 8, 354), [0.6586, 0, 1.6104], [-0.5742, -0.318, -0.3558, -0.6653]),
    ],
)
def test_a_viewpoint_puts_the_camera_where_upstream_does(numbers, position, wxyz):
    usual = np.array([0.658613175, 0, 1.610350024]), np.array([0.638017774, 0.304849744, 0.304849863, 0.638017774])
    moved = Viewpoint(*numbers).camera_pose(*usual)
    assert moved[0].tolist() == position
    assert moved[1] == pytest.approx(wxyz / np.linalg.norm(wxyz), abs=1e-12)


@needs_files
def test_each_variant_has_its_category_one_episode_and_its_base_suites_budget():
    suite = load_suite("libero_plus")
    assert Counter(suite.categories) == {
        "noise": 1601,
        "camera": 1599,
        "robot": 1550,
        "language": 1537,
        "layout": 1525,
        "light": 1142,
        "background": 1076,
    }
    assert Counter(suite.per_task) == {(1, 220): 2402, (1, 280): 2518, (1, 300): 2591, (1, 520): 2519}
    assert (suite.base, suite.for_task(2402).base) == ("", "libero_object")
    layout = suite_tasks("libero_plus")[suite.categories.index("layout")]
    assert layout.states.parts[-3:-1] == ("libero_newobj", "libero_spatial")


@needs_files
def test_a_prompt_names_what_was_varied_only_if_the_leaky_one_is_asked_for():
    suite = load_suite("libero_plus")
    standard = {task.instruction for base in set(suite.bases) for task in suite_tasks(base)}
    assert {task.instruction for task in suite_tasks("libero_plus") if task.category != "language"} == standard
    leaky = load_suite("libero_plus:spatial:robot:leaky_prompts")
    assert leaky.instructions[0] == f"{FIRST_TASK} view 0 0 100 0 0 initstate 1"
    assert "leaky prompts" in leaky.departures[0] and not suite.departures


@needs_files
def test_a_models_preamble_is_not_run_as_an_instruction():
    (reason,) = load_suite("libero_plus:10:language").not_run.values()
    assert "here are 20 variations" in reason


def test_a_misspelt_part_is_refused():
    with pytest.raises(Refused, match=r"no part 'camara'.*'camera'"):
        load_suite("libero_plus:camara")


def variant(kind, suffix):
    return next(task for task in suite_tasks(f"libero_plus:object:{kind}") if suffix in task.bddl.name)


@pytest.fixture
def plus_assets(tmp_path, monkeypatch):
    """A folder for its assets, with only LIBERO's textures in it."""
    monkeypatch.setenv("VLA_LIBERO_PLUS_ASSETS", str(tmp_path))
    (tmp_path / "textures").symlink_to(Path(os.environ["VLA_LIBERO_ASSETS"], "textures"))
    return tmp_path


def absent_file(task, assets):
    file = assets / absence_of_assets(task.bddl.read_text()).split()[4].rstrip(".,")
    file.parent.mkdir(parents=True)
    return file


@needs_files
def test_a_light_is_named_while_it_is_absent_and_used_once_it_is_there(plus_assets):
    task = variant("light", "_light_")
    scene = absent_file(task, plus_assets)
    assert scene.parent == plus_assets / "scenes/lights"
    with pytest.raises(BadSetup, match=scene.name):
        LiberoSimulation(task)
    usual = Path(os.environ["VLA_LIBERO_ASSETS"], "scenes/libero_floor_base_style.xml")
    moved = usual.read_text().replace('file="', f'file="{usual.parent}/')
    scene.write_text(moved.replace("</worldbody>", '<light name="added"/></worldbody>'))
    assert absence_of_assets(task.bddl.read_text()) == ""
    assert LiberoSimulation(task).model.light("added").active


@needs_files
def test_a_distractor_is_named_while_it_is_absent_and_stands_in_the_scene_once_it_is_there(plus_assets):
    task = variant("layout", "_add_")
    while absence_of_assets(task.bddl.read_text()):
        model = absent_file(task, plus_assets)
        assert model.is_relative_to(plus_assets / "new_objects")
        model.write_text(
            '<mujoco><worldbody><body name="object"><geom size="0.0123" group="0"/>'
            '<site name="bottom_site" pos="0 0 -0.01"/><site name="top_site" pos="0 0 0.01"/>'
            '<site name="horizontal_radius_site" pos="0.01 0 0"/></body></worldbody></mujoco>'
        )
    simulation = LiberoSimulation(task)  # it checks that the stored state fits
    simulation.reset(0, 7)
    assert 0.0123 in simulation.model.geom_size


@needs_files
def test_variants_of_one_scene_leave_nothing_behind_and_noise_spares_the_wrist_camera():
    robot = LiberoRobot()

    def seen(category):
        robot.reset(EpisodeSetup(f"libero_plus:object:{category}", seed=7))
        return robot.frame("main").rgb, robot.frame("wrist").rgb, robot.state().joint_positions

    plain, camera, start, noise, again = map(seen, ("language", "camera", "robot", "noise", "language"))
    robot.close()
    same = [list(map(np.array_equal, plain, other)) for other in (camera, start, noise, again)]
    assert same == [[False, True, True], [False, False, False], [False, True, True], [True, True, True]]
