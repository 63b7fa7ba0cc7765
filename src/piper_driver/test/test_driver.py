"""The real SDK and the driver against the emulator, in real time."""

import time
from contextlib import closing
from functools import partial

import can
import numpy as np
import pytest
from piper_lab import Lab, wait_until

from piper_driver.cameras.rig import CellRig
from piper_driver.can_sender import CanSender
from piper_driver.cell import CanBusConfig, CellConfig
from piper_driver.local_bus import FRAME_STRUCT
from piper_driver.preflight import run_preflight
from piper_driver.robot import PiperRobot
from piper_driver.sdk_adapter import SdkAdapter
from vla_core.status import BadSetup, Fault, Refused
from vla_description import piper

UP = np.array([0, 0.9, -1.3, 0, 0.5, 0])
ASIDE = np.array([0.8, 0.9, -1.3, 0, 0.5, 0])


@pytest.fixture(scope="module")
def shared_lab():
    lab = Lab().switch_on().drive()
    yield lab
    lab.close()


@pytest.fixture
def raised(shared_lab):
    yield shared_lab
    shared_lab.emulator_client.ask(inject="none")  # a test that fails must not take the others with it
    shared_lab.sender.resume()


def stays_up(lab):
    """Once it has braked, and gone back to where a frozen report puts it."""

    def still():
        before = lab.joints()
        time.sleep(0.3)
        return np.abs(lab.joints() - before)[:3].max() < 0.002

    return wait_until(still, timeout=3) and still() and lab.height() > 0.35 and not lab.cut_power()


def test_frames_match_the_vectors_that_the_sdk_is_known_to_send():
    with (
        can.Bus("vectors", "virtual") as listener,
        closing(SdkAdapter(CanBusConfig(interface="virtual", channel="vectors"))) as arm,
    ):
        arm.enable(50)
        arm.send(np.append(np.radians([10, 20, -30, 0, 0, 0]), 0.035), 1.0, True)
        sent = [f"{frame.arbitration_id:x}#{frame.data.hex()}" for frame in iter(lambda: listener.recv(0), None)]
    assert sent == [
        "471#0702000000000000",
        "151#0101320000000000",
        "155#0000271000004e20",
        "156#ffff8ad000000000",
        "157#0000000000000000",
        "159#000088b803e80100",
    ]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("bus_loss", "silent"),
        ("frozen_feedback", "feedback is frozen"),
        ("partial_feedback", "no longer reports joints 3 and 4"),
        ("collision", "detected a collision"),
        ("joint_fault", "Joint 4 has a driver fault|A joint reports a fault"),
    ],
)
def test_a_fault_in_mid_motion_holds_the_arm_up_until_it_is_released(raised, fault, cause):
    lab = raised
    assert not lab.go(UP)
    said = lab.go(ASIDE, lambda share: share > 0.25 and lab.emulator_client.ask(inject=fault))
    assert any(words in said for words in cause.split("|")), said
    assert stays_up(lab) and lab.joints()[0] < 0.7
    lab.emulator_client.ask(inject="none")
    assert stays_up(lab) and lab.go(UP) == said
    lab.sender.resume()
    assert not lab.go(UP)
    wait_until(lambda: np.abs(lab.joints() - UP).max() < 0.01)


def test_a_client_that_falls_silent_in_mid_motion_latches_a_hold(raised):
    assert not raised.go(UP)
    assert "No target came" in raised.go(ASIDE, lambda share: 0.3 < share < 0.4 and time.sleep(0.4))
    assert stays_up(raised)


def test_a_cell_that_only_the_robot_node_was_given_is_refused(lab):
    lab.switch_on().drive(passive=True).robot.close()
    wait_until(lambda: lab.sender._client is None)
    with pytest.raises(BadSetup, match="default limits, not the cell's"):
        PiperRobot(lab.link, {"limits": {"table": 0.02}})


def test_a_second_driver_a_second_client_and_another_program_on_the_bus_are_refused(raised):
    lab = raised
    with pytest.raises(BadSetup, match="Another driver"):
        CanSender(lab.cell, "another")
    with pytest.raises(Fault, match="another commander"):
        PiperRobot(lab.link, lab.cell.model_dump())
    assert not lab.go(UP)
    lab.bus._hub.send(FRAME_STRUCT.pack(0, 1, 0x159, bytes(8)))
    assert "Another program" in wait_until(lambda: lab.robot.latched().cause)
    with pytest.raises(Refused, match="Another program"):
        lab.sender.resume()
    assert stays_up(lab)
    wait_until(lambda: not lab.sender.feedback.foreign_commands)


