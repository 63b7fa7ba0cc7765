import threading
import time

import msgpack
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose
from vla_core.graph import PolicyRequest
from vla_core.robot import RobotState
from vla_core.status import Code, Ended, Fault, Refused
from vla_core.wire import pack, unpack
from vla_policy_node.launch import openpi
from vla_policy_node.libero_observation import observation, rotation_vector
from vla_policy_node.openpi_client import openpi_client
from vla_policy_node.stand_in import serving


def infer(policy, timeout=5.0, canceled=None):
    with (
        serving(policy) as address,
        openpi_client(address.replace("openpi", "ws"), timeout, canceled or threading.Event()) as client,
    ):
        return client.infer({"prompt": "go"}, action_size=7, at_least=5)


def test_arrays_travel_as_maps_with_byte_keys():
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    expected = {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": "<f4", b"shape": [2, 3]}
    assert msgpack.unpackb(pack({"a": array})) == {"a": expected}
    np.testing.assert_array_equal(unpack(pack(array.T)), array.T)


@pytest.mark.parametrize("actions", [np.full((10, 7), 0.1, np.float32), np.full((5, 7), 0.1).tolist()])
def test_a_reply_arrives_bit_for_bit(actions):
    assert infer(lambda _: {"actions": actions, "policy_timing": {}}).tolist() == np.array(actions).tolist()


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("Traceback (most recent call last):\nKeyError: 'state'\n", "reported: KeyError: 'state'"),
        (b"\xc1", "not openpi's msgpack"),
        ({b"__ndarray__": True, b"data": b"12345678", b"dtype": "|O", b"shape": [1]}, "not openpi's msgpack"),
        ([1, 2], "no `actions`"),
        ({"actions": None}, "not numbers"),
        ({"actions": [[0] * 7, [0]]}, "differ in length"),
        ({"actions": np.zeros(7)}, r"shape \(7,\)"),
        ({"actions": np.zeros((10, 32))}, r"shape \(10, 32\)"),
        ({"actions": np.zeros((3, 7))}, "fewer than --replan 5"),
        ({"actions": np.append(np.zeros(69), np.inf).reshape(10, 7)}, "not finite"),
    ],
)
def test_a_bad_reply_is_a_fault_that_names_the_cause(reply, problem):
    with pytest.raises(Fault, match=f"The policy server at ws://127.0.0.1:\\d+ .*{problem}"):
        infer(lambda _: reply)


def test_random_bytes_are_only_ever_a_fault():
    random = np.random.default_rng(0)
    good = bytearray(pack({"actions": np.zeros((1, 1))}))
    for _ in range(40):
        mangled = good.copy()
        mangled[random.integers(len(good))] = random.integers(256)
        with pytest.raises(Fault):
            infer(lambda _, mangled=mangled: bytes(mangled))


def test_a_hung_server_is_a_fault_and_can_be_canceled():
    with pytest.raises(Fault, match=r"did not answer within 0\.2 s"):
        infer(lambda _: time.sleep(1), timeout=0.2)
    canceled = threading.Event()
    with pytest.raises(Ended) as raised:
        infer(lambda _: (canceled.set(), time.sleep(1)), canceled=canceled)
    assert raised.value.status.code is Code.CANCELED


def test_the_key_stays_out_of_messages(monkeypatch):
    monkeypatch.setenv("OPENPI_API_KEY", "hunter2")
    with pytest.raises(Fault, match=r"bad key \*\*\*"):
        infer(lambda _: "bad key hunter2")


@pytest.mark.parametrize(
    ("name", "robot"),
    [
        ("openpi", "libero"),
        ("openpi://localhost", "libero"),
        ("openpi://localhost:port", "libero"),
        ("openpi://me:hunter2@localhost:1", "libero"),
        ("openpi://localhost:1", "desk"),
    ],
)
def test_a_bad_address_or_another_robot_is_refused(name, robot):
    with pytest.raises(Refused) as raised:
        openpi(PolicyRequest(name, robot, None, 90.0))
    assert "hunter2" not in str(raised.value)


def test_the_rotation_vector_is_continuous_through_a_half_turn():
    random = np.random.default_rng(0)
    for angle in (0.0, 1.0, np.pi - 0.01, np.pi + 0.01, 5.0):
        axis = Rotation.from_rotvec(random.normal(size=3)).apply([1, 0, 0])
        np.testing.assert_allclose(rotation_vector((*axis * np.sin(angle / 2), np.cos(angle / 2))), angle * axis)


def test_images_are_mirrored_and_resized():
    upright = np.zeros((256, 256, 3), np.uint8)
    upright[:64, :64] = 255
    sent = observation(RobotState(np.arange(9.0), None, Pose((1, 2, 3)), 0), {"main": upright, "wrist": upright}, "go")
    image = sent["observation/image"]
    assert image.shape == (224, 224, 3) and image[:50, -50:].min() == 255 and image[:, :150].max() == 0
    assert sent["observation/state"].tolist() == [1, 2, 3, 0, 0, 0, 7, 8]
