"""Recordings: frames sampled from a folder of images, a video, a bag, or a row of a parquet file."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import av
import numpy as np
from PIL import Image, ImageOps

from eqa_nodes.inquiry import MODEL_IMAGE_EDGE_PX, Shot
from eqa_nodes.memory.mission_record import MissionRecord, read_mission
from vla_core.digests import path_digest
from vla_core.status import Fault, Refused
from vla_ros.convert import seconds
from vla_runs.bag_reader import Bag, open_bag
from vla_runs.run_folder import RunFolder

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
PARQUET_ROW_MARK = ".parquet#"  # as in test.parquet#12
NOT_COLOUR = re.compile(r"depth|semantic|mask", re.IGNORECASE)  # in the name of a file or a topic
PIL_RAW_MODES = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX"}  # by ROS encoding

T = TypeVar("T")
NamedImages = Iterator[tuple[str, Image.Image]]


@dataclass(frozen=True)
class RecordedMemory:
    """A `Memory` that is read from disk."""

    source: str  # a path; for a parquet file, with `#ROW` after it

    def spread(self, count: int) -> list[Shot]:
        return _sample_frames(self, count, self._version())

    def stream(self, count: int) -> Iterator[Shot]:
        with self._reading():
            for name, image in _reader_for(self.source)(self.source, count):
                yield Shot(name, _downscaled(image))

    def fingerprint(self) -> str:
        _, _, row = self.source.partition(PARQUET_ROW_MARK)
        return f"{_content_digest(self._path(), self._version())}#{row}"

    def mission(self) -> MissionRecord | None:
        if _reader_for(self.source) is not _read_bag:
            return None
        with self._reading(), open_bag(_bag_in(self._path())) as bag:
            return read_mission(bag)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, LookupError, av.FFmpegError, Image.DecompressionBombError) as error:
            raise Fault(f"Cannot read frames from {self.source}: {error}") from None

    def _version(self) -> tuple[int, ...]:
        """It changes with any of the files, so that no cache serves what is out of date."""
        path = self._path()
        with self._reading():
            return tuple(each.stat().st_mtime_ns for each in (path, *path.glob("[!.]*")))

    def _path(self) -> Path:
        stem, mark, _ = self.source.partition(PARQUET_ROW_MARK)
        return Path(f"{stem}.parquet" if mark else self.source)


def require_frames(path: Path) -> None:
    if not path.exists():
        raise Refused(f"There is nothing at {path}.")
    memory = RecordedMemory(str(path))
    try:
        if not memory.mission():
            memory.spread(1)
    except Fault as fault:
        raise Refused(str(fault)) from None


@lru_cache(maxsize=8)  # the questions about one scene are asked one after another
def _sample_frames(memory: RecordedMemory, count: int, version: tuple[int, ...]) -> list[Shot]:
    return list(memory.stream(count))


@lru_cache(maxsize=256)
def _content_digest(path: Path, version: tuple[int, ...]) -> str:
    return path_digest(path)


def _reader_for(source: str) -> Callable[[str, int], NamedImages]:
    path = Path(source)
    if PARQUET_ROW_MARK in source:
        return _read_parquet
    if _is_run_or_bag(path):
        return _read_bag
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return _read_image_files
    return _read_video


def _is_run_or_bag(path: Path) -> bool:
    if (path / "bags").is_dir() or (path / "metadata.yaml").exists():
        return True
    return path.suffix == ".mcap" or any(path.glob("*.mcap"))


def _evenly_spaced(items: Iterable[T], total: int, count: int) -> Iterator[tuple[int, T]]:
    """At most `count` of the `total` items, each with its index. Nothing is read past the last of them."""
    if not total:
        raise ValueError("it holds none")
    wanted = {total // 2} if count == 1 else set(np.linspace(0, total - 1, count).round().astype(int).tolist())
    return ((index, item) for index, item in zip(range(max(wanted) + 1), items, strict=False) if index in wanted)


def _downscaled(image: Image.Image) -> np.ndarray:
    image.thumbnail((MODEL_IMAGE_EDGE_PX, MODEL_IMAGE_EDGE_PX))
    return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def _read_image_files(source: str, count: int) -> NamedImages:
    path = Path(source)
    files = sorted(filter(_is_colour_image, path.glob("[!.]*")), key=_natural_order) if path.is_dir() else [path]
    return ((file.name, Image.open(file)) for _, file in _evenly_spaced(files, len(files), count))


def _is_colour_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES and not NOT_COLOUR.search(file.name)


def _natural_order(file: Path) -> str:
    """A sort key that puts 2 before 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), file.name)


def _read_video(source: str, count: int) -> NamedImages:
    with open(source, "rb") as file, av.open(file, "r") as video:
        total = sum(1 for packet in video.demux(video=0) if packet.size)
    with open(source, "rb") as file, av.open(file, "r") as video:
        for _, frame in _evenly_spaced(video.decode(video=0), total, count):
            yield f"{frame.time:.1f} s", frame.to_image().rotate(frame.rotation, expand=True)


def _bag_in(path: Path) -> Path:
    if not (path / "bags").is_dir():
        return path
    run = RunFolder(path)
    first, *others = run.bag_ids()
    if others:
        raise ValueError(f"it holds {len(others) + 1} episodes. Name one, such as {run.bag(first)}")
    return run.bag(first)


def _read_bag(source: str, count: int) -> NamedImages:
    with open_bag(_bag_in(Path(source))) as bag:
        topic = _camera_topic(bag)
        start_s = seconds(bag.first(topic).header.stamp)
        for _, message in _evenly_spaced(bag.messages(topic), bag.counts[topic], count):
            yield f"{seconds(message.header.stamp) - start_s:.1f} s", _decode_image(message)


def _decode_image(message: Any) -> Image.Image:
    """From an Image or a CompressedImage."""
    data = message.data.tobytes()
    if not hasattr(message, "encoding"):
        return Image.open(io.BytesIO(data))
    size = (message.width, message.height)
    return Image.frombytes("RGB", size, data, "raw", PIL_RAW_MODES[message.encoding], message.step)


def _camera_topic(bag: Bag) -> str:
    """That of the main camera, or else of the colour camera with most frames."""
    topics = [
        topic
        for topic, kind in bag.types.items()
        if kind.endswith("Image") and not NOT_COLOUR.search(topic) and bag.counts[topic]
    ]
    if not topics:
        raise ValueError("it has no camera's frames. `vla export RUN --to mp4` renders them for a simulator")
    return max(topics, key=lambda topic: ("/camera/main/" in topic, bag.counts[topic]))


def _read_parquet(source: str, count: int) -> NamedImages:
    from eqa_nodes.memory.parquet import images_in_row  # only this format needs pyarrow

    file, _, row = source.rpartition("#")
    images = images_in_row(file, int(row))
    sampled = _evenly_spaced(images, len(images), count)
    return ((f"frame {index}", Image.open(io.BytesIO(data))) for index, data in sampled)
