"""The reader with the real local model, on the simulated desk's scene. Nothing moves."""

import os
from contextlib import closing

import pytest

from sim_bridges.desk.robot import DeskRobot
from vla_core.cancellation import Cancellation
from vla_core.language.grounding import ground_goal
from vla_core.language.reading.reader import read_goal
from vla_core.language.reading.reader_model import DEFAULT_READER_MODEL, ReaderModel
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Give
from vla_core.suite import EpisodeSetup

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("VLA_MODELS_PYTHON" not in os.environ, reason="run `vla setup models`"),
]


def test_the_local_model_reads_loose_goals_and_takes_no_look_alike(monkeypatch):
    monkeypatch.delenv("VLA_READER_MODEL", raising=False)
    with closing(DeskRobot()) as robot:
        robot.reset(EpisodeSetup("desk_cleanup"))
        scene = robot.scene()

    with closing(ReaderModel()) as model:

        def subgoals(words):
            reading = read_goal(words, scene, model, Cancellation())
            assert (reading.sure, reading.reader) == (True, f"local:{DEFAULT_READER_MODEL}"), reading.reason
            return [goal.subgoal for goal in ground_goal(reading.command, scene)]

        (give,) = subgoals("may I have the water")
        assert isinstance(give, Give)
        assert give.things == ("bottle",)
        (put,) = subgoals("the can goes in the trash")
        assert (put.things, put.destination) == (("can",), Destination("in", "bin"))

        absent = read_goal("the thermos goes in the box", scene, model, Cancellation())
        assert not (absent.command and absent.sure)
        assert model.take_calls()
