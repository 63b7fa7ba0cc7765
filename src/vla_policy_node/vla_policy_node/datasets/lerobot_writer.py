"""The worker's side of a data set's export, with LeRobot's own code. Runs in the `lerobot` environment."""

from typing import Any

import av
import datasets
import numpy as np
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset

VIDEO_FILE_MB = 1  # LeRobot copies the whole file to append an episode


class LerobotWriter:
    """Writes a v3 LeRobot data set: `add` frames, `save` each episode, and then `finish`."""

    def __init__(self, root: str, name: str, fps: int, robot: str, features: dict[str, Any]) -> None:
        av.logging.set_libav_level(av.logging.ERROR)
        datasets.disable_progress_bars()
        self._dataset = LeRobotDataset.create(
            f"local/{name}",
            fps,
            {key: {**feature, "shape": tuple(feature["shape"])} for key, feature in features.items()},
            root,
            robot,
            rgb_encoder=RGBEncoderConfig(vcodec="h264", crf=18, preset="veryfast"),
            video_files_size_in_mb=VIDEO_FILE_MB,
        )

    def add(self, task: str, columns: dict[str, np.ndarray]) -> None:
        for row in zip(*columns.values(), strict=True):
            self._dataset.add_frame({**dict(zip(columns, row, strict=True)), "task": task})

    def save(self) -> None:
        self._dataset.save_episode(parallel_encoding=False)

    def finish(self) -> None:
        self._dataset.finalize()
