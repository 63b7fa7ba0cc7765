from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.status import BadSetup, Fault
from vla_policy_node.backends.model import Overlap
from vla_policy_node.server_identity import FirstCall, IdentityCheckedModel, IdentityEvidence

NEVER = Cancellation()


class Scripted:
    def __init__(self, gain=1.0, says=dict, noise=0.0):
        self.gain, self.says, self.noise = gain, says, noise
        self.random, self.calls, self.down = np.random.default_rng(0), 0, False

    def handshake(self, canceled):
        if self.down:
            raise Fault("It cannot be reached.")
        return self.says()

    @contextmanager
    def session(self, seed, canceled):
        def predict(inputs, overlap):
            self.calls += 1
            return self.gain * inputs["state"][None] + self.random.normal(0, self.noise)

        yield predict


def skill(model):
    with model.session(3, NEVER) as predict:
        return predict({"state": np.arange(3.0), "prompt": "go"}, Overlap())


def first_call(server, run):
    skill(IdentityCheckedModel(server, run))
    return FirstCall.read(run)


def test_checking_costs_an_undisturbed_run_no_inference(tmp_path):
    server = Scripted()
    checked = IdentityCheckedModel(server, tmp_path)
    assert [skill(checked).tolist() for _ in range(3)] == [[[0, 1, 2]]] * 3 and server.calls == 3


def test_a_silent_server_is_known_by_its_answer_if_that_repeats(tmp_path):
    first = first_call(Scripted(), tmp_path)
    assert first.verify(Scripted(), NEVER) is IdentityEvidence.ANSWER
    assert first.verify(Scripted(noise=0.1), NEVER) is IdentityEvidence.NONE
    with pytest.raises(BadSetup, match="first observation differently"):
        first.verify(Scripted(gain=1.01), NEVER)


def test_a_digest_of_the_weights_needs_no_inference(tmp_path):
    server = Scripted(says=lambda: {"vla": {"weights": "a"}})
    first = first_call(server, tmp_path)
    assert first.verify(server, NEVER) is IdentityEvidence.WEIGHTS and server.calls == 1
    with pytest.raises(BadSetup, match=r"differs in vla\.weights"):
        first.verify(Scripted(says=lambda: {"vla": {"weights": "b"}}), NEVER)


def test_an_entry_that_is_new_for_each_connection_is_no_difference(tmp_path):
    numbers = count()
    server = Scripted(says=lambda: {"session": next(numbers), "checkpoint": "a"})
    assert first_call(server, tmp_path).verify(server, NEVER) is IdentityEvidence.ANSWER


def test_a_server_that_comes_back_with_another_model_ends_the_run(tmp_path):
    server = Scripted()
    checked = IdentityCheckedModel(server, tmp_path)
    skill(checked)
    server.down = True
    with pytest.raises(Fault, match="cannot be reached"):
        skill(checked)
    server.down, server.gain = False, 2.0
    with pytest.raises(BadSetup, match="another model"):
        skill(checked)
