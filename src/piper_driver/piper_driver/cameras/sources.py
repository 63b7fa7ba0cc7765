"""Camera sources: OpenCV, RealSense and ROS topics. Each is a generator that raises when its camera is gone."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from piper_driver.cell import CellCamera
from vla_core.robot import Frame
from vla_core.status import Fault
from vla_ros.convert import seconds
from vla_ros.runtime.private_graph import spinning_node

SOURCE_TIMEOUT_S = 3.0  # for the next frame
TOPIC_POLL_S = 0.005
MAX_DEPTH_SKEW_S = 0.1  # between a colour image and its depth
ENCODINGS = {"rgb8": ("u1", 3), "bgr8": ("u1", 3), "16UC1": ("u2", 1), "32FC1": ("f4", 1)}  # type, channels


@dataclass(frozen=True)
class LensModel:
    """A camera's intrinsics in pixels, and its distortion."""

    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = ()  # as OpenCV's


FrameStream = Iterator[
    tuple[Frame, LensModel | None]
]  # without a lens model, the frame is taken to be as its spec says


def open_stream(camera: CellCamera, domain: int) -> FrameStream:
    if camera.device:
        return _opencv_stream(camera)
    if camera.realsense:
        return _realsense_stream(camera)
    return _topic_stream(camera, domain)


def _opencv_stream(camera: CellCamera) -> FrameStream:
    name = str(camera.device)
    capture = cv2.VideoCapture(int(name) if name.isdecimal() else name)
    try:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.height)
        capture.set(cv2.CAP_PROP_FPS, camera.rate)
        while (bgr := capture.read()[1]) is not None:
            if bgr.shape[:2] != (camera.height, camera.width):
                raise Fault(f"{name} gives {bgr.shape[1]} by {bgr.shape[0]} pixels. Set its width and height to that")
            yield Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)), None
        raise Fault(f"OpenCV reads nothing from {name}. Plug it in, and end other programs that use it")
    finally:
        capture.release()


def _realsense_stream(camera: CellCamera) -> FrameStream:
    import pyrealsense2 as rs  # it needs libusb, which other cameras do not

    serials = [device.get_info(rs.camera_info.serial_number) for device in rs.context().query_devices()]
    if camera.realsense not in serials:
        raise Fault(
            f"no RealSense has the serial number {camera.realsense}. Plugged in: {', '.join(serials) or 'none'}"
        )
    config = rs.config()
    pipeline = rs.pipeline()
    align = rs.align(rs.stream.color)
    config.enable_device(camera.realsense)
    config.enable_stream(rs.stream.color, camera.width, camera.height, rs.format.rgb8, camera.rate)
    config.enable_stream(rs.stream.depth, camera.width, camera.height, rs.format.z16, camera.rate)
    profile = pipeline.start(config)
    try:
        metres_per_unit = np.float32(profile.get_device().first_depth_sensor().get_depth_scale())
        intrinsics = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        lens = LensModel((intrinsics.fx, intrinsics.fy), (intrinsics.ppx, intrinsics.ppy), tuple(intrinsics.coeffs))
        while True:
            frames = align.process(pipeline.wait_for_frames(round(1000 * SOURCE_TIMEOUT_S)))
            colour = frames.get_color_frame()
            depth = frames.get_depth_frame()
            if colour and depth:
                yield Frame(np.array(colour.get_data()), metres_per_unit * np.asarray(depth.get_data())), lens
    finally:
        pipeline.stop()


def _topic_stream(camera: CellCamera, domain: int) -> FrameStream:
    topic = str(camera.topic)
    colours = deque[Image](maxlen=1)
    companions = {topic.rpartition("/")[0] + "/camera_info": CameraInfo}  # the topics that each colour image needs
    if camera.depth_topic:
        companions[camera.depth_topic] = Image
    latest: dict[str, Any] = {}
    with spinning_node("vla_camera", domain, []) as node:
        node.create_subscription(Image, topic, lambda image: colours.append(image), qos_profile_sensor_data)
        for name, kind in companions.items():
            node.create_subscription(
                kind, name, lambda message, name=name: latest.update({name: message}), qos_profile_sensor_data
            )
        deadline = time.monotonic() + SOURCE_TIMEOUT_S
        while time.monotonic() < deadline:
            time.sleep(TOPIC_POLL_S)
            info, *depths = (latest.get(name) for name in companions)
            if colours and info and all(_is_synchronized(each, colours[0]) for each in depths):
                lens = LensModel((info.k[0], info.k[4]), (info.k[2], info.k[5]), tuple(info.d))
                yield Frame(_decode(colours.pop()), *map(_decode, depths)), lens if info.k[0] else None
                deadline = time.monotonic() + SOURCE_TIMEOUT_S
    absent = [] if colours else [topic]
    absent += [name for name in companions if name not in latest]
    problem = f"nothing comes on {' and '.join(absent)}" if absent else f"{camera.depth_topic} lags behind {topic}"
    raise Fault(f"{problem} in ROS domain {domain}")


def _is_synchronized(depth: Any, colour: Any) -> bool:
    return bool(depth and abs(seconds(depth.header.stamp) - seconds(colour.header.stamp)) < MAX_DEPTH_SKEW_S)


def _decode(image: Any) -> Any:
    """An RGB image, or a depth image in metres."""
    if image.encoding not in ENCODINGS:
        raise Fault(f"its encoding is {image.encoding}, not one of {', '.join(ENCODINGS)}")
    code, channels = ENCODINGS[image.encoding]
    byte_order = ">" if image.is_bigendian else "<"
    rows = np.frombuffer(image.data, byte_order + code).reshape(image.height, -1)
    pixels = rows[:, : image.width * channels].reshape(image.height, image.width, channels)
    if channels == 3:
        return np.ascontiguousarray(pixels[..., ::-1] if image.encoding == "bgr8" else pixels)
    metres_per_unit = 0.001 if code == "u2" else 1
    return np.nan_to_num(pixels[..., 0] * metres_per_unit, posinf=0, neginf=0).astype(np.float32)
