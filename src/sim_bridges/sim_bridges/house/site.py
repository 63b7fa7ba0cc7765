"""A house to walk through. Its scenes are named SEED-NUMBER, with -COLUMNS-ROWS for another number of rooms."""

import re

import mujoco
import numpy as np

from sim_bridges.house.floor_plan import CELL, plan_for
from sim_bridges.house.model import compiled
from sim_bridges.mujoco_world.cameras import Cameras
from vla_core.grid_search import Cell, GridSearch
from vla_core.robot import Frame
from vla_core.sites import CAMERA, MAX_HOP, Pose2D, Site, Visit
from vla_core.status import Refused

SEEN_WITHIN = 5.0  # m, for a piece of floor to count as seen


class House(Site):
    def __init__(self) -> None:
        self._scene, self._cameras = "", list[Cameras]()

    def enter(self, visit: Visit) -> None:
        if not re.fullmatch(r"\d{1,10}-\d{1,10}(-[2-9]-[2-9])?", visit.scene):
            raise Refused(f"There is no house '{visit.scene}'. Write SEED-NUMBER, such as 0-3.")
        if visit.scene != self._scene:
            self.close()
            self._plan = plan_for(*map(int, visit.scene.split("-")))
            self._data = mujoco.MjData(model := compiled(self._plan))
            mujoco.mj_forward(model, self._data)
            self._scene, self._cameras = visit.scene, [Cameras(model, {CAMERA.name: CAMERA}, quality="plain")]
        self.stand, self.area, self._goal = self._plan.start, float(self._plan.size.prod()), visit.goal
        self._floor = np.pad(np.argwhere(self._plan.open_floor) * CELL, ((0, 0), (0, 1)))
        self._seen = np.zeros(len(self._floor), bool)
        self._to_goal = self._goal_distance()

    def walk(self, goal: Pose2D) -> float:
        routes = self._routes()
        cell: Cell = routes.towards(routes.nearest(np.divide(goal[:2], CELL)), MAX_HOP / CELL)
        self.stand = Pose2D(cell[0] * CELL, cell[1] * CELL, goal.yaw)
        return float(routes.distances[cell] * CELL)

    def frame(self) -> Frame:
        pose = self.stand.camera
        self._data.cam_xpos[0], self._data.cam_xmat[0] = pose.xyz, (pose.rotation * (1, -1, -1)).ravel()
        frame = self._cameras[0].render(self._data, CAMERA.name, depth=True)
        assert frame.depth is not None
        self._seen[self._floor_shown(frame.depth)] = True
        return frame

    def scores(self) -> dict[str, float]:
        to_goal = {"goal_distance": self._goal_distance(), "shortest_path": self._to_goal} if self._goal else {}
        return {"seen": float(self._seen.mean()), **to_goal}

    def close(self) -> None:
        while self._cameras:
            self._cameras.pop().close()
        self._scene = ""

    def _routes(self) -> GridSearch:
        return GridSearch(self._plan.walkable, (round(self.stand.x / CELL), round(self.stand.y / CELL)))

    def _goal_distance(self) -> float:
        if not self._goal:
            return 0.0
        routes = self._routes()
        return float(routes.distances[routes.nearest(np.divide(self._goal[:2], CELL))] * CELL)

    def _floor_shown(self, depth: np.ndarray) -> np.ndarray:
        near = np.flatnonzero(np.hypot(*(self._floor[:, :2] - self.stand[:2]).T) < SEEN_WITHIN)
        u, v, z = (self.stand.camera.local(self._floor[near]) @ CAMERA.intrinsics.T).T
        u, v = (np.round(each / np.maximum(z, 1e-6)).astype(int) for each in (u, v))
        inside = (z > 0) & (u >= 0) & (u < CAMERA.width) & (v >= 0) & (v < CAMERA.height)
        return near[inside][depth[v[inside], u[inside]] > z[inside] - 0.1]
