"""LIBERO's two frames from mjr_render and from the culling renderer: their CPU time, and whether any pixel differs.

The hand wanders among the objects, bumping into them, and a pair of frames is taken every few steps.
"""

import sys
import time
from argparse import ArgumentParser
from collections import defaultdict
from contextlib import ExitStack, closing

import numpy as np

from sim_bridges.libero import panda
from sim_bridges.libero.robot import LiberoRobot
from sim_bridges.libero.tasks import suite_tasks
from vla_core.suite import EpisodeSetup

SUITES = ("libero_spatial", "libero_object", "libero_goal", "libero_10")
STEPS_PER_TARGET = 30


def wander(robot, setup, episodes, steps, every):
    """Pauses whenever frames are due."""
    rng = np.random.default_rng([setup.task, setup.seed])
    for episode in range(episodes):
        robot.reset(EpisodeSetup(setup.suite, setup.task, episode, setup.seed + episode))
        model, seen = robot.simulation.model, robot.simulation.seen
        loose = model.jnt_bodyid[model.jnt_type == 0]
        for step in range(steps):
            if step % every == 0:
                yield
            if step % STEPS_PER_TARGET == 0:
                target = seen.xpos[rng.choice(loose)] + rng.uniform((-0.04, -0.04, 0), (0.04, 0.04, 0.15))
                turn, grip = rng.uniform(-0.15, 0.15, 3), rng.choice((-1, 1))
            reach = 8 * (target - robot.state().tool_pose.position)
            robot.apply(np.clip([*reach, *turn, grip], -1, 1))


def measure(robot, setup, qualities, options):
    """CPU seconds for each pair by quality, and how many exact frames differ from plain ones."""
    robot.reset(setup)
    seconds, differing = defaultdict(list), 0
    with ExitStack() as stack:
        cameras = {q: stack.enter_context(closing(panda.cameras(robot.simulation, q))) for q in qualities}
        for _ in wander(robot, setup, options.episodes, options.steps, options.every):
            frames = {}
            for quality, each in cameras.items():
                start = time.process_time()
                frames[quality] = [each.render(robot.simulation.seen, c.name, False).rgb for c in robot.spec.cameras]
                seconds[quality].append(time.process_time() - start)
            differing += sum(not np.array_equal(*pair) for pair in zip(frames["plain"], frames["exact"], strict=True))
    return seconds, differing


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help="names of suites, or .bddl files")
    parser.add_argument("--stride", type=int, default=10, help="take every n-th task of a suite")
    parser.add_argument("--first", type=int, default=0, help="the first task to take")
    parser.add_argument("--episodes", type=int, default=2)
    parser.add_argument("--steps", type=int, default=150, help="in an episode")
    parser.add_argument("--every", type=int, default=10, help="steps between pairs of frames")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--no-fast", action="store_true")
    options = parser.parse_args()
    qualities = ("plain", "exact") if options.no_fast else ("plain", "exact", "fast")
    tasks = frames = differing = 0
    print("CPU ms for a pair of frames (and for a scene's first pair, with set-up)")
    with closing(LiberoRobot()) as robot:
        for suite in options.suites:
            for task in range(options.first, len(suite_tasks(suite)), options.stride):
                seconds, wrong = measure(robot, EpisodeSetup(suite, task, 0, options.seed), qualities, options)
                times = (f"{q} {1e3 * np.mean(s[1:]):5.1f} ({1e3 * s[0]:4.0f})" for q, s in seconds.items())
                print(f"{suite:15}{task:3}", *times, f"differing {wrong}", sep="   ", flush=True)
                tasks, frames, differing = tasks + 1, frames + 2 * len(seconds["plain"]), differing + wrong
    print(f"{differing} of {frames} frames differ, on {tasks} tasks")
    return differing > 0


if __name__ == "__main__":
    sys.exit(main())
