"""All of a cell's cameras."""

from collections.abc import Mapping
from typing import Protocol

from piper_driver.cameras.capture import CameraCapture
from piper_driver.cell import CellCamera
from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import BadSetup

OPENING = 5.0  # s


class Rig(Protocol):
    specs: tuple[CameraSpec, ...]

    def mount(self, camera: str) -> tuple[Pose, bool]:
        """Its pose, and whether that is from the tool, not from the base."""

    def frame(self, camera: str, depth: bool) -> Frame: ...

    def stale(self) -> str:
        """Which camera has stopped, if any has."""

    def close(self) -> None: ...


class CellRig:
    def __init__(self, cameras: Mapping[str, CellCamera], domain: int) -> None:
        """Raises `BadSetup` if one gives no frames."""
        self._cameras = cameras
        self._feeds = {name: CameraCapture(name, cameras[name], domain) for name in sorted(cameras, key="main".__ne__)}
        self.specs = tuple(feed.spec for feed in self._feeds.values())
        for feed in self._feeds.values():
            if feed.stale():
                feed.wait(OPENING)
        if stale := self.stale():
            self.close()
            raise BadSetup(stale)

    def mount(self, camera: str) -> tuple[Pose, bool]:
        return self._cameras[camera].mount, self._cameras[camera].on_hand

    def frame(self, camera: str, depth: bool) -> Frame:
        return self._feeds[camera].frame(depth)

    def stale(self) -> str:
        return " ".join(filter(None, (feed.stale() for feed in self._feeds.values())))

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.close()
