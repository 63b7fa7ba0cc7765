"""Serves `verify`."""

from rclpy.node import Node

from vla_core import plugins
from vla_core.mission import Verifier
from vla_interfaces.srv import Verify
from vla_ros import convert
from vla_ros.remote_robot import Eyes
from vla_ros.running import parameter, run_node
from vla_ros.servers import in_thread, serve


class VerifierNode(Node):
    def __init__(self) -> None:
        super().__init__("verifier")
        self._verifier: Verifier = plugins.load("verifier", parameter(self, "verifier", "scene"))()
        self._eyes = Eyes(self)
        serve(
            self, Verify, "verify", lambda request, response: in_thread(self, lambda: self._verify(request, response))
        )

    def _verify(self, request: Verify.Request, response: Verify.Response) -> None:
        judge = self._verifier.begin if request.baseline else self._verifier.judge
        response.verdict = convert.verdict_message(judge(convert.step_from(request.step), *self._eyes.look()))


def main() -> None:
    run_node(VerifierNode)


if __name__ == "__main__":
    main()
