"""A policy given as FILE.py:Class."""

import os
from contextlib import closing

import pytest
from policy_fixtures import PROFILES

from vla_core.cancellation import Cancellation
from vla_core.graph import PolicyRequest
from vla_core.status import BadSetup, Fault, Refused
from vla_policy_node.backends.factory import open_model
from vla_policy_node.backends.model import Overlap
from vla_policy_node.model_digests import model_digests
from vla_policy_node.profiles.profile_resolution import find_profile

PROFILE = "robots: desk\ncameras: {}\nactions: {mode: robot, rate: 30, gripper: {open: 1, closed: 0}}\n"
SOURCE = """
from __future__ import annotations
import dataclasses, sys, time
from neighbour import GAIN

@dataclasses.dataclass
class Mine:
    checkpoint: str = ""

    def infer(self, observation):
        time.sleep(observation.get("sleep", 0))
        return [GAIN, len(self.checkpoint), len(sys.prefix)]

if __name__ == "__main__":
    sys.exit("run as a script")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "time.py").write_text(SOURCE)  # named as a module that it imports
    (tmp_path / "neighbour.py").write_text("GAIN = 2")
    (tmp_path / "profile.yaml").write_text(PROFILE)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def profile_of(name, checkpoint=""):
    return find_profile(PolicyRequest(name, "desk", None, 30, checkpoint=checkpoint, profiles=PROFILES))


def answer(profile):
    with closing(open_model(profile, "", 30)) as model, model.session(0, Cancellation()) as predict:
        return predict({}, Overlap())[0].tolist()


def test_it_takes_the_profile_beside_it_and_its_neighbours_are_part_of_the_runs_identity(folder):
    profile = profile_of("time.py:Mine", "abc")
    assert answer(profile)[:2] == [2, 3]
    before = model_digests(profile)
    (folder / "neighbour.py").write_text("GAIN = 3")
    assert model_digests(profile) != before


def test_a_profile_can_name_it_or_be_given_it(folder, monkeypatch):
    (folder / "named.yaml").write_text(PROFILE + "checkpoint: time.py:Mine")
    monkeypatch.chdir(folder.parent)
    expected = f"plugin://{folder}/time.py:Mine"
    assert profile_of(str(folder / "named.yaml")).checkpoint == expected
    assert profile_of("openpi_libero", f"{folder.name}/time.py:Mine").checkpoint == expected


@pytest.mark.skipif("VLA_PEERS_PYTHON" not in os.environ, reason="There is no second environment: `vla setup test`")
def test_it_runs_in_the_users_own_environment(folder, monkeypatch):
    (folder / "neighbour.py").write_text("import openpi_client\nGAIN = 5")
    with pytest.raises(BadSetup, match=r"No module named 'openpi_client'.*VLA_POLICY_PYTHON"):
        profile_of("time.py:Mine")
    monkeypatch.setenv("VLA_POLICY_PYTHON", os.environ["VLA_PEERS_PYTHON"])
    assert answer(profile_of("time.py:Mine"))[0] == 5


def test_only_the_first_inference_has_the_longer_time():
    model = open_model(profile_of("time.py:Mine"), "", 0.05, first_timeout=600)
    with closing(model), model.session(0, Cancellation()) as predict:
        predict({"sleep": 0.2}, Overlap())
        with pytest.raises(Fault, match=r"did not answer within 0\.05 s"):
            predict({"sleep": 600}, Overlap())


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("other.py:Mine", "no file other.py"),
        ("time.py", "time.py:CLASS"),
        ("time.py:Yours", "no class 'Yours'.*are: Mine"),
        ("time.py:Mine", "needs a `profile`.*--policy PROFILE --checkpoint"),
    ],
)
def test_a_mistake_is_named(folder, name, problem):
    (folder / "profile.yaml").unlink()
    with pytest.raises((Refused, BadSetup), match=problem):
        profile_of(name)
