"""SimplerEnv's own environments, on SAPIEN 2."""

from typing import Any

import gymnasium
import mani_skill2_real2sim.envs  # noqa: F401 (registers them)
import numpy as np
import sapien.core as sapien
from mani_skill2_real2sim import ASSET_DIR
from transforms3d.euler import euler2quat

from sim_bridges.simpler.hosts.host import SapienHost, box_corners, pose_matrix, transform_points
from sim_bridges.simpler.hosts.meshes import install_mesh_checks, is_present

BUILD_SEED = 2022  # with which an environment resets itself when it is made
HIDDEN_ACTOR_PREFIXES = ("arena", "ground", "goal_site", "dummy")  # the last is a task's invisible target


class InstallationProbe:
    """The worker's side of the installation check."""

    def render_test_frame(self) -> None:
        engine = sapien.Engine()
        engine.set_renderer(sapien.SapienRenderer(offscreen_only=True))
        self._scene = engine.create_scene()
        self._scene.add_ground(0)  # an empty scene crashes it
        camera = self._scene.add_camera("test", 8, 8, 1.0, 0.1, 1.0)
        self._scene.update_render()
        camera.take_picture()
        camera.get_float_texture("Color")

    def missing_meshes(self, stages: list[str]) -> list[str]:
        files = [ASSET_DIR / "hab2_bench_assets" / "stages" / f"{name}.glb" for name in stages]
        missing = [file.name for file in files if not is_present(file)]
        for model in sorted((ASSET_DIR / "custom" / "models").glob("*")):
            visuals = (model / f"textured.{suffix}" for suffix in ("obj", "dae", "glb"))
            if (model / "collision.obj").exists() and not any(map(is_present, visuals)):
                missing.append(f"{model.name}/textured.*")
        return missing


class SimplerHost(SapienHost):
    """Hosts one SimplerEnv environment."""

    def __init__(self, build: dict[str, Any], stand_in: bool) -> None:
        super().__init__()
        install_mesh_checks(stand_in)
        if "rgb_overlay_path" in build:
            build["rgb_overlay_path"] = str(ASSET_DIR / build["rgb_overlay_path"])
        options = {"camera_cfgs": {"add_segmentation": True}, "renderer_kwargs": {"offscreen_only": True}}
        self._env = gymnasium.make(**build, **options, obs_mode="none").unwrapped
        self._used = False

    def reset_environment(self, base: list[float], objects: Any, seed: int | None) -> None:
        env = self._env
        if self._used:  # as a new one starts: SimplerEnv's loop makes one for each episode
            env.reset(seed=BUILD_SEED, options={"reconfigure": True})
        self._used = True
        x, y, yaw = base
        facing = (sapien.Pose(q=euler2quat(0, 0, yaw)) * sapien.Pose(q=[0, 0, 0, 1])).q
        layout = {"episode_id": objects} if isinstance(objects, int) else {"init_xy": np.array(objects)}
        robot = {"init_xy": np.array([x, y]), "init_rot_quat": facing}
        env.reset(seed=seed, options={"robot_init_options": robot, "obj_init_options": layout})
        self._camera_name = next(iter(env._agent_camera_cfgs))
        self.robot = env.agent.robot
        self.tool = env.tcp
        self.camera = env._cameras[self._camera_name].camera
        self.bodies = [
            (actor.name, actor, None) for actor in env.get_actors() if not actor.name.startswith(HIDDEN_ACTOR_PREFIXES)
        ]
        for articulation in env.get_articulations():
            if articulation is not self.robot:
                joints = {joint.get_child_link().name: joint for joint in articulation.get_active_joints()}
                self.bodies += [
                    (f"{articulation.name}/{link.name}", link, joints.get(link.name))
                    for link in articulation.get_links()
                ]

    def step_environment(self, action: np.ndarray, concludes: bool) -> bool:
        if concludes and not self._env.is_final_subtask():
            self._env.advance_to_next_subtask()
        _, _, done, *_ = self._env.step(action)
        return bool(done)

    def render(self, depth: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """By SimplerEnv's own code, which lays the photograph behind, but for the one camera that policies see."""
        env = self._env
        cameras = env._cameras
        camera = cameras[self._camera_name]
        textures = ["Color"]
        if env.rgb_overlay_img is not None:
            textures.append("Segmentation")
        if depth:
            textures.append("Position")
        camera.texture_names = textures
        env._obs_mode = "image"
        env._cameras = {self._camera_name: camera}
        try:
            images = env.get_obs()["image"][self._camera_name]
        finally:
            env._obs_mode = "none"
            env._cameras = cameras
        rgb = np.clip(images["Color"][..., :3] * 255, 0, 255).astype(np.uint8)
        return rgb, np.maximum(-images["Position"][..., 2], 0) if depth else None

    def camera_pose(self) -> np.ndarray:
        self._env.update_render()
        return super().camera_pose()

    def instruction(self) -> str:
        return str(self._env.get_language_instruction())

    def target(self) -> np.ndarray | None:
        arm = self._env.agent.controller.controllers["arm"]
        return pose_matrix(arm._target_pose) if arm.config.use_target else None

    def movable(self, body: Any) -> bool:
        return bool(body.type == "dynamic" and body is not getattr(self._env, "sink", None))

    def convex_pieces(self, body: Any) -> list[np.ndarray]:
        vertices = []
        for shape in body.get_collision_shapes():
            form = shape.geometry
            points = box_corners(form.half_lengths) if shape.type == "box" else np.array(form.vertices) * form.scale
            vertices.append(transform_points(points, shape.get_local_pose()))
        return vertices
