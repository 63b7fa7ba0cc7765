"""The robot node, as other nodes use it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.control.waypoint_follower import Waypoint
from vla_core.mission import View
from vla_core.robot import RobotState
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_interfaces.action import FollowWaypoints
from vla_interfaces.srv import Acquire, Observe, Perceive, Release
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient, Check
from vla_ros.heartbeat import Heartbeat
from vla_ros.runtime.node_process import parameter
from vla_ros.spec_json import spec_from


class ObservationClient:
    """Looks, and cannot move anything. With the node's parameter `perceived`, its scenes come from the cameras."""

    def __init__(self, node: Node, check: Check = lambda: None) -> None:
        self._observe = BlockingServiceClient(node, Observe, "observe", check)
        perceived = parameter(node, "perceived", False, "Whether objects come from perception, not the simulator.")
        self.perceive = BlockingServiceClient(node, Perceive, "perceive", check) if perceived else None
        self.about = ""  # the goal or instruction whose things perception is to look for
        self.stamp = Time()  # of the last look, on the robot's clock

    def look(self) -> tuple[RobotState, Scene]:
        response = self.perceive.checked(about=self.about) if self.perceive else self._observe.checked(scene=True)
        self.stamp = response.observation.header.stamp
        return convert.state_from(response.observation), convert.scene_from(response.scene)

    def view(self, scene: bool = False, cameras: Sequence[str] | None = None) -> tuple[View, float]:
        """With the time on the robot's clock. By default, through every camera."""
        if scene and self.perceive:
            seen, (view, now) = self.look(), self.view(cameras=cameras)
            return View(view.frames, *seen), now
        response = self._observe.checked(scene=scene, cameras=list(cameras or ()), all_cameras=cameras is None)
        frames = {
            image.header.frame_id.removesuffix(convert.OPTICAL): convert.pixels_from(image) for image in response.images
        }
        observation = response.observation
        self.stamp = observation.header.stamp
        state = convert.state_from(observation) if observation.joint_positions else None
        objects = convert.scene_from(response.scene) if response.scene.objects else None
        return View(frames, state, objects), convert.seconds(observation.header.stamp)


class Lease:
    def __init__(self, acquire: Callable[[], Acquire.Response], release: BlockingServiceClient) -> None:
        self._acquire, self._release = acquire, release
        self.take()

    def take(self) -> None:
        response = self._acquire()
        self.id: int = response.lease
        self.spec, self.action = spec_from(response.robot_spec), np.array(response.action)
        self.frame_buffer: str = response.frame_buffer

    def give_back(self) -> None:
        self._release(lease=self.id)


class LeaseClient:
    def __init__(self, node: Node) -> None:
        self._name = Heartbeat(node).name
        self._acquire, self._release = (
            BlockingServiceClient(node, Acquire, "acquire"),
            BlockingServiceClient(node, Release, "release"),
        )

    @contextmanager
    def lease(self, lease_owner: str, timeout: float, stall_timeout: float = 0.0) -> Iterator[Lease]:
        terms = {
            "holders": [self._name, *filter(None, [lease_owner])],
            "timeout": timeout,
            "stall_timeout": stall_timeout,
        }
        lease = Lease(partial(self._acquire.checked, None, **terms), self._release)
        try:
            yield lease
        finally:
            lease.give_back()


@dataclass
class RemoteArm:
    """The Arm contract, for the length of one lease."""

    lease: Lease
    eyes: ObservationClient
    follow_waypoints: BlockingActionClient
    canceled: Cancellation
    confirmed: Callable[[], None]  # waits for a person, or raises

    def __post_init__(self) -> None:
        self.spec: RobotSpec = self.lease.spec

    @staticmethod
    def client(node: Node) -> BlockingActionClient:
        return BlockingActionClient(node, FollowWaypoints, "follow_waypoints")

    def look(self) -> tuple[RobotState, Scene]:
        return self.eyes.look()

    def follow(self, waypoints: Sequence[Waypoint]) -> None:
        result = self.follow_waypoints(
            self.canceled, lease=self.lease.id, waypoints=convert.waypoint_messages(waypoints)
        )
        convert.status_from(result.status).check()

    def await_confirmation(self) -> None:
        self.lease.give_back()  # a person's time does not count against the skill's deadline
        self.confirmed()
        self.lease.take()
