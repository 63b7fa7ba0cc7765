from math import dist, nan

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vla_arena_core import arm, camera, frames
from vla_arena_core.layouts import HELD_OUT_POSITIONS, PUBLIC_LAYOUT, held_out, layout_of
from vla_arena_core.match import Match
from vla_arena_core.messages import ArenaAction, delta_action, image_in, joint_action, joints_in
from vla_arena_core.rules import CUBE_COLOURS, layer_height
from vla_arena_core.world import World

HOLD = joint_action(arm.START_JOINTS_RAD, False)


def play_out(match, action):
    message = match.cycle()
    while message["type"] == "state":
        last, message = message, match.answer(action)
    return last, message


def test_the_start_pose_and_the_inverse_kinematics_are_the_contests():
    assert arm.tool_position(arm.START_JOINTS_RAD) == pytest.approx((0.29966, 0.86162, 0), abs=1e-5)
    assert arm.inverse((0.48, 0.8025, 0.22)) == pytest.approx((-0.2818, 0.45, -1.0147, 0.4447), abs=1e-4)


def test_a_level_hand_reaches_from_0433_to_0856():
    def reached(radius):
        point = (radius - 0.28, 0.7555, 0)
        return dist(arm.tool_position(arm.inverse(point)), point) < 1e-6

    assert list(map(reached, (0.431, 0.435, 0.854, 0.858))) == [False, True, True, False]


def test_the_chain_with_z_up_is_the_same_arm():
    for joints in np.random.default_rng(0).uniform(*np.transpose(arm.ARENA_JOINT_LIMITS_RAD), (50, 4)):
        (x, y, z), pose = arm.tool_position(joints), frames.ARENA_CHAIN.forward(joints)
        along = Rotation.from_quat(arm.orientation(joints[0], joints[1:].sum())).apply((1, 0, 0))
        np.testing.assert_allclose(pose[:3, 2:].T, [along[[0, 2, 1]] * (1, -1, 1), (x, -z, y)], atol=1e-12)


def test_no_commands_take_the_arm_into_the_table_or_past_its_limits():
    random, now = np.random.default_rng(0), arm.ArenaArm()
    for targets in random.uniform(-4, 4, (200, 4)):
        before, now = now, now.after(targets, random.random() < 0.5, 12)
        assert now.is_collision_free() and np.abs(np.subtract(now.joints, before.joints)).max() <= 0.68 + 1e-9
        assert all(
            low <= angle <= high for angle, (low, high) in zip(now.joints, arm.ARENA_JOINT_LIMITS_RAD, strict=True)
        )


def test_cubes_are_drawn_where_the_contest_draws_them():
    image = image_in(Match("vla", [PUBLIC_LAYOUT]).cycle())
    for colour, (u, v) in zip(CUBE_COLOURS.values(), ((79, 84), (89, 64), (81, 43)), strict=True):
        rows, columns = np.nonzero((image == colour).all(axis=-1))
        assert (columns.min(), columns.max(), rows.min(), rows.max()) == (u - 3, u + 4, v - 3, v + 3)
    assert (image == camera.PAD_RGB).all(axis=-1)[32:41, 97:106].all()
    assert (image == camera.TOOL_RGB).all(axis=-1).sum() == 33
    assert tuple(image[6, 0]) == tuple(image[121, 122]) == camera.TABLE_RGB != tuple(image[121, 123])


def test_doing_nothing_scores_what_it_does_in_the_contest():
    last, result = play_out(Match("vla", [PUBLIC_LAYOUT]), HOLD)
    assert (last["tick"], result["status"], result["failure"]["code"]) == (3588, "completed", "policy.task_incomplete")
    assert round(result["scores"]["task_completion_score"], 3) == 0.204
    assert round(result["scores"]["spatial_accuracy"], 3) == 0.418


def test_an_action_shows_two_states_later_and_a_delta_is_repeated():
    match = Match("vla", [PUBLIC_LAYOUT])
    states = [match.cycle(), match.answer(delta_action((0.01, 0, 0), False)), match.cycle(), match.cycle()]
    moved = [state["scene"]["gripper_pose"][0] - arm.tool_position(arm.START_JOINTS_RAD)[0] for state in states]
    assert moved == pytest.approx([0, 0, 0.01, 0.02])


