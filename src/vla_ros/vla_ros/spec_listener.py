"""The robot's spec, for a node that holds no lease."""

from rclpy.node import Node
from std_msgs.msg import String

from vla_core.spec import RobotSpec
from vla_ros import topics
from vla_ros.clients import wait_until
from vla_ros.spec_json import spec_from


class SpecListener:
    """Follows `robot_spec`, whose base and workspace can differ from scene to scene."""

    def __init__(self, node: Node) -> None:
        self._json = ""
        topics.ROBOT_SPEC.subscribe(node, self._on_spec)

    def latest(self) -> RobotSpec:
        """Blocks until the first has come."""
        wait_until(lambda: bool(self._json), "The robot's spec")
        return spec_from(self._json)

    def _on_spec(self, message: String) -> None:
        self._json = message.data
