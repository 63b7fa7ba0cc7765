"""The local reader's environment is set up when a goal first needs it, and not before."""

import json
import sys

import pytest

from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import BadSetup
from vla_ros.goal_reader import GoalReader

SCENE = Scene((SceneObject("cube_1", "cube", True, Pose(), (Shape("box", Pose(), (0.02,) * 3),)),))


@pytest.fixture
def reader_without_an_index(monkeypatch):
    monkeypatch.setenv("VLA_READER_MODEL", "some/model")
    monkeypatch.delenv("VLA_MODELS_PYTHON", raising=False)
    monkeypatch.setenv("VLA_MODELS_SETUP", json.dumps([sys.executable, "-c", "print('No index.'); exit(2)"]))
    return GoalReader()


def test_a_plain_command_sets_nothing_up(reader_without_an_index):
    told = []
    reading = reader_without_an_index.read("pick up the cube", SCENE, Cancellation(), told.append)
    assert (reading.command, told) == ("pick up the cube", [])


def test_a_set_up_that_fails_is_announced_and_then_refused_with_its_cause(reader_without_an_index):
    told = []
    with pytest.raises(BadSetup, match=r"plain command.*No index"):
        reader_without_an_index.read("hoist the cube skywards", SCENE, Cancellation(), told.append)
    assert len(told) == 1 and "Installing" in told[0]
