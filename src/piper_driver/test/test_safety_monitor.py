"""The safety monitor, on a clock of the test's own. Its setpoints go through the real SDK onto a bus."""

import struct
from collections import Counter, deque
from contextlib import closing
from dataclasses import replace

import can
import numpy as np
import pytest
from piper_sdk import C_PiperForwardKinematics

from piper_driver.arm_info import OLD_FIRMWARE_OFFSETS_RAD, ArmInfo
from piper_driver.cell import CanBusConfig, CellLimits
from piper_driver.feedback import MODE_MESSAGES, REPORT_NAMES, STATUS_MESSAGES, Feedback
from piper_driver.moves.joint_trajectory import JointTrajectory, checked_actions
from piper_driver.safety_envelope import SafetyEnvelope
from piper_driver.safety_monitor import SETPOINT_PERIOD_S, SafetyMonitor
from piper_driver.sdk_adapter import SdkAdapter
from vla_core.status import Refused
from vla_description import piper

CHAIN, LIMITS = piper.CHAIN, CellLimits()
ARM_INFO = ArmInfo("S-V1.8-2", CHAIN.lower, CHAIN.upper, CHAIN.max_velocity, 0.1)
SLOWED = replace(CHAIN, joints=tuple(replace(joint, max_velocity=LIMITS.joint_speed) for joint in CHAIN.joints))
SPEC = replace(piper.spec("piper", (), SLOWED), joint_acceleration=LIMITS.joint_acceleration)
FRESH = dict.fromkeys(REPORT_NAMES, 0.0)


def at(joints, **more):
    return Feedback(np.array(joints[:6]), 0.05, FRESH, **more)


def released(joints=piper.HOME):
    monitor = SafetyMonitor(ARM_INFO, LIMITS, at(joints))
    monitor.release()
    return monitor


def corrupted(random, values, epoch, now):
    """Mostly as it is."""
    values, joint, kind = values.copy(), random.integers(7), random.integers(160)
    if kind < 4:
        values[joint] = (np.nan, np.inf, 1e30, -17.4)[kind]
    values[joint] += 2.0 * (kind == 4)
    values = {5: values[:5], 6: values[:0], 7: np.tile(values, 2)}.get(kind, values)
    return values, epoch - (kind == 8), now - {9: 3.0, 10: -3.0}.get(kind, 0.0)


def any_trajectory(random, start):
    """Lines or splines through a few points: some gentle, most too fast or out of bounds, and some not numbers."""
    count, derivatives = random.integers(1, 4), random.integers(1, 4)
    points = random.normal(0, random.choice([0.15, 0.4, 2.0]), (count, derivatives, 6))
    points[:, 0] += start[:6]
    points[-1, 1:] = 0
    if random.random() < 0.1:
        points[0, 0, random.integers(6)] = random.choice([np.nan, np.inf, 1e300])
    times = np.cumsum(random.uniform(-0.05, 0.9, count))
    return JointTrajectory.of(SPEC.joint_names[:6], times, [[*point, [], []][:3] for point in points])


def trajectory_targets(random, start, envelope, verdicts):
    """Those of the first of some trajectories that is accepted."""
    for _ in range(8):
        try:
            targets = list(checked_actions(any_trajectory(random, start), SPEC, envelope, start))
        except Refused:
            verdicts["refused"] += 1
        else:
            verdicts["accepted"] += 1
            return targets
    return []


