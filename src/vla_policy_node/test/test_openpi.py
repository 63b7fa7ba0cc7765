import time
from contextlib import suppress
from dataclasses import replace

import msgpack
import numpy as np
import pytest
from policy_fixtures import PROFILES

from vla_core.cancellation import Cancellation
from vla_core.graph import PolicyRequest
from vla_core.ipc.serialization import pack, unpack
from vla_core.status import Code, Ended, Fault
from vla_policy_node.backends.model import Overlap
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.conformance import ModelConformance
from vla_policy_node.launch import learned
from vla_policy_node.stand_in import serving


def infer(policy, timeout=5.0, canceled=None):
    with serving(policy) as address, OpenpiModel(address, timeout).session(0, canceled or Cancellation()) as predict:
        return predict({"prompt": "go"}, Overlap())


class TestAStockServer(ModelConformance):
    @pytest.fixture
    def model(self):
        with serving() as address:
            yield OpenpiModel(address, 5)

    @pytest.fixture
    def inputs(self):
        return [{"observation/state": np.full(8, value)} for value in (0.0, 0.1)]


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
        (b"\xc1", "not its protocol's"),
        ({b"__ndarray__": True, b"data": b"12345678", b"dtype": "|O", b"shape": [1]}, "not its protocol's"),
        ([1, 2], "no `actions`"),
        ({"actions": None}, "not numbers"),
        ({"actions": [[0] * 7, [0]]}, "differ in length"),
        ({"actions": np.zeros(7)}, r"shape \(7,\)"),
    ],
)
def test_a_bad_reply_is_a_fault_that_names_the_cause(reply, problem):
    with pytest.raises(Fault, match=f"The policy server at ws://127.0.0.1:\\d+ .*{problem}"):
        infer(lambda _: reply)


def test_random_bytes_are_a_fault_or_rows_of_numbers():
    random = np.random.default_rng(0)
    good = bytearray(pack({"actions": np.zeros((1, 1))}))
    for _ in range(40):
        mangled = good.copy()
        mangled[random.integers(len(good))] = random.integers(256)
        with suppress(Fault):
            assert infer(lambda _, mangled=mangled: bytes(mangled)).dtype == float


def test_only_a_servers_first_answer_has_the_longer_time():
    def slow(_):
        time.sleep(0.5)
        return {"actions": np.zeros((1, 7))}

    with serving(slow) as address:
        model = OpenpiModel(address, 0.001, first_timeout=60)
        with model.session(0, Cancellation()) as predict:
            assert predict({}, Overlap()).shape == (1, 7)
        with pytest.raises(Fault, match=r"within 0\.001 s"), model.session(0, Cancellation()) as predict:
            predict({}, Overlap())


def test_the_user_is_told_when_the_seed_cannot_reach_a_server():
    with serving() as address:
        request = PolicyRequest(address, "libero", None, 30, profiles=PROFILES)
        assert not learned(request).notes
        assert "--seed does not reach" in learned(replace(request, seed=3, seed_given=True)).notes[0]


def test_a_hung_server_is_a_fault_and_can_be_canceled():
    with pytest.raises(Fault, match=r"did not answer within 0\.2 s"):
        infer(lambda _: time.sleep(1), timeout=0.2)
    canceled = Cancellation()
    with pytest.raises(Ended) as raised:
        infer(lambda _: (canceled.set(), time.sleep(1)), canceled=canceled)
    assert raised.value.status.code is Code.CANCELED


def test_the_key_stays_out_of_messages(monkeypatch):
    monkeypatch.setenv("OPENPI_API_KEY", "hunter2")
    with pytest.raises(Fault, match=r"bad key \*\*\*"):
        infer(lambda _: "bad key hunter2")
