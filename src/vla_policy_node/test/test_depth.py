"""Depth, intrinsics and camera poses, in the pixels that the model is sent."""

from dataclasses import replace

import numpy as np
import pytest
from policy_fixtures import SPEC, observation, profile

from vla_core.geometry import Pose
from vla_core.status import BadSetup
from vla_policy_node.backends.model import ModelInfo
from vla_policy_node.profiles.compatibility import require_robot
from vla_policy_node.stages.canonical import DepthView
from vla_policy_node.stages.inputs import to_model

KEYS = {"key": "colour", "depth_key": "depth", "intrinsics_key": "K", "pose_key": "pose"}
INTRINSICS = np.array([[70.0, 0, 31.5], [0, 70, 23.5], [0, 0, 1]])


@pytest.mark.parametrize("seed", range(30))
def test_a_point_projects_onto_its_own_colour_and_depth_after_any_preprocessing(seed):
    random = np.random.default_rng(seed)
    camera = {
        "orientation": str(random.choice(["upright", "mirrored", "upside_down", "rotated"])),
        "size": random.integers(64, 160, 2).tolist(),
        "fit": str(random.choice(["stretch", "pad"])),
        "crop": float(random.choice([1, 0.9, 0.6])),
    }
    column, row = random.integers((16, 12), (48, 36))
    colour = np.zeros((48, 64, 3), np.uint8)
    depth = np.full((48, 64), 2, np.float32)
    colour[row - 2 : row + 3, column - 2 : column + 3] = 255
    depth[row - 2 : row + 3, column - 2 : column + 3] = 0.5
    views = {"main": DepthView(depth, Pose((1, 2, 3)))}
    seen = replace(observation(), images={"main": colour}, depth_views=views, intrinsics={"main": INTRINSICS})

    sent = to_model(profile(cameras={"main": KEYS | camera}), seen)

    projected = (sent["K"] @ [(column - 31.5) / 70, (row - 23.5) / 70, 1])[:2]
    pixels = np.indices(sent["depth"].shape)[::-1].reshape(2, -1)
    np.testing.assert_allclose(np.average(pixels, axis=1, weights=sent["colour"][..., 0].ravel()), projected, atol=0.1)
    np.testing.assert_allclose(pixels[:, sent["depth"].ravel() == 0.5].mean(axis=1), projected, atol=0.51)
    assert set(np.unique(sent["depth"])) <= ({0, 0.5, 2} if camera["fit"] == "pad" else {0.5, 2})
    assert sent["pose"][:3, 3].tolist() == [1, 2, 3]


def test_depth_from_a_camera_without_it_is_refused():
    flat = replace(SPEC, cameras=tuple(replace(camera, has_depth=False) for camera in SPEC.cameras))
    with pytest.raises(BadSetup, match="'main', which has no depth"):
        require_robot(profile(cameras={"main": KEYS}), ModelInfo(), flat)