def test_no_frame_breaks_a_limit_over_ten_thousand_commands_from_two_senders_and_trajectories():
    random, monitor, trail = np.random.default_rng(6), released(), deque([piper.HOME] * 3, maxlen=3)
    envelope, causes, runs, now = SafetyEnvelope(LIMITS), Counter(), [[]], 0.0
    with (
        can.Bus("fuzz", "virtual") as listener,
        closing(SdkAdapter(CanBusConfig(interface="virtual", channel="fuzz"))) as arm,
    ):
        sent, target, trajectory, verdicts = [], monitor.setpoint, [], Counter()
        for number in range(10_000):
            if number % 60 == 0:  # both head anywhere, too fast, and past every limit
                aims = random.uniform(np.append(CHAIN.lower, 0) - 0.02, np.append(CHAIN.upper, 0.1) + 0.02, (2, 7))
                aims[:, 6] = aims[:, 6].clip(0, 0.1)
            target = target + np.clip(aims[int(random.random() < 0.2)] - target, -0.04, 0.04)
            if trajectory:
                target = trajectory.pop(0)
                verdicts["targets"] += 1
            monitor.command(*corrupted(random, target, monitor.epoch, now), now)
            for _ in range(2):
                setpoint = monitor.tick(at(trail[0]), now := now + SETPOINT_PERIOD_S)
                trail.append(setpoint[:6])
                arm.send(setpoint, 1.0, True)
                sent.append(b"".join(bytes(frame.data) for frame in iter(lambda: listener.recv(0), None)))
                if not monitor.cause:
                    runs[-1].append(setpoint[:6])
            if monitor.cause:
                causes[" ".join(monitor.cause.split(": it ")[-1].split()[:2])] += 1
                monitor.prepare_to_enable(at(monitor.setpoint))
                monitor.release()
                runs.append([monitor.setpoint[:6]] * 3)
                trail.extend(runs[-1])
                target = monitor.setpoint
                trajectory = trajectory_targets(random, target, envelope, verdicts) if random.random() < 0.1 else []
    frames = np.array([struct.unpack(">7i4x", each) for each in sent]) * np.append([np.radians(0.001)] * 6, 1e-6)
    rounding = 2e-5
    assert (frames >= np.append(CHAIN.lower, 0) - rounding).all()
    assert (frames <= np.append(CHAIN.upper, 0.1) + rounding).all()
    assert np.abs(np.diff(frames[:, :6], axis=0)).max() <= LIMITS.joint_speed * SETPOINT_PERIOD_S + 2 * rounding
    assert min(envelope.margins(frame).min() for frame in frames[::2]) > -2e-3
    for order, limit in ((2, LIMITS.joint_acceleration), (3, LIMITS.joint_jerk)):
        worst = max(np.abs(np.diff(run, order, axis=0)).max(initial=0) for run in runs) / SETPOINT_PERIOD_S**order
        assert 0.9 * limit < worst <= limit * 1.001
    assert {"is not", "is beyond", "has 5", "is 3.00", "jumps in", "leaves the"} <= causes.keys()
    assert np.ptp(frames[:, :6], axis=0).min() > 1.5
    assert verdicts["refused"] > 100 and verdicts["accepted"] > 20 and verdicts["targets"] > 400


@pytest.mark.parametrize(
    ("start", "goal", "rule"),
    [
        ((0, 1.6, -0.9, 0, -0.6, 0), (0, 2.4, -0.9, 0, -1.2, 0), "goes into the table"),
        ((0, 1.0, -0.4, 0, 1.2, 0), (0, 1.3, 0, 0, 1.2, 0), "hit itself|into the table|workspace"),
        (piper.HOME, (2.6, *piper.HOME[1:]), "leaves the workspace"),
    ],
)
def test_a_slow_approach_is_held_before_it_breaks_a_rule(start, goal, rule):
    monitor = released(start)
    for step, joints in enumerate(np.linspace(start, goal, 600)):
        monitor.command(np.append(joints, 0.05), 1, step * SETPOINT_PERIOD_S, step * SETPOINT_PERIOD_S)
        monitor.tick(at(monitor.setpoint), step * SETPOINT_PERIOD_S)
    assert any(words in monitor.cause for words in rule.split("|")), monitor.cause
    assert SafetyEnvelope(LIMITS).margins(monitor.setpoint).min() > -1e-3


