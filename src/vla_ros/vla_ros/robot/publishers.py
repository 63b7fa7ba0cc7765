"""The robot node's publishers: its state, its cameras and the true scene, counted for the recorder."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from geometry_msgs.msg import Pose, PoseArray
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from vla_core.control.controller import Controller
from vla_core.episode import EpisodeTracker
from vla_core.geometry import Array
from vla_core.ipc.frame_buffer import FrameBuffer
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import Refused
from vla_interfaces import msg
from vla_ros import convert, topics
from vla_ros.counted_publisher import is_recorded
from vla_ros.robot.camera_worker import CameraWorker
from vla_ros.robot.transform_tree import TransformTree
from vla_ros.runtime.node_process import parameter, wall_timer
from vla_ros.spec_json import spec_json

FRAME_PUBLISH_DELAY_S = 0.015  # that a policy has its frames before the recorder gets them, unless the world moves on
UNDISCOVERED_NODE = "_NODE_NAME_UNKNOWN_"  # rmw's name for a node that it has only begun to discover


class StatePublishers:
    """Builds and publishes the robot's messages. A frame is rendered only when someone needs it."""

    def __init__(self, node: Node, controller: Controller, tracker: EpisodeTracker) -> None:
        self.counts: Counter[str] = Counter()  # in this episode
        self.camera_worker = CameraWorker(node, controller.robot.has_threadsafe_cameras)
        self._node = node
        self._controller = controller
        self._tracker = tracker
        self._robot = controller.robot
        self._clock = controller.clock
        self._video_fps = 0.0
        self._omit_frames = False

        self._recorders = int(is_recorded(node))  # subscribers that take frames but do not ask for them
        self._listener_counts: dict[topics.Topic, int] = {}  # how many subscribed when one was no recorder
        self._cameras = {camera.name: camera for camera in self._robot.spec.cameras}
        self._camera_topics = [(each, topics.image(name), topics.depth(name)) for name, each in self._cameras.items()]
        self._is_hardware = controller.stamps_wall_time
        self._publishes_tf = parameter(node, "publish_tf", True, "Whether to publish `/tf`.")
        silent = [topics.CLOCK] if self._is_hardware else []
        self._publishers = {
            topic: topic.publisher(node) for topic in topics.recorded(list(self._cameras)) if topic not in silent
        }
        self._spec = topics.ROBOT_SPEC.publisher(node)
        self._info = topics.ROBOT_INFO.publisher(node)
        self._description = topics.ROBOT_DESCRIPTION.publisher(node)

        self._joint_state = JointState(name=self._robot.spec.joint_names)
        self._transforms_step = (-1, -1)  # the episode and step that were last published
        self._buffer: FrameBuffer | None = None
        self._unpublished: list[tuple[CameraSpec, Frame]] = []
        self._flush_timer = wall_timer(node, FRAME_PUBLISH_DELAY_S, self.flush)
        self._flush_timer.cancel()
        self.publish_description()

    def publish_description(self) -> None:
        self._spec.publish(String(data=spec_json(self._robot.spec)))
        self._info.publish(convert.robot_info_message(self._robot.spec))
        if self._robot.urdf:
            self._description.publish(String(data=self._robot.urdf))
        has_whole_tree = self._is_hardware and self._robot.urdf
        self._tree = TransformTree(self._robot.urdf, self._robot.spec.joint_names) if has_whole_tree else None

    def all_matched(self) -> bool:
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def begin_episode(self, video_fps: float, omit_frames: bool) -> None:
        self.counts.clear()
        self._video_fps = video_fps
        self._omit_frames = omit_frames
        self.publish_step()

    async def end_episode(self) -> None:
        """The video ends on the last state."""
        self.flush()
        lacks_last_frame = self._video_fps and not self._is_due(self._video_fps)
        self._video_fps = 0.0
        self._omit_frames = False
        await self.camera_worker.drain()
        if lacks_last_frame:
            await self.camera_worker.run(self._frame_job(self._robot.spec.cameras[0]))

    def publish_step(self, action: Array | None = None) -> None:
        """The state after `action`, with the frames that are due."""
        observation = self.observation()
        header = observation.header
        # A bag has the robot's time already, and needs the transforms only to place its frames. A real camera's fall
        # between the steps.
        if not self._is_hardware and self.has_listener(topics.CLOCK):
            self._publish(topics.CLOCK, Clock(clock=header.stamp))
        if action is None or self._is_hardware or self.has_listener(topics.TF):
            self._publish_transforms()
        if action is not None:
            self._publish_action(header, observation.step - 1, action)
        self._publish(topics.OBSERVATION, observation)
        self._joint_state.header = header
        self._joint_state.position = observation.joint_positions
        self._joint_state.velocity = observation.joint_velocities
        self._joint_state.effort = observation.joint_efforts
        self._publish(topics.JOINT_STATES, self._joint_state)
        for index, (camera, colour_topic, depth_topic) in enumerate(self._camera_topics):
            due = self._is_due(camera.rate_hz)
            colour = due and self.has_listener(colour_topic)
            depth = due and self.has_listener(depth_topic)
            if colour or depth or (index == 0 and self._is_due(self._video_fps)):
                self.camera_worker.offer(camera.name, self._frame_job(camera, depth))

    def observation(self) -> msg.Observation:
        queued = len(self._controller.commands.chunk)
        observation = convert.observation_message(
            self._header(), self._controller.state, self._clock.episode, self._clock.step, queued
        )
        observation.instruction = self._tracker.new_instruction
        return observation

    def scene(self) -> msg.Scene:
        return convert.scene_message(self._header(), self._robot.scene())

    def publish_scene(self, scene: msg.Scene) -> None:
        self._publish(topics.SCENE, scene)

    def publish_waypoints(self, poses: Sequence[Pose]) -> None:
        self._publish(topics.WAYPOINTS, PoseArray(header=self._header(), poses=poses))

    def require_cameras(self, cameras: Sequence[str]) -> None:
        for camera in cameras:
            if camera not in self._cameras:
                raise Refused(f"There is no camera '{camera}'. The robot has: {', '.join(self._cameras)}.")

    async def images(self, cameras: Sequence[str]) -> list[Image]:
        self.require_cameras(cameras)
        jobs = [self._frame_job(self._cameras[name], publish=not self._omit_frames) for name in dict.fromkeys(cameras)]
        return await self.camera_worker.run(lambda: [job() for job in jobs]) if jobs else []

    def frame_buffer(self) -> FrameBuffer:
        size = sum(3 * camera.width * camera.height for camera in self._robot.spec.cameras)
        if self._buffer is None or self._buffer.slot_bytes < size:
            self._buffer = FrameBuffer(size)
        return self._buffer

    async def shared_images(self, cameras: Sequence[str]) -> list[int]:
        """Their offsets in the frame buffer. A simulator's are published once the reply is out."""
        if self.camera_worker.is_threaded:
            pixels = [convert.pixels_from(image) for image in await self.images(cameras)]
            return await self.camera_worker.run(partial(self.frame_buffer().put, pixels))
        self.flush()
        frames = {name: self._robot.frame(name) for name in dict.fromkeys(cameras)}
        if not self._omit_frames:
            self._unpublished = [(self._cameras[name], frame) for name, frame in frames.items()]
            self._flush_timer.reset()
        return self.frame_buffer().put([frame.rgb for frame in frames.values()])

    def flush(self) -> None:
        """Publishes the frames that went out in shared memory. Call it before the world moves on."""
        while self._unpublished:
            self._flush_timer.cancel()
            camera, frame = self._unpublished.pop(0)
            self._publish_transforms()
            self._publish_frame(self._header(convert.optical_frame(camera.name)), camera, frame)

    async def depth_views(self, masks: bool, min_height: int) -> list[msg.Sight]:
        return await self.camera_worker.run(partial(self._depth_views, masks, min_height))

    def _depth_views(self, masks: bool, min_height: int) -> list[msg.Sight]:
        robot = self._robot
        return [
            convert.depth_view_message(
                self._header(convert.optical_frame(name)),
                robot.camera_pose(name),
                robot.masks(name) if masks else robot.detailed_frame(name, min_height),
            )
            for name, camera in self._cameras.items()
            if camera.has_depth
        ]

    def has_listener(self, topic: topics.Topic) -> bool:
        """Whether anyone but a recorder subscribes. A dead recorder stays on DDS's list beside its successor."""
        count = self._publishers[topic].get_subscription_count()
        if count <= self._recorders:
            self._listener_counts.pop(topic, None)
            return False
        if self._recorders and self._listener_counts.get(topic) != count:
            listeners = self._node.get_subscriptions_info_by_topic(self._publishers[topic].topic_name)
            if all(listener.node_name in ("recorder", UNDISCOVERED_NODE) for listener in listeners):
                return False
            self._listener_counts[topic] = count
        return True

    def _publish_action(self, header: Header, step: int, action: Array) -> None:
        applied = msg.AppliedAction(header=header, step=step, values=convert.doubles(action))
        applied.intervention = self._controller.arbiter.is_intervention
        self._publish(topics.ACTION, applied)
        if fault := self._robot.injected():
            message = msg.InjectedFault(stamp=header.stamp, step=step, kind=fault.kind, message=fault.message)
            self._publish(topics.FAULTS, message)

    def _frame_job(self, camera: CameraSpec, depth: bool = False, publish: bool = True) -> Callable[[], Image]:
        """The camera worker's part of a frame that belongs to this step."""
        header = self._header(convert.optical_frame(camera.name))
        if not publish:
            return lambda: convert.frame_message(header, self._robot.frame(camera.name, depth))
        self._publish_transforms()
        return lambda: self._publish_frame(header, camera, self._robot.frame(camera.name, depth))

    def _publish_frame(self, header: Header, camera: CameraSpec, frame: Frame) -> Image:
        image = convert.frame_message(header, frame)
        header = image.header
        self._publish(topics.camera_info(camera.name), convert.camera_info_message(header, camera))
        self._publish(topics.image(camera.name), image)
        if frame.depth is not None:
            self._publish(topics.depth(camera.name), convert.image_message(header, frame.depth))
        return image

    def _publish_transforms(self) -> None:
        """Once a step at most."""
        step = (self._clock.episode, self._clock.step)
        if step == self._transforms_step or not self._publishes_tf:
            return
        self._transforms_step = step
        header = self._header()
        if self._tree:
            self._publish(topics.TF, self._tree.message(header.stamp, self._controller.state.joint_positions))
            return
        poses = {convert.optical_frame(name): self._robot.camera_pose(name) for name in self._cameras}
        poses["tool"] = self._controller.state.tool_pose
        transforms = [convert.transform_message(header, name, pose) for name, pose in poses.items()]
        self._publish(topics.TF, TFMessage(transforms=transforms))

    def _is_due(self, rate_hz: float) -> bool:
        if not rate_hz > 0:
            return False
        steps_between = max(1, round(self._robot.spec.action_space.rate_hz / rate_hz))
        return self._clock.step % steps_between == 0

    def _header(self, frame: str = convert.WORLD_FRAME) -> Header:
        return Header(stamp=convert.stamp(self._controller.stamp_s), frame_id=frame)

    def _publish(self, topic: topics.Topic, message: Any) -> None:
        self._publishers[topic].publish(message)
        self.counts[topic.bag_name] += 1
