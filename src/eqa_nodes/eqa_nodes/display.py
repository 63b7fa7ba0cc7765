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
from visualization_msgs.msg import Marker

from eqa_nodes.inquiry import Shot
from vla_core.geometry import Pose
from vla_ros import convert
from vla_ros.topics import Topic

if TYPE_CHECKING:
    from eqa_nodes.exploration import Exploration

MAP, PATH = Topic("map", OccupancyGrid, latched=True), Topic("path", Path, latched=True)
FRONTIERS, EVIDENCE = Topic("frontiers", Marker, latched=True), Topic("evidence", Image)
OCCUPANCY = np.array([-1, 0, 100], np.int8)


class Display:
    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._publishers = {topic: topic.publisher(node) for topic in (MAP, PATH, FRONTIERS, EVIDENCE)}

    def show(self, exploration: "Exploration", always: bool = False) -> None:
        """A whole map costs more the larger it is, so during a walk it is sent only if someone listens."""
        from eqa_nodes.mapping.floor import CELL

        if not (always or any(self._publishers[topic].get_subscription_count() for topic in (MAP, PATH, FRONTIERS))):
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
        for topic, message in ((MAP, grid), (PATH, path), (FRONTIERS, edge)):
            self._publishers[topic].publish(message)

    def cite(self, shots: Sequence[Shot]) -> None:
        for shot in shots if self._publishers[EVIDENCE].get_subscription_count() else ():
            self._publishers[EVIDENCE].publish(convert.image_message(self._header(), shot.rgb))

    def _header(self) -> Header:
        return Header(stamp=self._clock.now().to_msg(), frame_id=convert.WORLD)
