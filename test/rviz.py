"""Subscribes to a graph as RViz would with one of our configs, and checks what it finds."""

from xml.etree import ElementTree

import yaml
from geometry_msgs.msg import PoseArray
from graphs import eventually
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.qos import DurabilityPolicy, QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from sensor_msgs.msg import Image
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from vla_bringup.share import config_path
from vla_ros import topics

# What each display of rviz_default_plugins subscribes to.
TYPES = {
    "Axes": None,
    "Grid": None,
    "Image": Image,
    "Map": OccupancyGrid,
    "Marker": Marker,
    "MarkerArray": MarkerArray,
    "Path": Path,
    "PoseArray": PoseArray,
    "RobotModel": String,
}
RELIABILITY = {"Reliable": ReliabilityPolicy.RELIABLE, "Best Effort": ReliabilityPolicy.BEST_EFFORT}
DURABILITY = {"Volatile": DurabilityPolicy.VOLATILE, "Transient Local": DurabilityPolicy.TRANSIENT_LOCAL}


class Rviz:
    """Displays that are switched off count too: they are one click away."""

    def __init__(self, node, kind):
        manager = yaml.safe_load(config_path("rviz", f"{kind}.rviz").read_text())["Visualization Manager"]
        self.node, self.heard, self.frames, self.displays = node, {}, set(), {}
        self.named = {manager["Global Options"]["Fixed Frame"], manager["Views"]["Current"].get("Target Frame")}
        self.others = [topics.TF.subscribe(node, self._on_transforms)]
        for display in manager["Displays"]:
            kind = TYPES[display["Class"].removeprefix("rviz_default_plugins/")]
            self.named.add(display.get("Reference Frame"))
            if kind:
                self._subscribe(kind, display["Description Topic" if kind is String else "Topic"])
        if "robot_description" in self.displays:  # for robot_state_publisher, which places the links
            self.others.append(topics.JOINT_STATES.subscribe(node, lambda joints: self.heard.update(joints=joints)))
        for subscription in (*self.others, *self.displays.values()):
            eventually(lambda each=subscription: node.get_publishers_info_by_topic(each.topic_name), 60)
            for offer in node.get_publishers_info_by_topic(subscription.topic_name):
                kind = subscription.msg_type
                assert offer.topic_type == f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
                compatibility, why = qos_check_compatible(offer.qos_profile, subscription.qos_profile)
                assert compatibility != QoSCompatibility.ERROR, why
            eventually(subscription.get_publisher_count)

    def check(self, silent=()):
        """Ends the subscriptions, and returns the latest message of each. Only those in `silent` may have had none."""
        eventually(lambda: self.frames >= self.named - {None} and self.heard.keys() >= self.displays.keys() - {*silent})
        if "robot_description" in self.displays:
            self._check_model(ElementTree.fromstring(self.heard["robot_description"].data))
        for name in self.displays.keys() & self.heard.keys() - {"robot_description"}:
            for part in getattr(self.heard[name], "markers", [self.heard[name]]):
                assert part.header.frame_id in self.frames, name
        for subscription in (*self.others, *self.displays.values()):
            self.node.executor.create_task(self.node.destroy_subscription, subscription)
        return self.heard

    def _check_model(self, urdf):
        roots = {link.get("name") for link in urdf.findall("link")} - {each.get("link") for each in urdf.iter("child")}
        moving = {joint.get("name") for joint in urdf.findall("joint") if joint.get("type") != "fixed"}
        assert roots <= self.frames and moving == set(eventually(lambda: self.heard.get("joints")).name)

    def _subscribe(self, kind, topic):
        name = topic["Value"]
        reliability, durability = RELIABILITY[topic["Reliability Policy"]], DURABILITY[topic["Durability Policy"]]
        qos = QoSProfile(depth=topic["Depth"], reliability=reliability, durability=durability)
        self.displays[name] = self.node.create_subscription(kind, name, lambda got: self.heard.update({name: got}), qos)

    def _on_transforms(self, message):
        self.frames |= {frame for each in message.transforms for frame in (each.header.frame_id, each.child_frame_id)}
