"""Camera rig: all of a cell's cameras behind one interface."""

from collections.abc import Mapping
from typing import Protocol

from piper_driver.cameras.capture import CameraCapture
from piper_driver.cell import CellCamera
from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import BadSetup

CAMERA_OPEN_TIMEOUT_S = 5.0


class CameraRig(Protocol):
    """The cameras of a Piper, real or emulated."""

    specs: tuple[CameraSpec, ...]

    def mount(self, camera: str) -> tuple[Pose, bool]:
        """The camera's pose, and whether it is on the hand. If so the pose is from the tool, else from the base."""

    def frame(self, camera: str, depth: bool) -> Frame: ...

    def stale_reason(self) -> str:
        """Which camera has stopped, if any has."""

    def close(self) -> None: ...


class CellRig:
    """The real cameras that a cell's file lists."""

    def __init__(self, cameras: Mapping[str, CellCamera], domain: int) -> None:
        """Raises `BadSetup` if a camera gives no frames."""
        self._cameras = cameras
        main_first = sorted(cameras, key=lambda name: name != "main")
        self._captures = {name: CameraCapture(name, cameras[name], domain) for name in main_first}
        self.specs = tuple(capture.spec for capture in self._captures.values())
        for capture in self._captures.values():
            if capture.stale_reason():
                capture.wait_for_frame(CAMERA_OPEN_TIMEOUT_S)
        if reason := self.stale_reason():
            self.close()
            raise BadSetup(reason)

    def mount(self, camera: str) -> tuple[Pose, bool]:
        return self._cameras[camera].mount, self._cameras[camera].on_hand

    def frame(self, camera: str, depth: bool) -> Frame:
        return self._captures[camera].frame(depth)

    def stale_reason(self) -> str:
        return " ".join(filter(None, (capture.stale_reason() for capture in self._captures.values())))

    def close(self) -> None:
        for capture in self._captures.values():
            capture.close()
