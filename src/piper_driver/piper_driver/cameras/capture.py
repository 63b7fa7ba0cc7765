"""Camera capture: one camera, read in a thread of its own, and opened again whenever it is lost."""

import time
from functools import lru_cache
from threading import Condition, Event, Thread

import cv2
import numpy as np

from piper_driver.cameras.sources import LensModel, open_stream
from piper_driver.cell import CellCamera
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import Fault

FRAME_TIMEOUT_S = 0.5
REOPEN_DELAY_S = 0.5
CAPTURE_JOIN_TIMEOUT_S = 5.0


class CameraCapture:
    """Keeps a camera's newest frame, and rectifies it on request."""

    def __init__(self, name: str, camera: CellCamera, domain: int) -> None:
        self.spec = camera.spec(name)
        self._camera = camera
        self._domain = domain
        self._problem = "it has sent no frame"
        self._newest: tuple[Frame, LensModel | None] | None = None
        self._received_at = -np.inf
        self._new_frame = Condition()
        self._closing = Event()
        self._thread = Thread(target=self._read, daemon=True)
        self._thread.start()

    def stale_reason(self) -> str:
        """Why there is no fresh frame. Empty if there is one."""
        if time.monotonic() - self._received_at < FRAME_TIMEOUT_S:
            return ""
        return f"The camera '{self.spec.name}' is missing: {self._problem}."

    def wait_for_frame(self, timeout_s: float) -> None:
        with self._new_frame:
            self._new_frame.wait(timeout_s)

    def frame(self, depth: bool) -> Frame:
        """Rectified to the spec's pinhole model. A frame with depth is taken after the call, so it is current."""
        if depth:
            self.wait_for_frame(FRAME_TIMEOUT_S)
        reason = self.stale_reason()
        if reason or self._newest is None:
            raise Fault(reason)
        frame, lens = self._newest
        if lens is None:
            return frame if depth else Frame(frame.rgb)
        maps = _rectification_maps(lens, self.spec)
        depth_m = cv2.remap(frame.depth, *maps, cv2.INTER_NEAREST) if depth and frame.depth is not None else None
        return Frame(cv2.remap(frame.rgb, *maps, cv2.INTER_LINEAR), depth_m)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CAPTURE_JOIN_TIMEOUT_S)

    def _read(self) -> None:
        while not self._closing.is_set():
            try:
                for frame, lens in open_stream(self._camera, self._domain):
                    with self._new_frame:
                        self._newest = frame, lens
                        self._received_at = time.monotonic()
                        self._problem = "its frames have stopped"
                        self._new_frame.notify_all()
                    if self._closing.is_set():
                        return
            except (Fault, RuntimeError, ImportError, cv2.error) as error:
                self._problem = str(error).strip()
            self._closing.wait(REOPEN_DELAY_S)


@lru_cache(maxsize=8)
def _rectification_maps(lens: LensModel, spec: CameraSpec) -> tuple[np.ndarray, np.ndarray]:
    fx, fy = lens.focal
    cx, cy = lens.centre
    intrinsics = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    distortion = np.array(lens.distortion or (0.0,) * 5)
    size = (spec.width, spec.height)
    x, y = cv2.initUndistortRectifyMap(intrinsics, distortion, np.eye(3), spec.intrinsics, size, cv2.CV_32FC1)
    return x, y
