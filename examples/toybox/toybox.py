"""A simulator without dynamics, in which a Piper lifts a ball, and a policy that does so from the camera."""

import numpy as np

from vla_core.geometry import Array, Pose
from vla_core.robot import Frame, Robot, RobotState
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.spec import CameraSpec
from vla_core.suite import EpisodeSetup, Suite
from vla_description import piper

RADIUS, OPEN = 0.02, 0.1  # m, of the ball and between the fingers
CAMERA = CameraSpec("main", 128, 128, fovy_deg=40, rate_hz=10)
EYE = Pose((0.3, -0.4, 0.4), (-0.92388, 0, 0, 0.38268))  # looks down at 45 degrees
RAYS = CAMERA.rays @ EYE.rotation.T
SUITE = Suite("toybox", robot="toybox", instructions=("Lift the ball.",), max_steps=120, episodes=10, seed=0)


class Toybox(Robot):
    spec = piper.spec("toybox", (CAMERA,))

    def reset(self, setup: EpisodeSetup) -> None:
        random = np.random.default_rng([setup.seed, setup.episode])
        self.ball: Array = random.uniform((0.2, -0.1, RADIUS), (0.35, 0.1, RADIUS))
        self.action: Array = np.array([*piper.HOME, OPEN])

    def apply(self, action: Array) -> None:
        held = np.linalg.norm(self.state().tool_pose.position - self.ball) < RADIUS and action[-1] < 2 * RADIUS
        self.action = action
        self.ball = self.state().tool_pose.position if held else np.append(self.ball[:2], RADIUS)

    def state(self) -> RobotState:
        joints, width = self.action[:-1], self.action[-1]
        tool = Pose.from_matrix(self.spec.chain.forward(joints))
        return RobotState(np.append(joints, (width / 2, -width / 2)), np.zeros(8), tool, width)

    def frame(self, camera: str, depth: bool = False) -> Frame:
        """The ball is drawn as a disc that faces the camera, over a grey floor."""
        centre = EYE.local(self.ball)
        on_ball = np.linalg.norm(CAMERA.rays * centre[2] - centre, axis=-1) < RADIUS
        rgb = np.where(on_ball[..., None], (220, 40, 40), (128, 128, 128)).astype(np.uint8)
        distances = np.where(on_ball, centre[2] - RADIUS, -EYE.xyz[2] / RAYS[..., 2]).astype(np.float32)
        return Frame(rgb, distances if depth else None)

    def camera_pose(self, camera: str) -> Pose:
        return EYE

    def scene(self) -> Scene:
        sphere = Shape("sphere", Pose(), (RADIUS, RADIUS, RADIUS))
        return Scene((SceneObject("ball", "red ball", movable=True, pose=Pose.of(self.ball), shapes=(sphere,)),))

    def succeeded(self) -> bool:
        return bool(self.ball[2] > 3 * RADIUS)


class Lifter:
    profile = """
        robots: toybox
        cameras: {main: {key: image}}
        state: {key: tool, parts: [tool_position, tool_rotation_vector, gripper]}
        actions: {mode: tool_pose, rate: 1, gripper: {open: 1, closed: 0}}
    """

    def infer(self, observation: dict) -> list:
        """A row a second: the tool's position, its rotation vector, and the gripper."""
        ray = RAYS[observation["image"][..., 0] > 200].mean(axis=0)
        x, y, _ = EYE.position + ray * (RADIUS - EYE.xyz[2]) / ray[2]
        moves = [[x, y, z, 0, np.pi, 0, gripper] for z, gripper in ((RADIUS, 1), (RADIUS, 0), (0.1, 0))]
        return [observation["tool"], *moves]
