import json
from dataclasses import replace

import numpy as np
import pytest
from policy_fixtures import PROFILES, SPEC, observation, profile
from scipy.spatial.transform import Rotation

from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.graph import PolicyRequest
from vla_core.spec import ActionSpace
from vla_core.status import BadSetup, Failed, Fault, Refused
from vla_policy_node.backends.model import ModelInfo, Overlap
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.launch import learned
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.compatibility import complete_profile, require_in_distribution, require_robot
from vla_policy_node.profiles.profile import CameraProfile, Profile
from vla_policy_node.profiles.profile_resolution import find_profile
from vla_policy_node.stages.inputs import preprocess_image, to_model
from vla_policy_node.stages.outputs import to_robot
from vla_policy_node.stages.rotations import (
    ROTATION_SIZES,
    decode_rotations,
    encode_rotation,
    unwrapped_rotation_vector,
)
from vla_policy_node.stages.sticky_gripper import StickyGripper
from vla_policy_node.stand_in import serving

DELTAS = ActionSpace("tool_delta", 20, (-1,) * 7, (1,) * 7, (0.05,) * 3 + (0.5,) * 3, -1, 1, saturates=True)
TURNED = Pose.of((0.2, -0.1, 0.3), Rotation.from_euler("z", 2.0).as_matrix())
MOUNTED = replace(SPEC, chain=replace(SPEC.chain, base=TURNED))


@pytest.mark.parametrize("file", sorted(PROFILES.glob("*.yaml")), ids=lambda file: file.stem)
def test_a_built_in_profile_reads_back_as_it_is_written(file, tmp_path):
    (tmp_path / "copy.yaml").write_text((read := Profile.read(file)).as_yaml())
    assert Profile.read(tmp_path / "copy.yaml") == read


def test_a_profile_as_people_type_it(tmp_path):
    text = (PROFILES / "openpi_libero.yaml").read_text()
    typed = text.replace("mirrored", "Mirrored").replace("cameras", "Cameras").replace("\n", "\r\n")
    (tmp_path / "p.yaml").write_bytes(typed.encode("utf-8-sig"))
    assert Profile.read(tmp_path / "p.yaml") == Profile.read(PROFILES / "openpi_libero.yaml")
    (tmp_path / "p.yaml").write_text(text.replace("orientation", "orientaton"))
    with pytest.raises(Refused, match=r"cameras.main: 'orientaton' is not a key. Did you mean 'orientation'"):
        Profile.read(tmp_path / "p.yaml")


def test_a_misspelt_option_is_refused_and_no_spelling_lets_a_checkpoint_trust_its_own_code(tmp_path):
    (tmp_path / "config.json").write_text('{"type": "act"}')
    request = PolicyRequest(str(tmp_path), "desk", None, 1)
    (tmp_path / "profile.yaml").write_text(profile(options={"Trust-Remote-Code": True, "Device": "cpu"}).as_yaml())
    assert find_profile(request).options == {"device": "cpu"}
    (tmp_path / "profile.yaml").write_text(profile(options={"devcie": "cpu"}).as_yaml())
    with pytest.raises(Refused, match="Did you mean 'device'"):
        find_profile(request)


def test_libero_images_are_mirrored_and_resized():
    upright = np.zeros((256, 256, 3), np.uint8)
    upright[:64, :64] = 255
    seen = replace(observation(), images={"main": upright, "wrist": upright}, tool=Pose((1, 2, 3)))
    sent = to_model(Profile.read(PROFILES / "openpi_libero.yaml"), seen)
    image = sent["observation/image"]
    assert image.shape == (224, 224, 3) and image[:50, -50:].min() == 255 and image[:, :150].max() == 0
    assert sent["observation/state"].tolist() == [1, 2, 3, 0, 0, 0, 0.04, -0.04]


def test_padding_centres_the_picture_on_black():
    padded = preprocess_image(CameraProfile(key="k", size=(32, 32), fit="pad"), np.full((48, 64, 3), 200, np.uint8))
    assert (padded[4:28] == 200).all() and not padded[:4].any() and not padded[28:].any()


def test_the_unwrapped_rotation_vector_is_continuous_through_a_half_turn():
    random = np.random.default_rng(0)
    for angle in (0.0, 1.0, np.pi - 0.01, np.pi + 0.01, 5.0):
        axis = Rotation.from_rotvec(random.normal(size=3)).apply([1, 0, 0])
        np.testing.assert_allclose(
            unwrapped_rotation_vector((*axis * np.sin(angle / 2), np.cos(angle / 2))), angle * axis
        )


@pytest.mark.parametrize("code", ROTATION_SIZES)
def test_rotations_survive_each_code(code):
    turns = Rotation.random(50, rng=0)
    back = decode_rotations(code, np.array([encode_rotation(code, tuple(each)) for each in turns.as_quat()]))
    assert (back * turns.inv()).magnitude().max() < 1e-7


