"""Camera capture: one camera, read in a thread of its own, and opened again whenever it is lost."""

import time
from collections import deque
from contextlib import closing
from dataclasses import replace
from threading import Event, Thread
from typing import Any

import numpy as np

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.raw_frames import RawFrame
from piper_driver.cameras.sources import open_stream
from piper_driver.cameras.stream_info import StreamInfo

REOPEN_DELAY_S = 0.5
CAPTURE_JOIN_TIMEOUT_S = 4.0
MAX_STAMP_AGE_S = 1.0  # as a frame comes. An older stamp is on another clock
MAX_STAMP_LEAD_S = 0.02
TIMED_FRAMES = 4096


def is_on_our_clock(stamp_age_s: float) -> bool:
    return -MAX_STAMP_LEAD_S <= stamp_age_s <= MAX_STAMP_AGE_S


def map_arrival_time(path: str) -> np.ndarray:
    """One shared number: seconds on the monotonic clock, or 0 before the first frame."""
    return np.memmap(path, np.float64, "r+", shape=1)


class CameraCapture:
    """Keeps a camera's newest frame, and rectifies it on request. It lives in a worker, so it returns plain data."""

    def __init__(self, name: str, camera: dict[str, Any], domain: int, arrival_file: str) -> None:
        """The time at which the newest frame came is kept in `arrival_file`, where no call delays its reader."""
        self._last_arrival = map_arrival_time(arrival_file)
        self._camera = CellCamera.model_validate(camera)
        self._spec = self._camera.spec(name)
        self._domain = domain
        self._problem = ""
        self._newest: RawFrame | None = None
        self._stamp_age_s = 0.0
        self._arrivals = deque[float](maxlen=TIMED_FRAMES)
        self._closing = Event()
        self._thread = Thread(target=self._read, daemon=True)
        self._thread.start()

    def problem(self) -> str:
        """The source's last complaint, unless a frame has come since."""
        return self._problem

    def frame(self, depth: bool, not_before: float) -> dict[str, Any] | None:
        """The fields of the newest `Frame`, or None if that was captured too early."""
        newest = self._newest
        if newest is None or newest.stamp < not_before:
            return None
        return vars(newest.rectified(self._spec, depth))

    def stream_info(self) -> dict[str, Any]:
        """The fields of a `StreamInfo`. A frame must have come."""
        assert self._newest
        gaps_s = np.diff([*self._arrivals.copy(), time.monotonic()])
        timing = {"rate_hz": float(1 / gaps_s.mean()), "longest_gap_s": float(gaps_s.max())}
        return vars(StreamInfo.of(self._newest, self._spec, stamp_age_s=self._stamp_age_s, **timing))

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CAPTURE_JOIN_TIMEOUT_S)

    def _read(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(open_stream(self._camera, self._domain)) as stream:
                    for frame in stream:
                        self._keep(frame)
                        if self._closing.is_set():
                            return
            except Exception as error:  # each library has its own
                self._problem = str(error).strip().removesuffix(".")
            self._closing.wait(REOPEN_DELAY_S)

    def _keep(self, frame: RawFrame) -> None:
        now = time.time()
        self._stamp_age_s = now - frame.stamp
        self._newest = frame if is_on_our_clock(self._stamp_age_s) else replace(frame, stamp=now)
        self._arrivals.append(time.monotonic())
        self._last_arrival[0] = self._arrivals[-1]
        self._problem = ""
