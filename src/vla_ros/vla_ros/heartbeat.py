"""The sign of life that keeps a lease."""

from uuid import uuid4

from rclpy.node import Node
from std_msgs.msg import String

from vla_ros import topics
from vla_ros.running import wall_timer

PERIOD = 0.2  # s


def start_heartbeat(node: Node) -> str:
    """Returns the name to hold a lease under. It is new each time, so a restarted node inherits nothing."""
    name = f"{node.get_name()}#{uuid4().hex[:6]}"
    publisher = topics.HEARTBEAT.publisher(node)
    wall_timer(node, PERIOD, lambda: publisher.publish(String(data=name)))
    return name