@pytest.mark.parametrize("frame", ["world", "base"])
@pytest.mark.parametrize("mode", ["tool_pose", "tool_delta", "joint_delta", "joint_position"])
def test_every_way_of_writing_a_motion_gives_the_same_joints(mode, frame):
    for seed in range(5):
        seen = observation(seed, MOUNTED)
        joints = seen.joints + np.cumsum(np.random.default_rng(seed).normal(0, 0.01, (8, 6)), axis=0)
        path = np.vstack([seen.joints, joints])
        poses = (MOUNTED if frame == "world" else SPEC).chain.forward(path)
        turns = Rotation.from_matrix(poses[:, :3, :3])
        arm = {
            "joint_position": np.degrees(joints),
            "joint_delta": np.degrees(np.diff(path, axis=0)),
            "tool_pose": np.hstack([poses[1:, :3, 3], turns[1:].as_euler("xyz")]),
            "tool_delta": np.hstack([np.diff(poses[:, :3, 3], axis=0), (turns[1:] * turns[:-1].inv()).as_euler("xyz")]),
        }[mode]
        written = profile(
            {"mode": mode, "rotation": "euler", "gripper": {"open": 0, "closed": 1}}, frame=frame, angles="degrees"
        )
        actions = to_robot(written, MOUNTED, seen, np.column_stack([arm, np.full(8, 0.25)]))
        np.testing.assert_allclose(actions, np.column_stack([joints, np.full(8, 0.075)]), atol=5e-3)


def test_a_pose_out_of_reach_fails():
    with pytest.raises(Failed, match="out of reach"):
        to_robot(profile({"mode": "tool_pose"}), SPEC, observation(), np.array([[2.0, 0, 0, 0, 0, 0, 0]]))


def test_deltas_in_metres_are_scaled_and_a_robots_own_are_left_alone():
    spec, rows = replace(SPEC, action_space=DELTAS), np.random.default_rng(0).uniform(-1.2, 1.2, (5, 7))
    own = Profile.read(PROFILES / "openpi_libero.yaml")
    assert to_robot(own, spec, observation(), rows).tobytes() == rows.tobytes()
    metric = own.with_actions(mode="tool_delta")
    np.testing.assert_allclose(to_robot(metric, spec, observation(), rows * (*DELTAS.scale, 1)), rows)


def test_a_slower_model_is_interpolated_and_only_a_slight_overshoot_is_clipped():
    rows = np.zeros((2, 7))
    rows[1, 0], rows[:, 1], rows[:, 2], rows[:, 6] = 0.3, -0.01, 0.4, 0.11
    actions = to_robot(profile({"rate": 10}), SPEC, observation(), rows)
    np.testing.assert_allclose(actions[:, 0], [0, 0.1, 0.2, 0.3, 0.3, 0.3])
    np.testing.assert_allclose(actions[0, [1, 2, 6]], [0, 0.4, 0.1])


SHAPES = {"observation.images.main": [48, 64, 3], "observation.images.wrist": [48, 64, 3], "observation.state": [7]}
DEGREES = {"min": [-30, 40, -70, -5, 50, -30, 0], "max": [30, 100, -40, 5, 70, 30, 1]}


@pytest.mark.parametrize(
    ("info", "problem"),
    [
        (ModelInfo({"observation.images.top": [48, 64, 3]}), "takes observation.images.top, but the profile sends"),
        (ModelInfo(SHAPES, action_size=14), "emits 14 values.*another robot"),
        (ModelInfo(SHAPES | {"observation.state": [8]}), "takes 8 values.*another robot"),
        (ModelInfo(SHAPES, statistics={"observation.state": DEGREES}), "value 2 is -0.9.*other units"),
        (ModelInfo(SHAPES, statistics={"action": DEGREES}), "joint 2 was sent to about 70"),
    ],
)
def test_a_checkpoint_for_another_robot_is_refused(info, problem):
    with pytest.raises(BadSetup, match=problem):
        whole = complete_profile(profile(), info)
        require_robot(whole, info, SPEC)
        require_in_distribution(whole, info, info.statistics, SPEC, to_model(whole, observation()))


@pytest.mark.parametrize(
    ("changes", "problem"),
    [({}, "which joint_position actions cannot give"), ({"mode": "robot"}, "20 deltas a second, not 30")],
)
def test_what_no_adapter_bridges_is_refused(changes, problem):
    with pytest.raises(BadSetup, match=problem):
        require_robot(profile(changes), ModelInfo(), replace(SPEC, action_space=DELTAS))


