"""The house simulator. Its scenes are named SEED-NUMBER, with -COLUMNS-ROWS for more rooms, or with -hard."""

import re

import mujoco
import numpy as np

from sim_bridges.house.floor_plan import FLOOR_CELL_M, plan_for
from sim_bridges.house.hard_houses import hard_plan_for
from sim_bridges.house.model import compile_model
from sim_bridges.mujoco_world.cameras import Cameras
from vla_core.grid_search import Cell, GridSearch
from vla_core.robot import Frame
from vla_core.sites import MAX_HOP_M, Pose2D, Site, Visit, site_camera
from vla_core.status import Refused

MAX_SEEN_DISTANCE_M = 5.0  # for a cell of the floor to count as seen
FLOOR_DEPTH_TOLERANCE_M = 0.1


class House(Site):
    """A generated house, with a walker that takes shortest paths on its floor's grid."""

    def __init__(self) -> None:
        self._scene = ""
        self._camera = site_camera("")
        self._cameras: Cameras | None = None

    def enter(self, visit: Visit) -> None:
        if not re.fullmatch(r"\d{1,10}-\d{1,10}(-[2-9]-[2-9]|-hard)?", visit.scene):
            raise Refused(f"There is no house '{visit.scene}'. Write SEED-NUMBER, such as 0-3, or 0-3-hard.")
        if visit.scene != self._scene or site_camera(visit.camera) != self._camera:
            self.close()
            self._camera = site_camera(visit.camera)
            draw_plan = hard_plan_for if visit.scene.endswith("-hard") else plan_for
            self._plan = draw_plan(*map(int, visit.scene.removesuffix("-hard").split("-")))
            model = compile_model(self._plan, self._camera)
            self._data = mujoco.MjData(model)
            mujoco.mj_forward(model, self._data)
            self._cameras = Cameras(model, {self._camera.name: self._camera}, quality="plain")
            self._scene = visit.scene
        self.stand = self._plan.start
        self.area = float(self._plan.size.prod())
        self._goal = visit.goal
        self._floor_points = np.pad(np.argwhere(self._plan.open_floor) * FLOOR_CELL_M, ((0, 0), (0, 1)))
        self._seen = np.zeros(len(self._floor_points), bool)
        self._shortest_path = self._goal_distance()

    def walk(self, goal: Pose2D) -> float:
        search = self._search()
        cell: Cell = search.towards(search.nearest(np.divide(goal[:2], FLOOR_CELL_M)), MAX_HOP_M / FLOOR_CELL_M)
        self.stand = Pose2D(cell[0] * FLOOR_CELL_M, cell[1] * FLOOR_CELL_M, goal.yaw)
        return float(search.distances[cell] * FLOOR_CELL_M)

    def frame(self) -> Frame:
        pose = self._camera.pose_at(self.stand)
        self._data.cam_xpos[0] = pose.xyz
        self._data.cam_xmat[0] = (pose.rotation * (1, -1, -1)).ravel()  # MuJoCo's cameras look along -z, with y up
        assert self._cameras
        frame = self._cameras.render(self._data, self._camera.name, depth=True)
        assert frame.depth is not None
        self._seen[self._visible_floor(frame.depth)] = True
        return frame

    def scores(self) -> dict[str, float]:
        scores = {"seen": float(self._seen.mean())}
        if self._goal:
            scores["goal_distance"] = self._goal_distance()
            scores["shortest_path"] = self._shortest_path
        return scores

    def close(self) -> None:
        if self._cameras:
            self._cameras.close()
        self._cameras = None
        self._scene = ""

    def _search(self) -> GridSearch:
        return GridSearch(self._plan.walkable, (round(self.stand.x / FLOOR_CELL_M), round(self.stand.y / FLOOR_CELL_M)))

    def _goal_distance(self) -> float:
        if not self._goal:
            return 0.0
        search = self._search()
        return float(search.distances[search.nearest(np.divide(self._goal[:2], FLOOR_CELL_M))] * FLOOR_CELL_M)

    def _visible_floor(self, depth: np.ndarray) -> np.ndarray:
        """The indices of the floor's points that the depth image shows."""
        near = np.flatnonzero(np.hypot(*(self._floor_points[:, :2] - self.stand[:2]).T) < MAX_SEEN_DISTANCE_M)
        in_camera = self._camera.pose_at(self.stand).local(self._floor_points[near])
        u, v, z = (in_camera @ self._camera.intrinsics.T).T
        u, v = (np.round(each / np.maximum(z, 1e-6)).astype(int) for each in (u, v))
        inside = (z > 0) & (u >= 0) & (u < self._camera.width) & (v >= 0) & (v < self._camera.height)
        return near[inside][depth[v[inside], u[inside]] > z[inside] - FLOOR_DEPTH_TOLERANCE_M]
