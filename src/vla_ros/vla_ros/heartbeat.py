"""The sign of life that keeps a lease."""

from uuid import uuid4

from rclpy.node import Node
from std_msgs.msg import String

from vla_ros import topics
from vla_ros.runtime.node_process import wall_timer

PERIOD = 0.2  # s


class Heartbeat:
    """`name` is what to hold a lease under. It is new each time, so a restarted node inherits nothing."""

    def __init__(self, node: Node) -> None:
        self._node_name, publisher = node.get_name(), topics.HEARTBEAT.publisher(node)
        self.rename()
        wall_timer(node, PERIOD, lambda: publisher.publish(String(data=self.name)))

    def rename(self) -> str:
        self.name = f"{self._node_name}#{uuid4().hex[:8]}"
        return self.name
