"""A node's process: its parameters, its spin loop and its shutdown."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, ParameterType
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from vla_core.status import BadSetup, Code, Ended, Status
from vla_core.terminal import sanitize_output
from vla_ros.runtime.parameters import declare, overrides, parameter_group, warn_of_misspelt_parameters
from vla_ros.runtime.restarts import BAD_SETUP_STATUS, RESTARTS, restart_message
from vla_ros.runtime.shared_memory import reclaim_shared_memory
from vla_ros.runtime.start import resume_garbage_collection

SUPERVISOR_PID_VARIABLE = "VLA_SUPERVISOR_PID"
MANIFEST_VARIABLE = "VLA_RUN_MANIFEST"  # the run.json of a live graph, for the node that starts its run
SHUTDOWN_TIMEOUT_S = 15  # for a node to end by itself, after which it is killed
SHUTDOWN_POLL_S = 0.2
RESTART_DISCOVERY_S = 0.6  # for all nodes to find one that was restarted, so that they hear of it at the same moment
USE_SIM_TIME = ParameterDescriptor(
    type=ParameterType.PARAMETER_BOOL,
    description="ROS's own. The nodes take the time from the robot's messages.",
    read_only=True,
)


class ManualCallbackGroup(ReentrantCallbackGroup):
    """A callback group for entities that the executor is to leave alone: their owner takes their messages itself."""

    def can_execute(self, entity: object) -> bool:
        return False


def run_node(make: Callable[[], Node]) -> None:
    """Spin until a signal comes or the supervisor dies. Either is acted on between callbacks, so bags close whole."""
    sanitize_output()
    stopping = threading.Event()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a node that still waits for another just ends
    supervisor = int(os.environ.get(SUPERVISOR_PID_VARIABLE, 0))
    threading.Thread(target=_enforce_shutdown, args=(stopping, supervisor), daemon=True).start()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
    except Ended as ended:
        rclpy.shutdown()
        print(ended, file=sys.stderr)
        sys.exit(BAD_SETUP_STATUS)
    node.set_descriptor("use_sim_time", USE_SIM_TIME)
    warn_of_misspelt_parameters(node)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    resume_garbage_collection()
    _announce_restart(node)
    try:
        while not stopping.is_set():
            executor.spin_once(timeout_sec=SHUTDOWN_POLL_S)
    finally:
        signal.alarm(SHUTDOWN_TIMEOUT_S)  # DDS's teardown can spin for ever, with the interpreter's lock held
        node.destroy_node()
        rclpy.shutdown()
        if supervisor not in (0, os.getppid()):
            reclaim_shared_memory()


def _announce_restart(node: Node) -> None:
    restart = restart_message(node)
    if restart is None:
        return
    publisher = RESTARTS.publisher(node)

    def announce() -> None:
        timer.cancel()
        publisher.publish(restart)

    timer = wall_timer(node, RESTART_DISCOVERY_S, announce)


def _enforce_shutdown(stopping: threading.Event, supervisor: int) -> None:
    """Has the kernel end a node that is stuck in its set-up or a callback, once it should have stopped."""
    while not stopping.wait(SHUTDOWN_POLL_S):
        if supervisor not in (0, os.getppid()):
            stopping.set()
    signal.alarm(SHUTDOWN_TIMEOUT_S)


def parameter(node: Node, name: str, default: Any, description: str) -> Any:
    """A parameter's value, of the default's type. It is read once, at the node's start, so it is declared read-only."""
    if isinstance(default, list | tuple | dict):
        return parameter_group(node, name, default, description)
    value = overrides(node).get(name, default)
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    if type(value) is not type(default):
        kind = type(default).__name__
        raise BadSetup(f"The parameter {name} of {node.get_name()} takes a value of the type {kind}, not {value!r}.")
    declare(node, name, value, description)
    return node.get_parameter(name).value


def vocabulary_of(node: Node) -> tuple[str, ...]:
    entries = parameter(node, "vocabulary", [], "The instructions that a plan may use; none allows any.")
    if not isinstance(entries, list):
        raise BadSetup("The parameter vocabulary is a list of instructions. Put it in square brackets.")
    return tuple(entries)


def wall_timer(node: Node, period: float, callback: Callable[[], object]) -> Timer:
    """Runs whether or not simulated time does."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def status_of(error: Exception) -> Status:
    """What to tell a caller about an exception. One that nobody expected is a fault, and is logged."""
    if isinstance(error, Ended):
        return error.status
    traceback.print_exception(error)
    return Status(Code.ERROR, f"{type(error).__name__}: {error}")
