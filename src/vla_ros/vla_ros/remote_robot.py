"""Clients of the robot node: observations, the lease, and the `Arm` interface over ROS."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.control.waypoint_follower import Waypoint
from vla_core.images import CameraPicture
from vla_core.mission import View
from vla_core.robot import RobotState
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_interfaces.action import FollowWaypoints
from vla_interfaces.srv import Acquire, Measure, Observe, Perceive, Release
from vla_ros import convert
from vla_ros.camera_pictures import PICTURE_HEIGHT_PX, first_picture
from vla_ros.clients import PERCEIVE_TIMEOUT_S, BlockingActionClient, BlockingServiceClient, Check
from vla_ros.heartbeat import Heartbeat
from vla_ros.runtime.node_process import parameter
from vla_ros.spec_json import spec_from


class ObservationClient:
    """Observes, and cannot move anything. With the node's parameter `perceived`, its scenes come from perception."""

    def __init__(self, node: Node, check: Check = lambda: None) -> None:
        self._observe = BlockingServiceClient(node, Observe, "observe", check)
        self._measure = BlockingServiceClient(node, Measure, "measure", check)
        perceived = parameter(node, "perceived", False, "Whether objects come from perception, not the simulator.")
        self.perceive = (
            BlockingServiceClient(node, Perceive, "perceive", check, PERCEIVE_TIMEOUT_S) if perceived else None
        )
        self.about = ""  # the goal or instruction whose objects perception is to look for
        self.stamp = Time()  # of the last observation, on the robot's clock

    def is_episode_open(self) -> bool:
        return bool(self._observe.checked().open_episode)

    def look(self, asked_about: str = "") -> tuple[RobotState, Scene]:
        """The objects that a question has `asked_about` are looked for this once."""
        if self.perceive:
            response = self.perceive.checked(about=asked_about or self.about, only_now=bool(asked_about))
        else:
            response = self._observe.checked(scene=True)
        self.stamp = response.observation.header.stamp
        return convert.state_from(response.observation), convert.scene_from(response.scene)

    def picture(self) -> CameraPicture | None:
        """From the first camera with depth, since only those have a known pose."""
        return first_picture(self._measure.checked(min_height=PICTURE_HEIGHT_PX))

    def view(
        self, scene: bool = False, cameras: Sequence[str] | None = None, picture: bool = False
    ) -> tuple[View, float]:
        """With the time on the robot's clock. By default, through every camera."""
        if picture:
            view, now = self.view(scene, cameras)
            return replace(view, picture=self.picture()), now
        if scene and self.perceive:
            perceived = self.look()
            view, now = self.view(cameras=cameras)
            return View(view.frames, *perceived, perceived=True), now
        response = self._observe.checked(scene=scene, cameras=list(cameras or ()), all_cameras=cameras is None)
        frames = {
            image.header.frame_id.removesuffix(convert.OPTICAL_SUFFIX): convert.pixels_from(image)
            for image in response.images
        }
        observation = response.observation
        self.stamp = observation.header.stamp
        state = convert.state_from(observation) if observation.joint_positions else None
        objects = convert.scene_from(response.scene) if response.scene.objects else None
        return View(frames, state, objects), convert.seconds(observation.header.stamp)


class Lease:
    """A lease on the robot, as its holder sees it. It can be released and acquired again on the same terms."""

    def __init__(self, acquire: Callable[[], Acquire.Response], release: BlockingServiceClient) -> None:
        self._acquire = acquire
        self._release = release
        self.acquire()

    def acquire(self) -> None:
        response = self._acquire()
        self.id: int = response.lease
        self.spec = spec_from(response.robot_spec)
        self.action = np.array(response.action)
        self.frame_buffer: str = response.frame_buffer

    def release(self) -> None:
        self._release(lease=self.id)


class LeaseClient:
    """Acquires leases under this node's heartbeat."""

    def __init__(self, node: Node) -> None:
        self._name = Heartbeat(node).name
        self._acquire = BlockingServiceClient(node, Acquire, "acquire")
        self._release = BlockingServiceClient(node, Release, "release")

    @contextmanager
    def lease(self, lease_owner: str, timeout: float, stall_timeout: float = 0.0, **terms: Any) -> Iterator[Lease]:
        """It lapses if this node or `lease_owner`, on whose behalf it acts, falls silent. `terms` are as in Acquire."""
        holders = [self._name, lease_owner] if lease_owner else [self._name]
        acquire = partial(
            self._acquire.checked,
            None,
            holders=holders,
            timeout=timeout,
            stall_timeout=stall_timeout,
            **terms,
        )
        lease = Lease(acquire, self._release)
        try:
            yield lease
        finally:
            lease.release()


@dataclass
class RemoteArm:
    """The `Arm` interface over ROS, for the length of one lease."""

    lease: Lease
    observer: ObservationClient
    follow_waypoints: BlockingActionClient
    canceled: Cancellation
    wait_for_operator: Callable[[], None]  # raises unless a person confirms

    def __post_init__(self) -> None:
        self.spec: RobotSpec = self.lease.spec
        self.uses_cameras = self.observer.perceive is not None

    @staticmethod
    def client(node: Node) -> BlockingActionClient:
        return BlockingActionClient(node, FollowWaypoints, "follow_waypoints")

    def look(self) -> tuple[RobotState, Scene]:
        return self.observer.look()

    def follow(self, waypoints: Sequence[Waypoint]) -> None:
        messages = convert.waypoint_messages(waypoints)
        result = self.follow_waypoints(self.canceled, lease=self.lease.id, waypoints=messages)
        convert.status_from(result.status).check()

    def await_confirmation(self) -> None:
        self.lease.release()  # a person's time does not count against the skill's deadline
        self.wait_for_operator()
        self.lease.acquire()
