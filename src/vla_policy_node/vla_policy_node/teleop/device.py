"""Teleoperation devices from LeRobot: a leader arm, which gives joint angles, or a gamepad, which gives deltas."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import field_validator

from vla_core.cancellation import Cancellation
from vla_core.config.config_schema import ConfigSection
from vla_core.config.files import read_yaml
from vla_core.ipc.workers import WORKER_LOAD_TIMEOUT_S, WorkerProcess
from vla_core.status import BadSetup, Fault
from vla_policy_node.profiles.profile import MAX_PROFILE_BYTES, AnyCase, GripperProfile
from vla_policy_node.teleop.controller import JOG_SPEED_M_S, TeleopCommand

DEVICE_READ_TIMEOUT_S = 0.5
OPENING_OF_BUTTON = {0: 0.0, 2: 1.0}  # a gamepad's values of `gripper`; 1 leaves it as it is


class TeleopDeviceFile(ConfigSection):
    """The file that `--teleop` names: which teleoperator it is, and the units of its readings."""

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
    def read(cls, name: str) -> "TeleopDeviceFile":
        return cls.parse(read_yaml(Path(name).expanduser(), MAX_PROFILE_BYTES), name)

    def to_command(self, reading: dict[str, float], seconds: float) -> TeleopCommand:
        """`seconds` is the time until the next reading."""
        if not np.isfinite(list(reading.values())).all():
            raise Fault("The teleoperator gives values that are not finite.")
        return _gamepad_command(reading, seconds) if "delta_x" in reading else self._leader_command(reading)

    def _leader_command(self, reading: dict[str, float]) -> TeleopCommand:
        joints = np.array([value for key, value in reading.items() if key.endswith(".pos") and key != "gripper.pos"])
        if not len(joints):
            raise BadSetup(f"The teleoperator gives neither joint positions nor deltas, but {', '.join(reading)}.")
        opening = None
        if "gripper.pos" in reading:
            opening = (reading["gripper.pos"] - self.gripper.closed) / (self.gripper.open - self.gripper.closed)
        return TeleopCommand(joints=np.radians(joints) if self.angles == "degrees" else joints, opening=opening)


def _gamepad_command(reading: dict[str, float], seconds: float) -> TeleopCommand:
    direction = np.clip([reading.get(f"delta_{axis}", 0.0) for axis in "xyz"], -1, 1)
    opening = OPENING_OF_BUTTON.get(round(reading.get("gripper", 1)))
    return TeleopCommand(np.append(direction * JOG_SPEED_M_S * seconds, np.zeros(3)), opening=opening)


class TeleopDevice:
    """A LeRobot teleoperator, read through a worker in the `lerobot` environment."""

    def __init__(self, file: TeleopDeviceFile, python: str) -> None:
        self._file = file
        self._worker = WorkerProcess(
            python, "vla_policy_node.teleop.lerobot_device:TeleoperatorReader", {"settings": file.teleoperator}
        )

    def connect(self, canceled: Cancellation) -> None:
        self._worker.call("read", {}, WORKER_LOAD_TIMEOUT_S, canceled)

    def read_command(self, seconds: float, canceled: Cancellation) -> TeleopCommand:
        reading = self._worker.call("read", {}, DEVICE_READ_TIMEOUT_S, canceled)
        return self._file.to_command(reading, seconds)

    def close(self) -> None:
        self._worker.close()
