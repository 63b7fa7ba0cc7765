"""Ways to look into a running graph."""

import json
import time
from contextlib import contextmanager

import numpy as np
import psutil

from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.cancellation import Cancellation
from vla_interfaces.srv import Observe
from vla_ros.clients import BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph

NEVER = Cancellation()
STILL = 0.01  # rad


def eventually(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def node_of(process, module):
    """The command's child that runs a module, once there is one."""
    return eventually(lambda: next((child for child in process.children() if module in child.cmdline()), None))


def all_gone(processes):
    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return eventually(lambda: all(map(gone, processes)), 30)


def records(run):
    return [json.loads(line) for line in (run / "episodes.jsonl").read_text().splitlines()]


def events(bag):
    return [json.loads(line) for line in (bag / "events.jsonl").read_text().splitlines()]


def summary(run):
    return json.loads((run / "summary.json").read_text())


@contextmanager
def live(out, **settings):
    with private_graph(RobotGraphBuilder.resolve(RobotGraphSettings(out=str(out), **settings)).live_graph()) as graph:
        yield graph


class Watcher:
    def __init__(self, node):
        self._observe = BlockingServiceClient(node, Observe, "observe")

    def now(self):
        return self._observe().observation

    def moving(self):
        return np.abs(self.now().joint_velocities[:6]).max() > 0.3

    def travel(self, steps):
        """How far any joint gets from where it is now, over some control periods of real time."""
        first, furthest = self.now(), 0.0
        while (now := self.now()).step < first.step + steps:
            furthest = max(furthest, np.abs(np.subtract(now.joint_positions, first.joint_positions)[:6]).max())
            time.sleep(0.02)
        return furthest

    def comes_to_rest(self):
        self.travel(10)
        return self.travel(30) < STILL
