"""`vla record` with a linked leader arm, and with a person who takes over from a policy."""

import json
import os
import pty
import re
import select
import struct
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib.util import find_spec

import can
import numpy as np
import psutil
import pytest
from graphs import eventually, node_of, records
from scipy.spatial import KDTree
from stand_in_policies import turning_policy

from vla_runs.bag_reader import open_bag

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("piper_sdk"), reason="`vla setup test`"),
    pytest.mark.skipif("VLA_LEROBOT_PYTHON" not in os.environ, reason="LeRobot is not set up: `vla setup test`"),
]

EXPORT_FPS = 3  # which the emulator's cameras reach on a busy machine too
READ_DATA_SET = """import json
from lerobot.datasets.lerobot_dataset import LeRobotDataset
data = LeRobotDataset("local/data", "data")
assert data[len(data) - 1]["observation.images.wrist"].shape == (3, 48, 64)
names = [name for name in ("action", "observation.state", "intervention") if name in data.features]
json.dump({name: [row[name].tolist() for row in data.hf_dataset] for name in names}, open("columns.json", "w"))"""


class Terminal:
    def __init__(self, process, descriptor):
        self.process = process
        self._descriptor = descriptor
        self._unread = ""

    def press(self, keys):
        os.write(self._descriptor, keys.encode())

    def wait_for(self, words):
        def heard():
            with suppress(OSError):
                if select.select([self._descriptor], [], [], 0)[0]:
                    self._unread += os.read(self._descriptor, 4096).decode()
                    return words in self._unread
            assert words in self._unread or self.process.poll() is None, self._unread
            return words in self._unread

        eventually(heard)
        self._unread = self._unread.partition(words)[2]


@contextmanager
def recording(folder, *words):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "vla_bringup.cli", "record", "Show it.", *words, "--out=shown"]
    with psutil.Popen(command, cwd=folder, stdin=theirs, stdout=theirs, stderr=subprocess.STDOUT) as process:
        try:
            terminal = Terminal(process, ours)
            yield terminal
            terminal.wait_for("1 episodes are kept")
            assert process.wait(120) == 0
        finally:
            if process.poll() is None:
                process.terminate()


def exported_columns(vla, folder):
    vla("export", "shown", "--to", "lerobot", "--fps", EXPORT_FPS, "--size", "64x48", "--out", "data")
    vla(command=(os.environ["VLA_LEROBOT_PYTHON"], "-I", "-c", READ_DATA_SET))
    return {name: np.array(rows) for name, rows in json.loads((folder / "columns.json").read_text()).items()}


def emulated_bus(process):
    channel = re.search(r"vla-\w+-can", " ".join(node_of(process, "piper_driver.emulator.node").cmdline()))[0]

    def connected():
        with suppress(can.CanInitializationError):
            return [can.Bus(channel, "vla_local")]

    return eventually(connected)[0]


def test_a_leaders_joints_are_the_actions_of_the_data_set(vla, tmp_path):
    frames = []
    with recording(tmp_path, "--robot=piper_emulated", "--teleop=piper_leader") as terminal:
        with emulated_bus(terminal.process) as bus:
            commands = can.Notifier(bus, [lambda frame: frame.arbitration_id < 0x200 and frames.append(frame)], 0.05)
            terminal.wait_for("Recording.")
            before = len(frames)
            eventually(lambda: len(frames) > before + 6000)  # a whole cycle of the leader's motion
            commands.stop()
        terminal.press("\n")

    def values(identifier, layout):
        return np.array([struct.unpack(layout, each.data) for each in frames if each.arbitration_id == identifier])

    pairs = [values(identifier, ">ii") for identifier in (0x155, 0x156, 0x157)]
    widths = values(0x159, ">i4x") * 1e-6
    led = np.column_stack([*(np.radians(pair[: len(widths)] / 1000) for pair in pairs), widths])
    columns = exported_columns(vla, tmp_path)
    actions = columns["action"]
    assert len(actions) > 15 and np.ptp(actions[:, 0]) > 0.8 and np.ptp(actions[:, 6]) > 0.04
    assert KDTree(led).query(actions)[0].max() < 1e-5
    lag = np.abs(actions - columns["observation.state"])[:, :6].max()
    assert 0.005 < lag < 0.3  # the follower trails its leader


@pytest.mark.parametrize("robot", ["desk", "piper_emulated"])
def test_the_steps_in_which_a_person_takes_over_are_marked_in_the_bag_and_the_data_set(vla, tmp_path, robot):
    with (
        turning_policy(tmp_path / "pan.yaml", 0, limit_rad=1.2) as policy,
        recording(tmp_path, f"--robot={robot}", f"--policy={policy}") as terminal,
    ):
        terminal.wait_for("Tab starts the policy")
        for keys, reply in (("\t", "The policy has"), ("r", "You have"), ("rrr", None), ("\t", "The policy has")):
            terminal.press(keys)
            if reply:
                terminal.wait_for(reply)
            with suppress(psutil.TimeoutExpired):
                terminal.process.wait(2)  # for as long as the person lets it go on
        terminal.press("\n")
    with open_bag(tmp_path / "shown" / records(tmp_path / "shown")[0]["bag"]) as bag:
        applied = list(bag.messages("/action"))
        heights = np.array([observation.tool_pose.position.z for observation in bag.messages("/observation")])
    marks = np.array([action.intervention for action in applied])
    pans = np.array([action.values[0] for action in applied])
    first, last = np.flatnonzero(marks)[[0, -1]]
    assert marks[first : last + 1].all() and np.ptp(pans[marks]) < 0.005
    assert pans[first] - pans[0] > 0.03 and pans[-1] - pans[last] > 0.03
    assert heights[last] - heights[first] == pytest.approx(0.03, abs=0.006)

    columns = exported_columns(vla, tmp_path)
    exported = columns["intervention"].ravel()
    assert abs(exported.sum() - marks.sum() * EXPORT_FPS / 30) <= 1 and not exported[0] and not exported[-1]
    assert np.ptp(columns["action"][exported, 0]) < 0.005
