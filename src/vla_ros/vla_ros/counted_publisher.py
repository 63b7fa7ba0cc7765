"""Publishing for the bag, from a node other than the robot."""

from typing import Any

from rclpy.node import Node

from vla_interfaces.msg import TopicCount
from vla_ros.clients import wait_until
from vla_ros.runtime.node_process import parameter
from vla_ros.topics import Topic


def is_recorded(node: Node) -> bool:
    return bool(parameter(node, "recorded", False, "Whether the graph has a recorder, which episodes wait for."))


class CountedPublisher:
    """The counts travel in an action's result to whoever closes the episode."""

    def __init__(self, node: Node, topic: Topic) -> None:
        self._topic, self._publisher = topic, topic.publisher(node)
        self._recorded = is_recorded(node)

    def wait_for_recorder(self) -> None:
        wait_until(lambda: not self._recorded or self._publisher.get_subscription_count() > 0, "The recorder")

    def publish(self, message: Any, counts: list[TopicCount]) -> None:
        self._publisher.publish(message)
        add_count(counts, self._topic.bag_name, 1)


def add_count(counts: list[TopicCount], topic: str, more: int) -> None:
    for count in counts:
        if count.topic == topic:
            count.count += more
            return
    counts.append(TopicCount(topic=topic, count=more))
