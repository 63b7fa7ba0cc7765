"""An episode's video: from the frames in its bag, or else by applying its actions again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vla_runs.bag_reader import Bag, open_bag
from vla_runs.replay import Replayer
from vla_runs.run_folder import EpisodeRecord, RunFolder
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


class VideoRenderer:
    def __init__(self, run: RunFolder) -> None:
        self._run, self._replayer = run, Replayer(run)

    def film(self, bag_id: str, path: Path) -> None:
        with open_bag(self._run.bag(bag_id)) as bag:
            write_video(path, recorded_frames(bag) if bag.counts.get(MAIN_CAMERA) else self._replay(bag))

    def close(self) -> None:
        self._replayer.close()

    def _replay(self, bag: Bag) -> Iterator[tuple[float, np.ndarray]]:
        for step, robot in self._replayer.steps(bag):
            space = robot.spec.action_space
            if step % max(1, round(space.rate_hz / REPLAY_FPS)) == 0 or step == bag.counts.get("/action", 0):
                yield step * space.period, robot.frame(robot.spec.cameras[0].name).rgb
