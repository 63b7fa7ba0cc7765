"""Camera frames as H.264."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from vla_runs.reading import Bag

MAIN_CAMERA = "/camera/main/image_raw"
TICK = Fraction(1, 1000)


def recorded_frames(bag: Bag, topic: str = MAIN_CAMERA) -> Iterator[tuple[float, np.ndarray]]:
    for image in bag.messages(topic):
        stamp = image.header.stamp
        yield stamp.sec + stamp.nanosec / 1e9, image.data.reshape(image.height, image.width, 3)


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    """`frames` are RGB, with their times in seconds. The first is also saved beside the video, as a JPEG."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    with av.open(draft, "w", format="mp4", options={"movflags": "faststart"}) as file:
        stream = file.add_stream("h264", options={"preset": "superfast", "crf": "24"})
        stream.codec_context.time_base = TICK
        start, last = None, -1
        for seconds, pixels in frames:
            if start is None:
                start, (stream.height, stream.width) = seconds, pixels.shape[:2]
                Image.fromarray(pixels).save(path.with_suffix(".jpg"))
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.time_base, frame.pts = TICK, round((seconds - start) / TICK)
            if frame.pts > last:
                last = frame.pts
                file.mux(stream.encode(frame))
        file.mux(stream.encode())
    draft.replace(path)
