import numpy as np
import pytest

from vla_core.control.chunk_splicing import ChunkQueue, blended, paced
from vla_core.control.guard import check_actions
from vla_core.geometry import Bounds, Pose
from vla_core.kinematics.chain import Chain, Joint
from vla_core.spec import ActionSpace, GripperSpec, RobotSpec
from vla_core.status import Refused

ROOM = Bounds((-9.0,) * 3, (9.0,) * 3)


def arm(tool_speed=100.0):
    chain = Chain(
        Pose(), (Joint("a", Pose(), -9, 9, 3.0), Joint("b", Pose((0.3, 0, 0)), -9, 9, 1.5)), Pose((0.3, 0, 0))
    )
    space = ActionSpace("joint_position", 30, (-9, -9, 0), (9, 9, 1), (1, 1), 1, 0)
    return RobotSpec("arm", chain, (), GripperSpec(1, 1, ROOM, ()), (), space, ROOM, tool_speed=tool_speed)


def ramp(start, count, step=0.01):
    return np.column_stack([step * np.arange(start, start + count), np.zeros(count), np.ones(count)])


def test_a_chunk_within_the_limits_keeps_every_bit():
    rows = ramp(1, 20)
    assert paced(arm(), np.zeros(3), rows)[0] is rows


@pytest.mark.parametrize("tool_speed", [100.0, 0.2])
def test_any_jittery_chunk_is_slowed_to_one_that_the_guard_takes(tool_speed):
    random, spec = np.random.default_rng(0), arm(tool_speed)
    for _ in range(100):
        rows = np.column_stack([np.cumsum(random.normal(0, 0.08, (20, 2)), axis=0), random.uniform(0, 1, 20)])
        actions, done = paced(spec, np.zeros(3), rows)
        check_actions(spec, actions, np.zeros(3))
        travel = np.linalg.norm(np.diff(spec.chain.forward(actions[:, :2])[:, :3, 3], axis=0), axis=1)
        assert travel.max() * 30 < 1.1 * tool_speed
        np.testing.assert_allclose(actions[-1], rows[-1])
        assert done[-1] == 20 and (np.diff(done) > 0).all()


def test_a_leap_is_left_for_the_guard_to_refuse():
    with pytest.raises(Refused, match="top speed"):
        check_actions(arm(), paced(arm(), np.zeros(3), ramp(100, 5))[0], np.zeros(3))


@pytest.mark.parametrize(("queued", "skipped", "held"), [(30, 9, 0), (4, 4, 5), (0, 0, 9)])
def test_only_the_steps_that_ran_are_skipped(queued, skipped, held):
    queue = ChunkQueue()
    queue.replace(ramp(1, queued))
    for _ in range(9):
        queue.take()
    queue.splice(arm(), ramp(skipped, 1)[0], ramp(1, 30), age=9, blend=0)
    assert (queue.skipped, queue.held) == (skipped, held)
    np.testing.assert_array_equal(queue.take(), ramp(skipped + 1, 1)[0])


def test_steps_that_were_slowed_count_as_the_rows_that_they_cover():
    queue = ChunkQueue()
    queue.splice(arm(), np.array([0, 0, 1]), ramp(1, 30, step=0.2), age=0, blend=0)
    last = [queue.take() for _ in range(8)][-1]
    queue.splice(arm(), last, ramp(1, 30, step=0.2), age=8, blend=0)
    assert queue.skipped == 4


def test_blending_fades_the_arm_and_switches_the_gripper():
    joined = blended(np.zeros((20, 3)), np.ones((20, 3)), 4)
    np.testing.assert_allclose(joined[:6, 0], [0.2, 0.4, 0.6, 0.8, 1, 1])
    assert (joined[:, 2] == 1).all()
