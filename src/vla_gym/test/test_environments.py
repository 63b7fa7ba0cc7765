import copy
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from vla_core.status import Refused

gymnasium = pytest.importorskip("gymnasium", reason="Gymnasium is not set up: `vla setup test`")
needs_libero = pytest.mark.skipif("VLA_LIBERO_ASSETS" not in os.environ, reason="LIBERO is not set up")

DOWN = np.array([0.4, -0.3, -0.8, 0.1, 0.0, -0.2, 1.0])
SMALL = (48, 64)


@pytest.fixture(scope="module")
def libero():
    with gymnasium.make(
        "vla_gym:Libero-v0", suite="libero_goal", task=7, image_size=SMALL, allow_drift=True, render_mode="rgb_array"
    ) as env:
        yield env


@pytest.fixture
def rendered(monkeypatch):
    """The camera of each frame that is rendered."""
    from sim_bridges.mujoco_world.cameras import Cameras

    names = []
    render = Cameras.render

    def counting(self, data, name, depth):
        names.append(name)
        return render(self, data, name, depth)

    monkeypatch.setattr(Cameras, "render", counting)
    return names


def assert_same(ours, theirs):
    np.testing.assert_equal(copy.deepcopy(ours), copy.deepcopy(theirs))


@needs_libero
@pytest.mark.filterwarnings("ignore:.*infinity")
def test_libero_passes_gymnasiums_check(libero):
    from gymnasium.utils.env_checker import check_env

    check_env(libero.unwrapped, skip_close_check=True, skip_render_check=True)


@pytest.mark.filterwarnings("ignore:.*(infinity|normalized)")
def test_the_desk_passes_gymnasiums_check():
    from gymnasium.utils.env_checker import check_env

    with gymnasium.make("vla_gym:Desk-v0", render_mode="rgb_array") as env:
        check_env(env.unwrapped, skip_close_check=True, skip_render_check=True)


@needs_libero
def test_a_frame_is_rendered_once_and_only_when_read(libero, rendered):
    libero.reset(seed=7)
    pixels = libero.step(DOWN)[0]["pixels"]
    assert "image" in pixels and list(pixels) == ["image", "image2"] and not rendered
    assert pixels["image2"] is pixels["image2"]
    assert rendered == ["wrist"]


@needs_libero
@pytest.mark.parametrize(
    "duplicate",
    [
        dict,
        copy.copy,
        lambda pixels: {**pixels},
        lambda pixels: pixels | {},
        lambda pixels: dict(pixels.items()),
        lambda pixels: {key: pixels.pop(key) for key in list(pixels)},
        lambda pixels: pickle.loads(pickle.dumps(pixels)),
    ],
)
def test_a_copy_of_unread_frames_holds_arrays(libero, duplicate):
    pixels = duplicate(libero.reset()[0]["pixels"])
    assert type(pixels) is dict
    assert [frame.shape for frame in pixels.values()] == [(*SMALL, 3)] * 2


@needs_libero
def test_a_chunk_equals_its_steps_and_a_late_frame_shows_its_own_step(libero):
    first = copy.deepcopy(libero.reset(seed=7, options={"episode": 3})[0])
    for _ in range(6):
        last = libero.step(DOWN)[0]
    last = copy.deepcopy(last)
    assert not np.array_equal(first["pixels"]["image"], last["pixels"]["image"])

    unread_first, _ = libero.reset(seed=7, options={"episode": 3})
    unread_last, *_, info = libero.step(np.tile(DOWN, (6, 1)))
    libero.reset(seed=8)
    assert info["steps"] == 6
    assert_same(unread_first, first)
    assert_same(unread_last, last)


def test_a_frame_outlives_its_scene():
    with gymnasium.make("vla_gym:Desk-v0", suite="desk_generated") as env:
        expected = env.reset(seed=0, options={"episode": 1})[0]["pixels"]["image"]
        unread, _ = env.reset(seed=0, options={"episode": 1})
        assert not np.array_equal(env.reset(seed=0, options={"episode": 2})[0]["pixels"]["image"], expected)
    np.testing.assert_array_equal(unread["pixels"]["image"], expected)


@needs_libero
def test_success_ends_a_chunk_with_a_reward(libero):
    libero.reset()
    libero.unwrapped.robot.simulation.data.joint("flat_stove_1_button").qpos = 1.0
    _, *result = libero.step(np.zeros((5, 7)))
    assert result == [1.0, True, False, {"is_success": True, "steps": 1}]
    with pytest.raises(gymnasium.error.ResetNeeded):
        libero.step(DOWN)


def test_the_step_budget_cuts_a_chunk_short():
    with gymnasium.make("vla_gym:Desk-v0", max_steps=4, cameras=False) as env:
        observation, _ = env.reset()
        hold = [*observation["robot_state"]["joints"]["pos"], 0.05]
        assert list(observation) == ["robot_state"]
        assert env.step([hold] * 3)[1:] == (0.0, False, False, {"is_success": False, "steps": 3})
        assert env.step([hold] * 3)[1:] == (0.0, False, True, {"is_success": False, "steps": 1})


@needs_libero
def test_the_callers_random_numbers_are_left_alone(libero):
    np.random.seed(1)
    libero.reset(seed=2)
    assert np.random.random() == np.random.RandomState(1).random()


@needs_libero
@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"suite": "libero_objects"}, "libero_object"),
        ({"suite": "desk_skills"}, "robot 'desk'"),
        ({"task": 10}, "0 to 9"),
        ({"task": "3"}, "whole number"),
        ({"image_size": 256}, "height, width"),
        ({"image_size": (5000, 8)}, "limit"),
        ({"max_steps": 0}, "at least 1"),
        ({"control_mode": "joint"}, "absolute"),
    ],
)
def test_bad_settings_are_refused(settings, problem):
    with pytest.raises(Refused, match=problem):
        gymnasium.make("vla_gym:Libero-v0", **settings)


@needs_libero
def test_bad_calls_are_refused_and_change_nothing(libero):
    libero.reset(seed=7, options={"episode": 0})
    expected = libero.step(DOWN)[0]["robot_state"]
    libero.reset(seed=7, options={"episode": 0})
    for action in ([DOWN, DOWN * np.nan], DOWN[:6], np.zeros((0, 7)), np.zeros((1, 1, 7)), "up"):
        with pytest.raises(Refused, match="action"):
            libero.step(action)
    for options in ({"episode": 50}, {"episodes": 1}, {"task": -1}):
        with pytest.raises(Refused, match=next(iter(options))):
            libero.reset(options=options)
    assert_same(libero.step(DOWN)[0]["robot_state"], expected)


def test_it_renders_with_no_ros_in_a_program_that_imported_mujoco_first(monkeypatch):
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    monkeypatch.delenv("PYOPENGL_PLATFORM", raising=False)
    script = """
import gymnasium, json, mujoco, sys
assert gymnasium.make("vla_gym:Desk-v0").reset()[0]["pixels"]["image"].std() > 10
print(json.dumps([*sys.modules]))
"""
    modules = json.loads(subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout)
    assert {"rclpy", "vla_ros", "vla_interfaces", "ament_index_python"}.isdisjoint(modules)
