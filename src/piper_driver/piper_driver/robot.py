"""The real Piper as a Robot: a client of the CAN sender's process, with the cell's cameras."""

import select
import time
from dataclasses import replace
from typing import Any

import numpy as np

from piper_driver import sockets
from piper_driver.cameras.rig import CellRig, Rig
from piper_driver.cell import Cell, CellLimits
from vla_core.geometry import Array, Bounds, Pose
from vla_core.ipc.serialization import pack, unpack
from vla_core.robot import Frame, Latch, Robot, RobotState
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup
from vla_description import piper
from vla_description.urdf import piper_urdf

STARTING = 60.0  # s for the sender to come up
FRESH, SILENCE = 0.05, 5.0  # s that its report may be old, and that it may take, as it does to switch the motors on
GRIPPING = 0.8  # s that fingers get to close


class PiperRobot(Robot):
    name = "piper"

    def __init__(self, link: str, cell: dict[str, Any], domain: int = 0, rig: Rig | None = None) -> None:
        """`domain` is the ROS domain of cameras that are topics."""
        described = Cell.model_validate(cell)
        self._rig, self.urdf = rig or CellRig(described.cameras, domain), piper_urdf(())
        try:
            self._sender = sockets.connect(link, STARTING)
            select.select([self._sender], [], [], SILENCE)
            self.spec = _spec(self.name, unpack(self._sender.recv(sockets.LARGEST)), described.limits, self._rig)
        except (OSError, ValueError):
            self._rig.close()
            raise Fault("The driver does not answer, or has another commander.") from None
        self._report: dict[str, Any] = {"at": -np.inf}
        self._epoch = self._latest()["epoch"]

    def reset(self, setup: EpisodeSetup) -> None:
        """A real scene is as it is, and the arm moves only when it is asked to."""

    def apply(self, action: Array) -> None:
        if stale := self._rig.stale():
            self.latch(stale)
        self._tell({"target": action.tolist(), "epoch": self._epoch, "at": time.monotonic()})

    def latch(self, cause: str) -> None:
        self._tell({"latch": cause})

    def latched(self) -> Latch:
        report = self._latest()
        self._epoch = report["epoch"]
        return Latch(report["cause"], report["epoch"], report["grip"])

    def state(self) -> RobotState:
        report = self._latest()
        joints, width = report["joints"], min(max(report["width"], 0.0), self.spec.gripper.max_width)
        tool = Pose.from_matrix(self.spec.chain.forward(joints))
        return RobotState(
            np.append(joints, (width / 2, -width / 2)), np.append(report["velocities"], (0, 0)), tool, width
        )

    def frame(self, camera: str, depth: bool = False) -> Frame:
        return self._rig.frame(camera, depth)

    def camera_pose(self, camera: str) -> Pose:
        mount, on_hand = self._rig.mount(camera)
        return self.state().tool_pose @ mount if on_hand else mount

    def scene(self) -> Scene:
        return Scene(())

    def succeeded(self) -> bool:
        raise Fault("Nothing but a verifier can judge a real arm's mission.")

    def close(self) -> None:
        self._sender.close()
        self._rig.close()

    def _tell(self, message: dict[str, Any]) -> None:
        sockets.offer(self._sender, pack(message))

    def _latest(self) -> dict[str, Any]:
        while True:
            try:
                if packets := list(sockets.waiting(self._sender)):
                    self._report = unpack(packets[-1])
            except ConnectionError:
                raise Fault("The driver has ended. The arm holds its last target.") from None
            if time.monotonic() - self._report["at"] < FRESH:
                return self._report
            if not select.select([self._sender], [], [], SILENCE)[0]:
                raise Fault(f"The driver has been silent for {SILENCE:g} s. The arm holds its last target.")


def _spec(name: str, arm: dict[str, Any], limits: CellLimits, rig: Rig) -> RobotSpec:
    ranges = np.column_stack([arm["lower"], arm["upper"], arm["speeds"]]).tolist()
    joints = tuple(
        replace(joint, lower=lower, upper=upper, max_velocity=speed)
        for joint, (lower, upper, speed) in zip(piper.CHAIN.joints, ranges, strict=True)
    )
    gripper = replace(piper.GRIPPER, max_width=arm["stroke"], travel_time=GRIPPING)
    spec = piper.spec(name, rig.specs, replace(piper.CHAIN, joints=joints), gripper)
    return replace(spec, workspace=Bounds(*limits.workspace), tool_speed=limits.tool_speed, table=limits.table)
