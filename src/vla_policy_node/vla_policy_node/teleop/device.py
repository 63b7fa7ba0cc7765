"""A LeRobot teleoperator: a leader arm, or a gamepad and the like, which give deltas."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import field_validator

from vla_core.cancellation import Cancellation
from vla_core.config.config_schema import ConfigSection
from vla_core.config.files import read_yaml
from vla_core.ipc.workers import LOADING, WorkerProcess
from vla_core.status import BadSetup, Fault
from vla_policy_node.profiles.profile import MAX_BYTES, AnyCase, GripperProfile
from vla_policy_node.teleop.controller import SPEED, TeleopCommand

PATIENCE = 0.5  # s for one reading
GRIPPER_COMMANDS = {0: 0.0, 2: 1.0}  # beside deltas; 1 leaves it as it is


class DeviceFile(ConfigSection):
    teleoperator: dict[str, Any]  # LeRobot's own settings, with its `type`
    angles: Annotated[Literal["radians", "degrees"], AnyCase] = "degrees"
    gripper: GripperProfile = GripperProfile(open=100, closed=0)

    @field_validator("gripper")
    @classmethod
    def _is_a_plain_range(cls, gripper: GripperProfile) -> GripperProfile:
        if gripper != GripperProfile(open=gripper.open, closed=gripper.closed):
            raise ValueError("a teleoperator's gripper takes only `open` and `closed`")
        return gripper

    @classmethod
    def read(cls, name: str) -> "DeviceFile":
        return cls.parse(read_yaml(Path(name).expanduser(), MAX_BYTES), name)

    def wish(self, reading: dict[str, float], seconds: float) -> TeleopCommand:
        if not np.isfinite(list(reading.values())).all():
            raise Fault("The teleoperator gives values that are not finite.")
        if "delta_x" in reading:
            direction = np.clip([reading.get(f"delta_{axis}", 0.0) for axis in "xyz"], -1, 1)
            opening = GRIPPER_COMMANDS.get(round(reading.get("gripper", 1)))
            return TeleopCommand(np.append(direction * SPEED * seconds, np.zeros(3)), opening=opening)
        joints = np.array([value for key, value in reading.items() if key.endswith(".pos") and key != "gripper.pos"])
        if not len(joints):
            raise BadSetup(f"The teleoperator gives neither joint positions nor deltas, but {', '.join(reading)}.")
        span, grip = self.gripper.open - self.gripper.closed, reading.get("gripper.pos")
        opening = None if grip is None else (grip - self.gripper.closed) / span
        return TeleopCommand(joints=np.radians(joints) if self.angles == "degrees" else joints, opening=opening)


class Device:
    def __init__(self, file: DeviceFile, python: str) -> None:
        self._file = file
        self._worker = WorkerProcess(
            python, "vla_policy_node.teleop.lerobot_device:Reader", {"settings": file.teleoperator}
        )

    def connect(self, canceled: Cancellation) -> None:
        self._worker.call("read", {}, LOADING, canceled)

    def wish(self, seconds: float, canceled: Cancellation) -> TeleopCommand:
        return self._file.wish(self._worker.call("read", {}, PATIENCE, canceled), seconds)

    def close(self) -> None:
        self._worker.close()
