"""The camera source for ROS topics: it pairs each colour image with its depth and their `camera_info`."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from threading import Event
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.messages import COMPRESSED_SUFFIX, frame_of_messages, info_topic
from piper_driver.cameras.raw_frames import RawFrame
from vla_core.status import Fault
from vla_ros.convert import seconds
from vla_ros.runtime.private_graph import spinning_node

TOPIC_TIMEOUT_S = 3.0  # for the publishers to be discovered, and then for each frame
DISCOVERY_POLL_S = 0.05
MAX_DEPTH_SKEW_S = 0.1  # between a colour image and its depth
KEPT_MESSAGES = 8  # of each topic, so that one may come a quarter of a second after another
# Reliable if the publisher is. A large image is dozens of fragments, and without repair one lost fragment loses it.
IMAGE_QOS = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_AVAILABLE)
INFO_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_AVAILABLE, durability=DurabilityPolicy.BEST_AVAILABLE)


def topic_stream(camera: CellCamera, domain: int) -> Iterator[RawFrame]:
    with spinning_node("vla_camera", domain, []) as node:
        topics = _CameraTopics(node, camera)
        deadline = time.monotonic() + TOPIC_TIMEOUT_S
        while topics.arrived.wait(max(0.0, deadline - time.monotonic())) and time.monotonic() < deadline:
            topics.arrived.clear()
            if frame := topics.take_frame():
                yield frame
                deadline = time.monotonic() + TOPIC_TIMEOUT_S
    raise Fault(f"{topics.silence_reason()} in ROS domain {domain}")


class _CameraTopics:
    """The newest messages of one camera's topics."""

    def __init__(self, node: Node, camera: CellCamera) -> None:
        self.arrived = Event()
        self._camera = camera
        self._topic = topic = str(camera.topic)
        self._last_image: Any = None
        subscriptions = {
            topic: (CompressedImage if topic.endswith(COMPRESSED_SUFFIX) else Image, IMAGE_QOS),
            info_topic(topic): (CameraInfo, INFO_QOS),
        }
        if camera.depth_topic:
            subscriptions[camera.depth_topic] = (Image, IMAGE_QOS)
        self._needed = list(subscriptions)
        self._depth_info_topic = ""
        if camera.depth_topic and info_topic(camera.depth_topic) != info_topic(topic):
            self._depth_info_topic = info_topic(camera.depth_topic)
            subscriptions[self._depth_info_topic] = (CameraInfo, qos_profile_sensor_data)
        self._messages = {name: deque[Any](maxlen=KEPT_MESSAGES) for name in subscriptions}
        _await_publishers(node, self._needed)  # whose quality of service the subscriptions then match
        for name, (kind, qos) in subscriptions.items():
            node.create_subscription(kind, name, partial(self._keep, name), qos)

    def take_frame(self) -> RawFrame | None:
        """The newest colour image that has its depth, unless that or a newer one has been taken."""
        if not all(self._messages[name] for name in self._needed):
            return None
        info = self._messages[info_topic(self._topic)][-1]
        depth_info = next(iter(self._newest_first(self._depth_info_topic)), None)
        depths = self._newest_first(self._camera.depth_topic or "")
        for image in self._newest_first(self._topic):
            if image is self._last_image:
                break
            depth = min(depths, key=partial(_skew_s, image), default=None)
            if depth is None or _skew_s(image, depth) < MAX_DEPTH_SKEW_S:
                self._last_image = image
                return frame_of_messages(self._camera, image, info, depth, depth_info)
        return None

    def silence_reason(self) -> str:
        if absent := [name for name in self._needed if not self._messages[name]]:
            return f"nothing comes on {' and '.join(absent)}"
        if self._messages[self._topic][-1] is self._last_image:
            return f"nothing more comes on {self._topic}"
        return f"the stamps of {self._camera.depth_topic} and {self._topic} are over {MAX_DEPTH_SKEW_S:g} s apart"

    def _newest_first(self, name: str) -> list[Any]:
        return list(self._messages.get(name, ()))[::-1]

    def _keep(self, name: str, message: Any) -> None:
        self._messages[name].append(message)
        self.arrived.set()


def _await_publishers(node: Node, names: Sequence[str]) -> None:
    deadline = time.monotonic() + TOPIC_TIMEOUT_S
    while not all(map(node.count_publishers, names)) and time.monotonic() < deadline:
        time.sleep(DISCOVERY_POLL_S)


def _skew_s(image: Any, depth: Any) -> float:
    return abs(seconds(depth.header.stamp) - seconds(image.header.stamp))
