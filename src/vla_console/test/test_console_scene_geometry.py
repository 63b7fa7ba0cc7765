from dataclasses import replace

import numpy as np

from vla_console import scene_geometry
from vla_core.geometry import Pose
from vla_core.robot import RobotState
from vla_description import piper


def test_the_piper_and_an_arm_without_a_model_are_drawn_where_their_joints_put_them():
    spec, angles = piper.spec("desk", ()), np.array([0.3, 0.9, -1.0, 0.2, 0.7, -0.4])
    *links, tool = piper.CHAIN.link_frames(angles)
    state = RobotState(np.append(angles, (0.02, -0.02)), np.zeros(8), Pose.from_matrix(tool), 0.04)
    for each in (spec, replace(spec, finger_joints=("left", "right"))):
        np.testing.assert_allclose([pose for _, pose in scene_geometry.arm_bodies(each, state)][1:7], links, atol=1e-9)
    fingers = [pose[:3, 3] for _, pose in scene_geometry.arm_bodies(spec, state)][-2:]
    np.testing.assert_allclose(np.linalg.norm(np.subtract(*fingers)), 0.04)
