"""An exploration as RViz's own message types."""

from array import array
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from geometry_msgs.msg import Point, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from eqa_nodes.inquiry import Shot
from vla_core.geometry import Pose
from vla_ros import convert
from vla_ros.topics import VIEW_PLAN, Topic
from vla_ros.visualization.text_markers import BLUE, GREEN, GREY, WHITE, caption_markers

if TYPE_CHECKING:
    from eqa_nodes.exploration import Exploration

MAP, PATH = Topic("map", OccupancyGrid, latched=True), Topic("path", Path, latched=True)
FRONTIERS, EVIDENCE = Topic("frontiers", Marker, latched=True), Topic("evidence", Image)
VALUES = Topic("values", Marker, latched=True)
OF_A_WALK = (MAP, PATH, FRONTIERS, VALUES, VIEW_PLAN)
OCCUPANCY = np.array([-1, 0, 100], np.int8)


class ExplorationVisualizer:
    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._publishers = {topic: topic.publisher(node) for topic in (*OF_A_WALK, EVIDENCE)}

    def show(self, exploration: "Exploration", answer: str | None = None) -> None:
        """A whole map costs more the larger it is, so during a walk it is sent only if someone listens."""
        from eqa_nodes.mapping.floor_map import CELL

        if answer is None and not any(self._publishers[topic].get_subscription_count() for topic in OF_A_WALK):
            return
        floor, header = exploration.floor, self._header()
        cells = OCCUPANCY[floor.states[window := floor.window()]]
        grid = OccupancyGrid(header=header, data=array("b", cells.T.tobytes()))
        grid.info.resolution, (grid.info.width, grid.info.height) = CELL, cells.shape
        grid.info.origin = convert.pose_message(Pose.of([*floor.point([side.start - 0.5 for side in window]), 0]))
        poses = (
            Pose((x, y, 0.0), (0, 0, np.sin(yaw / 2), np.cos(yaw / 2)))
            for x, y, yaw in (each.stand for each in exploration.steps)
        )
        path = Path(
            header=header, poses=[PoseStamped(header=header, pose=convert.pose_message(pose)) for pose in poses]
        )
        edge = Marker(header=header, ns="frontiers", type=Marker.POINTS, color=ColorRGBA(r=0.15, g=0.75, b=0.35, a=1.0))
        edge.scale.x = edge.scale.y = CELL
        edge.points = [Point(x=x, y=y, z=0.02) for x, y in floor.frontiers().tolist()]
        free = floor.point(np.argwhere(cells[::2, ::2] == 0) * 2 + [side.start for side in window])
        values = _values(header, free, floor.value(free), 2 * CELL)
        for topic, message in zip(OF_A_WALK, (grid, path, edge, values, _captions(exploration, answer)), strict=True):
            self._publishers[topic].publish(message)

    def cite(self, shots: Sequence[Shot]) -> None:
        for shot in shots if self._publishers[EVIDENCE].get_subscription_count() else ():
            self._publishers[EVIDENCE].publish(convert.image_message(self._header(), shot.rgb))

    def _header(self) -> Header:
        return Header(stamp=self._clock.now().to_msg(), frame_id=convert.WORLD)


def _values(header: Header, points: np.ndarray, values: np.ndarray, side: float) -> Marker:
    """The semantic value of the floor, where a reasoner has given it one. The highest is the most opaque."""
    marker, valued = Marker(header=header, ns="values", type=Marker.CUBE_LIST), values > 0
    marker.action = Marker.ADD if valued.any() else Marker.DELETE
    marker.scale.x, marker.scale.y, marker.scale.z = side, side, 0.01
    marker.points = [Point(x=x, y=y, z=0.01) for x, y in points[valued].tolist()]
    shares = values[valued] / values.max(initial=1e-9)
    marker.colors = [ColorRGBA(r=1.0, g=0.55, b=0.1, a=0.8 * share) for share in shares.tolist()]
    return marker


def _captions(exploration: "Exploration", answer: str | None) -> MarkerArray:
    inquiry, now = exploration.inquiry, exploration.now
    lines = [(inquiry.question, WHITE), (f"Step {len(exploration.steps)} of at most {exploration.budget}", GREY)]
    lines += [(f"{share:.0%} {choice}", BLUE) for choice, share in zip(inquiry.choices, now.likelihoods, strict=False)]
    lines += [(answer, GREEN)] if answer else []
    return caption_markers(lines, (now.stand.x, now.stand.y, 2.0), height=0.3)
