"""Emulator node: the emulator's process, with the service `inject_fault`."""

from threading import Event, Thread

from rclpy.node import Node

from piper_driver.emulator.motors import BUILT_IN_SUITE
from piper_driver.emulator.server import EmulatorServer
from piper_driver.scheduling import request_real_time
from vla_core.status import Fault
from vla_interfaces.srv import InjectFault
from vla_ros.runtime.node_process import parameter, run_node, wall_timer
from vla_ros.servers import serve

EMULATOR_PRIORITY = 10  # under the sender's; a real arm has a processor of its own


class EmulatorNode(Node):
    """Runs the emulator in a real-time thread."""

    def __init__(self) -> None:
        super().__init__("emulator")
        channel = parameter(self, "channel", "vla-emulated", "The name of the emulated CAN bus.")
        faults = parameter(self, "faults", "", "Faults that the arm starts with, separated by spaces.")
        suite = parameter(self, "suite", BUILT_IN_SUITE, "The suite, or scene file, whose desk the arm stands on.")
        at_home = parameter(self, "at_home", False, "Start at home and powered, and not folded.")
        self._server = EmulatorServer(channel, faults.split(), suite, at_home)
        self._stopping = Event()
        serve(self, InjectFault, "inject_fault", self._inject)
        wall_timer(self, 1.0, self._check_thread)
        request_real_time(EMULATOR_PRIORITY)
        self._thread = Thread(target=self._server.run, args=(self._stopping,))
        self._thread.start()

    def destroy_node(self) -> None:
        self._stopping.set()
        self._thread.join()
        super().destroy_node()

    def _inject(self, request: InjectFault.Request, _: InjectFault.Response) -> None:
        self._server.inject(request.fault)

    def _check_thread(self) -> None:
        if not self._thread.is_alive():
            raise Fault("The emulator's physics has failed.")


def main() -> None:
    run_node(EmulatorNode)


if __name__ == "__main__":
    main()
