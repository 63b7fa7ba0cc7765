"""Camera rig: all of a cell's cameras behind one interface."""

from collections.abc import Mapping
from typing import Protocol

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.process import CameraProcess
from piper_driver.cameras.stream_info import StreamInfo
from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import BadSetup


class CameraRig(Protocol):
    """The cameras of a Piper, real or emulated. Any thread may call them."""

    specs: tuple[CameraSpec, ...]

    def mount(self, camera: str) -> tuple[Pose, bool]:
        """The camera's pose, and whether it is on the hand. If so the pose is from the tool, else from the base."""

    def frame(self, camera: str, depth: bool) -> Frame: ...

    def stream_info(self, camera: str) -> StreamInfo: ...

    def stale_reason(self) -> str:
        """Which camera has stopped, if any has. The control loop calls this, so it never waits."""

    def close(self) -> None: ...


def specs_of(cameras: Mapping[str, CellCamera]) -> tuple[CameraSpec, ...]:
    return tuple(cameras[name].spec(name) for name in sorted(cameras, key=lambda name: name != "main"))


class CellRig:
    """The real cameras that a cell's file lists."""

    def __init__(self, cameras: Mapping[str, CellCamera], domain: int) -> None:
        """Raises `BadSetup` if a camera gives no frames."""
        self.specs = specs_of(cameras)
        self._cameras = cameras
        self._processes = {name: CameraProcess(name, camera, domain) for name, camera in cameras.items()}
        for process in self._processes.values():
            process.wait_until_open()
        if reason := self.stale_reason():
            self.close()
            raise BadSetup(reason)

    def mount(self, camera: str) -> tuple[Pose, bool]:
        return self._cameras[camera].mount, self._cameras[camera].on_hand

    def frame(self, camera: str, depth: bool) -> Frame:
        return self._processes[camera].frame(depth)

    def stream_info(self, camera: str) -> StreamInfo:
        return self._processes[camera].stream_info()

    def stale_reason(self) -> str:
        return " ".join(filter(None, (process.stale_reason() for process in self._processes.values())))

    def close(self) -> None:
        for process in self._processes.values():
            process.close()
