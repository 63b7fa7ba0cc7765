"""Camera process: a camera is received, decoded and rectified in a worker, where none of that can delay the arm."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import Any

from piper_driver.cameras.capture import MAX_STAMP_AGE_S, map_arrival_time
from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.stream_info import StreamInfo
from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.robot import Frame
from vla_core.status import Ended, Fault

FRAME_TIMEOUT_S = 0.5
PROBLEM_POLL_S = 0.1
FRAME_POLL_S = 0.01
CAMERA_OPEN_TIMEOUT_S = 15.0
WORKER_TIMEOUT_S = 5.0
DDS_PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
CAMERA_PROFILE_SUFFIX = ".cameras.xml"


class CameraProcess:
    """One real camera, for any thread. `stale_reason` never waits."""

    def __init__(self, name: str, camera: CellCamera, domain: int) -> None:
        self._name = name
        self._arrival_file = TemporaryFile(dir="/dev/shm")  # noqa: SIM115
        arrival_path = f"/proc/{os.getpid()}/fd/{self._arrival_file.fileno()}"
        self._last_arrival = map_arrival_time(arrival_path)
        self._problem = ""
        self._first_news = Event()  # a frame, or why there is none
        self._closing = Event()
        arguments = {"name": name, "camera": camera.model_dump(), "domain": domain, "arrival_file": arrival_path}
        target = "piper_driver.cameras.worker_main:start_capture"
        self._worker = WorkerProcess(sys.executable, target, {"path": sys.path, **arguments}, _dds_environment())
        self._thread = Thread(target=self._follow_problems, daemon=True)
        self._thread.start()

    def wait_until_open(self) -> None:
        self._first_news.wait(CAMERA_OPEN_TIMEOUT_S)

    def stale_reason(self) -> str:
        """Why there is no fresh frame. Empty if there is one."""
        if time.monotonic() - self._last_arrival[0] < FRAME_TIMEOUT_S:
            return ""
        silence = "its frames have stopped" if self._last_arrival[0] else "it has sent no frame"
        return f"The camera '{self._name}' cannot be used: {self._problem or silence}."

    def frame(self, depth: bool) -> Frame:
        """A frame with depth was captured after the call, so that it belongs to the arm's present pose."""
        not_before = time.time() if depth else 0.0
        deadline = time.monotonic() + MAX_STAMP_AGE_S + FRAME_TIMEOUT_S
        while not (reason := self.stale_reason()):
            if fields := self._call("frame", depth=depth, not_before=not_before):
                return Frame(**fields)
            if time.monotonic() > deadline:
                raise Fault(f"The camera '{self._name}' gives only old frames.")
            time.sleep(FRAME_POLL_S)
        raise Fault(reason)

    def stream_info(self) -> StreamInfo:
        return StreamInfo(**self._call("stream_info"))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        with suppress(Ended):
            self._call("close")
        self._worker.close()
        self._arrival_file.close()

    def _call(self, method: str, **arguments: Any) -> Any:
        return self._worker.call(method, arguments, WORKER_TIMEOUT_S, Cancellation())

    def _follow_problems(self) -> None:
        while not self._closing.wait(PROBLEM_POLL_S):
            try:
                self._problem = self._call("problem")
            except Ended as ended:  # the next call starts the worker again
                self._problem = str(ended).removesuffix(".")
            if self._problem or self._last_arrival[0]:
                self._first_news.set()


def _dds_environment() -> dict[str, str]:
    """Fast DDS without shared memory: a stock publisher's segment of 512 KiB is smaller than one frame."""
    environment = {"FASTDDS_BUILTIN_TRANSPORTS": os.environ.get("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")}
    if profile := os.environ.get(DDS_PROFILE_VARIABLE):
        for_cameras = Path(profile).with_suffix(CAMERA_PROFILE_SUFFIX)
        environment[DDS_PROFILE_VARIABLE] = str(for_cameras) if for_cameras.is_file() else profile
    return environment
