"""Episode replay: applies the recorded actions to the simulator that the episode ran in."""

from collections.abc import Iterator

import numpy as np

from vla_core import plugins
from vla_core.robot import Robot
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup, load_suite
from vla_runs.actions import read_actions
from vla_runs.bag_reader import Bag
from vla_runs.run_folder import RunFolder

JOINT_TOLERANCE = 1e-6  # rad or m, between the replayed and the recorded final joint positions


class Replayer:
    """Replays a run's episodes. It keeps the simulator between them, so that a task's scene is loaded once."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._robots: dict[str, Robot] = {}

    def robot_at_start(self, bag: Bag) -> Robot:
        start = bag.first("/episode_start")
        manifest = self._run.manifest()
        name = load_suite(start.suite).robot
        if name not in self._robots:
            options = manifest.of_suite(start.suite).settings.get("robot_options", {}) if manifest else {}
            self._robots[name] = plugins.load("robot", name)(**options)
        robot = self._robots[name]
        robot.reset(EpisodeSetup(start.suite, start.task, start.episode, start.seed))
        return robot

    def steps(self, bag: Bag) -> Iterator[tuple[int, Robot]]:
        """The robot after 0, 1, 2... actions. Raises `Fault` at the end, if that is not where the bag ends."""
        actions = read_actions(bag)
        robot = self.robot_at_start(bag)
        yield 0, robot
        for step, action in enumerate(actions, start=1):
            robot.apply(action)
            yield step, robot
        *_, final_state = bag.messages("/joint_states")
        if not np.allclose(robot.state().joint_positions, final_state.position, atol=JOINT_TOLERANCE):
            raise Fault("Its actions no longer end where the bag does, so frames of them would show something else.")

    def close(self) -> None:
        for robot in self._robots.values():
            robot.close()
