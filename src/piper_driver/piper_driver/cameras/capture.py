"""One camera, read in a thread of its own, and opened again whenever it is lost."""

import time
from functools import lru_cache
from threading import Condition, Event, Thread

import cv2
import numpy as np

from piper_driver.cameras.sources import Optics, shots
from piper_driver.cell import CellCamera
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import Fault

STALE = 0.5  # s
RETRY = 0.5  # s


class CameraCapture:
    def __init__(self, name: str, camera: CellCamera, domain: int) -> None:
        self.spec = camera.spec(name)
        self._camera, self._domain, self._problem = camera, domain, "it has sent no frame"
        self._shot: tuple[Frame, Optics | None] | None = None
        self._at, self._news, self._closing = -np.inf, Condition(), Event()
        self._thread = Thread(target=self._read, daemon=True)
        self._thread.start()

    def stale(self) -> str:
        return (
            "" if time.monotonic() - self._at < STALE else f"The camera '{self.spec.name}' is missing: {self._problem}."
        )

    def wait(self, seconds: float) -> None:
        """For the next frame."""
        with self._news:
            self._news.wait(seconds)

    def frame(self, depth: bool) -> Frame:
        """Through the ideal lens of its spec. One with depth is taken after the call, so it shows the arm as it is."""
        if depth:
            self.wait(STALE)
        if (stale := self.stale()) or self._shot is None:
            raise Fault(stale)
        frame, optics = self._shot
        if optics is None:
            return frame if depth else Frame(frame.rgb)
        maps = _maps(optics, self.spec)
        ranges = cv2.remap(frame.depth, *maps, cv2.INTER_NEAREST) if depth and frame.depth is not None else None
        return Frame(cv2.remap(frame.rgb, *maps, cv2.INTER_LINEAR), ranges)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(5.0)

    def _read(self) -> None:
        while not self._closing.is_set():
            try:
                for shot in shots(self._camera, self._domain):
                    with self._news:
                        self._shot, self._at, self._problem = shot, time.monotonic(), "its frames have stopped"
                        self._news.notify_all()
                    if self._closing.is_set():
                        return
            except (Fault, RuntimeError, ImportError, cv2.error) as error:
                self._problem = str(error).strip()
            self._closing.wait(RETRY)


@lru_cache(maxsize=8)
def _maps(optics: Optics, spec: CameraSpec) -> tuple[np.ndarray, np.ndarray]:
    (fx, fy), (cx, cy) = optics.focal, optics.centre
    lens, bend = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(optics.distortion or (0.0,) * 5)
    x, y = cv2.initUndistortRectifyMap(lens, bend, np.eye(3), spec.intrinsics, (spec.width, spec.height), cv2.CV_32FC1)
    return x, y
