"""A scene in a worker, which is replaced with the scene: a simulator that has been closed may not open another."""

import os
from pathlib import Path
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.robot import Frame
from vla_core.sites import CAMERA, HEIGHT, MAX_HOP, TILT, Pose2D, Site, Visit
from vla_core.status import BadSetup

PYTHON = "VLA_HABITAT_PYTHON"
PATIENCE = 110.0  # s


def python() -> str:
    if not (found := os.environ.get(PYTHON, "").strip()):
        raise BadSetup(f"Install habitat-sim in an environment of its own, and set {PYTHON} to its bin/python.")
    return os.path.expanduser(found)


def scenes_in(folder: Path) -> dict[str, Path]:
    """By HM3D's name for each, which is what follows the last dash in every benchmark's."""
    return {
        file.name.removesuffix(".basis.glb"): file
        for depth in range(4)
        for file in folder.glob("*/" * depth + "*.basis.glb")
    }


class Habitat(Site):
    def __init__(self) -> None:
        self._scene = ""
        self._worker: WorkerProcess | None = None

    def enter(self, visit: Visit) -> None:
        if visit.scene != self._scene:
            self.close()
            camera = {"size": [CAMERA.height, CAMERA.width], "height": HEIGHT, "tilt": TILT}
            self._worker = WorkerProcess(
                python(), "sim_bridges.habitat.host:HabitatHost", {"scene": visit.scene, **camera}
            )
            self._scene = visit.scene
        stand, self.area = self._call("enter", start=visit.start, goal=visit.goal)
        self.stand = Pose2D(*stand)

    def walk(self, goal: Pose2D) -> float:
        stand, length = self._call("walk", goal=tuple(goal), most=MAX_HOP)
        self.stand = Pose2D(*stand)
        return float(length)

    def frame(self) -> Frame:
        return Frame(*self._call("frame"))

    def scores(self) -> dict[str, float]:
        return dict(self._call("scores"))

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker, self._scene = None, ""

    def _call(self, method: str, **arguments: Any) -> Any:
        assert self._worker
        return self._worker.call(method, arguments, PATIENCE, Cancellation())
