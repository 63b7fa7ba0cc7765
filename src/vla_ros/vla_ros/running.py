"""A node's life as a process."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from vla_core.status import Code, Ended, Status
from vla_ros.restarts import BAD_SETUP_STATUS, RESTARTS, announcement
from vla_ros.shared_memory import reclaim
from vla_ros.start import started

SUPERVISOR = "VLA_SUPERVISOR_PID"
DISCOVERY = 0.6  # s for all nodes to find one that was restarted, so that they hear of it at the same moment


class Unwatched(ReentrantCallbackGroup):
    """For entities that the executor is to leave alone, because their owner takes their messages itself."""

    def can_execute(self, entity: object) -> bool:
        return False


def run_node(make: Callable[[], Node]) -> None:
    """Spin until a signal comes or the supervisor dies. Either is acted on between callbacks, so bags close whole."""
    stopping = threading.Event()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a node that still waits for another just ends
    supervisor = int(os.environ.get(SUPERVISOR, 0))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
    except Ended as ended:
        rclpy.shutdown()
        print(ended, file=sys.stderr)
        sys.exit(BAD_SETUP_STATUS)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    started()
    if restart := announcement(node):
        publisher = RESTARTS.publisher(node)
        once: Timer = wall_timer(node, DISCOVERY, lambda: (once.cancel(), publisher.publish(restart)))
    try:
        while not stopping.is_set() and supervisor in (0, os.getppid()):
            executor.spin_once(timeout_sec=0.2)
    finally:
        node.destroy_node()
        rclpy.shutdown()
        if supervisor not in (0, os.getppid()):
            reclaim()


def parameter(node: Node, name: str, default: Any) -> Any:
    return (node.get_parameter(name) if node.has_parameter(name) else node.declare_parameter(name, default)).value


def wall_timer(node: Node, period: float, callback: Callable[[], object]) -> Timer:
    """Runs whether or not simulated time does."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def status_of(error: Exception) -> Status:
    """What to tell a caller about an exception. One that nobody expected is a fault, and is logged."""
    if isinstance(error, Ended):
        return error.status
    traceback.print_exception(error)
    return Status(Code.ERROR, f"{type(error).__name__}: {error}")
