"""Counted publishing for the bag, from a node other than the robot. The recorder waits for every counted message."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher

from vla_core.status import Ended
from vla_interfaces.msg import TopicCount
from vla_interfaces.srv import Observe, ReportCounts
from vla_ros.clients import BlockingServiceClient, wait_until
from vla_ros.runtime.node_process import parameter
from vla_ros.topics import Topic


def is_recorded(node: Node) -> bool:
    return bool(parameter(node, "recorded", False, "Whether the graph has a recorder, which episodes wait for."))


def count_messages(counts: Mapping[str, int]) -> list[TopicCount]:
    return [TopicCount(topic=topic, count=count) for topic, count in counts.items()]


class CountedPublisher:
    """Publishes for one goal, and counts by the topics' names in the bag."""

    def __init__(self, publishers: Mapping[Topic, Publisher]) -> None:
        self.counts: Counter[str] = Counter()
        self._publishers = publishers

    def publish(self, topic: Topic, message: Any) -> None:
        self._publishers[topic].publish(message)
        self.counts[topic.bag_name] += 1


class RecordedTopics:
    """The topics that a node adds to each bag."""

    def __init__(self, node: Node, *topics: Topic) -> None:
        self._publishers = {topic: topic.publisher(node) for topic in topics}
        self._recorded = is_recorded(node)
        if self._recorded:
            self._observe = BlockingServiceClient(node, Observe, "observe")
            self._report_counts = BlockingServiceClient(node, ReportCounts, "report_counts")

    @contextmanager
    def publishing(self) -> Iterator[CountedPublisher]:
        """For the length of one goal. At its end the counts go to the robot, whose closing message lists them."""
        publisher = CountedPublisher(self._publishers)
        if not self._recorded:
            yield publisher
            return
        wait_until(lambda: all(each.get_subscription_count() for each in self._publishers.values()), "The recorder")
        episode = self._observe.checked().open_episode
        try:
            yield publisher
        finally:
            with suppress(Ended):  # a robot that has died closes no bag
                self._report_counts(episode=episode, counts=count_messages(publisher.counts))
