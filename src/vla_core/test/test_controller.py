"""The guard, the arbiter and the controller, on a made-up arm that goes where it is told."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from vla_core.arm import LocalArm
from vla_core.control import guard
from vla_core.control.controller import Controller
from vla_core.control.waypoint_follower import Waypoint
from vla_core.episode import EpisodeTracker
from vla_core.geometry import Bounds, Pose
from vla_core.kinematics.chain import Chain, Joint
from vla_core.robot import Robot, RobotState
from vla_core.spec import ActionSpace, GripperSpec, RobotSpec
from vla_core.status import Code, Ended, Failed, Refused
from vla_core.suite import EpisodeSetup, Suite

# Six links of 10 cm in a level plane. Each joint turns at 3 rad/s, which is 0.1 rad a step.
JOINTS = tuple(Joint(f"joint{n}", Pose((0.1 if n else 0, 0, 0)), -3, 3, 3) for n in range(6))
SPEC = RobotSpec(
    "planar",
    Chain(Pose((0, 0, 0.2)), JOINTS, Pose((0.1, 0, 0))),
    (),
    GripperSpec(0.1, 0.5, Bounds((0, 0, 0), (0.01, 0.01, 0.01)), ()),
    (),
    ActionSpace("joint_position", 30, (-3,) * 6 + (0,), (3,) * 6 + (0.1,), (1,) * 6, 0.1, 0.0),
    Bounds((-0.7, -0.2, 0), (0.7, 0.7, 0.6)),
)
CLIPPING = ActionSpace("tool_delta", 20, (-1,) * 7, (1,) * 7, (0.05,) * 6, -1, 1, saturates=True)
STAY = np.array([0, 0.2, 0.2, 0.2, 0.2, 0.2, 0.1])
SETUP = EpisodeSetup("planar")
SUITE = Suite("planar", robot="planar", instructions=("Turn.",), max_steps=100, episodes=1, seed=0)


class PlanarArm(Robot):
    spec = SPEC
    frame = camera_pose = scene = None
    fingers_move = True

    def reset(self, setup):
        self.position = STAY

    def apply(self, action):
        self.position = action if self.fingers_move else np.append(action[:-1], self.position[-1])

    def state(self):
        joints = self.position[:-1]
        return RobotState(joints, np.zeros(6), Pose.from_matrix(SPEC.chain.forward(joints)), self.position[-1])

    def succeeded(self):
        return self.position[0] > 0.045


@pytest.fixture
def robot():
    return PlanarArm()


@pytest.fixture
def controller(robot):
    return Controller(robot, SETUP, lockstep=True)


def swing(steps):
    return STAY + np.arange(1, steps + 1)[:, None] * [0.01, 0, 0, 0, 0, 0, 0]


def code_of(call):
    with pytest.raises(Ended) as raised:
        call()
    return raised.value.status.code


def test_a_valid_chunk_is_applied_bit_for_bit_and_then_time_stands_still(controller):
    controller.submit(controller.arbiter.acquire(["a"]), 0, 0, swing(5))
    assert np.array_equal([controller.advance() for _ in range(5)], swing(5))
    assert controller.advance() is None and controller.clock.step == 5


@pytest.mark.parametrize("seed", range(30))
def test_one_bad_value_anywhere_refuses_the_whole_chunk(controller, seed):
    random, chunk = np.random.default_rng(seed), swing(8)
    row, column = random.integers(8), random.integers(6)
    chunk[row, column] += random.choice([np.nan, np.inf, -np.inf, 7.0, 0.2, -0.2])
    with pytest.raises(Refused, match=f"Value {column} of action {row}"):
        controller.submit(controller.arbiter.acquire(["a"]), 0, 0, chunk)
    assert controller.advance() is None and not controller.arbiter.leases.held


def test_joint_targets_may_not_take_the_tool_out_of_the_workspace():
    with pytest.raises(Refused, match="outside the workspace"):
        guard.check_actions(SPEC, STAY + np.arange(1, 40)[:, None] * [-0.04, 0, 0, 0, 0, 0, 0], STAY)


def test_a_benchmark_that_clips_gets_values_past_its_range_but_no_nan():
    benchmark = replace(SPEC, action_space=CLIPPING)
    guard.check_actions(benchmark, np.full((2, 7), 1.3), np.zeros(7))
    for wrong, problem in ((np.full((2, 7), np.nan), "not finite"), (np.zeros((2, 6)), "7 values")):
        with pytest.raises(Refused, match=problem):
            guard.check_actions(benchmark, wrong, np.zeros(7))


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"pose": Pose((np.nan, 0, 0.2))}, "not finite"),
        ({"pose": Pose((0.3, 0, -0.1))}, "outside the workspace"),
        ({"pose": Pose((0.3, 0, 0.2), (0, 0, 0, 0))}, "unit quaternion"),
        ({"gripper_width": 0.2}, "gripper width"),
        ({"speed": 0.0}, "speed"),
        ({"dwell": 1e9}, "dwell"),
    ],
)
def test_a_bad_waypoint_refuses_the_whole_motion(controller, change, problem):
    good = Waypoint(controller.state.tool_pose.moved((0, 0, 0.05)), 0.1)
    with pytest.raises(Refused, match=f"Waypoint 2 .*{problem}"):
        LocalArm(controller).follow([good, replace(good, **change)])
    assert controller.advance() is None


def test_a_pose_out_of_reach_fails_and_holds(controller):
    with pytest.raises(Failed, match="out of reach"):
        LocalArm(controller).follow([Waypoint(Pose((0.6, 0.55, 0.55), controller.state.tool_pose.xyzw), 0.1)])
    assert controller.advance() is None


def test_there_is_one_owner_at_a_time(controller):
    first = controller.arbiter.acquire(["a"])
    assert code_of(lambda: controller.arbiter.acquire(["b"])) is Code.BUSY
    controller.arbiter.release(first)
    controller.arbiter.acquire(["b"])
    assert code_of(lambda: controller.submit(first, 0, 0, swing(1))) is Code.REFUSED
    assert controller.arbiter.leases.held


def test_stale_and_repeated_chunks_are_refused(controller):
    lease = controller.arbiter.acquire(["a"])
    controller.submit(lease, 0, 0, swing(1))
    for episode, step, advance in ((0, 0, True), (0, 0, False), (1, 1, False), (0, 2, False)):
        with pytest.raises(Refused, match="stale"):
            controller.submit(lease, episode, step, swing(1))
        assert (controller.advance() is not None) == advance


@pytest.mark.parametrize(("max_age_s", "is_taken"), [(None, False), (2.0, True)])
def test_in_real_time_a_chunk_is_stale_after_a_second_unless_the_limit_is_raised(controller, max_age_s, is_taken):
    controller.lockstep = False
    controller.max_chunk_age_s = max_age_s or controller.max_chunk_age_s
    lease = controller.arbiter.acquire(["a"])
    for _ in range(round(1.5 * controller.robot.spec.action_space.rate_hz)):
        controller.advance()
    with nullcontext() if is_taken else pytest.raises(Refused, match="stale"):
        controller.submit(lease, 0, 0, swing(1))
    assert bool(controller.commands.chunk) == is_taken


def test_the_stop_latches(controller):
    lease = controller.arbiter.acquire(["a"])
    controller.submit(lease, 0, 0, swing(5))
    controller.arbiter.stop()
    assert controller.advance() is None
    assert code_of(lambda: controller.arbiter.acquire(["a"])) is Code.STOPPED
    controller.arbiter.resume()
    assert controller.advance() is None
    assert code_of(lambda: controller.submit(lease, 0, 0, swing(1))) is Code.STOPPED
    assert controller.arbiter.acquire(["a"]) != lease


def test_a_lease_lapses_when_any_holder_falls_silent(robot):
    controller = Controller(robot, SETUP, lockstep=False)
    controller.submit(controller.arbiter.acquire(["skill", "mission"]), 0, 0, swing(50))
    for _ in range(3):
        controller.arbiter.leases.heard("skill")
        lapse = controller.arbiter.expire_lease(0.4)
    assert "mission fell silent" in lapse.message and not controller.commands.is_active


def test_a_deadline_runs_on_the_robots_clock(controller):
    lease = controller.arbiter.acquire(["a"], timeout_s=0.49)
    controller.submit(lease, 0, 0, swing(50))
    while controller.advance() is not None:
        pass
    assert controller.clock.step == 15 and code_of(lambda: controller.arbiter.release(lease)) is Code.TIMEOUT


def test_the_step_budget_ends_the_episode(controller):
    EpisodeTracker(controller).begin(replace(SUITE, max_steps=7))
    controller.submit(controller.arbiter.acquire(["a"]), 1, 0, swing(50))
    while controller.advance() is not None:
        pass
    assert controller.clock.step == 7 and code_of(lambda: controller.arbiter.acquire(["a"])) is Code.EPISODE_OVER


def run_out(controller):
    while controller.advance() is not None:
        pass
    return controller.clock.step


def test_a_skill_that_leaves_the_arm_still_loses_its_lease(controller):
    lease = controller.arbiter.acquire(["a"], stall_timeout_s=0.49)
    controller.submit(lease, 0, 0, np.vstack([swing(30), [swing(30)[-1]] * 100]))
    assert (
        run_out(controller) in (30 + 14, 30 + 15) and code_of(lambda: controller.arbiter.release(lease)) is Code.TIMEOUT
    )


def test_a_dismissed_owner_loses_the_arm_and_a_late_skill_cannot_take_it(controller):
    controller.submit(controller.arbiter.acquire(["skill", "mission"]), 0, 0, swing(5))
    controller.arbiter.dismiss("another")
    assert controller.commands.is_active
    controller.arbiter.dismiss("mission")
    assert controller.advance() is None
    assert code_of(lambda: controller.arbiter.acquire(["skill", "mission"])) is Code.CANCELED


def test_in_lock_step_motion_waits_at_a_checkpoint_until_the_next_is_set(controller):
    told = []
    controller.submit(controller.arbiter.acquire(["skill", "mission"]), 0, 0, swing(50))
    for steps in (6, 12):
        controller.arbiter.set_checkpoint("mission", 0.2, told.append)
        assert run_out(controller) == steps
    assert [status.ok for status in told] == [True, True]


def test_settling_lets_time_pass_without_motion_and_only_while_nobody_owns_the_arm(controller):
    told, before = [], controller.state.joint_positions
    controller.settle(0.5, told.append)
    assert run_out(controller) == 15 and told[0].ok
    np.testing.assert_allclose(controller.state.joint_positions, before, atol=2e-3)
    controller.arbiter.acquire(["a"])
    assert code_of(lambda: controller.settle(0.5, told.append)) is Code.BUSY


def test_the_first_success_ends_the_episode_only_where_the_suite_says_so(robot):
    for ends_on_success, steps in ((True, 5), (False, 20)):
        controller = Controller(robot, SETUP, lockstep=True)
        tracker = EpisodeTracker(controller)
        tracker.begin(replace(SUITE, ends_on_success=ends_on_success, notes_first_success=True))
        controller.submit(controller.arbiter.acquire(["a"]), 1, 0, swing(20))
        assert (run_out(controller), tracker.first_success) == (steps, 5)


def test_a_gripper_that_does_not_open_fails_the_motion(controller, robot):
    arm, pose = LocalArm(controller), controller.state.tool_pose
    arm.follow([Waypoint(pose, 0.02, dwell=0.1)])
    robot.fingers_move = False
    with pytest.raises(Failed, match="stayed at 20 mm when it was to open to 90 mm"):
        arm.follow([Waypoint(pose, 0.09)])
