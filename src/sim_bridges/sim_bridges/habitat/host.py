"""The worker's side of the Habitat bridge, which runs in habitat-sim's environment, on Python 3.9 or later.

There y is up and an agent faces -z, so its (x, y, z) is our (x, -z, y).
"""

from __future__ import annotations

import os
from typing import Any

import habitat_sim
import numpy as np

from vla_core.status import BadSetup

MAX_LEVEL_CHANGE_M = 0.5  # above or below the start at which a walk ends: the map is of one floor


class HabitatHost:
    """One scene with an agent that walks on its navmesh. A pose is x, y and yaw in our frame."""

    def __init__(self, scene: str, size: list[int], hfov_deg: float, height: float, tilt: float) -> None:
        settings = habitat_sim.SimulatorConfiguration()
        settings.scene_id = scene
        agent = habitat_sim.agent.AgentConfiguration()
        agent.sensor_specifications = [_camera(name, size, hfov_deg, height, tilt) for name in ("COLOR", "DEPTH")]
        self._simulator = habitat_sim.Simulator(habitat_sim.Configuration(settings, [agent]))
        self._pathfinder = self._simulator.pathfinder
        self._agent = self._simulator.initialize_agent(0)
        navmesh = os.path.splitext(scene)[0] + ".navmesh"
        if not (os.path.exists(navmesh) and self._pathfinder.load_nav_mesh(navmesh)):
            navmesh_settings = habitat_sim.NavMeshSettings()
            navmesh_settings.set_defaults()
            if not self._simulator.recompute_navmesh(self._pathfinder, navmesh_settings):
                raise BadSetup(f"{scene} has no navmesh, and none could be computed.")

    def enter(self, start: list[float], goal: list[float]) -> tuple[list[float], float]:
        """Returns the pose and the floor's area. Without a `start`, the scene's first random point is taken."""
        self._pathfinder.seed(0)
        *position, heading = start or [*self._pathfinder.get_random_navigable_point(), 0.0]
        self._place(np.array(position, np.float32), heading + np.pi / 2)
        self._level = position[1]
        self._goal = goal
        self._shortest = self._path_to(goal).geodesic_distance if goal else np.inf
        low, high = map(np.array, self._pathfinder.get_bounds())
        return self._pose(), float(abs((high - low)[0] * (high - low)[2]))

    def walk(self, goal: list[float], max_length: float) -> tuple[list[float], float]:
        target = np.array([goal[0], self._position[1], -goal[1]], np.float32)
        snapped = np.array(self._pathfinder.snap_point(target))  # NaN if no floor is near
        corners = self._path_to(snapped).points if np.isfinite(snapped).all() else []
        corners = corners or [self._pathfinder.try_step(self._position, target)]
        position = self._position
        walked = 0.0
        for corner in map(np.array, corners):
            length = float(np.linalg.norm(corner - position))
            if abs(corner[1] - self._level) > MAX_LEVEL_CHANGE_M or walked >= max_length:
                break
            stride = min(length, max_length - walked)
            position = position + (corner - position) * stride / max(length, 1e-9)
            walked += stride
        self._place(position.astype(np.float32), goal[2])
        return self._pose(), walked

    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        observations = self._simulator.get_sensor_observations()
        rgb = np.ascontiguousarray(observations["COLOR"][..., :3])
        return rgb, np.ascontiguousarray(observations["DEPTH"], np.float32)

    def scores(self) -> dict[str, float]:
        remaining = self._path_to(self._goal).geodesic_distance if self._goal else np.inf
        lengths = {"goal_distance": remaining, "shortest_path": self._shortest}
        return {name: float(length) for name, length in lengths.items() if np.isfinite(length)}

    def _place(self, position: np.ndarray, yaw: float) -> None:
        half_angle = (yaw - np.pi / 2) / 2
        state = habitat_sim.AgentState()
        state.position = position
        state.rotation = [0.0, np.sin(half_angle), 0.0, np.cos(half_angle)]
        self._agent.set_state(state, reset_sensors=False)
        self._position = position
        self._yaw = yaw

    def _pose(self) -> list[float]:
        return [float(self._position[0]), float(-self._position[2]), float(self._yaw)]

    def _path_to(self, end: Any) -> Any:
        path = habitat_sim.ShortestPath()
        path.requested_start = self._position
        path.requested_end = np.array(end, np.float32)
        self._pathfinder.find_path(path)
        return path


def _camera(kind: str, size: list[int], hfov_deg: float, height: float, tilt: float) -> Any:
    sensor = habitat_sim.CameraSensorSpec()
    sensor.uuid = kind
    sensor.sensor_type = getattr(habitat_sim.SensorType, kind)
    sensor.resolution = size
    sensor.hfov = hfov_deg
    sensor.position = [0.0, height, 0.0]
    sensor.orientation = [-tilt, 0.0, 0.0]
    return sensor
