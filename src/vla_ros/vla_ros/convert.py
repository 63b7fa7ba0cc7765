"""Conversion between `vla_core`'s types and ROS messages."""

from array import array
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, cast

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from vla_core.control.waypoint_follower import Waypoint
from vla_core.geometry import Array, Pose, vector3
from vla_core.images import to_jpeg
from vla_core.mission import PlanStep, Verdict
from vla_core.models.messages import ModelCall
from vla_core.robot import Frame, Masks, RobotState
from vla_core.scene import Articulation, Evidence, Scene, SceneObject, Shape
from vla_core.spec import CameraSpec, RobotSpec
from vla_core.status import BadSetup, Code, Refused, Status
from vla_interfaces import msg
from vla_ros.grounded_goals import grounded_from, grounded_message

WORLD_FRAME = "world"
OPTICAL_SUFFIX = "_optical_frame"


def optical_frame(camera: str) -> str:
    return camera + OPTICAL_SUFFIX


def stamp(seconds: float) -> Time:
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)


def capture_header(header: Header, frame: Frame | Masks) -> Header:
    """With the frame's time of capture, if its camera gives one."""
    if isinstance(frame, Masks) or frame.captured_at is None:
        return header
    return Header(stamp=stamp(frame.captured_at), frame_id=header.frame_id)


def doubles(values: Array) -> "array[float]":
    """rclpy takes this as it is; anything else it checks element by element."""
    return array("d", np.asarray(values, float).tobytes())


def status_message(status: Status) -> msg.Status:
    return msg.Status(code=int(status.code), message=status.message)


def status_from(message: msg.Status) -> Status:
    return Status(Code(message.code) if message.code <= max(Code) else Code.ERROR, message.message)


def pose_message(pose: Pose) -> geometry.Pose:
    message = geometry.Pose()
    _fill(message.position, message.orientation, pose)
    return message


def transform_message(header: Header, frame: str, pose: Pose) -> geometry.TransformStamped:
    message = geometry.TransformStamped(header=header, child_frame_id=frame)
    _fill(message.transform.translation, message.transform.rotation, pose)
    return message


def _fill(position: Any, rotation: geometry.Quaternion, pose: Pose) -> None:
    position.x, position.y, position.z = map(float, pose.xyz)
    rotation.x, rotation.y, rotation.z, rotation.w = map(float, pose.xyzw)


def pose_from(message: geometry.Pose) -> Pose:
    p = message.position
    q = message.orientation
    return Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))


def observation_message(header: Header, state: RobotState, episode: int, step: int, queued: int) -> msg.Observation:
    return msg.Observation(
        header=header,
        episode=episode,
        step=step,
        joint_positions=doubles(state.joint_positions),
        joint_velocities=doubles(state.joint_velocities),
        tool_pose=pose_message(state.tool_pose),
        gripper_width=state.gripper_width,
        queued_actions=queued,
        joint_efforts=doubles(state.joint_efforts),
    )


def state_from(message: msg.Observation) -> RobotState:
    positions = np.array(message.joint_positions)
    velocities = np.array(message.joint_velocities)
    return RobotState(positions, velocities, pose_from(message.tool_pose), message.gripper_width)


def actions_from(chunk: msg.ActionChunk) -> Array:
    if not chunk.action_size or len(chunk.actions) % chunk.action_size:
        raise Refused(f"The chunk's {len(chunk.actions)} values are not whole actions of size {chunk.action_size}.")
    return np.array(chunk.actions).reshape(-1, chunk.action_size)


def scene_message(header: Header, scene: Scene) -> msg.Scene:
    objects = [
        msg.SceneObject(
            name=item.name,
            label=item.label,
            movable=item.movable,
            pose=pose_message(item.pose),
            shapes=_shape_messages(item.shapes),
            parent=item.parent,
            joint=[msg.Articulation(**vars(item.joint))] if item.joint else [],
            colours=item.colours,
            evidence=item.evidence,
            confidence=float(item.confidence),
            other_labels=item.other_labels,
        )
        for item in scene.objects
    ]
    return msg.Scene(header=header, objects=objects)


@lru_cache(maxsize=256)
def _shape_messages(shapes: tuple[Shape, ...]) -> list[msg.Shape]:
    return [msg.Shape(kind=s.kind, pose=pose_message(s.pose), half_size=np.array(s.half_size, float)) for s in shapes]


def _joint_from(joint: msg.Articulation) -> Articulation:
    axis, anchor = vector3(joint.axis), vector3(joint.anchor)
    uncertainty = getattr(joint, "uncertainty", 0.0)  # the bags of 0.1.0 have none
    return Articulation(joint.kind, axis, anchor, joint.position, joint.lower, joint.upper, uncertainty)


def scene_from(message: msg.Scene) -> Scene:
    return Scene(
        tuple(
            SceneObject(
                item.name,
                item.label,
                item.movable,
                pose_from(item.pose),
                tuple(Shape(shape.kind, pose_from(shape.pose), vector3(shape.half_size)) for shape in item.shapes),
                item.parent,
                next(map(_joint_from, item.joint), None),
                # The bags of earlier releases lack these fields.
                tuple(getattr(item, "colours", ())),
                cast(Evidence, getattr(item, "evidence", "") or "seen"),
                getattr(item, "confidence", 1.0),
                tuple(getattr(item, "other_labels", ())),
            )
            for item in message.objects
        )
    )


