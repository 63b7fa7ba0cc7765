"""ManiSkill 3's environments, on SAPIEN 3 and its CPU physics."""

from typing import Any

import gymnasium
import mani_skill.envs  # noqa: F401 (registers them)
import numpy as np
import torch
from mani_skill.utils import assets
from mani_skill.utils.registration import REGISTERED_ENVS

from sim_bridges.simpler.hosts.host import SapienHost, box_corners, pose_matrix, transform_points
from vla_core.status import BadSetup

NON_OBJECT_PREFIXES = ("arena", "ground", "table", "goal_site", "dummy")
CUBE_NAMES = {"cubeA": "red_cube", "cubeB": "green_cube"}


class ManiskillHost(SapienHost):
    """Hosts one ManiSkill environment: a port of a SimplerEnv Bridge task, or the cube-stacking task."""

    def __init__(self, build: dict[str, Any], stand_in: bool) -> None:
        super().__init__()
        torch.set_num_threads(1)
        downloads = REGISTERED_ENVS[build["id"]].asset_download_ids
        self._is_bridge_task = bool(downloads)
        for name in [*downloads, "widowx250s"] if downloads else ():
            if not assets.is_data_source_downloaded(name):  # ManiSkill would stop to ask
                raise BadSetup(
                    f"{build['id']} needs a download: $VLA_MANISKILL_PYTHON -m mani_skill.utils.download_asset {name}"
                )
        options = {"obs_mode": "rgb+segmentation", "sim_backend": "physx_cpu"}
        if not torch.cuda.is_available():
            options["render_backend"] = "cpu"
        self._env = gymnasium.make(**build, **options).unwrapped
        self._env.get_obs = lambda *_, **__: {}  # or it would render at every step

    def reset_environment(self, base: list[float], objects: Any, seed: int | None) -> None:
        env = self._env
        # A scene that has been used keeps contacts and warm starts, which would change the next episode.
        options: dict[str, Any] = {"reconfigure": True}
        if self._is_bridge_task:
            options["episode_id"] = objects
        env.reset(seed=seed or 0, options=options)
        self._arm = env.agent.controller.controllers["arm"]
        self._sensor_name = "3rd_view_camera" if self._is_bridge_task else "base_camera"
        self.robot = env.agent.robot._objs[0]
        self.tool = self._arm.ee_link._objs[0]
        self.camera = env._sensors[self._sensor_name].camera._render_cameras[0]
        shown = ((name, actor) for name, actor in env.scene.actors.items() if not name.startswith(NON_OBJECT_PREFIXES))
        self.bodies = [(CUBE_NAMES.get(name, name), actor._bodies[0], None) for name, actor in shown]

    def step_environment(self, action: np.ndarray, concludes: bool) -> bool:
        *_, info = self._env.step(action.astype(np.float32))
        return bool(info["success"])

    def render(self, depth: bool) -> tuple[np.ndarray, np.ndarray | None]:
        rgb = self._env._get_obs_sensor_data()[self._sensor_name]["rgb"][0].cpu().numpy()
        if not depth:
            return rgb, None
        sensor = self._env._sensors[self._sensor_name]
        millimetres = sensor.get_obs(rgb=False, position=False, segmentation=False)["depth"]
        return rgb, millimetres[0, ..., 0].cpu().numpy().astype(np.float32) / 1000

    def camera_pose(self) -> np.ndarray:
        self._env.scene.update_render()
        return super().camera_pose()

    def instruction(self) -> str:
        return str(self._env.get_language_instruction()[0]) if self._is_bridge_task else ""

    def target(self) -> np.ndarray | None:
        return pose_matrix(self._arm._target_pose.sp) if self._arm.config.use_target else None

    def movable(self, body: Any) -> bool:
        return not getattr(body, "kinematic", True)

    def convex_pieces(self, body: Any) -> list[np.ndarray]:
        vertices = []
        for shape in body.collision_shapes:
            points = box_corners(shape.half_size) if hasattr(shape, "half_size") else shape.vertices * shape.scale
            vertices.append(transform_points(points, shape.local_pose))
        return vertices