def test_the_hand_may_not_touch_the_base():
    random, envelope = np.random.default_rng(0), SafetyEnvelope(LIMITS)
    postures = random.uniform(CHAIN.lower, CHAIN.upper, (100_000, 6))
    tools = CHAIN.forward(postures)[:, :3, 3]
    inside = postures[(np.hypot(*tools[:, :2].T) < 0.035) & (tools[:, 2] > 0.01) & (tools[:, 2] < 0.14)]
    assert len(inside) > 3 and all(envelope.margins(np.append(joints, 0.0))[2] < 0 for joints in inside)
    assert all(envelope.margins(np.append(joints, 0.1)).min() > 0 for joints in (piper.HOME, piper.REST))


def test_targets_that_differ_by_a_rounding_error_are_followed():
    home = np.array([1.186164751378734, 1.722978365913561, -1.541962449762187, -0.109, 1.0, 0.424])
    random, monitor, now = np.random.default_rng(0), released(home), 0.0
    for number in range(1500):
        if number % 30 == 0:
            aim = home + random.uniform(-0.002, 0.002, 6)
        if number % 3 == 0:
            monitor.command(np.append(aim + 2.2e-16 * random.integers(-4, 5, 6), 0.05), 1, now, now)
        monitor.tick(at(monitor.setpoint), now := now + SETPOINT_PERIOD_S)
    assert not monitor.cause
    np.testing.assert_allclose(monitor.setpoint[:6], aim, atol=1e-9)


def test_a_blocked_arm_is_not_pushed_on():
    monitor = released()
    for step in range(100):
        monitor.command(
            np.append(np.add(piper.HOME, (0.003 * step, 0, 0, 0, 0, 0)), 0.05),
            1,
            step * SETPOINT_PERIOD_S,
            step * SETPOINT_PERIOD_S,
        )
        monitor.tick(at(piper.HOME), step * SETPOINT_PERIOD_S)
    assert "Joint 1" in monitor.cause and "blocked" in monitor.cause
    np.testing.assert_allclose(monitor.setpoint[:6], piper.HOME)


def test_a_joint_that_rests_just_past_its_limit_gets_a_first_target_inside_it():
    assert released((0, -0.03, 0.02, 0, 0, 0)).setpoint[:6].tolist() == [0] * 6


def test_every_code_has_a_sentence_of_its_own():
    assert set(STATUS_MESSAGES) == set(range(1, 16)) and set(MODE_MESSAGES) == {0, *range(2, 8)}
    said = [at(piper.HOME, status=status).not_ready_reason() for status in STATUS_MESSAGES]
    said += [at(piper.HOME, mode=mode).not_ready_reason() for mode in MODE_MESSAGES]
    said += [at(piper.HOME, error_bits=1 << bit).not_ready_reason() for bit in (*range(6), *range(8, 14))]
    said += [at(piper.HOME, drive_bits=(0x40 ^ 1 << bit,) * 6).not_ready_reason() for bit in range(8)]
    assert all(said) and len(set(said)) == len(said) and not at(piper.HOME).not_ready_reason()


@pytest.mark.parametrize("old", [False, True])
def test_the_kinematics_match_the_sdks(old):
    theirs = C_PiperForwardKinematics(int(not old))
    for joints in np.random.default_rng(1).uniform(CHAIN.lower, CHAIN.upper, (100, 6)):
        ours = 1000 * CHAIN.link_frames(joints + old * OLD_FIRMWARE_OFFSETS_RAD)[-2, :3, 3]
        assert np.linalg.norm(ours - theirs.CalFK(joints.tolist())[-1][:3]) < 0.01  # mm


def test_a_gentler_grip_lasts_until_another_width_is_asked_for_and_none_is_harder_than_the_cells():
    monitor = released()

    def effort_after(width, asked):
        monitor.command(np.append(piper.HOME, width), 1, 0.0, 0.0, asked)
        return monitor.grip_effort

    assert effort_after(0.0, 0.3) == effort_after(0.0, 0.0) == 0.3
    assert effort_after(0.05, 0.0) == effort_after(0.0, 50.0) == effort_after(0.01, np.nan) == LIMITS.grip_effort
