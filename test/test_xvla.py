"""The X-VLA profile against LeRobot's own processors for LIBERO, round a tiny network with random weights."""

import os
import pickle
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from graphs import NEVER
from scipy.spatial.transform import Rotation

from vla_bringup.share import config_path
from vla_core.geometry import Pose
from vla_core.graph import PolicyRequest
from vla_core.robot import RobotState
from vla_core.spec import ActionSpace, CameraSpec
from vla_description import piper
from vla_policy_node.backends.factory import open_model
from vla_policy_node.backends.model import Overlap
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.compatibility import require_in_distribution, require_robot
from vla_policy_node.profiles.profile_resolution import find_profile
from vla_policy_node.stages.canonical import to_canonical

PYTHON = os.environ.get("VLA_LEROBOT_PYTHON")
CONTROLLER_AXES = Rotation.from_euler("z", -90, degrees=True)


@pytest.mark.slow
@pytest.mark.skipif(not PYTHON, reason="LeRobot is not set up: `vla setup test`")
def test_xvla_gives_the_actions_that_lerobots_processors_do(tmp_path):
    random = np.random.default_rng(0)
    raw_main, raw_wrist = random.integers(256, size=(2, 64, 64, 3), dtype=np.uint8)  # upside down, as LIBERO gives them
    hand = Rotation.from_rotvec([3.0, 0.3, -0.2])
    eef = {"pos": np.array([[0.1, 0.2, 0.9]]), "mat": (hand * CONTROLLER_AXES).as_matrix()[None]}
    raw = {"pixels": {"image": raw_main, "image2": raw_wrist}, "robot_state": {"eef": eef}}
    (tmp_path / "raw.pickle").write_bytes(pickle.dumps(raw))
    subprocess.run([PYTHON, "-I", Path(__file__).with_name("xvla_reference.py"), tmp_path], check=True)

    space = ActionSpace("tool_pose", 20, (-9,) * 7, (9,) * 7, (1,) * 6, -1, 1)
    spec = piper.spec("libero", tuple(CameraSpec(name, 64, 64, 45, 20) for name in ("main", "wrist")))
    spec = replace(spec, action_space=replace(space, controller_axes=tuple(CONTROLLER_AXES.as_quat())))
    state = RobotState(np.zeros(8), np.zeros(8), Pose.of(eef["pos"][0], hand.as_matrix()), 0.08)
    seen = to_canonical(spec, state, {"main": raw_main[::-1], "wrist": raw_wrist[::-1]}, "go")
    request = PolicyRequest("xvla", "libero", None, 90, profiles=config_path("policies"))
    profile = find_profile(replace(request, checkpoint=str(tmp_path / "xvla")))
    with closing(open_model(profile, PYTHON, 90)) as model, model.session(0, NEVER) as session:
        pipeline = Pipeline.load(profile, model, NEVER)
        pipeline.warm_up(NEVER)
        inputs = pipeline.inputs([seen])
        require_robot(pipeline.profile, pipeline.model_info, spec)
        require_in_distribution(pipeline.profile, pipeline.model_info, pipeline.statistics, spec, inputs)
        ours, _ = pipeline.actions(spec, seen, pipeline.predict(session, inputs, Overlap()))

    theirs = np.load(tmp_path / "actions.npy")
    np.testing.assert_allclose(ours[:, [0, 1, 2, 6]], theirs[:, [0, 1, 2, 6]], atol=1e-6)
    assert (Rotation.from_rotvec(ours[:, 3:6]).inv() * Rotation.from_rotvec(theirs[:, 3:6])).magnitude().max() < 1e-4
