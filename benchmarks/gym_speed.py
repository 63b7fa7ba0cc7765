"""`vla_gym` against stock LIBERO, with no ROS and no policy: time for an episode, and whether the frames are equal.

Both sides reset and then take the same random actions for the suite's whole step budget. Stock renders at every
step, as it must. Each side's scene is loaded beforehand. The renderer is the one that EGL finds: a GPU if there is one.
"""

import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import gymnasium
import numpy as np

from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.tasks import suite_tasks

SUITES = ("libero_spatial", "libero_object", "libero_goal", "libero_10")
SEED = 7
REPLAN = 5
AMPLITUDES = (0.6, 0.6, 0.6, 0.15, 0.15, 0.3, 1)  # translation, rotation and gripper
DESCENT = (0, 0, -0.2, 0, 0, 0, 0)  # so that the hand meets the objects
STOCK_KEYS = ("agentview_image", "robot0_eye_in_hand_image")


def random_actions(steps):
    chunks = np.random.default_rng(SEED).uniform(-1, 1, (steps // REPLAN, 7))
    return (chunks * AMPLITUDES + DESCENT).repeat(REPLAN, axis=0)


def timed(episode, repeats):
    """The median wall and CPU seconds, and the last run's frames."""
    seconds = []
    for _ in range(repeats):
        began = np.array([time.perf_counter(), time.process_time()])
        frames = episode()
        seconds.append(np.subtract([time.perf_counter(), time.process_time()], began))
    return np.median(seconds, axis=0), np.array(frames)


def time_stock(suite, actions, repeats):
    with closing(StockLibero(suite_tasks(suite)[0])) as stock:
        stock.step(actions[0])
        return timed(lambda: [[seen[key] for key in STOCK_KEYS] for seen, _ in stock.replay(0, SEED, actions)], repeats)


def time_ours(env, actions, interval, repeats):
    def episode():
        frames = [list(env.reset(seed=SEED, options={"episode": 0})[0]["pixels"].values())]
        for chunk in actions.reshape(-1, interval, 7):
            frames.append(list(env.step(chunk)[0]["pixels"].values()))
        return frames

    return timed(episode, repeats)


def against_stock(suite, steps, repeats):
    actions = random_actions(steps or suite_tasks(suite)[0].max_steps)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        theirs, expected = pool.submit(time_stock, suite, actions, repeats).result()
    print(f"{suite}, {len(actions)} steps: stock {theirs[0]:.2f} s ({theirs[1]:.2f} CPU s)", flush=True)
    differing = 0
    with gymnasium.make("vla_gym:Libero-v0", suite=suite) as env:
        time_ours(env, actions[:REPLAN], REPLAN, repeats=1)
        for interval in (1, REPLAN):
            ours, frames = time_ours(env, actions, interval, repeats)
            errors = np.abs(frames.astype(np.int16) - expected[::interval])
            wrong = errors.any(axis=(2, 3, 4)).sum()
            differing += wrong
            print(
                f"  frames every {interval}: {ours[0]:.2f} s, {theirs[0] / ours[0]:.1f}x "
                f"({ours[1]:.2f} CPU s, {theirs[1] / ours[1]:.1f}x); {wrong} of {2 * len(frames)} frames differ, "
                f"in {errors.any(axis=4).sum()} pixels, by at most {errors.max()}",
                flush=True,
            )
    return differing


def throughput(suite, num_envs, steps):
    """Steps a second of a vector environment that is given chunks, and whose frames are read after each."""
    actions = random_actions(steps or suite_tasks(suite)[0].max_steps).reshape(-1, REPLAN, 7)
    with closing(gymnasium.make_vec("vla_gym:Libero-v0", num_envs=num_envs, suite=suite)) as envs:
        dict(envs.reset(seed=SEED)[0]["pixels"])
        taken = 0
        began = time.perf_counter()
        for chunk in actions:
            observation, *_, info = envs.step([chunk] * num_envs)
            dict(observation["pixels"])
            taken += np.sum(info.get("steps", 0))
        print(f"{suite}, {num_envs} environments: {taken / (time.perf_counter() - began):.0f} steps a second")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help="task 0 of each is run")
    parser.add_argument("--steps", type=int, help=f"fewer than the budget; a multiple of {REPLAN}")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--envs", type=int, nargs="*", default=[1, 2], help="sizes of the vector environment")
    options = parser.parse_args()
    differing = sum(against_stock(suite, options.steps, options.repeats) for suite in options.suites)
    for num_envs in options.envs:
        throughput(options.suites[0], num_envs, options.steps)
    return int(differing > 0)


if __name__ == "__main__":
    raise SystemExit(main())
