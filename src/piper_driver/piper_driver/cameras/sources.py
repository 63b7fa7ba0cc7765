"""Camera sources: OpenCV, RealSense and ROS topics. Each is a generator that raises when its camera is gone."""

import time
from collections.abc import Generator
from dataclasses import replace

import cv2
import numpy as np

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.lens import LensModel
from piper_driver.cameras.raw_frames import RawFrame, RawImage
from piper_driver.cameras.topic_source import topic_stream
from vla_core.status import Fault

REALSENSE_TIMEOUT_MS = 3000  # for the next frame

FrameStream = Generator[RawFrame, None, None]


def open_stream(camera: CellCamera, domain: int) -> FrameStream:
    if camera.device:
        yield from _opencv_stream(camera)
    elif camera.realsense:
        yield from _realsense_stream(camera)
    else:
        yield from topic_stream(camera, domain)


def _opencv_stream(camera: CellCamera) -> FrameStream:
    name = str(camera.device)
    capture = cv2.VideoCapture(int(name) if name.isdecimal() else name)
    try:
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.height)
        capture.set(cv2.CAP_PROP_FPS, camera.rate)
        while (bgr := capture.read()[1]) is not None:
            age_s = time.monotonic() - capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # V4L2 stamps on that clock
            lens = LensModel.ideal((bgr.shape[1], bgr.shape[0]), camera.fovy_deg)
            yield RawFrame(time.time() - age_s, RawImage(bgr, "bgr8", lens))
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
        depth_scale = profile.get_device().first_depth_sensor().get_depth_scale()
        intrinsics = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        lens = LensModel(
            (camera.width, camera.height), (intrinsics.fx, intrinsics.fy), (intrinsics.ppx, intrinsics.ppy)
        )
        lens = replace(lens, distortion=tuple(intrinsics.coeffs))
        while True:
            frames = align.process(pipeline.wait_for_frames(REALSENSE_TIMEOUT_MS))
            colour = frames.get_color_frame()
            depth = frames.get_depth_frame()
            if colour and depth:
                yield RawFrame(
                    colour.get_timestamp() / 1000,  # librealsense converts it to the wall's clock
                    RawImage(np.array(colour.get_data()), "rgb8", lens),
                    RawImage(np.array(depth.get_data())[..., None], "16UC1", lens),
                    depth_scale,
                )
    finally:
        pipeline.stop()
