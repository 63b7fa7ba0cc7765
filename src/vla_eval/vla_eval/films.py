"""An episode's video: from the frames in its bag, or else by applying its actions again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vla_core import plugins
from vla_core.robot import Robot
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup, load_suite
from vla_runs.actions import read_actions
from vla_runs.folder import EpisodeRecord, RunFolder
from vla_runs.reading import Bag, open_bag
from vla_runs.video import MAIN_CAMERA, recorded_frames, write_video

REPLAY_FPS = 10


def examples(records: Sequence[EpisodeRecord], each: int) -> list[EpisodeRecord]:
    """For every task, the first few episodes with each outcome."""
    seen: Counter[tuple[int, str]] = Counter()
    chosen = []
    for record in records:
        seen[record.task, record.outcome] += 1
        if seen[record.task, record.outcome] <= each or record.id.startswith("mission-"):
            chosen.append(record)
    return chosen


class Studio:
    """Keeps the simulator between episodes, so that a task's scene is loaded once."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._robots: dict[str, Robot] = {}

    def film(self, bag_id: str, path: Path) -> None:
        with open_bag(self._run.bag(bag_id)) as bag:
            write_video(path, recorded_frames(bag) if bag.counts.get(MAIN_CAMERA) else self._replay(bag))

    def close(self) -> None:
        for robot in self._robots.values():
            robot.close()

    def _replay(self, bag: Bag) -> Iterator[tuple[float, np.ndarray]]:
        actions, start, manifest = read_actions(bag), bag.first("/episode_start"), self._run.manifest()
        name = load_suite(start.suite).robot
        if name not in self._robots:
            options = manifest.settings.get("robot_options", {}) if manifest else {}
            self._robots[name] = plugins.load("robot", name)(**options)
        robot = self._robots[name]
        robot.reset(EpisodeSetup(start.suite, start.task, start.episode, start.seed))
        space, camera = robot.spec.action_space, robot.spec.cameras[0].name
        for step in range(len(actions) + 1):
            if step:
                robot.apply(actions[step - 1])
            if step % max(1, round(space.rate_hz / REPLAY_FPS)) == 0 or step == len(actions):
                yield step * space.period, robot.frame(camera).rgb
        *_, last = bag.messages("/joint_states")
        if not np.allclose(robot.state().joint_positions, last.position, atol=1e-6):
            raise Fault("Its actions no longer end where the bag does, so a video of them would show something else.")
