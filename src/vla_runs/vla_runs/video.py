"""Camera frames as H.264."""

import io
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from vla_core.config.files import write_whole
from vla_ros.convert import seconds
from vla_runs.bag_reader import Bag

MAIN_CAMERA = "/camera/main/image_raw"
TICK = Fraction(1, 1000)


def recorded_frames(bag: Bag) -> Iterator[tuple[float, np.ndarray]]:
    for image in bag.messages(MAIN_CAMERA):
        yield seconds(image.header.stamp), image.data.reshape(image.height, image.width, 3)


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    """`frames` are RGB, with their times in seconds."""
    draft = io.BytesIO()  # frames may fail part of the way
    with av.open(draft, "w", format="mp4") as file:
        stream = file.add_stream("h264", options={"preset": "superfast", "crf": "24"})
        stream.codec_context.time_base = TICK
        start, last = None, -1
        for time, pixels in frames:
            if start is None:
                start, (stream.height, stream.width) = time, pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.time_base, frame.pts = TICK, round((time - start) / TICK)
            if frame.pts > last:
                last = frame.pts
                file.mux(stream.encode(frame))
        file.mux(stream.encode())
    write_whole(path, draft.getvalue())


def poster(video: Path) -> bytes:
    """The first frame, as a JPEG."""
    jpeg = io.BytesIO()
    with av.open(video) as file:
        next(file.decode(video=0)).to_image().save(jpeg, "JPEG")
    return jpeg.getvalue()
