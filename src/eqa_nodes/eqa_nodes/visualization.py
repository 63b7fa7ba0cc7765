"""RViz visualization of an exploration: the map, the path, the frontiers, the semantic values and the evidence."""

from array import array
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from eqa_nodes.inquiry import ExplorationProgress, ExplorationStep, Inquiry, Shot
from vla_core.geometry import Pose
from vla_ros import convert
from vla_ros.topics import VIEW_PLAN, Topic
from vla_ros.visualization.text_markers import BLUE, GREEN, GREY, WHITE, caption_markers

MAP = Topic("map", OccupancyGrid, latched=True)
PATH = Topic("path", Path, latched=True)
FRONTIERS = Topic("frontiers", Marker, latched=True)
VALUES = Topic("values", Marker, latched=True)
EVIDENCE = Topic("evidence", Image)
EXPLORATION_TOPICS = (MAP, PATH, FRONTIERS, VALUES, VIEW_PLAN)

OCCUPANCY_OF_STATE = np.array([-1, 0, 100], np.int8)  # unknown, free, occupied
VALUE_STRIDE_CELLS = 2


class ExplorationVisualizer:
    """Publishes an exploration in RViz's own message types."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._publishers = {topic: topic.publisher(node) for topic in (*EXPLORATION_TOPICS, EVIDENCE)}

    def publish_progress(self, inquiry: Inquiry, progress: ExplorationProgress, answer: str | None = None) -> None:
        """The cost grows with the map, so before the answer nothing is sent unless there is a subscriber."""
        from eqa_nodes.mapping.floor_map import CELL_SIZE_M, corner_of  # numba is slow to import

        if answer is None and not any(map(self._has_subscriber, EXPLORATION_TOPICS)):
            return
        floor = progress.floor
        header = self._header()
        window = floor.window()
        corner = corner_of(window)
        occupancy = OCCUPANCY_OF_STATE[floor.states[window]]
        is_free = occupancy[::VALUE_STRIDE_CELLS, ::VALUE_STRIDE_CELLS] == 0
        free_points = floor.point(np.argwhere(is_free) * VALUE_STRIDE_CELLS + corner)
        values = floor.semantic_value(free_points)
        messages = {
            MAP: _occupancy_grid(header, occupancy, floor.point(corner - 0.5), CELL_SIZE_M),
            PATH: _path(header, progress.steps),
            FRONTIERS: _frontier_marker(header, floor.frontiers(), CELL_SIZE_M),
            VALUES: _value_marker(header, free_points, values, VALUE_STRIDE_CELLS * CELL_SIZE_M),
            VIEW_PLAN: _captions(inquiry, progress, answer),
        }
        for topic, message in messages.items():
            self._publishers[topic].publish(message)

    def publish_evidence(self, shots: Sequence[Shot]) -> None:
        if self._has_subscriber(EVIDENCE):
            for shot in shots:
                self._publishers[EVIDENCE].publish(convert.image_message(self._header(), shot.rgb))

    def _has_subscriber(self, topic: Topic) -> bool:
        return bool(self._publishers[topic].get_subscription_count())

    def _header(self) -> Header:
        return Header(stamp=self._clock.now().to_msg(), frame_id=convert.WORLD_FRAME)


def _occupancy_grid(header: Header, occupancy: np.ndarray, origin: np.ndarray, cell_size_m: float) -> OccupancyGrid:
    grid = OccupancyGrid(header=header, data=array("b", occupancy.T.tobytes()))
    grid.info.resolution = cell_size_m
    grid.info.width, grid.info.height = occupancy.shape
    grid.info.origin = convert.pose_message(Pose.of([*origin, 0]))
    return grid


def _path(header: Header, steps: Sequence[ExplorationStep]) -> Path:
    poses = []
    for step in steps:
        x, y, yaw = step.pose
        pose = Pose((x, y, 0.0), (0, 0, np.sin(yaw / 2), np.cos(yaw / 2)))
        poses.append(PoseStamped(header=header, pose=convert.pose_message(pose)))
    return Path(header=header, poses=poses)


def _frontier_marker(header: Header, points: np.ndarray, side_m: float) -> Marker:
    marker = Marker(header=header, ns="frontiers", type=Marker.POINTS, color=ColorRGBA(r=0.15, g=0.75, b=0.35, a=1.0))
    marker.scale.x = marker.scale.y = side_m
    marker.points = [Point(x=x, y=y, z=0.02) for x, y in points.tolist()]
    return marker


def _value_marker(header: Header, points: np.ndarray, values: np.ndarray, side_m: float) -> Marker:
    """The semantic value of the floor, where a reasoner has given it one. The highest is the most opaque."""
    has_value = values > 0
    marker = Marker(header=header, ns="values", type=Marker.CUBE_LIST)
    marker.action = Marker.ADD if has_value.any() else Marker.DELETE
    marker.scale.x = marker.scale.y = side_m
    marker.scale.z = 0.01
    marker.points = [Point(x=x, y=y, z=0.01) for x, y in points[has_value].tolist()]
    shares = values[has_value] / values.max(initial=1e-9)
    marker.colors = [ColorRGBA(r=1.0, g=0.55, b=0.1, a=0.8 * share) for share in shares.tolist()]
    return marker


def _captions(inquiry: Inquiry, progress: ExplorationProgress, answer: str | None) -> MarkerArray:
    step = progress.steps[-1]
    lines = [(inquiry.question, WHITE), (f"Step {len(progress.steps)} of at most {progress.budget}", GREY)]
    for choice, likelihood in zip(inquiry.choices, step.likelihoods, strict=False):
        lines.append((f"{likelihood:.0%} {choice}", BLUE))
    if answer:
        lines.append((answer, GREEN))
    return caption_markers(lines, (step.pose.x, step.pose.y, 2.0), height=0.3)
