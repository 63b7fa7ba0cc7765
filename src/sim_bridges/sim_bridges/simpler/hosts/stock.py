"""Stock SimplerEnv, as its own evaluation runs it: the baseline for the bridge's exactness and speed."""

import time
import zlib
from typing import Any

import numpy as np
from mani_skill2_real2sim import ASSET_DIR
from sapien.core import Pose
from simpler_env.utils.env.env_builder import build_maniskill2_env
from simpler_env.utils.env.observation_utils import get_image_from_maniskill2_obs_dict
from transforms3d.euler import euler2quat

from sim_bridges.simpler.hosts.meshes import install_mesh_checks


class Stock:
    """Makes a new environment for each episode, and renders every frame of every camera."""

    def __init__(self) -> None:
        install_mesh_checks(stand_in=True)

    def episode(self, build: dict[str, Any], base: list[float], objects: Any, actions: np.ndarray) -> dict[str, Any]:
        """What a policy would be shown before each action, and after the last, and whether the task is then done."""
        build = {**build, "rgb_overlay_path": str(ASSET_DIR / build["rgb_overlay_path"])}
        env = build_maniskill2_env(build.pop("id"), **build, obs_mode="rgbd", camera_cfgs={"add_segmentation": True})
        facing = (Pose(q=euler2quat(0, 0, base[2])) * Pose(q=[0, 0, 0, 1])).q
        options = {
            "robot_init_options": {"init_xy": np.array(base[:2]), "init_rot_quat": facing},
            "obj_init_options": {"episode_id": objects} if isinstance(objects, int) else {"init_xy": np.array(objects)},
        }
        observation, _ = env.reset(options=options)
        steps = [(self._summary(env, observation), False)]
        for action in actions:
            observation, _, done, *_ = env.step(action.copy())
            steps.append((self._summary(env, observation), bool(done)))
        return {"shown": [shown for shown, _ in steps], "success": steps[-1][1], "cpu": time.process_time()}

    def _summary(self, env: Any, observation: Any) -> list[Any]:
        image = np.ascontiguousarray(get_image_from_maniskill2_obs_dict(env, observation))
        return [zlib.crc32(image.data), observation["agent"]["qpos"].tolist(), env.unwrapped.get_language_instruction()]
