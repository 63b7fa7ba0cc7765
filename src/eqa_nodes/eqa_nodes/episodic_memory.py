"""Recorded frames: a folder of pictures, a video, a bag, or a row of a parquet file."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import av
import numpy as np
from PIL import Image, ImageOps

from eqa_nodes.inquiry import LONG_EDGE, Shot
from vla_core.status import Fault, Refused
from vla_ros.convert import seconds
from vla_runs.bag_reader import Bag, open_bag
from vla_runs.run_folder import RunFolder

PICTURES = (".png", ".jpg", ".jpeg", ".webp")
NOT_COLOUR = re.compile(r"depth|semantic|mask", re.IGNORECASE)
CHANNELS = {"rgb8": "RGB", "bgr8": "BGR", "rgba8": "RGBX", "bgra8": "BGRX"}
T = TypeVar("T")


@dataclass(frozen=True)
class Recorded:
    place: str

    def spread(self, count: int) -> list[Shot]:
        file = Path(self.place.partition(".parquet#")[0] + ".parquet" * (".parquet#" in self.place))
        try:
            return _spread(self.place, count, file.stat().st_mtime_ns)
        except (OSError, ValueError, LookupError, av.FFmpegError, Image.DecompressionBombError) as error:
            raise Fault(f"Cannot read frames from {self.place}: {error}") from None


def require_frames(path: Path) -> None:
    if not path.exists():
        raise Refused(f"There is nothing at {path}.")
    try:
        Recorded(str(path)).spread(1)
    except Fault as fault:
        raise Refused(str(fault)) from None


@lru_cache(maxsize=8)  # a scene's questions come together
def _spread(place: str, count: int, changed: int) -> list[Shot]:
    return [Shot(name, _shrunk(picture)) for name, picture in _reader(place)(place, count)]


def _reader(place: str) -> Callable[[str, int], Iterator[tuple[str, Image.Image]]]:
    path = Path(place)
    if ".parquet#" in place:
        return _parquet
    if (
        (path / "bags").is_dir()
        or (path / "metadata.yaml").exists()
        or path.suffix == ".mcap"
        or any(path.glob("*.mcap"))
    ):
        return _bag
    return _pictures if path.is_dir() or path.suffix.lower() in PICTURES else _video


def _chosen(items: Iterable[T], total: int, count: int) -> Iterator[tuple[int, T]]:
    if not total:
        raise ValueError("it holds none")
    wanted = {total // 2} if count == 1 else set(np.linspace(0, total - 1, count).round().astype(int).tolist())
    return ((index, item) for index, item in zip(range(max(wanted) + 1), items, strict=False) if index in wanted)


def _shrunk(picture: Image.Image) -> np.ndarray:
    picture.thumbnail((LONG_EDGE, LONG_EDGE))
    return np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))


def _pictures(place: str, count: int) -> Iterator[tuple[str, Image.Image]]:
    def in_order(file: Path) -> str:
        return re.sub(r"\d+", lambda number: number[0].zfill(20), file.name)

    path = Path(place)
    found = (
        file for file in path.glob("[!.]*") if file.suffix.lower() in PICTURES and not NOT_COLOUR.search(file.name)
    )
    files = sorted(found, key=in_order) if path.is_dir() else [path]
    return ((file.name, Image.open(file)) for _, file in _chosen(files, len(files), count))


def _video(place: str, count: int) -> Iterator[tuple[str, Image.Image]]:
    with open(place, "rb") as file, av.open(file, "r") as video:
        total = sum(bool(packet.size) for packet in video.demux(video=0))
    with open(place, "rb") as file, av.open(file, "r") as video:
        for _, frame in _chosen(video.decode(video=0), total, count):
            yield f"{frame.time:.1f} s", frame.to_image().rotate(frame.rotation, expand=True)


def _bag(place: str, count: int) -> Iterator[tuple[str, Image.Image]]:
    path = Path(place)
    if (path / "bags").is_dir():
        first, *others = (run := RunFolder(path)).bag_ids()
        if others:
            raise ValueError(f"it holds {len(others) + 1} episodes. Name one, such as {run.bag(first)}")
        path = run.bag(first)
    with open_bag(path) as bag:
        topic = _camera_of(bag)
        began = seconds(bag.first(topic).header.stamp)
        for _, image in _chosen(bag.messages(topic), bag.counts[topic], count):
            if hasattr(image, "encoding"):
                picture = Image.frombytes(
                    "RGB",
                    (image.width, image.height),
                    image.data.tobytes(),
                    "raw",
                    CHANNELS[image.encoding],
                    image.step,
                )
            else:
                picture = Image.open(io.BytesIO(image.data.tobytes()))
            yield f"{seconds(image.header.stamp) - began:.1f} s", picture


def _camera_of(bag: Bag) -> str:
    """The main one, or else the colour camera with most frames."""
    topics = [topic for topic, kind in bag.types.items() if kind.endswith("Image") and not NOT_COLOUR.search(topic)]
    if not (topics := [topic for topic in topics if bag.counts[topic]]):
        raise ValueError("it has no camera's frames. `vla export RUN --to mp4` renders them for a simulator")
    return max(topics, key=lambda topic: ("/camera/main/" in topic, bag.counts[topic]))


def _parquet(place: str, count: int) -> Iterator[tuple[str, Image.Image]]:
    from eqa_nodes.parquet import pictures_in

    file, _, row = place.rpartition("#")
    pictures = pictures_in(file, int(row))
    return ((f"frame {index}", Image.open(io.BytesIO(data))) for index, data in _chosen(pictures, len(pictures), count))
