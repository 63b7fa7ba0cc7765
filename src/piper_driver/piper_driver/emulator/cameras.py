"""The emulated camera rig: the desk's two cameras, standing in for those of a cell."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.messages import frame_of_messages
from piper_driver.cameras.raw_frames import RawFrame
from piper_driver.cameras.rig import specs_of
from piper_driver.cameras.stream_info import StreamInfo
from piper_driver.emulator.board import BOARD_ON_TABLE, held_board, with_board
from piper_driver.emulator.camera_faults import camera_messages
from piper_driver.emulator.conditions import CALIBRATION_BOARD
from piper_driver.emulator.server import EmulatorClient
from vla_core import plugins
from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.status import BadSetup, Fault
from vla_core.suite import EpisodeSetup
from vla_description import desk, piper
from vla_description.parts import CameraMount

# Standard deviations of the calibration's error, along and about each axis
MOUNT_POSITION_ERROR_M = {"main": 0.002, "wrist": 0.001}
MOUNT_ROTATION_ERROR_RAD = np.radians(0.2)
MAX_STATED_POSE_ERROR_M = 0.05


def desk_cameras(main: CameraMount = desk.MAIN_CAMERA) -> dict[str, CellCamera]:
    """The desk's cameras as a cell would list them, with their true poses."""
    poses = {main: main.pose, piper.WRIST_CAMERA: piper.TOOL.inverse() @ piper.WRIST_CAMERA.pose}
    return {
        mount.name: CellCamera(
            topic=f"/{mount.name}/image_raw",
            depth_topic=f"/{mount.name}/depth",
            on_hand=mount is piper.WRIST_CAMERA,
            fovy_deg=mount.fovy_deg,
            pose=(*pose.xyz, *pose.xyzw),
        )
        for mount, pose in poses.items()
    }


class EmulatedRig:
    """Renders a copy of the emulator's world, so that no frame delays the bus. Its frames are decoded as real ones are.

    Each of the cell's cameras gets the view of the desk's fixed camera, or of the one on its hand. With no cameras
    in the cell they are the desk's own, whose stated poses are slightly wrong.
    """

    def __init__(self, channel: str, suite: str, cameras: Mapping[str, CellCamera]) -> None:
        self._emulator = EmulatorClient(channel)
        self._renderer = ThreadPoolExecutor(1)  # an OpenGL context belongs to one thread
        self.desk = plugins.load("robot", "desk")(noisy_depth=True)
        self.desk.reset(EpisodeSetup(suite))
        self._lenses = {lens.name: lens for lens in self.desk.spec.cameras}
        self._desk_cameras = desk_cameras(self.desk.desk_scene.desk.camera)
        self._cameras = cameras or self._desk_cameras
        self._mounts = {name: camera.mount for name, camera in self._cameras.items()}
        self.specs = specs_of(self._cameras)
        try:
            for name in self._cameras:
                self.frame(name, depth=True)  # OpenGL starts now, and not in mid-motion
        except Fault as fault:
            self.close()
            raise BadSetup(str(fault)) from None

    def require_own_poses(self) -> None:
        for name, camera in self._cameras.items():
            error_m = np.linalg.norm(camera.mount.position - self._desk_cameras[_stand_in(camera)].mount.position)
            if camera.pose and error_m > MAX_STATED_POSE_ERROR_M:
                raise BadSetup(
                    f"The cell puts the camera '{name}' {100 * error_m:.0f} cm from where the emulator has it. "
                    "Run `vla calibrate` on the emulator, or leave `cameras` out of the cell."
                )

    def reset(self, setup: EpisodeSetup) -> None:
        """Draws the cameras' depth defects, and the errors of the desk's own cameras' poses."""
        self._renderer.submit(self.desk.reset, setup).result()
        if self._cameras is not self._desk_cameras:
            return
        random = np.random.default_rng([setup.seed, setup.episode, 1])
        for name, camera in self._cameras.items():
            rotation = Rotation.from_rotvec(random.normal(0, MOUNT_ROTATION_ERROR_RAD, 3)).as_matrix()
            self._mounts[name] = camera.mount @ Pose.of(random.normal(0, MOUNT_POSITION_ERROR_M[name], 3), rotation)

    def mount(self, camera: str) -> tuple[Pose, bool]:
        return self._mounts[camera], self._cameras[camera].on_hand

    def frame(self, camera: str, depth: bool) -> Frame:
        return self._raw_frame(camera, depth).rectified(self._cameras[camera].spec(camera), depth)

    def stream_info(self, camera: str) -> StreamInfo:
        return StreamInfo.of(self._raw_frame(camera, depth=True), self._cameras[camera].spec(camera))

    def stale_reason(self) -> str:
        return ""

    def close(self) -> None:
        self._renderer.submit(self.desk.close).result()
        self._renderer.shutdown()
        self._emulator.close()

    def _raw_frame(self, name: str, depth: bool) -> RawFrame:
        camera = self._cameras[name]
        stand_in = _stand_in(camera)
        frame, conditions = self._renderer.submit(self._render, stand_in, depth and camera.has_depth).result()
        try:
            return frame_of_messages(camera, *camera_messages(frame, self._lenses[stand_in], camera, conditions))
        except Fault as fault:
            raise Fault(f"The camera '{name}' cannot be used: {fault}.") from None

    def _render(self, name: str, depth: bool) -> tuple[Frame, list[str]]:
        world = self._emulator.ask()
        data = self.desk.data
        data.qpos = world["qpos"]
        data.mocap_pos = world["mocap"]
        mujoco.mj_kinematics(self.desk.model, data)
        mujoco.mj_camlight(self.desk.model, data)
        has_board = CALIBRATION_BOARD in world["conditions"]
        frame: Frame = self.desk.frame(name, depth or has_board)
        if has_board:
            frame = with_board(frame, self._lenses[name], self.desk.camera_pose(name).inverse() @ self._board_pose())
        return replace(frame, depth=frame.depth if depth else None, captured_at=world["at"]), world["conditions"]

    def _board_pose(self) -> Pose:
        if any(camera.on_hand for camera in self._cameras.values()):
            return BOARD_ON_TABLE
        tool: Pose = self.desk.state().tool_pose
        return tool @ held_board(self._desk_cameras["main"].mount)


def _stand_in(camera: CellCamera) -> str:
    return "wrist" if camera.on_hand else "main"
