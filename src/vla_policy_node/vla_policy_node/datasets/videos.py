"""A data set's videos: one camera's episodes end to end, in H.264 files that are quick to seek in."""

from pathlib import Path
from typing import Any

import av
import numpy as np

FILES_PER_CHUNK = 1000
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
MAX_FILE_DURATION_S = 240.0  # LeRobot compares times in float32 to 0.1 ms, which fails in a file of 17 minutes
PIXEL_FORMAT = "yuv420p"
ENCODER_OPTIONS: dict[str, Any] = {"g": 2, "crf": 18, "preset": "veryfast"}  # training reads single frames at random


class VideoWriter:
    """Appends episodes to a series of files."""

    def __init__(self, root: Path, key: str, fps: int, shape: tuple[int, ...]) -> None:
        self._root = root
        self._key = key
        self._fps = fps
        self._shape = shape
        self._file_number = -1
        self._frames_in_file = 0
        self._container: Any = None

    def feature(self) -> dict[str, Any]:
        """As in meta/info.json."""
        height, width, channels = self._shape
        video: dict[str, Any] = {"height": height, "width": width, "channels": channels, "fps": self._fps}
        video |= {"codec": "h264", "pix_fmt": PIXEL_FORMAT, **ENCODER_OPTIONS}
        info = {f"video.{name}": value for name, value in video.items()} | {"has_audio": False, "is_depth_map": False}
        return {"dtype": "video", "shape": self._shape, "names": ["height", "width", "channels"], "info": info}

    def add(self, frames: np.ndarray) -> dict[str, float]:
        """Returns where the episode is, as columns of meta/episodes."""
        if not self._container or self._frames_in_file > MAX_FILE_DURATION_S * self._fps:
            self._start_file()
        first = self._frames_in_file
        for pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts = self._frames_in_file
            self._container.mux(self._stream.encode(frame))
            self._frames_in_file += 1
        times = {"from_timestamp": first / self._fps, "to_timestamp": self._frames_in_file / self._fps}
        return {f"videos/{self._key}/{name}": value for name, value in (self._file_indices() | times).items()}

    def close(self) -> None:
        container = self._container
        self._container = None
        if container:
            container.mux(self._stream.encode())
            container.close()

    def _file_indices(self) -> dict[str, int]:
        chunk, file = divmod(self._file_number, FILES_PER_CHUNK)
        return {"chunk_index": chunk, "file_index": file}

    def _start_file(self) -> None:
        self.close()
        self._file_number += 1
        self._frames_in_file = 0
        path = self._root / VIDEO_PATH.format(video_key=self._key, **self._file_indices())
        path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(path, "w")
        options = {name: str(value) for name, value in ENCODER_OPTIONS.items()}
        self._stream = self._container.add_stream("h264", self._fps, options=options, pix_fmt=PIXEL_FORMAT)
        self._stream.height, self._stream.width = self._shape[:2]
        self._stream.thread_count = 1  # the other cores render
