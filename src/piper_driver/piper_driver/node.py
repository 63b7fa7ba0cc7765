"""Driver node: the CAN sender's process. It serves the stops itself, so that none waits for a busy robot node."""

from collections.abc import Callable
from threading import Event, Thread

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from piper_driver import sockets
from piper_driver.can_sender import CanSender
from piper_driver.cell import DRIVER_KEYS, CellConfig
from piper_driver.scheduling import request_real_time
from vla_core.status import Fault
from vla_ros import topics
from vla_ros.clients import CALL_TIMEOUT_S
from vla_ros.runtime.node_process import parameter, run_node, wall_timer
from vla_ros.servers import serve_trigger

DIAGNOSTICS_PERIOD_S = 0.5
SENDER_PRIORITY = 20


class DriverNode(Node):
    """Runs the CAN sender in a real-time thread, and gives it services and diagnostics."""

    def __init__(self) -> None:
        super().__init__("piper")
        cell = _cell_of(self)
        if parameter(self, "emulated", False, "Wait for an emulator, which starts with this node."):
            sockets.connect(cell.can.channel, CALL_TIMEOUT_S).close()
        link = parameter(self, "link", sockets.DEFAULT_LINK, "The name of the socket that the robot node connects to.")
        leader = parameter(self, "leader", False, "Only listen, to the arm and to a leader arm that drives it.")
        passive = parameter(self, "passive", False, "Only read the arm's state: never switch it on or command it.")
        passive = passive or leader
        sender = CanSender(cell, link, passive, leader)
        self._sender = sender
        self._channel = cell.can.channel
        self._logged_cause = ""
        self._stopping = Event()
        self._diagnostics = topics.DIAGNOSTICS.publisher(self)
        services: dict[str, tuple[Callable[[], None], str]] = {
            "stop": (sender.stop, "The arm holds, powered, until `resume` is called."),
            "resume": (sender.resume, "The arm takes commands again."),
            "damped_stop": (sender.damped_stop, "The vendor's stop: the arm does NOT hold, but sinks under damping."),
            "power_off": (sender.power_off, "The motors are off."),
        }
        if not passive:
            for name, (handler, message) in services.items():
                serve_trigger(self, name, handler, message)
        wall_timer(self, DIAGNOSTICS_PERIOD_S, self._publish_diagnostics)
        self._real_time = request_real_time(SENDER_PRIORITY)
        self._thread = Thread(target=sender.run, args=(self._stopping,))
        self._thread.start()
        self.get_logger().info(
            f"{'Reading' if passive else 'Holding'} a Piper with firmware {sender.arm_info.firmware}."
        )

    def destroy_node(self) -> None:
        self._stopping.set()
        self._thread.join()
        super().destroy_node()

    def _publish_diagnostics(self) -> None:
        if not self._thread.is_alive():
            raise Fault("The CAN sender has failed. The arm holds its last target.")
        sender = self._sender
        cause = sender.monitor.cause
        if cause and cause != self._logged_cause:
            self.get_logger().error(cause)
        self._logged_cause = cause
        feedback = sender.feedback
        values = {
            "firmware": sender.arm_info.firmware,
            "enabled": feedback.enabled,
            "feedback_age_ms": round(1000 * max(feedback.ages.values()), 1),
            "worst_lateness_ms": round(1000 * float(np.max(sender.lateness_s.copy(), initial=0)), 2),
            "real_time_scheduling": self._real_time,
        }
        status = DiagnosticStatus(name="piper", hardware_id=self._channel, message=cause or "Ready.")
        status.level = DiagnosticStatus.ERROR if cause else DiagnosticStatus.OK
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        self._diagnostics.publish(
            DiagnosticArray(header=Header(stamp=self.get_clock().now().to_msg()), status=[status])
        )


def _cell_of(node: Node) -> CellConfig:
    """The driver's part of the cell: its parameters, and where there are none, the file."""
    in_file = CellConfig.read(parameter(node, "cell", "", "A cell's file, for a driver that is started alone."))
    values = {
        key: parameter(node, key, value, f"As `{key}` in the cell's file.")
        for key, value in in_file.model_dump(mode="json", include=DRIVER_KEYS).items()
    }
    return CellConfig.parse(values, "The driver's parameters")


def main() -> None:
    run_node(DriverNode)


if __name__ == "__main__":
    main()
