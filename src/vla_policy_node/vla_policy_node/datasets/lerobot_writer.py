"""LeRobot's data set format, version 3. Its own writer imports torch, and passes each frame through a PNG file."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vla_policy_node.datasets.feature_statistics import colour_histogram, colour_statistics, vector_statistics
from vla_policy_node.datasets.videos import FILES_PER_CHUNK, VIDEO_PATH, VideoWriter

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
EPISODES_FILE = "meta/episodes/chunk-000/file-000.parquet"
FILE_SIZES_MB = {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}  # for LeRobot, when it appends or merges
# LeRobot reads the tasks with pandas, and expects the sentences as the index.
TASKS_PANDAS_METADATA = {
    "index_columns": ["task"],
    "columns": [
        {"name": "task_index", "field_name": "task_index", "pandas_type": "int64", "numpy_type": "int64"},
        {"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object"},
    ],
}


class LerobotWriter:
    """`add` each episode, and then `finish`. A column of bytes is a video; any other holds numbers."""

    def __init__(self, root: Path, fps: int, robot: str, value_names: dict[str, list[str]]) -> None:
        self.tasks: dict[str, int] = {}  # their indices
        self._root = root
        self._fps = fps
        self._robot = robot
        self._value_names = value_names
        self._videos: dict[str, VideoWriter] = {}
        self._histograms: dict[str, Any] = defaultdict(int)
        self._numbers: dict[str, list[np.ndarray]] = defaultdict(list)  # by column, then by episode
        self._episodes: list[dict[str, Any]] = []
        self._frame_count = 0

    def add(self, task: str, columns: dict[str, np.ndarray]) -> None:
        length = len(next(iter(columns.values())))
        episode: dict[str, Any] = {
            "episode_index": len(self._episodes),
            "tasks": [task],
            "length": length,
            "dataset_from_index": self._frame_count,
            "dataset_to_index": self._frame_count + length,
        }
        for table in ("data", "meta/episodes"):
            episode |= {f"{table}/chunk_index": 0, f"{table}/file_index": 0}
        for key, column in (columns | self._index_columns(task, length)).items():
            if column.dtype == np.uint8:
                video = self._videos.setdefault(key, VideoWriter(self._root, key, self._fps, column.shape[1:]))
                episode |= video.add(column)
                histogram = colour_histogram(column)
                self._histograms[key] += histogram
                statistics = colour_statistics(histogram)
            else:
                self._numbers[key].append(column)
                statistics = vector_statistics(column)
            episode |= {f"stats/{key}/{name}": values for name, values in statistics.items()}
        self._episodes.append(episode)
        self._frame_count += length

    def finish(self) -> None:
        self.close()
        numbers = {key: np.concatenate(episodes) for key, episodes in self._numbers.items()}
        frames = pa.table({key: _arrow_column(column) for key, column in numbers.items()})
        self._write_table(DATA_PATH.format(chunk_index=0, file_index=0), frames)
        self._write_table(EPISODES_FILE, pa.Table.from_pylist(self._episodes))
        tasks = {"task_index": list(self.tasks.values()), "task": list(self.tasks)}
        self._write_table("meta/tasks.parquet", pa.table(tasks, metadata={"pandas": json.dumps(TASKS_PANDAS_METADATA)}))
        statistics = {key: colour_statistics(histogram) for key, histogram in self._histograms.items()}
        statistics |= {key: vector_statistics(column) for key, column in numbers.items()}
        (self._root / "meta/stats.json").write_text(json.dumps(statistics, indent=4))
        (self._root / "meta/info.json").write_text(json.dumps(self._info(numbers), indent=4))

    def close(self) -> None:
        for video in self._videos.values():
            video.close()

    def _index_columns(self, task: str, length: int) -> dict[str, np.ndarray]:
        frames = np.arange(length)
        return {
            "timestamp": (frames / self._fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full(length, len(self._episodes)),
            "index": self._frame_count + frames,
            "task_index": np.full(length, self.tasks.setdefault(task, len(self.tasks))),
        }

    def _info(self, numbers: dict[str, np.ndarray]) -> dict[str, Any]:
        features = {key: video.feature() for key, video in self._videos.items()}
        for key, column in numbers.items():
            shape = column.shape[1:] or (1,)
            names = self._value_names[key][: shape[0]] if key in self._value_names else None
            features[key] = {"dtype": column.dtype.name, "shape": shape, "names": names}
        return {
            "codebase_version": "v3.0",
            "robot_type": self._robot,
            "fps": self._fps,
            "total_episodes": len(self._episodes),
            "total_frames": self._frame_count,
            "total_tasks": len(self.tasks),
            "splits": {"train": f"0:{len(self._episodes)}"},
            "chunks_size": FILES_PER_CHUNK,
            **FILE_SIZES_MB,
            "data_path": DATA_PATH,
            "video_path": VIDEO_PATH,
            "features": features,
        }

    def _write_table(self, name: str, table: pa.Table) -> None:
        (self._root / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, self._root / name)


def _arrow_column(column: np.ndarray) -> pa.Array:
    return pa.array(column) if column.ndim == 1 else pa.FixedSizeListArray.from_arrays(column.ravel(), column.shape[1])
