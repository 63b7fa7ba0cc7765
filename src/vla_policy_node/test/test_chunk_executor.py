from contextlib import contextmanager, suppress

import numpy as np
import pytest
from policy_fixtures import SPEC, profile

from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.robot import RobotState
from vla_core.status import BadSetup, Fault
from vla_description.piper import HOME
from vla_policy_node.backends.model import ModelInfo
from vla_policy_node.executor import ChunkExecutor, Pacing, RobotObservation
from vla_policy_node.pipeline import Pipeline

HOLD = np.tile([*HOME, 0.1], (10, 1))


class FixedModel:
    def __init__(self, rows=HOLD):
        self.rows = rows
        self.requests = []

    def facts(self, canceled):
        return ModelInfo()

    @contextmanager
    def session(self, seed, canceled):
        def predict(inputs, overlap):
            self.requests.append((inputs, overlap))
            return self.rows

        yield predict


class CountingRobot:
    """Its first joint's angle is a hundredth of its step. Its episode ends after three chunks."""

    spec = SPEC

    def __init__(self):
        self.chunks = []
        self._chunk_start = 0
        self._step = 0

    def observe(self, cameras):
        state = RobotState(np.array([self._step / 100, *HOME[1:], 0, 0]), np.zeros(8), Pose(), 0.1)
        return RobotObservation(state, {}, self._step, progress=self._step - self._chunk_start)

    def execute(self, answered, actions, timing, cameras):
        if actions is not None:
            if len(self.chunks) == 3:
                raise EpisodeOver
            self.chunks.append((actions, timing))
            self._chunk_start = self._step
        self._step = self._chunk_start + timing.reply_after
        return self.observe(cameras)


class EpisodeOver(Exception):
    pass


def run(model, pacing, actions=(), **changes):
    robot = CountingRobot()
    pipeline = Pipeline.load(profile(actions, cameras={}, **changes), model, Cancellation())
    with suppress(EpisodeOver):
        ChunkExecutor(pipeline, pacing).run(robot, "hold", Cancellation(), lambda call: None)
    return robot.chunks


def test_waiting_sends_only_the_steps_before_the_next_inference():
    model = FixedModel()
    chunks = run(model, Pacing(replan=4))
    assert [(len(actions), timing.reply_after, timing.blend) for actions, timing in chunks] == [(4, 4, 0)] * 3
    assert [overlap.consumed for _, overlap in model.requests] == [0, 4, 4, 4]


def test_with_latency_half_of_the_chunk_is_kept_to_run_during_inference():
    model = FixedModel()
    actions, timing = run(model, Pacing(latency=0.1))[0]
    assert (len(actions), timing.reply_after, timing.delay, timing.blend) == (10, 5, 3, 8)
    assert model.requests[0][1].delay == 3


def test_a_history_holds_observations_a_row_apart_and_repeats_the_first():
    model = FixedModel()
    run(model, Pacing(replan=12), {"rate": 10}, history=2)
    steps = [100 * inputs["observation.state"][:, 0] for inputs, _ in model.requests[:3]]
    np.testing.assert_allclose(steps, [[0, 0], [9, 12], [21, 24]])


def test_the_skill_ends_with_the_row_that_the_model_flags():
    model = FixedModel(np.column_stack([HOLD, np.arange(10) >= 6]))
    ((actions, timing),) = run(model, Pacing(), {"concludes": True})
    assert len(actions) == 7 and timing.concludes


def test_a_chunk_that_is_shorter_than_the_replan_interval_is_a_fault():
    with pytest.raises(Fault, match="10 actions, fewer than --replan 11"):
        run(FixedModel(), Pacing(replan=11))


def test_in_real_time_a_late_answer_is_a_fault_unless_the_limit_allows_it():
    with pytest.raises(Fault, match="--max-chunk-age"):
        run(FixedModel(), Pacing(lockstep=False, latency=0.02, max_chunk_age=0.01))
    assert len(run(FixedModel(), Pacing(lockstep=False, latency=0.02, max_chunk_age=600))) == 3


def test_real_time_chunking_is_refused_for_a_model_without_it():
    with pytest.raises(BadSetup, match="flow policy"):
        run(FixedModel(), Pacing(chunking="rtc"))
