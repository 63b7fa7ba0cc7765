"""Everything that the robot publishes about itself, counted for the recorder."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Pose, PoseArray
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from vla_core.control.controller import Controller
from vla_core.geometry import Array
from vla_core.ipc.frame_buffer import FrameBuffer
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import Refused
from vla_interfaces import msg
from vla_ros import convert, topics
from vla_ros.runtime.node_process import wall_timer
from vla_ros.spec_json import spec_json

HEAD_START = 0.015  # s that a policy has its frames before the recorder gets them, unless the world moves on
NOT_YET_NAMED = "_NODE_NAME_UNKNOWN_"  # rmw's word for a node that it has only begun to discover


class StatePublishers:
    def __init__(self, node: Node, controller: Controller, recorded: bool) -> None:
        self.counts: Counter[str] = Counter()
        self.video_fps, self.omit_frames = 0.0, False
        self._controller, self._robot = controller, controller.robot
        self._recorders = int(recorded)  # subscribers that take frames but do not ask for them
        self._node, self._watchers = node, dict[topics.Topic, int]()  # how many listened when one was no recorder
        self._cameras = {camera.name: camera for camera in self._robot.spec.cameras}
        self._publishers = {topic: topic.publisher(node) for topic in topics.recorded(list(self._cameras))}
        self._spec, self._description = topics.ROBOT_SPEC.publisher(node), topics.ROBOT_DESCRIPTION.publisher(node)
        self._feeds = [(camera, topics.image(name), topics.depth(name)) for name, camera in self._cameras.items()]
        self._joints, self._transformed = JointState(name=self._robot.spec.joint_names), (-1, -1)
        self._buffer: FrameBuffer | None = None
        self._unpublished: list[tuple[CameraSpec, Frame]] = []
        self._soon = wall_timer(node, HEAD_START, self.flush)
        self._soon.cancel()
        self.describe()

    def describe(self) -> None:
        self._spec.publish(String(data=spec_json(self._robot.spec)))
        if self._robot.urdf:
            self._description.publish(String(data=self._robot.urdf))

    def all_matched(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def step(self, action: Array | None = None) -> None:
        """The state after `action`, with the frames that are due."""
        observation = self.observation()
        header = observation.header
        # A bag has the robot's time already, and needs the transforms only to place its frames.
        if self._watched(topics.CLOCK):
            self._publish(topics.CLOCK, Clock(clock=header.stamp))
        if action is None or self._watched(topics.TF):
            self._transforms()
        if action is not None:
            applied = msg.AppliedAction(header=header, step=observation.step - 1, values=convert.doubles(action))
            self._publish(topics.ACTION, applied)
            if fault := self._robot.injected():
                told = msg.InjectedFault(stamp=header.stamp, step=applied.step, kind=fault.kind, message=fault.message)
                self._publish(topics.FAULTS, told)
        self._publish(topics.OBSERVATION, observation)
        joints = self._joints
        joints.header, joints.position, joints.velocity = (
            header,
            observation.joint_positions,
            observation.joint_velocities,
        )
        self._publish(topics.JOINT_STATES, joints)
        for index, (camera, colour_topic, depth_topic) in enumerate(self._feeds):
            due = self._due(camera.rate_hz)
            colour, depth = due and self._watched(colour_topic), due and self._watched(depth_topic)
            if colour or depth or (index == 0 and self._due(self.video_fps)):
                self._frame(camera, depth)

    def finish_video(self) -> None:
        self.flush()
        if self.video_fps and not self._due(self.video_fps):
            self._frame(self._robot.spec.cameras[0])

    def observation(self) -> msg.Observation:
        c = self._controller
        observation = convert.observation_message(self._header(), c.state, c.episode, c.step, len(c.queue))
        observation.instruction = c.new_instruction
        return observation

    def scene(self) -> msg.Scene:
        return convert.scene_message(self._header(), self._robot.scene())

    def publish_scene(self, scene: msg.Scene) -> None:
        self._publish(topics.SCENE, scene)

    def scene_is_overheard(self) -> bool:
        """Whether anyone but the recorder subscribes to the true scene."""
        return self._watched(topics.SCENE)

    def require_cameras(self, cameras: Sequence[str]) -> None:
        for camera in cameras:
            if camera not in self._cameras:
                raise Refused(f"There is no camera '{camera}'. The robot has: {', '.join(self._cameras)}.")

    def images(self, cameras: Sequence[str]) -> list[Image]:
        self.require_cameras(cameras)
        return [self._frame(self._cameras[name], publish=not self.omit_frames) for name in dict.fromkeys(cameras)]

    def frame_buffer(self) -> FrameBuffer:
        size = sum(3 * camera.width * camera.height for camera in self._robot.spec.cameras)
        if self._buffer is None or self._buffer.look_bytes < size:
            self._buffer = FrameBuffer(size)
        return self._buffer

    def shared_images(self, cameras: Sequence[str]) -> list[int]:
        """Their offsets in the frame buffer. They are published once the reply is out."""
        self.flush()
        frames = {name: self._robot.frame(name) for name in dict.fromkeys(cameras)}
        if not self.omit_frames:
            self._unpublished = [(self._cameras[name], frame) for name, frame in frames.items()]
            self._soon.reset()
        return self.frame_buffer().put([frame.rgb for frame in frames.values()])

    def flush(self) -> None:
        """Before the world moves on."""
        while self._unpublished:
            self._soon.cancel()
            self._publish_frame(*self._unpublished.pop(0))

    def sights(self, masks: bool) -> list[msg.Sight]:
        robot = self._robot
        return [
            convert.sight_message(
                self._header(convert.optical_frame(name)),
                robot.camera_pose(name),
                robot.masks(name) if masks else robot.frame(name, depth=True),
            )
            for name, camera in self._cameras.items()
            if camera.has_depth
        ]

    def waypoints(self, poses: Sequence[Pose]) -> None:
        self._publish(topics.WAYPOINTS, PoseArray(header=self._header(), poses=poses))

    def _frame(self, camera: CameraSpec, depth: bool = False, publish: bool = True) -> Image:
        frame = self._robot.frame(camera.name, depth)
        if publish:
            return self._publish_frame(camera, frame)
        return convert.image_message(self._header(convert.optical_frame(camera.name)), frame.rgb)

    def _publish_frame(self, camera: CameraSpec, frame: Frame) -> Image:
        header = self._header(convert.optical_frame(camera.name))
        self._transforms()
        self._publish(topics.camera_info(camera.name), convert.camera_info_message(header, camera))
        self._publish(topics.image(camera.name), image := convert.image_message(header, frame.rgb))
        if frame.depth is not None:
            self._publish(topics.depth(camera.name), convert.image_message(header, frame.depth))
        return image

    def _transforms(self) -> None:
        controller, header = self._controller, self._header()
        if self._transformed != (now := (controller.episode, controller.step)):
            self._transformed = now
            frames = {convert.optical_frame(name): self._robot.camera_pose(name) for name in self._cameras}
            frames["tool"] = controller.state.tool_pose
            transforms = [convert.transform_message(header, name, pose) for name, pose in frames.items()]
            self._publish(topics.TF, TFMessage(transforms=transforms))

    def _due(self, rate_hz: float) -> bool:
        return (
            rate_hz > 0 and self._controller.step % max(1, round(self._robot.spec.action_space.rate_hz / rate_hz)) == 0
        )

    def _watched(self, topic: topics.Topic) -> bool:
        """By someone other than a recorder: one that has died stays on DDS's list beside its successor."""
        if (count := self._publishers[topic].get_subscription_count()) <= self._recorders:
            self._watchers.pop(topic, None)
            return False
        if self._recorders and self._watchers.get(topic) != count:
            listeners = self._node.get_subscriptions_info_by_topic(self._publishers[topic].topic_name)
            if all(listener.node_name in ("recorder", NOT_YET_NAMED) for listener in listeners):
                return False
            self._watchers[topic] = count
        return True

    def _header(self, frame: str = convert.WORLD) -> Header:
        return Header(stamp=convert.stamp(self._controller.time), frame_id=frame)

    def _publish(self, topic: topics.Topic, message: Any) -> None:
        self._publishers[topic].publish(message)
        self.counts[topic.bag_name] += 1
