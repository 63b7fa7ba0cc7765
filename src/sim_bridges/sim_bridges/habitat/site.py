"""The Habitat bridge: a Site whose scene runs in a worker process."""

import os
from pathlib import Path
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.robot import Frame
from vla_core.sites import MAX_HOP_M, Pose2D, Site, Visit, site_camera
from vla_core.status import BadSetup

HABITAT_PYTHON_VARIABLE = "VLA_HABITAT_PYTHON"
HABITAT_TIMEOUT_S = 110.0
MAX_SCENE_FOLDER_DEPTH = 3


def habitat_python() -> str:
    """The interpreter that has habitat-sim."""
    path = os.environ.get(HABITAT_PYTHON_VARIABLE, "").strip()
    if not path:
        raise BadSetup(
            f"Install habitat-sim in an environment of its own, and set {HABITAT_PYTHON_VARIABLE} to its bin/python."
        )
    return os.path.expanduser(path)


def scenes_in(folder: Path) -> dict[str, Path]:
    """By HM3D's name for each, which is what follows the last dash in every benchmark's."""
    return {
        file.name.removesuffix(".basis.glb"): file
        for depth in range(MAX_SCENE_FOLDER_DEPTH + 1)
        for file in folder.glob("*/" * depth + "*.basis.glb")
    }


class Habitat(Site):
    """An HM3D scene. Each gets a new worker, since a simulator that has been closed may not open another."""

    def __init__(self) -> None:
        self._loaded = ("", "")  # the scene and the camera
        self._worker: WorkerProcess | None = None

    def enter(self, visit: Visit) -> None:
        if (visit.scene, visit.camera) != self._loaded:
            self.close()
            camera = site_camera(visit.camera)
            arguments = {
                "scene": visit.scene,
                "size": [camera.height, camera.width],
                "hfov_deg": camera.hfov_deg,
                "height": camera.height_m,
                "tilt": camera.tilt_rad,
            }
            self._worker = WorkerProcess(habitat_python(), "sim_bridges.habitat.host:HabitatHost", arguments)
            self._loaded = (visit.scene, visit.camera)
        pose, self.area = self._call("enter", start=visit.start, goal=visit.goal)
        self.stand = Pose2D(*pose)

    def walk(self, goal: Pose2D) -> float:
        pose, length = self._call("walk", goal=tuple(goal), max_length=MAX_HOP_M)
        self.stand = Pose2D(*pose)
        return float(length)

    def frame(self) -> Frame:
        return Frame(*self._call("frame"))

    def scores(self) -> dict[str, float]:
        return dict(self._call("scores"))

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
        self._loaded = ("", "")

    def _call(self, method: str, **arguments: Any) -> Any:
        assert self._worker
        return self._worker.call(method, arguments, HABITAT_TIMEOUT_S, Cancellation())