def waypoint_messages(waypoints: Iterable[Waypoint]) -> list[msg.Waypoint]:
    return [
        msg.Waypoint(
            pose=pose_message(waypoint.pose),
            gripper_width=float(waypoint.gripper_width),
            speed=float(waypoint.speed),
            stop=waypoint.stop,
            dwell=float(waypoint.dwell),
            grip_on_the_way=bool(waypoint.grip_on_the_way),
        )
        for waypoint in waypoints
    ]


def waypoints_from(messages: Iterable[msg.Waypoint]) -> list[Waypoint]:
    return [Waypoint(pose_from(m.pose), m.gripper_width, m.speed, m.stop, m.dwell, m.grip_on_the_way) for m in messages]


def image_message(header: Header, pixels: np.ndarray) -> Image:
    """RGB bytes, a mask's bytes, or depths in metres."""
    height, width = pixels.shape[:2]
    one_channel = "mono8" if pixels.dtype == np.uint8 else "32FC1"
    encoding = "rgb8" if pixels.ndim == 3 else one_channel
    data = array("B", pixels.tobytes())
    return Image(header=header, height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def frame_message(header: Header, frame: Frame) -> Image:
    return image_message(capture_header(header, frame), frame.rgb)


def jpeg_message(header: Header, pixels: np.ndarray) -> CompressedImage:
    return CompressedImage(header=header, format="jpeg", data=array("B", to_jpeg(pixels)))


def pixels_from(image: Image) -> np.ndarray:
    kind, channels = {"rgb8": (np.uint8, (3,)), "mono8": (np.uint8, ()), "32FC1": (np.float32, ())}[image.encoding]
    return np.frombuffer(image.data, kind).reshape(image.height, image.width, *channels)


def depth_view_message(header: Header, pose: Pose, seen: Frame | Masks) -> msg.Sight:
    if seen.depth is None:
        raise BadSetup(f"The camera '{header.frame_id.removesuffix(OPTICAL_SUFFIX)}' measures no depth.")
    header = capture_header(header, seen)
    sight = msg.Sight(pose=pose_message(pose), depth=image_message(header, seen.depth))
    sight.image = image_message(header, seen.rgb if isinstance(seen, Frame) else seen.owners)
    if isinstance(seen, Masks):
        sight.names, sight.labels = seen.names, seen.labels
        sight.colours = [" ".join(colours) for colours in seen.colours]
    return sight


def frame_from(sight: msg.Sight) -> Frame | Masks:
    image = pixels_from(sight.image)
    depth = pixels_from(sight.depth)
    if not sight.names:
        return Frame(image, depth)
    colours = tuple(tuple(words.split()) for words in sight.colours)
    return Masks(image, depth, tuple(sight.names), tuple(sight.labels), colours)


def camera_info_message(header: Header, camera: CameraSpec) -> CameraInfo:
    return CameraInfo(
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=camera.intrinsics.ravel(),
        r=np.eye(3).ravel(),
        p=(camera.intrinsics @ np.eye(3, 4)).ravel(),
    )


def robot_info_message(spec: RobotSpec) -> msg.RobotInfo:
    space = spec.action_space
    return msg.RobotInfo(
        name=spec.name,
        joint_names=spec.joint_names,
        lower_limits=doubles(spec.chain.lower),
        upper_limits=doubles(spec.chain.upper),
        max_velocities=doubles(spec.chain.max_velocity),
        max_tool_speed=float(spec.tool_speed),
        max_gripper_width=float(spec.gripper.max_width),
        workspace_low=pose_message(Pose(spec.workspace.low)).position,
        workspace_high=pose_message(Pose(spec.workspace.high)).position,
        cameras=[camera.name for camera in spec.cameras],
        action_mode=space.mode,
        action_frame=space.frame,
        action_rate=float(space.rate_hz),
        action_low=array("d", space.low),
        action_high=array("d", space.high),
        action_scale=array("d", space.scale),
        gripper_open=float(space.gripper_open),
        gripper_closed=float(space.gripper_closed),
    )


def step_message(step: PlanStep) -> msg.PlanStep:
    return msg.PlanStep(
        instruction=step.instruction,
        completion_mode=step.completion_mode,
        rationale=step.rationale,
        grounded=[grounded_message(step.grounded)] if step.grounded else [],
        program=step.program,
    )


def step_from(message: msg.PlanStep) -> PlanStep:
    if message.completion_mode not in ("single", "until_clear"):
        raise Refused(f"completion_mode is '{message.completion_mode}'; it must be single or until_clear.")
    grounded = next(map(grounded_from, message.grounded), None)
    return PlanStep(message.instruction, message.completion_mode, message.rationale, grounded, message.program)


def call_messages(calls: Iterable[ModelCall]) -> list[msg.ModelCall]:
    return [msg.ModelCall(**vars(call)) for call in calls]


def verdict_message(verdict: Verdict) -> msg.Verdict:
    return msg.Verdict(verdict=verdict.verdict, reason=verdict.reason)


def verdict_from(message: msg.Verdict) -> Verdict:
    return Verdict(message.verdict, message.reason)
