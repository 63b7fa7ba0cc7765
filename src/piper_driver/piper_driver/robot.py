"""The real Piper as a Robot: a client of the CAN sender's process, with the cell's cameras."""

import select
import time
from dataclasses import replace
from threading import Lock
from typing import Any

import numpy as np

from piper_driver import sockets
from piper_driver.cameras.rig import CameraRig, CellRig
from piper_driver.cell import CellConfig, CellLimits
from piper_driver.tool_offset import with_tool_offset
from vla_core.geometry import Array, Bounds, Pose
from vla_core.ipc.serialization import pack, unpack
from vla_core.robot import Frame, Latch, Robot, RobotState
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_core.status import BadSetup, Fault
from vla_core.suite import EpisodeSetup
from vla_description import piper
from vla_description.urdf import piper_urdf
from vla_ros.convert import optical_frame
from vla_ros.runtime.domain import user_domain

BASE_LINK = "base_link"
HAND_LINK = "gripper_base"
SENDER_START_TIMEOUT_S = 60.0
MAX_REPORT_AGE_S = 0.05
REPORT_TIMEOUT_S = 5.0  # the sender does not report while it switches the motors on
GRIPPER_TRAVEL_TIME_S = 0.8


class PiperRobot(Robot):
    """Sends actions to the CAN sender as targets, and reads the arm's state from its reports."""

    name = "piper"
    has_threadsafe_cameras = True

    def __init__(
        self,
        link: str = sockets.DEFAULT_LINK,
        cell: dict[str, Any] | str = "",
        domain: int | None = None,
        rig: CameraRig | None = None,
    ) -> None:
        """`link` names the CAN sender's socket. `domain` is the ROS domain of cameras that are topics.

        `cell` is a cell's file or its keys, and gives the cameras. The limits and the tool offset are the driver's.
        """
        config = (
            CellConfig.read(cell) if isinstance(cell, str) else CellConfig.parse(cell, "The parameter options.cell")
        )
        self._rig = rig or CellRig(config.cameras, user_domain() if domain is None else domain)
        try:
            self._sender = sockets.connect(link, SENDER_START_TIMEOUT_S)
            select.select([self._sender], [], [], REPORT_TIMEOUT_S)
            arm_info = unpack(self._sender.recv(sockets.MAX_PACKET_BYTES))
            self.is_passive: bool = arm_info["passive"]  # the driver only reads the arm's state
            self.spec = _spec(self.name, arm_info, self._rig)
        except (OSError, ValueError):
            self._rig.close()
            raise Fault("The driver does not answer, or has another commander.") from None
        if _has_own_limits(config) and not _has_own_limits(CellConfig.model_validate(arm_info["cell"])):
            self.close()
            raise BadSetup("The driver has the default limits, not the cell's. Start it with the parameter `cell` too.")
        self.urdf = self._describe()
        self._report: dict[str, Any] = {"at": -np.inf}
        self._report_lock = Lock()  # a camera's pose is asked for from other threads
        self._epoch = self._fresh_report()["epoch"]
        self._grip_effort = 0.0
        self._command: dict[str, Any] = {}  # the last target, with its epoch

    def reset(self, setup: EpisodeSetup) -> None:
        """A real scene is as it is, and the arm moves only when it is asked to."""

    def apply(self, action: Array) -> None:
        if reason := self._rig.stale_reason():
            self.latch(reason)
        self._command = {"target": action.tolist(), "epoch": self._epoch, "grip_effort": self._grip_effort}
        self.keep_alive()

    def limit_grip(self, effort: float) -> None:
        self._grip_effort = effort

    def keep_alive(self) -> None:
        """The driver takes a target that comes twice as the end of a motion, and drops one from before a `resume`."""
        if self._command:
            self._send(self._command | {"at": time.monotonic()})

    def latch(self, cause: str) -> None:
        self._send({"latch": cause})

    def latched(self) -> Latch:
        report = self._fresh_report()
        self._epoch = report["epoch"]
        return Latch(report["cause"], report["epoch"], report["grip"], report.get("leader_action"))

    def state(self) -> RobotState:
        report = self._fresh_report()
        joints = report["joints"]
        width = min(max(report["width"], 0.0), self.spec.gripper.max_width)
        tool = Pose.from_matrix(self.spec.chain.forward(joints))
        positions = np.append(joints, (width / 2, -width / 2))
        velocities = np.append(report["velocities"], (0, 0))
        efforts = np.append(report["efforts"], (report["grip_effort"], 0))  # one motor drives both fingers
        return RobotState(positions, velocities, tool, width, joint_efforts=efforts, measured_at=report["measured_at"])

    def frame(self, camera: str, depth: bool = False) -> Frame:
        return self._rig.frame(camera, depth)

    def camera_pose(self, camera: str) -> Pose:
        mount, on_hand = self._rig.mount(camera)
        if not on_hand:
            return mount
        return Pose.from_matrix(piper.CHAIN.forward(self._fresh_report()["joints"])) @ mount  # with no tool offset

    def scene(self) -> Scene:
        return Scene(())

    def succeeded(self) -> bool:
        raise Fault("Nothing but a verifier can judge a real arm's mission.")

    def close(self) -> None:
        self._sender.close()
        self._rig.close()

    def _describe(self) -> str:
        """The URDF with the limits in force, the tool, and each camera whose pose is known."""
        frames = [(HAND_LINK, "tool", self.spec.chain.tool)]
        for camera in self.spec.cameras:
            mount, on_hand = self._rig.mount(camera.name)
            if mount != Pose():
                parent, pose = (HAND_LINK, piper.TOOL @ mount) if on_hand else (BASE_LINK, mount)
                frames.append((parent, optical_frame(camera.name), pose))
        return piper_urdf(chain=self.spec.chain, frames=frames)

    def _send(self, message: dict[str, Any]) -> None:
        sockets.send_or_drop(self._sender, pack(message))

    def _fresh_report(self) -> dict[str, Any]:
        with self._report_lock:
            return self._await_fresh_report()

    def _await_fresh_report(self) -> dict[str, Any]:
        while True:
            try:
                if packets := list(sockets.receive_pending(self._sender)):
                    self._report = unpack(packets[-1])
            except ConnectionError:
                raise Fault("The driver has ended. The arm holds its last target.") from None
            if time.monotonic() - self._report["at"] < MAX_REPORT_AGE_S:
                return self._report
            if not select.select([self._sender], [], [], REPORT_TIMEOUT_S)[0]:
                raise Fault(f"The driver has been silent for {REPORT_TIMEOUT_S:g} s. The arm holds its last target.")


def _has_own_limits(cell: CellConfig) -> bool:
    return cell.limits != CellLimits() or any(cell.tool_offset)


def _spec(name: str, arm_info: dict[str, Any], rig: CameraRig) -> RobotSpec:
    cell = CellConfig.model_validate(arm_info["cell"])
    limits = cell.limits
    ranges = np.column_stack([arm_info["lower"], arm_info["upper"], arm_info["speeds"]]).tolist()
    joints = tuple(
        replace(joint, lower=lower, upper=upper, max_velocity=speed)
        for joint, (lower, upper, speed) in zip(piper.CHAIN.joints, ranges, strict=True)
    )
    gripper = replace(piper.GRIPPER, max_width=arm_info["stroke"], travel_time=GRIPPER_TRAVEL_TIME_S)
    spec = piper.spec(name, rig.specs, replace(piper.CHAIN, joints=joints), gripper)
    return replace(
        with_tool_offset(spec, cell.tool_offset),
        workspace=Bounds(*limits.workspace),
        tool_speed=limits.tool_speed,
        table=limits.table,
        joint_acceleration=limits.joint_acceleration,
    )
