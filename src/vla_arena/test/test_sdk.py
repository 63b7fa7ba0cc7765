import base64
import json

import numpy as np
import pytest

from vla_arena import Agent, ColorSeek, ReplayAgent, Stacker, load_episode, run_match
from vla_arena.cube_detection import detect_cubes
from vla_arena.demos import DemoRecording, samples
from vla_arena_core.camera import render_image
from vla_arena_core.layouts import layout_of
from vla_arena_core.match import Match
from vla_arena_core.rules import CUBE_COLOURS, layer_height


def tower_stands(result):
    return result["scores"]["task_completion_score"] == 1


class Returning(Agent):
    def __init__(self, action):
        self.action = action

    def act(self, state):
        assert len(base64.b64decode(state["images"]["scene"]["b64"])) == 128 * 128 * 3
        return self.action


def test_the_stacker_is_quick_and_exact_on_the_public_layout():
    result = run_match(Stacker())
    assert result["scores"]["spatial_accuracy"] >= 0.99 and result["provenance"]["end_tick"] <= 15 * 60


@pytest.mark.parametrize("layout", ["random", "held_out"])
def test_the_stacker_builds_the_tower_on_any_layout(layout):
    agent = Stacker()
    assert all(tower_stands(run_match(agent, layout=layout, seed=seed * 7919)) for seed in range(24))


@pytest.mark.parametrize(
    "positions",
    [
        [(0.3, 0), (0.3, 0.056), (0.356, 0)],  # touching, under the tool's mark
        [(0.2, 0.1), (0.21, 0.12), (0.3, 0)],  # inside each other
        [(0.1, 0), (0.48, 0.22), (0.44, 0.15)],  # the wrong one on the pad
    ],
)
def test_the_stacker_sorts_out_an_awkward_layout(positions):
    assert tower_stands(run_match(Stacker(), layout=positions))


def test_the_stacker_gets_there_when_a_third_of_its_actions_are_lost():
    random = np.random.default_rng(0)
    for seed in range(10):
        match, agent = Match("vla", [layout_of("random", seed)]), Stacker()
        message = match.cycle()
        while message["type"] == "state":
            action = agent.act(message)
            message = match.cycle() if random.random() < 1 / 3 else match.answer(action)
        assert tower_stands(message)


def test_cubes_are_found_to_half_a_pixel_and_nearly_so_under_the_tools_mark():
    random = np.random.default_rng(0)
    for seed in range(100):
        layers = [0, *random.integers(3, size=2)]
        cubes = [
            (x, layer_height(layer), z)
            for (x, z), layer in zip(layout_of("held_out", seed).positions, layers, strict=True)
        ]
        seen = detect_cubes(render_image(cubes, np.add(cubes[0], random.uniform(-0.03, 0.03, 3))))
        assert np.abs(np.subtract([seen[name].centre for name in CUBE_COLOURS], cubes))[1:].max() < 0.0052
        assert np.abs(np.subtract(seen["block_cyan"].centre, cubes[0]))[[0, 2]].max() < 0.016


def test_colorseek_builds_the_public_tower_but_cannot_reach_near_cubes():
    agent = ColorSeek()
    assert tower_stands(run_match(agent)) and not tower_stands(run_match(agent, layout="held_out", seed=5))


def test_a_short_dry_run_takes_numpy_numbers_and_fills_in_what_is_left_out():
    result = run_match(Returning({"ee_delta": {"dx": np.float32(0.125)}}), ticks=12)
    assert (result["dry_run"], result["ticks"], result["observation_mode"]) == (True, 12, "vla")
    assert json.loads(json.dumps(result))["last_action"] == {
        "gripper_state": "open",
        "ee_delta": {"dx": 0.125, "dy": 0, "dz": 0},
    }


@pytest.mark.parametrize(("action", "why"), [(None, "a dict"), ({}, "needs"), ({"ee_delta": {"dx": 1}}, "ee_delta.dx")])
def test_a_dry_run_says_what_a_harness_would_reject(action, why):
    with pytest.raises(ValueError, match=why):
        run_match(Returning(action))


@pytest.fixture(scope="module")
def demo():
    layout = layout_of("random", 5)
    match, agent, recording = Match("vla", [layout]), Stacker(), DemoRecording(layout)
    message = match.cycle()
    while recording.add(match.snapshot) or message["type"] == "state":
        message = match.answer(agent.act(message))
    return recording.episode()


def test_a_demonstration_replays_from_a_file_in_its_own_layout(demo, tmp_path):
    (tmp_path / "demo.json").write_text(json.dumps(demo, indent=1), "utf-8-sig", newline="\r\n")
    episode = load_episode(tmp_path / "demo.json")
    assert tower_stands(run_match(ReplayAgent(episode), dry_run=True, ticks=len(episode["frames"])))


def test_a_demonstrations_keys_have_any_letter_case_but_no_misspelling(demo, tmp_path):
    short = demo | {"frames": demo["frames"][:2], "author": "me"}
    (tmp_path / "demo.json").write_text(json.dumps(short).replace('"frames"', '"Frames"').replace("joint_t", "Joint_T"))
    assert load_episode(tmp_path / "demo.json") == json.loads(json.dumps(short))
    (tmp_path / "demo.json").write_text(json.dumps(short).replace("joint_targets", "joint_target"))
    with pytest.raises(ValueError, match=r"frame 0: 'joint_target' is not a key\. Did you mean 'joint_targets'"):
        load_episode(tmp_path / "demo.json")


def test_a_data_sets_actions_are_those_that_follow_each_frame(demo):
    images, joints, actions = samples(demo)
    assert len(images) == len(demo["frames"]) - 1 and set(actions[:, -1]) == {0, 1}
    np.testing.assert_array_equal(actions[:-1, :4], joints[1:])


@pytest.mark.parametrize(
    "content",
    ["", "[]", "[" * 10**5, '{"format": "vsarena-demo-v1", "observation_mode": "vla", "frames": [{"images": {}}]}'],
    ids=len,
)
def test_anything_but_a_demonstration_is_refused_by_name(tmp_path, content):
    (tmp_path / "demo.json").write_text(content)
    with pytest.raises(ValueError, match=r"demo\.json"):
        load_episode(tmp_path / "demo.json")
