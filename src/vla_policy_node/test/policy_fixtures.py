"""Profiles and observations for the tests."""

from pathlib import Path

import numpy as np

from vla_core.geometry import Pose
from vla_core.robot import RobotState
from vla_core.spec import CameraSpec
from vla_description import piper
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.stages.canonical import to_canonical

PROFILES = Path(__file__).resolve().parents[3] / "config" / "policies"
SPEC = piper.spec("desk", tuple(CameraSpec(name, 64, 48, 50, 30) for name in ("main", "wrist")))


def profile(actions=(), **changes):
    values = {
        "robots": "desk",
        "cameras": {name: {"key": f"observation.images.{name}"} for name in ("main", "wrist")},
        "state": {"key": "observation.state", "parts": ["joints", "gripper_width"]},
        "actions": {"mode": "joint_position", "rate": 30, "gripper": {"open": 0.1, "closed": 0}, **dict(actions)},
    }
    return Profile.parse(values | changes, "test")


def observation(seed=0, spec=SPEC, instruction="Put the can in the bin."):
    random = np.random.default_rng(seed)
    joints = piper.HOME + random.normal(0, 0.05, 6)
    state = RobotState(
        np.append(joints, (0.04, -0.04)), np.zeros(8), Pose.from_matrix(spec.chain.forward(joints)), 0.08
    )
    images = {camera.name: random.integers(256, size=(48, 64, 3), dtype=np.uint8) for camera in spec.cameras}
    return to_canonical(spec, state, images, instruction)
