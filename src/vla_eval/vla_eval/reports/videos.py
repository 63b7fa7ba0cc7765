"""Episode videos: from the frames in a bag, or else rendered by replaying its actions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vla_runs.bag_reader import Bag, open_bag
from vla_runs.replay import Replayer
from vla_runs.run_folder import EpisodeRecord, RunFolder
from vla_runs.video import MAIN_CAMERA_TOPIC, recorded_frames, write_video

REPLAY_FPS = 10


def example_episodes(records: Sequence[EpisodeRecord], each: int) -> list[EpisodeRecord]:
    """For every task, the first `each` episodes of each outcome, and every mission."""
    counts: Counter[tuple[int, str]] = Counter()
    chosen = []
    for record in records:
        counts[record.task, record.outcome] += 1
        if counts[record.task, record.outcome] <= each or record.id.startswith("mission-"):
            chosen.append(record)
    return chosen


class VideoRenderer:
    """Writes the videos of a run's episodes."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._replayer = Replayer(run)

    def write_episode(self, bag_id: str, path: Path) -> None:
        with open_bag(self._run.bag(bag_id)) as bag:
            frames = recorded_frames(bag) if bag.counts.get(MAIN_CAMERA_TOPIC) else self._replayed_frames(bag)
            write_video(path, frames)

    def close(self) -> None:
        self._replayer.close()

    def _replayed_frames(self, bag: Bag) -> Iterator[tuple[float, np.ndarray]]:
        for step, robot in self._replayer.steps(bag):
            action_space = robot.spec.action_space
            steps_per_frame = max(1, round(action_space.rate_hz / REPLAY_FPS))
            if step % steps_per_frame == 0 or step == bag.counts.get("/action", 0):
                yield step * action_space.period, robot.frame(robot.spec.cameras[0].name).rgb
