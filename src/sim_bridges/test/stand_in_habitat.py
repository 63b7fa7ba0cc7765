"""What the worker uses of habitat_sim, on an empty floor 10 m square. A frame's first pixels tell the camera."""

from types import SimpleNamespace

import numpy as np

AgentState = CameraSensorSpec = ShortestPath = SimulatorConfiguration = SimpleNamespace
SensorType = SimpleNamespace(COLOR=1, DEPTH=2)
agent = SimpleNamespace(AgentConfiguration=SimpleNamespace)


class NavMeshSettings:
    def set_defaults(self):
        pass


class Configuration:
    def __init__(self, sim_cfg, agents):
        self.agents = agents


class PathFinder:
    def seed(self, seed):
        pass

    def get_bounds(self):
        return (-5, 0, -5), (5, 3, 5)

    def snap_point(self, point):
        return point if np.abs(point).max() <= 5 else np.full(3, np.nan)

    def try_step(self, start, end):
        return start

    def find_path(self, path):
        path.points = [path.requested_start, path.requested_end]
        path.geodesic_distance = np.linalg.norm(path.requested_end - path.requested_start)


class Simulator:
    def __init__(self, configuration):
        self.pathfinder = PathFinder()
        self._camera = configuration.agents[0].sensor_specifications[0]

    def initialize_agent(self, number):
        return SimpleNamespace(set_state=lambda state, reset_sensors: None)

    def recompute_navmesh(self, pathfinder, settings):
        return True

    def get_sensor_observations(self):
        depth = np.zeros(self._camera.resolution)
        depth[0, :2] = self._camera.hfov, self._camera.orientation[0]
        return {"COLOR": np.zeros((*depth.shape, 4), np.uint8), "DEPTH": depth}
