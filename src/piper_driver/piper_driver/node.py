"""The CAN sender's process. It serves the stops itself, so that none waits for a busy robot node."""

from collections.abc import Callable
from threading import Event, Thread

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from piper_driver import sockets
from piper_driver.can_sender import CanSender
from piper_driver.cell import Cell
from piper_driver.scheduling import be_punctual
from vla_core.status import Fault
from vla_ros import topics
from vla_ros.clients import PATIENCE
from vla_ros.runtime.node_process import parameter, run_node, wall_timer
from vla_ros.servers import serve_trigger

REPORTING = 0.5  # s
PRIORITY = 20


class DriverNode(Node):
    def __init__(self) -> None:
        super().__init__("piper")
        cell = Cell.model_validate_json(parameter(self, "cell", "{}", "The cell's file, as JSON."))
        if parameter(self, "emulated", False, "Wait for an emulator, which starts with this node."):
            sockets.connect(cell.can.channel, PATIENCE).close()
        link = parameter(self, "link", "vla-piper", "The name of the socket that the robot node connects to.")
        self._sender = sender = CanSender(cell, link)
        self._channel, self._cause, self._stopping = cell.can.channel, "", Event()
        self._diagnostics = topics.DIAGNOSTICS.publisher(self)
        services: dict[str, tuple[Callable[[], None], str]] = {
            "stop": (sender.stop, "The arm holds, powered, until `resume` is called."),
            "resume": (sender.resume, "The arm takes commands again."),
            "damped_stop": (sender.damped_stop, "The vendor's stop: the arm does NOT hold, but sinks under damping."),
            "power_off": (sender.power_off, "The motors are off."),
        }
        for name, (act, message) in services.items():
            serve_trigger(self, name, act, message)
        wall_timer(self, REPORTING, self._report)
        self._real_time = be_punctual(PRIORITY)
        self._thread = Thread(target=sender.run, args=(self._stopping,))
        self._thread.start()
        self.get_logger().info(f"Holding a Piper with firmware {sender.identity.firmware}.")

    def destroy_node(self) -> None:
        self._stopping.set()
        self._thread.join()
        super().destroy_node()

    def _report(self) -> None:
        if not self._thread.is_alive():
            raise Fault("The CAN sender has failed. The arm holds its last target.")
        sender, cause = self._sender, self._sender.keeper.cause
        if cause and cause != self._cause:
            self.get_logger().error(cause)
        self._cause, feedback = cause, sender.feedback
        facts = {
            "firmware": sender.identity.firmware,
            "enabled": feedback.enabled,
            "feedback_age_ms": round(1000 * max(feedback.ages.values()), 1),
            "worst_lateness_ms": round(1000 * float(np.max(sender.lateness.copy(), initial=0)), 2),
            "real_time_scheduling": self._real_time,
        }
        status = DiagnosticStatus(name="piper", hardware_id=self._channel, message=cause or "Ready.")
        status.level = DiagnosticStatus.ERROR if cause else DiagnosticStatus.OK
        status.values = [KeyValue(key=key, value=str(value)) for key, value in facts.items()]
        self._diagnostics.publish(
            DiagnosticArray(header=Header(stamp=self.get_clock().now().to_msg()), status=[status])
        )


def main() -> None:
    run_node(DriverNode)


if __name__ == "__main__":
    main()