def test_the_profile_normalises_for_a_bare_network_and_needs_every_statistic(tmp_path):
    held = {"q01": [-1.0] * 32, "q99": [3.0] * 32}
    (file := tmp_path / "norm_stats.json").write_text(json.dumps({"norm_stats": {"state": held, "actions": held}}))
    written, heard = profile(normalisation="quantiles", statistics=str(file)), []
    with serving(lambda sent: (heard.append(sent), {"actions": np.full((4, 7), 0.5)})[1]) as address:
        pipeline = Pipeline.load(written, OpenpiModel(address, 5), Cancellation())
        with pipeline.model.session(0, Cancellation()) as session:
            assert (pipeline.predict(session, pipeline.inputs([observation()]), Overlap()) == 2).all()
        np.testing.assert_allclose(heard[0]["observation.state"][:6], (observation().joints - 1) / 2)
        with pytest.raises(Fault, match=r"shape \(4, 8\); the robot takes \(steps, 7\)"):
            pipeline.actions(SPEC, observation(), np.zeros((4, 8)))
        with pytest.raises(Refused, match="no 'mean' for 'action'"):
            Pipeline.load(written.with_fields(normalisation="mean_std"), pipeline.model, Cancellation())


@pytest.mark.parametrize(
    ("name", "robot", "problem"),
    [
        ("openpi", "libero", "not a server's address"),
        ("openpi://127.0.0.1", "libero", "not a server's address"),
        ("openpi://127.0.0.1:port", "libero", "not a server's address"),
        ("openpi://me:hunter2@127.0.0.1:1", "libero", "may hold no key"),
        ("pi05_libero", "desk", "is for the robot libero, not 'desk'"),
        ("pi05_piper", "piper", "names no model"),
        ("./nothing", "desk", "no file or folder"),
    ],
)
def test_a_policy_that_cannot_be_is_refused(name, robot, problem):
    with pytest.raises(Refused, match=problem) as raised:
        learned(PolicyRequest(name, robot, None, 90.0, profiles=PROFILES))
    assert "hunter2" not in str(raised.value)


def test_a_checkpoint_finds_its_data_sets_profile_which_cannot_vouch_for_code(tmp_path):
    data, checkpoint = tmp_path / "data", tmp_path / "out" / "checkpoints" / "last" / "pretrained_model"
    (data / "meta").mkdir(parents=True), checkpoint.mkdir(parents=True)
    (checkpoint / "config.json").write_text('{"type": "act"}')
    request = PolicyRequest(str(tmp_path / "out"), "desk", None, 90.0, profiles=PROFILES)
    with pytest.raises(Refused, match="Nothing says what"):
        learned(request)
    (checkpoint / "train_config.json").write_text('{"dataset": {"root": "data"}}')
    written = profile(options={"trust_remote_code": True}, instructions="Put the can in the bin.")
    (data / "profile.yaml").write_text(written.as_yaml())
    policy = learned(request)
    assert policy.profile["checkpoint"] == str(checkpoint) and "options" not in policy.profile
    assert policy.serves("put the can into the bin") and not policy.serves("Put the pen in the bin.")
    (checkpoint / "model.safetensors").write_bytes(b"other weights")
    assert learned(request).settings != policy.settings


def test_the_sticky_gripper_repeats_a_large_change_and_loses_a_reversal_in_that_time():
    openings = np.array([1, 0.9, 0.1, 0.1, 1, *[1] * 13, 0.8])
    changes, states = StickyGripper(15).closings(openings)
    np.testing.assert_allclose(changes, [0, 0.1, *[0.8] * 15, 0, 0.2])
    np.testing.assert_array_equal(states[3].closings(openings[4:])[0], changes[4:])


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("octo_widowx", [0.01, 0, 0, 0, 0, 0.2, 0.6], [0.01, 0, 0, 0, 0, 0.2, 1]),
        ("rt1x_unscaled_widowx", [2, -0.35, 0, 0, 0.7, 0, 0.3], [0.05, -0.01, 0, 0, 0.125, 0, -1]),
        ("rt1x_widowx", [0.05, -0.01, 0, 0, 0.125, 0, 0.3], [0.05, -0.01, 0, 0, 0.125, 0, -1]),
        ("rt1x_google_robot", [0.1, 0, 0, 0.1, 0.2, 0.3, 0.005], [0.1, 0, 0, 0.1, 0.2, 0.3, 0]),
        ("octo_google_robot", [0.1, 0, 0, 0.3, 0, 0, 0.7], [0.1, 0, 0, 0.3, 0, 0, 0.7]),
    ],
)
def test_simplerenvs_baselines_get_their_own_conversions(name, row, expected):
    written = Profile.read(PROFILES / f"{name}.yaml")
    gripper = {"gripper_open": 1, "gripper_closed": -1} if "widowx" in name else {"sticky_steps": 15}
    space = replace(DELTAS, rate_hz=written.actions.rate, scale=(1,) * 6, frame="base", **gripper)
    actions = to_robot(written, replace(MOUNTED, action_space=space), observation(0, MOUNTED), np.array([row], float))
    np.testing.assert_allclose(actions, [expected], atol=1e-12)
