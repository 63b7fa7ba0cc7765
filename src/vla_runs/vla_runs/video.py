"""Video encoding: camera frames as H.264."""

import io
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from vla_core.config.files import write_atomically
from vla_ros.convert import seconds
from vla_runs.bag_reader import Bag

MAIN_CAMERA_TOPIC = "/camera/main/image_raw"
TIME_BASE_S = Fraction(1, 1000)


def recorded_frames(bag: Bag) -> Iterator[tuple[float, np.ndarray]]:
    for image in bag.messages(MAIN_CAMERA_TOPIC):
        yield seconds(image.header.stamp), image.data.reshape(image.height, image.width, 3)


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    """`frames` are pairs of a time in seconds and an RGB image."""
    buffer = io.BytesIO()  # `frames` may raise midway, which must leave no partial file
    with av.open(buffer, "w", format="mp4") as file:
        stream = file.add_stream("h264", options={"preset": "superfast", "crf": "24"})
        stream.codec_context.time_base = TIME_BASE_S
        start_time = None
        last_pts = -1
        for time, pixels in frames:
            if start_time is None:
                start_time = time
                stream.height, stream.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.time_base = TIME_BASE_S
            frame.pts = round((time - start_time) / TIME_BASE_S)
            if frame.pts > last_pts:
                last_pts = frame.pts
                file.mux(stream.encode(frame))
        file.mux(stream.encode())
    write_atomically(path, buffer.getvalue())


def poster(video: Path) -> bytes:
    """The first frame, as a JPEG."""
    jpeg = io.BytesIO()
    with av.open(video) as file:
        next(file.decode(video=0)).to_image().save(jpeg, "JPEG")
    return jpeg.getvalue()
