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
MIN_FILM_FPS = 1.0  # fewer frames are snapshots, between which anything may have happened


def example_episodes(records: Sequence[EpisodeRecord], each: int) -> list[EpisodeRecord]:
    """For every task, the first `each` episodes of each outcome and failure mode, and every mission.

    In a suite with categories, they take the place of its tasks.
    """
    counts: Counter[tuple[object, ...]] = Counter()
    chosen = []
    for record in records:
        kind = (record.suite, record.category or record.task, record.outcome, record.failure)
        counts[kind] += 1
        if counts[kind] <= each or (each and record.id.startswith("mission-")):
            chosen.append(record)
    return chosen


def is_filmed(bag: Bag) -> bool:
    return bag.counts.get(MAIN_CAMERA_TOPIC, 0) > MIN_FILM_FPS * bag.duration_s


class VideoRenderer:
    """Writes the videos of a run's episodes."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._replayer = Replayer(run)

    def write_episode(self, bag_id: str, path: Path) -> None:
        with open_bag(self._run.bag(bag_id)) as bag:
            start = bag.first("/episode_start")
            # An arm in real time cannot be replayed, so its snapshots are all that there is.
            has_only_snapshots = bag.counts.get(MAIN_CAMERA_TOPIC) and not (start and start.lockstep)
            uses_recorded = is_filmed(bag) or has_only_snapshots
            write_video(path, recorded_frames(bag) if uses_recorded else self._replayed_frames(bag))

    def close(self) -> None:
        self._replayer.close()

    def _replayed_frames(self, bag: Bag) -> Iterator[tuple[float, np.ndarray]]:
        for step, robot in self._replayer.steps(bag):
            action_space = robot.spec.action_space
            steps_per_frame = max(1, round(action_space.rate_hz / REPLAY_FPS))
            if step % steps_per_frame == 0 or step == bag.counts.get("/action", 0):
                yield step * action_space.period, robot.frame(robot.spec.cameras[0].name).rgb
