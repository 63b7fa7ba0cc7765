"""The robot node, as other nodes use it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rclpy.node import Node

from vla_core.follower import Waypoint
from vla_core.robot import RobotState
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_interfaces.action import FollowWaypoints
from vla_interfaces.srv import Acquire, Observe, Release
from vla_ros import convert
from vla_ros.clients import Action, Service
from vla_ros.heartbeat import start_heartbeat
from vla_ros.spec_json import spec_from


class Eyes:
    """Looks, and cannot move anything."""

    def __init__(self, node: Node) -> None:
        self._observe = Service(node, Observe, "observe")

    def look(self) -> tuple[RobotState, Scene]:
        response = self._observe(scene=True)
        convert.status_from(response.status).check()
        return convert.state_from(response.observation), convert.scene_from(response.scene)


@dataclass(frozen=True)
class Lease:
    id: int
    spec: RobotSpec


class Leaser:
    def __init__(self, node: Node) -> None:
        self._name = start_heartbeat(node)
        self._acquire, self._release = Service(node, Acquire, "acquire"), Service(node, Release, "release")

    @contextmanager
    def lease(self, sponsor: str, timeout: float) -> Iterator[Lease]:
        response = self._acquire(holders=[self._name, *filter(None, [sponsor])], timeout=timeout)
        convert.status_from(response.status).check()
        try:
            yield Lease(response.lease, spec_from(response.robot_spec))
        finally:
            self._release(lease=response.lease)


@dataclass
class RemoteArm:
    """The Arm contract, for the length of one lease."""

    spec: RobotSpec
    lease: int
    eyes: Eyes
    follow_waypoints: Action
    canceled: threading.Event

    @staticmethod
    def client(node: Node) -> Action:
        return Action(node, FollowWaypoints, "follow_waypoints")

    def look(self) -> tuple[RobotState, Scene]:
        return self.eyes.look()

    def follow(self, waypoints: Sequence[Waypoint]) -> None:
        result = self.follow_waypoints(self.canceled, lease=self.lease, waypoints=convert.waypoint_messages(waypoints))
        convert.status_from(result.status).check()
