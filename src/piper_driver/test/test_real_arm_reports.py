"""Numbers that owners of real arms have published, through the real SDK. The emulator could share our mistakes."""

import struct
from contextlib import closing, contextmanager
from types import SimpleNamespace

import can
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from piper_driver import arm_info
from piper_driver.cell import CanBusConfig, CellLimits
from piper_driver.emulator.firmware import Firmware
from piper_driver.safety_monitor import SafetyMonitor
from piper_driver.sdk_adapter import SdkAdapter
from vla_description import piper

# For each joint: the greatest and least angle, and the top speed.
LIMITS = [(1500, -1500, 300), (1800, 0, 300), (0, -1700, 300), (890, -890, 300), (890, -890, 300), (1800, -1800, 300)]
# Two arms with S-V1.9-1, at rest: joints, flange pose, and the gripper's width and effort.
LEFT = (-46378, -217, 295, -33383, 24000, 66834), (20348, -50873, 180262, 116781, 54757, 52622), (6300, 56)
RIGHT = (42750, 210, -77, 538, 2591, -31706), (41570, 38480, 209410, -85609, 58756, -43469), (-1500, -403)


def frames(joints, flange, gripper, limits):
    yield 0x2A1, bytes([1, 0, 1, 0, 1, 0, 0, 0])
    for index, pair in enumerate(np.reshape([*flange, *joints], (6, 2)).tolist()):
        yield 0x2A2 + index, struct.pack(">ii", *pair)
    yield 0x2A8, struct.pack(">ihBx", *gripper, 0x40)
    for index, row in enumerate(limits):
        yield 0x261 + index, struct.pack(">HhbBH", 240, 35, 30, 0x40, 0)
        yield 0x473, struct.pack(">BhhHx", index + 1, *row)
    yield 0x47E, bytes([100, 100, 1, 0, 0, 0, 0, 0])
    yield 0x4AF, b"S-V1.9-1"


@contextmanager
def identified(monkeypatch, report, limits=LIMITS):
    """The arm sends all its frames whenever the driver waits."""
    with (
        can.Bus("real", "virtual") as bus,
        closing(SdkAdapter(CanBusConfig(interface="virtual", channel="real"))) as arm,
    ):

        def send(_seconds):
            for identifier, data in frames(*report, limits):
                bus.send(can.Message(arbitration_id=identifier, data=data, is_extended_id=False))

        monkeypatch.setattr(arm_info, "time", SimpleNamespace(sleep=send, monotonic=arm_info.time.monotonic))
        yield arm_info.read_arm_info(arm)


@pytest.mark.parametrize(("reported", "in_force"), [(300, 1.2), (3000, 1.2), (80, 0.8)])
def test_a_reported_speed_of_300_is_three_radians_a_second_and_the_cell_bounds_it(monkeypatch, reported, in_force):
    with identified(monkeypatch, LEFT, [(high, low, reported) for high, low, _ in LIMITS]) as (arm, feedback):
        np.testing.assert_allclose(arm.speeds, min(reported / 100, 3))
        np.testing.assert_allclose(SafetyMonitor(arm, CellLimits(), feedback).max_velocities, in_force)
        np.testing.assert_allclose(np.degrees(arm.upper), (150, 180, 0, 89, 70, 120))
        np.testing.assert_allclose(np.degrees(arm.lower), (-150, 0, -170, -89, -70, -120))
        assert (arm.firmware, arm.stroke) == ("S-V1.9-1", 0.1)


@pytest.mark.parametrize(("report", "width", "effort"), [(LEFT, 0.0063, 0.056), (RIGHT, -0.0015, -0.403)])
def test_real_joint_angles_give_the_flange_pose_that_the_arm_reports(monkeypatch, report, width, effort):
    with identified(monkeypatch, report) as (arm, feedback):
        flange = piper.CHAIN.link_frames(feedback.joints)[-2]
        reported = np.array(report[1]) / 1000
        np.testing.assert_allclose(1000 * flange[:3, 3], reported[:3], atol=0.1)
        turn = Rotation.from_euler("xyz", reported[3:], degrees=True)
        assert np.degrees((Rotation.from_matrix(flange[:3, :3]) * turn.inv()).magnitude()) < 0.05
        assert (feedback.width, feedback.grip_effort) == pytest.approx((width, effort))
        assert not feedback.not_ready_reason()
        SafetyMonitor(arm, CellLimits(), feedback).prepare_to_enable(feedback)


def test_the_emulator_reports_its_limits_as_a_real_arm_does():
    firmware = Firmware(SimpleNamespace(joints=np.zeros(6), width=0.0))
    for joint in (1, 2, 3):
        assert firmware.receive(0x472, bytes([joint, 1])) == [(0x473, struct.pack(">BhhHx", joint, *LIMITS[joint - 1]))]
