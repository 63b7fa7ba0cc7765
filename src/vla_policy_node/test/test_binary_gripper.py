from dataclasses import replace

import numpy as np
import pytest
from policy_fixtures import SPEC

from vla_core.spec import ActionSpace
from vla_policy_node.datasets.binary_gripper import alternates, with_alternation, with_whole_strokes

SPACE = ActionSpace("tool_delta", 20, (-1,) * 7, (1,) * 7, (0.05,) * 6, -1, 1, gripper_step=0.01)
PANDA = replace(SPEC, action_space=SPACE, gripper=replace(SPEC.gripper, max_width=0.08))
VALUES = {"o": -1, ".": 0, "c": 1}  # open, stay, close


def actions_of(text):
    return np.array([[step + 1] * 6 + [VALUES[letter]] for step, letter in enumerate(text)], float)


def finger_steps(actions):
    """How many steps from wide open the fingers are after each action."""
    steps = [0]
    for value in actions[:, -1]:
        steps.append(np.clip(steps[-1] + np.sign(value), 0, 8))
    return np.array(steps[1:])


def test_a_narrowed_approach_becomes_an_open_one_and_the_arm_waits_for_the_longer_stroke():
    converted = with_whole_strokes(PANDA, actions_of("cc...cccccc..oo.."))
    np.testing.assert_array_equal(converted[:, -1], actions_of("ooooo" + "cc" + "cccccccc" + "oooo")[:, -1])
    assert converted[:, 0].tolist() == [1, 2, 3, 4, 5, 0, 0, *range(6, 18)]
    assert not alternates(converted)


@pytest.mark.parametrize("seed", range(10))
def test_a_policys_own_signs_are_kept_and_alternation_keeps_within_a_step(seed):
    random = np.random.default_rng(seed)
    learned = random.uniform(-1, 1, (60, 7))
    expected = np.column_stack([learned[:, :6], np.sign(learned[:, 6])])
    np.testing.assert_array_equal(with_whole_strokes(PANDA, learned), expected)

    scripted = actions_of("".join("o.c"[random.integers(3)] * int(random.integers(1, 7)) for _ in range(20)))
    converted = with_alternation(PANDA, scripted)
    assert set(converted[:, -1]) <= {-1, 1}
    assert np.abs(finger_steps(converted) - finger_steps(scripted)).max() <= 1
