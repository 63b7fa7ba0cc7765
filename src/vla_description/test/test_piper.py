import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vla_description import desk, piper
from vla_description.mjcf import desk_mjcf
from vla_description.urdf import piper_urdf


# From the vendor's SDK, for firmware 1.6-3 and later: mm and degrees.
@pytest.mark.parametrize(
    ("joints", "flange"),
    [
        ((0, 0, 0, 0, 0, 0), (56.128, 0, 213.266, 0, 85, 0)),
        ((0.2, 0.8, -0.6, 0.3, 0.5, -0.4), (151.524, 43.871, 295.702, -176.596, 56.303, -154.654)),
    ],
)
def test_the_flange_is_where_the_vendors_sdk_puts_it(joints, flange):
    frame = piper.CHAIN.link_frames(np.array(joints, float))[-2]
    np.testing.assert_allclose(1000 * frame[:3, 3], flange[:3], atol=0.005)
    np.testing.assert_allclose(
        frame[:3, :3], Rotation.from_euler("xyz", flange[3:], degrees=True).as_matrix(), atol=1e-4
    )


def test_the_urdf_the_mujoco_model_and_the_chain_are_one_robot():
    spec = mujoco.MjSpec.from_string(piper_urdf(desk.FURNITURE))
    spec.compiler.fusestatic = False
    models = spec.compile(), mujoco.MjModel.from_xml_string(*desk_mjcf())
    np.testing.assert_allclose(models[0].jnt_range, models[1].jnt_range[:8])
    random = np.random.default_rng(0)
    for _ in range(20):
        angles, datas = random.uniform(*models[0].jnt_range.T), [mujoco.MjData(model) for model in models]
        for model, data in zip(models, datas, strict=True):
            data.qpos[:8] = angles
            mujoco.mj_kinematics(model, data)
        for link in piper.LINKS:
            for field in ("xpos", "xmat", "xipos"):
                np.testing.assert_allclose(*(getattr(data.body(link.name), field) for data in datas), atol=1e-7)
        np.testing.assert_allclose(datas[1].site("tool").xpos, piper.CHAIN.forward(angles[:6])[:3, 3], atol=1e-9)
    for model in models:
        assert model.body("base_link").subtreemass == pytest.approx(4.66)


def test_the_gripper_points_straight_down_only_near_the_desk():
    def reaches(height):
        targets = np.tile(np.diag([-1.0, 1, -1, 1]), (40, 1, 1))
        targets[:, 0, 3], targets[:, 2, 3] = np.linspace(0.1, 0.5, 40), height
        solved = piper.CHAIN.inverse(targets, np.tile(piper.HOME, (40, 1)), iterations=60)
        return np.abs(piper.CHAIN.forward(solved) - targets).max(axis=(1, 2)).min() < 1e-3

    assert reaches(0.11) and not reaches(0.14)