def test_the_power_is_cut_only_at_rest_and_the_drivers_end_leaves_the_arm_up(lab):
    lab.switch_on().drive()
    assert np.abs(lab.targets()[0] - lab.joints()).max() < 0.02 and not lab.cut_power()
    assert not [frame for frame in lab.frames if frame.arbitration_id == 0x159]
    assert not lab.go(UP)
    with pytest.raises(Refused, match="would fall"):
        lab.sender.power_off()
    lab.end_driver()
    assert stays_up(lab)
    lab.drive()  # a new driver takes over where the arm is, although the firmware's first target was the rest posture
    assert stays_up(lab) and np.abs(lab.joints() - UP).max() < 0.01
    assert not lab.go(piper.REST)
    time.sleep(0.2)
    lab.sender.power_off()
    wait_until(lambda: not lab.sender.feedback.enabled)
    time.sleep(0.3)
    assert np.abs(lab.joints()[:3]).max() < 0.03


def test_the_vendors_stop_lets_the_arm_sink_and_a_reset_lets_it_fall(lab):
    lab.switch_on().drive()
    assert not lab.go(UP)
    top = lab.height()
    lab.sender.damped_stop()
    time.sleep(0.7)
    sunk = top - lab.height()
    with pytest.raises(Refused, match="damped stop"):
        lab.sender.resume()
    lab.bus.send(can.Message(arbitration_id=0x150, data=[2, 0, 0, 0, 0, 0, 0, 0]))
    time.sleep(0.7)
    assert 0.005 < sunk < 0.1 and top - lab.height() > sunk + 0.15


def test_in_teach_mode_the_driver_sends_nothing(lab):
    lab.switch_on().drive()
    assert not lab.go(UP)
    assert "teach mode" in lab.go(ASIDE, lambda share: share > 0.25 and lab.emulator_client.ask(inject="teach_mode"))
    assert stays_up(lab)
    lab.frames.clear()
    with pytest.raises(Refused, match="teach mode"):
        lab.sender.resume()
    assert stays_up(lab) and not lab.frames


def test_old_firmware_has_other_zeros_and_the_arm_still_goes_where_it_is_sent(lab):
    lab.switch_on("old_firmware").drive()
    assert lab.sender.arm_info.firmware == "S-V1.5-8" and not lab.go(UP)
    np.testing.assert_allclose(lab.joints(), UP, atol=0.005)
    np.testing.assert_allclose(np.degrees(lab.targets()[-1] - UP), (0, 2, -2, 0, 0, 0), atol=0.01)


def test_corrupt_limits_keep_the_motors_off(lab):
    with pytest.raises(BadSetup, match="Joint 2 reports limits that cannot be right"):
        lab.switch_on("corrupt_limits").drive()
    assert {frame.arbitration_id for frame in lab.frames} == {0x472}


def test_the_preflight_tells_faults_apart_and_sends_only_questions(lab, monkeypatch, tmp_path):
    def problems(cell=lab.cell):
        return " ".join(
            sentence for fine, sentence in run_preflight(cell, partial(CellRig, domain=0), tmp_path) if not fine
        )

    monkeypatch.setattr("piper_driver.arm_info.IDENTIFY_TIMEOUT_S", 0.5)
    assert "no CAN adapter" in problems()
    lab.switch_on()
    assert not problems()
    cameras = CellConfig(can=lab.cell.can, cameras={"main": {"device": "/nonexistent/video9"}})
    assert problems(cameras).startswith("The camera 'main' cannot be used")
    for fault, words in (
        ("wrong_bitrate", "bitrate"),
        ("bus_loss", "silent"),
        ("leader_mode", "leader mode"),
        ("teach_mode", "teach mode"),
    ):
        lab.emulator_client.ask(inject="none")
        lab.emulator_client.ask(inject=fault)
        assert words in problems()
        if fault == "leader_mode":  # its frames look like commands
            assert {frame.arbitration_id for frame in lab.frames} <= {0x472, 0x155, 0x156, 0x157}


@pytest.mark.parametrize(
    ("shown", "words"),
    [
        ("exit 1", "no CAN adapter 'can0'"),
        ("""echo '[{"flags": ["NOARP"]}]'""", "is down"),
        (
            """echo '[{"flags": ["UP"], "linkinfo": {"info_data": {"bittiming": {"bitrate": 500000}}}}]'""",
            "bitrate 500000",
        ),
    ],
)
def test_a_socketcan_adapters_settings_are_checked_before_it_is_opened(tmp_path, monkeypatch, shown, words):
    (tmp_path / "ip").write_text(f"#!/bin/sh\n{shown}\n")
    (tmp_path / "ip").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadSetup, match=words):
        SdkAdapter(CanBusConfig())


def test_a_passive_driver_reports_the_arm_and_only_ever_queries_it(lab):
    lab.switch_on().drive(passive=True)
    lab.robot.apply(np.append(UP, 0.05))
    with pytest.raises(Refused, match="only reads"):
        lab.sender.resume()
    np.testing.assert_allclose(lab.robot.state().joint_positions[:6], lab.joints(), atol=0.01)
    lab.end_driver()
    assert {frame.arbitration_id for frame in lab.frames} == {0x472}  # the query for joint limits
    assert not lab.sender.feedback.enabled
