import copy
from contextlib import closing

import numpy as np
import psutil
import pytest

from vla_core.status import BadSetup, Fault, Refused

gymnasium = pytest.importorskip("gymnasium", reason="Gymnasium is not set up: `vla setup test`")

DESK = "vla_gym:Desk-v0"
TASKS = [0, 2, 1]
SETTINGS = {"max_steps": 3}
NEAR_HOME = np.array([0, 0.85, -0.95, 0, 1.05, 0, 0.05])
ACTIONS = NEAR_HOME + np.random.default_rng(0).uniform(-0.1, 0.1, (6, 3, 7))


@pytest.fixture(scope="module")
def shared():
    others = psutil.Process().children()
    with closing(gymnasium.make_vec(DESK, num_envs=3, workers=2, task=TASKS, **SETTINGS)) as envs:
        envs.workers = [child for child in psutil.Process().children() if child not in others]
        yield envs
    assert not any(worker.is_running() for worker in envs.workers)


@pytest.fixture
def envs(shared):
    shared.autoreset_mode = gymnasium.vector.AutoresetMode.NEXT_STEP
    return shared


def gymnasiums_own(mode):
    makers = [lambda task=task: gymnasium.make(DESK, task=task, cameras=False, **SETTINGS) for task in TASKS]
    return closing(gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode))


def without_frames(result):
    observation, *rest, info = result
    if "final_obs" in info:
        info["final_obs"] = [each and each["robot_state"] for each in info["final_obs"]]
    return observation["robot_state"], rest, info


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_autoresets_and_partial_resets_equal_gymnasiums_own_over_single_environments(envs, mode):
    envs.autoreset_mode = gymnasium.vector.AutoresetMode(mode)

    def play(each):
        results = [each.reset(seed=5), each.step(ACTIONS[0])]
        results.append(each.reset(options={"reset_mask": np.array([False, True, False])}))
        return [without_frames(result) for result in [*results, *map(each.step, ACTIONS[1:])]]

    with gymnasiums_own(mode) as theirs:
        np.testing.assert_equal(play(envs), play(theirs))


def test_a_named_episode_is_the_same_wherever_it_runs_and_its_frames_wait(envs):
    first, _ = envs.reset(seed=3, options={"episode": [4, 9, 6]})
    second, *_, info = envs.step(ACTIONS[:2].swapaxes(0, 1))
    envs.reset(seed=0)
    assert info["steps"].tolist() == [2, 2, 2]
    with gymnasium.make(DESK, task=TASKS[1]) as single:
        expected = [single.reset(seed=3, options={"episode": 9})[0], single.step(ACTIONS[:2, 1])[0]]
        for ours, theirs in zip((first, second), expected, strict=True):
            np.testing.assert_array_equal(ours["pixels"]["image2"][1], theirs["pixels"]["image2"])
    assert copy.deepcopy(second) in envs.observation_space


def test_without_autoreset_an_ended_environment_waits(envs):
    envs.autoreset_mode = gymnasium.vector.AutoresetMode.DISABLED
    envs.reset(seed=0)
    before, *_ = envs.step([ACTIONS[:3, 0], ACTIONS[0, 1], ACTIONS[0, 2]])
    after, _, _, truncated, info = envs.step(ACTIONS[4])
    assert truncated.tolist() == [True, False, False] and info["_steps"].tolist() == [False, True, True]
    moved = (before["robot_state"]["joints"]["pos"] != after["robot_state"]["joints"]["pos"]).any(axis=1)
    assert moved.tolist() == [False, True, True]


def test_one_bad_action_steps_no_environment(envs):
    envs.reset(seed=0)
    with pytest.raises(Refused, match="finite"):
        envs.step(ACTIONS[0] * [[1], [1], [np.nan]])
    with pytest.raises(Refused, match="3 environments"):
        envs.step(ACTIONS[0, :2])
    assert envs.step(ACTIONS.swapaxes(0, 1))[-1]["steps"].tolist() == [3, 3, 3]


def test_a_dead_worker_is_an_error_until_the_next_reset(envs):
    expected, _ = envs.reset(seed=1)
    envs.workers[0].kill()
    with pytest.raises(Fault):
        envs.step(ACTIONS[0])
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(ACTIONS[0])
    np.testing.assert_equal(envs.reset(seed=1)[0]["robot_state"], expected["robot_state"])
    with pytest.raises(Fault, match="not read"):
        expected["pixels"]["image"]


def test_a_misspelt_setting_is_named():
    with pytest.raises(BadSetup, match="no argument 'tasks'"):
        gymnasium.make_vec(DESK, num_envs=1, tasks=1)