@pytest.mark.parametrize(("offset", "grasped"), [((0.025, 0, 0), 1), ((0, 0, 0.032), None), ((0, 0.025, 0), None)])
def test_a_cube_is_taken_on_the_14th_tick_and_let_go_on_the_11th(offset, grasped):
    world, targets = World(PUBLIC_LAYOUT), arm.inverse(np.add((0.36, layer_height(0), 0), offset))

    def steps(closed, count):
        return [world.step(targets, closed) or world.held for _ in range(count)]

    steps(False, 30)
    assert steps(True, 20) == [None] * 13 + [grasped] * 7
    assert steps(False, 11) == [grasped] * 10 + [None]


def test_a_cube_that_is_held_at_the_limit_gives_three_more_seconds():
    last, _ = play_out(Match("state", [PUBLIC_LAYOUT]), joint_action(arm.inverse((0.36, 0.75, 0)), True))
    assert (last["tick"], last["scene"]["grasped_block_id"]) == (2577, "block_orange")


def test_a_cube_dropped_from_high_up_comes_to_rest_on_the_table():
    world = World(PUBLIC_LAYOUT)
    for point, closed in (((0.36, 0.75, 0), True), ((0.2, 1.25, 0), True), ((0.2, 1.25, 0), False)):
        for _ in range(90):
            world.step(arm.inverse(point), closed)
    assert world.snapshot().cubes[1][:3] == pytest.approx((0.2, layer_height(0), 0), abs=0.002)


def test_silence_ends_a_match_after_eight_late_cycles():
    match = Match("vla", [PUBLIC_LAYOUT])
    kinds = [match.cycle(0.01 + 0.2 * cycle)["type"] for cycle in range(19)]
    assert kinds == ["state"] * 18 + ["result"]
    assert (match.result()["status"], match.result()["failure"]["code"]) == ("failed", "policy.timeout")


@pytest.mark.parametrize(
    "action",
    [
        {"gripper_state": "half", "joint_targets": {"joint_1": 0}},
        {"gripper_state": "open"},
        {"gripper_state": "open", "joint_targets": {"joint_5": 0}},
        *({"gripper_state": "open", "joint_targets": {"joint_1": bad}} for bad in (nan, 7, None, "0", True)),
        {"gripper_state": "open", "joint_targets": None, "ee_delta": {"dx": 0, "dy": 0, "dz": 0}},
        {"gripper_state": "open", "joint_targets": {"joint_1": 0}, "ee_delta": None},
        {"gripper_state": "open", "ee_delta": {"dx": 0, "dy": 0}},
        delta_action((0.26, 0, 0), False),
        [],
    ],
)
def test_five_actions_that_the_contest_rejects_end_a_match(action):
    match = Match("vla", [PUBLIC_LAYOUT])
    assert [match.receive_action(action)["code"] for _ in range(5)] == ["protocol.invalid_action"] * 5
    assert match.cycle()["status"] == "failed"


def test_a_delta_wins_even_when_zero_and_omitted_joints_stay():
    both = ArenaAction.parse(joint_action((1, 1, -1, 0), False) | delta_action((0, 0, 0), False))
    assert both.targets(arm.START_JOINTS_RAD) == pytest.approx(arm.START_JOINTS_RAD)
    assert ArenaAction.parse({"gripper_state": "open", "joint_targets": {"joint_2": 1}}).targets(
        arm.START_JOINTS_RAD
    ) == (
        0,
        1,
        -1.92,
        0.83,
    )


def test_a_control_episode_comes_first_under_the_same_id():
    match = Match("state", [PUBLIC_LAYOUT, held_out(3)])
    first, second = match.cycle(), match.cycle()
    for _ in range(5):
        match.receive_action({})
    again = match.cycle()
    assert (first["tick"], second["tick"], again["tick"], again["match_id"]) == (0, 3, 0, first["match_id"])
    assert again["scene"]["blocks"] != first["scene"]["blocks"] and joints_in(again) == arm.START_JOINTS_RAD


def test_layouts_are_jittered_by_the_seeds_bits_or_drawn_apart():
    np.testing.assert_allclose(held_out(0).positions, np.subtract(HELD_OUT_POSITIONS[0], 0.024))
    np.testing.assert_allclose(held_out(2**32 - 1).positions, np.add(HELD_OUT_POSITIONS[7], 0.032))
    positions = np.array([layout_of("random", seed).positions for seed in range(200)])
    assert np.abs(positions - np.roll(positions, 1, axis=1)).max(axis=2).min() > 0.055
    np.testing.assert_allclose(
        [positions.min((0, 1)), positions.max((0, 1))], [(0.06, -0.28), (0.40, 0.26)], atol=0.005
    )
