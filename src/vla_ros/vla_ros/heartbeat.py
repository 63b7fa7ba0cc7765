"""The heartbeat that keeps a lease."""

from uuid import uuid4

from rclpy.node import Node
from std_msgs.msg import String

from vla_ros import topics
from vla_ros.runtime.node_process import wall_timer

HEARTBEAT_PERIOD_S = 0.2


class Heartbeat:
    """Publishes `name`, under which leases are held. The name is random, so a restarted node inherits no lease."""

    def __init__(self, node: Node) -> None:
        self._node_name = node.get_name()
        publisher = topics.HEARTBEAT.publisher(node)
        self.rename()
        wall_timer(node, HEARTBEAT_PERIOD_S, lambda: publisher.publish(String(data=self.name)))

    def rename(self) -> str:
        self.name = f"{self._node_name}#{uuid4().hex[:8]}"
        return self.name
