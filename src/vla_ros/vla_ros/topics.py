"""The graph's topics. Names are relative to its namespace, but for ROS's three global ones."""

from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Bool, String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from vla_interfaces import msg

# The most messages that a lock-step robot runs ahead of the recorder. Every stream keeps this many, so none is lost.
MAX_RECORDER_BACKLOG = 256
STREAM_QOS = QoSProfile(depth=MAX_RECORDER_BACKLOG + 32)  # reliable, which best-effort subscribers match too
# For both ends of an action. ROS keeps ten requests by default, and drops the rest of those that come together.
ACTION_QOS = {
    "goal_service_qos_profile": STREAM_QOS,
    "result_service_qos_profile": STREAM_QOS,
    "cancel_service_qos_profile": STREAM_QOS,
}
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HISTORY_QOS = QoSProfile(depth=STREAM_QOS.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BEST_EFFORT_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


@dataclass(frozen=True)
class Topic:
    """A topic's name, type and quality of service."""

    name: str
    type: Any
    latched: bool = False
    kept: bool = False  # a subscriber that comes late can ask for the `past`
    lossy: bool = False  # nothing is stored or sent again for a subscriber that is slow

    @property
    def bag_name(self) -> str:
        return "/" + self.name.lstrip("/")

    def publisher(self, node: Node) -> Publisher:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)  # each handler slows every wait of the node
        return node.create_publisher(self.type, self.name, self._qos(self.kept), event_callbacks=quiet)

    def subscribe(
        self, node: Node, callback: Any, raw: bool = False, group: Any = None, past: bool = False
    ) -> Subscription:
        qos = self._qos(past)
        events = SubscriptionEventCallbacks(use_default_callbacks=not raw)
        return node.create_subscription(
            self.type, self.name, callback, qos, callback_group=group, event_callbacks=events, raw=raw
        )

    def _qos(self, past: bool) -> QoSProfile:
        if self.latched:
            return LATCHED_QOS
        if self.lossy:
            return BEST_EFFORT_QOS
        return HISTORY_QOS if past else STREAM_QOS


CLOCK = Topic("/clock", Clock)
TF = Topic("/tf", TFMessage)
JOINT_STATES = Topic("joint_states", JointState)
LOADING = Topic("loading", String)  # what a skill is waiting for, while its model is fetched, loads or warms up
OBSERVATION = Topic("observation", msg.Observation)
ACTION = Topic("action", msg.AppliedAction)
SCENE = Topic("scene", msg.Scene)
PERCEIVED_SCENE = Topic("perceived_scene", msg.Scene)
WAYPOINTS = Topic("waypoints", PoseArray)
MISSION_EVENTS = Topic("mission_events", msg.MissionEvent, kept=True)
MISSION_FRAMES = Topic("mission_frames", CompressedImage)
FAULTS = Topic("injected_faults", msg.InjectedFault)
POLICY_CALLS = Topic("policy_calls", msg.PolicyCall)
PROGRAMS = Topic("programs", msg.Program)
MOTION_PLANS = Topic("motion_plans", msg.MotionPlan)
EPISODE_START = Topic("episode_start", msg.EpisodeStart, latched=True)
EPISODE_END = Topic("episode_end", msg.EpisodeEnd)
QUESTION = Topic("question", msg.Question)  # in bags only
ANSWER = Topic("answer", msg.Answer)  # in bags only

ACTION_CHUNK = Topic("action_chunk", msg.ActionChunk)
REFUSALS = Topic("refusals", msg.Status)
HEARTBEAT = Topic("heartbeat", String)
RECORDER_STATUS = Topic("recorder_status", msg.RecorderStatus, latched=True)
STOPPED = Topic("stopped", Bool, latched=True)
VOCABULARY = Topic("vocabulary", String, latched=True)
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray)
MARKERS = Topic("markers", MarkerArray)
ROBOT_SPEC = Topic("robot_spec", String, latched=True)
ROBOT_INFO = Topic("robot_info", msg.RobotInfo, latched=True)
ROBOT_DESCRIPTION = Topic("robot_description", String, latched=True)

# For people. They are never recorded, and no skill, planner or verifier reads them.
VIEW_OBSERVATION = Topic("view/observation", msg.Observation, lossy=True)
VIEW_SCENE = Topic("view/scene", msg.Scene, lossy=True)
VIEW_MARKERS = Topic("view/markers", MarkerArray, lossy=True)
VIEW_PLAN = Topic("view/plan", MarkerArray, latched=True)
# What a plan is reviewed by. The `frame_id` of each is the plan's id.
REVIEW_PICTURE = Topic("view/review/picture", CompressedImage, latched=True)  # empty if the robot has no camera
REVIEW_OBJECTS = Topic("view/review/objects", msg.Scene, latched=True)  # those whose labels can be corrected


RECORDED_FROM_OTHER_NODES = (
    MISSION_EVENTS,
    MISSION_FRAMES,
    POLICY_CALLS,
    PROGRAMS,
    MOTION_PLANS,
    PERCEIVED_SCENE,
)  # recorded


def image(camera: str) -> Topic:
    return Topic(f"camera/{camera}/image_raw", Image)


def depth(camera: str) -> Topic:
    return Topic(f"camera/{camera}/depth/image_raw", Image)


def camera_info(camera: str) -> Topic:
    return Topic(f"camera/{camera}/camera_info", CameraInfo)


def view_image(camera: str) -> Topic:
    return Topic(f"view/{camera}/image", Image, lossy=True)


def recorded(cameras: list[str]) -> list[Topic]:
    """What the robot publishes for the bag, between an episode's start and its end."""
    frames = [topic(camera) for camera in cameras for topic in (image, depth, camera_info)]
    return [CLOCK, TF, JOINT_STATES, OBSERVATION, ACTION, SCENE, WAYPOINTS, FAULTS, *frames]
