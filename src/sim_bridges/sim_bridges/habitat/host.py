"""Runs in habitat-sim's environment. There Y is up and an agent faces -z, so its (x, y, z) is our (x, -z, y)."""

from __future__ import annotations

import os
from typing import Any

import habitat_sim
import numpy as np

from vla_core.status import BadSetup

HFOV = 120  # degrees
STOREY = 0.5  # m above or below the start at which a walk ends: the map is of one floor


class HabitatHost:
    def __init__(self, scene: str, size: list[int], height: float, tilt: float) -> None:
        settings, agent = habitat_sim.SimulatorConfiguration(), habitat_sim.agent.AgentConfiguration()
        settings.scene_id, agent.sensor_specifications = scene, []
        for name in ("COLOR", "DEPTH"):
            sensor = habitat_sim.CameraSensorSpec()
            sensor.uuid, sensor.sensor_type = name, getattr(habitat_sim.SensorType, name)
            sensor.resolution, sensor.hfov = size, HFOV
            sensor.position, sensor.orientation = [0.0, height, 0.0], [-tilt, 0.0, 0.0]
            agent.sensor_specifications.append(sensor)
        self._simulator = simulator = habitat_sim.Simulator(habitat_sim.Configuration(settings, [agent]))
        self._paths, self._agent = simulator.pathfinder, simulator.initialize_agent(0)
        navmesh = os.path.splitext(scene)[0] + ".navmesh"
        if not (os.path.exists(navmesh) and self._paths.load_nav_mesh(navmesh)):
            rules = habitat_sim.NavMeshSettings()
            rules.set_defaults()
            rules.agent_height = height
            if not simulator.recompute_navmesh(self._paths, rules):
                raise BadSetup(f"{scene} has no navmesh, and none could be computed.")

    def enter(self, start: list[float], goal: list[float]) -> tuple[list[float], float]:
        """Without a start, it is a point that the scene's first random draw gives."""
        self._paths.seed(0)
        *position, heading = start or [*self._paths.get_random_navigable_point(), 0.0]
        self._place(np.array(position, np.float32), heading + np.pi / 2)
        self._level, self._goal = position[1], goal
        self._shortest = self._path_to(goal).geodesic_distance if goal else np.inf
        low, high = map(np.array, self._paths.get_bounds())
        return self._stand(), float(abs((high - low)[0] * (high - low)[2]))

    def walk(self, goal: list[float], most: float) -> tuple[list[float], float]:
        wanted = np.array([goal[0], self._position[1], -goal[1]], np.float32)
        corners = self._path_to(self._paths.snap_point(wanted)).points or [self._paths.try_step(self._position, wanted)]
        position, walked = self._position, 0.0
        for corner in map(np.array, corners):
            length = float(np.linalg.norm(corner - position))
            if abs(corner[1] - self._level) > STOREY or walked >= most:
                break
            stride = min(length, most - walked)
            position, walked = position + (corner - position) * stride / max(length, 1e-9), walked + stride
        self._place(position.astype(np.float32), goal[2])
        return self._stand(), walked

    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        seen = self._simulator.get_sensor_observations()
        return np.ascontiguousarray(seen["COLOR"][..., :3]), np.ascontiguousarray(seen["DEPTH"], np.float32)

    def scores(self) -> dict[str, float]:
        left = self._path_to(self._goal).geodesic_distance if self._goal else np.inf
        lengths = {"goal_distance": left, "shortest_path": self._shortest}
        return {name: float(length) for name, length in lengths.items() if np.isfinite(length)}

    def _place(self, position: np.ndarray, yaw: float) -> None:
        state, half = habitat_sim.AgentState(), (yaw - np.pi / 2) / 2
        state.position, state.rotation = position, [0.0, np.sin(half), 0.0, np.cos(half)]
        self._agent.set_state(state, reset_sensors=False)
        self._position, self._yaw = position, yaw

    def _stand(self) -> list[float]:
        return [float(self._position[0]), float(-self._position[2]), float(self._yaw)]

    def _path_to(self, end: Any) -> Any:
        path = habitat_sim.ShortestPath()
        path.requested_start, path.requested_end = self._position, np.array(end, np.float32)
        self._paths.find_path(path)
        return path
