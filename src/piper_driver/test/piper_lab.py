"""The emulator and the driver as processes of their own, with a listener on the bus between them."""

import gc
import struct
import subprocess
import sys
import threading
import time
from uuid import uuid4

import can
import numpy as np

from piper_driver.can_sender import CanSender
from piper_driver.cell import CanBusConfig, CellConfig
from piper_driver.emulator.server import EmulatorClient
from piper_driver.moves.time_parameterization import parameterize_path
from piper_driver.robot import PiperRobot
from vla_description import piper

EMULATOR = """
import sys, threading
from piper_driver.emulator.server import EmulatorServer
from piper_driver.scheduling import request_real_time
stopping = threading.Event()
threading.Thread(target=lambda: (sys.stdin.read(), stopping.set()), daemon=True).start()
server = EmulatorServer(sys.argv[1], sys.argv[2:])
request_real_time(10)
server.run(stopping)
"""


def wait_until(condition, timeout=5):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


class Lab:
    """One emulated arm, its driver, and a record of the commands on their bus."""

    def __init__(self):
        self.cell = CellConfig(can=CanBusConfig(interface="vla_local", channel=f"test-{uuid4().hex}"))
        self.link, self._closers, self.frames = f"test-{uuid4().hex}", [], []

    def switch_on(self, *faults):
        emulator = subprocess.Popen(
            [sys.executable, "-c", EMULATOR, self.cell.can.channel, *faults], stdin=subprocess.PIPE
        )
        self._closers.append(emulator.communicate)
        self.emulator_client = EmulatorClient(self.cell.can.channel)
        self.bus = can.Bus(self.cell.can.channel, "vla_local")
        notifier = can.Notifier(self.bus, [self._note], timeout=0.05)
        self._closers += [self.emulator_client.close, self.bus.shutdown, notifier.stop]
        return self

    def drive(self, passive=False, leader=False):
        gc.freeze()  # as the driver's node does: a full collection outlasts the silence that latches a hold
        self.sender, stopping = CanSender(self.cell, self.link, passive, leader), threading.Event()
        thread = threading.Thread(target=self.sender.run, args=(stopping,))
        thread.start()
        self.robot = PiperRobot(self.link, self.cell.model_dump())
        self.end_driver = lambda: (stopping.set(), thread.join())
        self._closers += [self.end_driver, self.robot.close]
        return self

    def go(self, goal, during=lambda share: None):
        """Until it is there, or the driver holds. Returns the cause of that."""
        path = parameterize_path(
            np.array([np.clip(self.joints(), piper.CHAIN.lower, piper.CHAIN.upper), goal]), self.robot.spec
        )
        for index, joints in enumerate(path):
            during(index / len(path))
            if (latch := self.robot.latched()).cause:
                return latch.cause
            self.robot.apply(np.append(joints, latch.aperture))
            time.sleep(1 / 30)
        return ""

    def joints(self):
        """The truth, whatever the arm reports."""
        return self.emulator_client.ask()["qpos"][:6]

    def height(self):
        return piper.CHAIN.link_frames(self.joints())[3, 2, 3]

    def targets(self):
        pairs = [struct.unpack(">ii", frame.data) for frame in self.frames if 0x155 <= frame.arbitration_id <= 0x157]
        return np.radians(np.array(pairs[: len(pairs) // 3 * 3]).reshape(-1, 6) / 1000)

    def cut_power(self):
        """Whether anything was sent that lets the arm down."""
        return any(f.arbitration_id == 0x150 or (f.arbitration_id == 0x471 and f.data[1] == 1) for f in self.frames)

    def _note(self, frame):
        if frame.arbitration_id < 0x200 or 0x470 <= frame.arbitration_id <= 0x472:
            self.frames.append(frame)

    def close(self):
        for close in reversed(self._closers):
            close()
