"""Where frames come from. Each source is a generator that raises when its camera is gone."""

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

PATIENCE, POLL = 3.0, 0.005  # s for a frame, and between looks for one
PAIRED = 0.1  # s between a colour image and its depth
ENCODINGS = {"rgb8": ("u1", 3), "bgr8": ("u1", 3), "16UC1": ("u2", 1), "32FC1": ("f4", 1)}


@dataclass(frozen=True)
class Optics:
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = ()  # as OpenCV's


Shots = Iterator[tuple[Frame, Optics | None]]  # without optics, the frame is taken to be as its spec says


def shots(camera: CellCamera, domain: int) -> Shots:
    return _device(camera) if camera.device else _realsense(camera) if camera.realsense else _topics(camera, domain)


def _device(camera: CellCamera) -> Shots:
    name = str(camera.device)
    capture = cv2.VideoCapture(int(name) if name.isdecimal() else name)
    try:
        for setting, value in (("FRAME_WIDTH", camera.width), ("FRAME_HEIGHT", camera.height), ("FPS", camera.rate)):
            capture.set(getattr(cv2, f"CAP_PROP_{setting}"), value)
        while (bgr := capture.read()[1]) is not None:
            if bgr.shape[:2] != (camera.height, camera.width):
                raise Fault(f"{name} gives {bgr.shape[1]} by {bgr.shape[0]} pixels. Set its width and height to that")
            yield Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)), None
        raise Fault(f"OpenCV reads nothing from {name}. Plug it in, and end other programs that use it")
    finally:
        capture.release()


def _realsense(camera: CellCamera) -> Shots:
    import pyrealsense2 as rs  # it needs libusb, which other cameras do not

    serials = [device.get_info(rs.camera_info.serial_number) for device in rs.context().query_devices()]
    if camera.realsense not in serials:
        raise Fault(
            f"no RealSense has the serial number {camera.realsense}. Plugged in: {', '.join(serials) or 'none'}"
        )
    config, pipeline, align = rs.config(), rs.pipeline(), rs.align(rs.stream.color)
    config.enable_device(camera.realsense)
    config.enable_stream(rs.stream.color, camera.width, camera.height, rs.format.rgb8, camera.rate)
    config.enable_stream(rs.stream.depth, camera.width, camera.height, rs.format.z16, camera.rate)
    profile = pipeline.start(config)
    try:
        metres = np.float32(profile.get_device().first_depth_sensor().get_depth_scale())
        lens = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        optics = Optics((lens.fx, lens.fy), (lens.ppx, lens.ppy), tuple(lens.coeffs))
        while True:
            frames = align.process(pipeline.wait_for_frames(round(1000 * PATIENCE)))
            colour, depth = frames.get_color_frame(), frames.get_depth_frame()
            if colour and depth:
                yield Frame(np.array(colour.get_data()), metres * np.asarray(depth.get_data())), optics
    finally:
        pipeline.stop()


def _topics(camera: CellCamera, domain: int) -> Shots:
    topic, colours = str(camera.topic), deque[Image](maxlen=1)
    latest: dict[str, Any] = {}
    wanted = {topic.rpartition("/")[0] + "/camera_info": CameraInfo} | (
        {camera.depth_topic: Image} if camera.depth_topic else {}
    )
    with spinning_node("vla_camera", domain, []) as node:
        node.create_subscription(Image, topic, lambda image: colours.append(image), qos_profile_sensor_data)
        for name, kind in wanted.items():
            node.create_subscription(
                kind, name, lambda message, name=name: latest.update({name: message}), qos_profile_sensor_data
            )
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            time.sleep(POLL)
            info, *depths = (latest.get(name) for name in wanted)
            if colours and info and all(_paired(each, colours[0]) for each in depths):
                optics = Optics((info.k[0], info.k[4]), (info.k[2], info.k[5]), tuple(info.d))
                yield Frame(_pixels(colours.pop()), *map(_pixels, depths)), optics if info.k[0] else None
                deadline = time.monotonic() + PATIENCE
    absent = [topic] * (not colours) + [name for name in wanted if name not in latest]
    problem = f"nothing comes on {' and '.join(absent)}" if absent else f"{camera.depth_topic} lags behind {topic}"
    raise Fault(f"{problem} in ROS domain {domain}")


def _paired(depth: Any, colour: Any) -> bool:
    return bool(depth and abs(seconds(depth.header.stamp) - seconds(colour.header.stamp)) < PAIRED)


def _pixels(image: Any) -> Any:
    """RGB, or metres."""
    if image.encoding not in ENCODINGS:
        raise Fault(f"its encoding is {image.encoding}, not one of {', '.join(ENCODINGS)}")
    code, channels = ENCODINGS[image.encoding]
    rows = np.frombuffer(image.data, "<>"[image.is_bigendian] + code).reshape(image.height, -1)
    pixels = rows[:, : image.width * channels].reshape(image.height, image.width, channels)
    if channels == 3:
        return np.ascontiguousarray(pixels[..., :: -1 if image.encoding == "bgr8" else 1])
    return np.nan_to_num(pixels[..., 0] * (0.001 if code == "u2" else 1), posinf=0, neginf=0).astype(np.float32)
