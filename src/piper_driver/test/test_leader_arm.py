"""A leader arm on the follower's bus."""

import os
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from piper_lab import wait_until

from piper_driver import sockets
from piper_driver.arm_info import ArmInfo
from piper_driver.feedback import REPORT_NAMES, Feedback
from piper_driver.leader_monitor import LeaderMonitor
from piper_driver.local_bus import FRAME_STRUCT
from vla_core.status import Refused
from vla_description import piper

QUERY_IDS = {0x472, 0x477, 0x4AF}
ARM = ArmInfo("S-V1.8-2", piper.CHAIN.lower, piper.CHAIN.upper, np.full(6, 3.0), 0.07)
LED = Feedback(
    np.array(piper.HOME),
    0.03,
    dict.fromkeys(REPORT_NAMES, 0.0),
    foreign_commands=True,
    commanded_joints=np.array(piper.HOME),
    commanded_width=0.05,
)


@contextmanager
def repeating(work):
    done = threading.Event()

    def repeat():
        while not done.wait(0.01):
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        work()


def test_the_driver_sends_only_queries_whatever_it_is_asked_and_reports_what_the_sdk_reads(lab):
    lab.switch_on("leader_arm")
    with closing(sockets.connect(lab.cell.can.channel)) as hub:
        ours = []

        def note_our_frames():
            packets = b"".join(sockets.receive_pending(hub))
            ours.extend(identifier for _, pid, identifier, _ in FRAME_STRUCT.iter_unpack(packets) if pid == os.getpid())

        with repeating(note_our_frames):
            lab.drive(leader=True)
            lab.robot.apply(np.array([1.0, *piper.HOME[1:], 0.0]))
            lab.sender.stop()
            with pytest.raises(Refused, match="commands nothing"):
                lab.sender.resume()
            wait_until(lambda: lab.joints()[0] > 0.3, timeout=60)
            action = lab.robot.latched().leader_action
            lab.end_driver()
    assert set(ours) == QUERY_IDS

    def read_by_sdk():
        sdk = lab.sender._arm.sdk
        for frame in list(lab.frames):
            sdk.ParseCANFrame(frame)
            if frame.arbitration_id == 0x159:
                joints = sdk.GetArmJointCtrl().joint_ctrl
                angles = np.radians([getattr(joints, f"joint_{number}") / 1000 for number in range(1, 7)])
                yield np.append(angles, sdk.GetArmGripperCtrl().gripper_ctrl.grippers_angle / 1e6)

    wait_until(lambda: any(np.allclose(action, each, atol=1e-9) for each in read_by_sdk()), timeout=30)


def test_a_driver_that_would_command_the_arm_names_the_way_to_record(lab):
    lab.switch_on("leader_arm").drive()
    assert "--teleop piper_leader" in lab.robot.latched().cause


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, ""),
        ({"mode": 6}, ""),
        ({"foreign_commands": False}, ""),  # a leader that is held still may be silent
        ({"commanded_joints": None}, "No leader arm has been heard"),
        ({"ages": dict.fromkeys(REPORT_NAMES, np.inf)}, "Only the leader"),
        ({"drive_bits": (0,) * 6}, "motors are off"),
        ({"status": 7}, "collision"),
    ],
)
def test_a_recording_needs_both_arms_and_no_fault(changes, cause):
    reported = LeaderMonitor(ARM).report(replace(LED, **changes), now=0.0)["cause"]
    assert cause in reported and bool(reported) == bool(cause)


def test_a_lost_camera_spoils_a_recording_only_while_it_is_lost():
    monitor = LeaderMonitor(ARM)
    monitor.note_problem("The camera is missing.", now=10.0)
    assert [monitor.report(LED, now)["cause"] for now in (10.1, 11.0)] == ["The camera is missing.", ""]


@pytest.mark.parametrize(("commanded", "recorded"), [(0.05, 0.05), (-0.002, 0.0), (0.14, 0.07), (None, 0.03)])
def test_the_action_is_one_that_the_guard_would_take(commanded, recorded):
    at_rest = replace(LED, commanded_joints=np.array([0.1, -0.03, 0.0, 0.0, 0.0, 0.0]), commanded_width=commanded)
    assert LeaderMonitor(ARM).report(at_rest, now=0.0)["leader_action"].tolist() == [0.1, 0, 0, 0, 0, 0, recorded]
