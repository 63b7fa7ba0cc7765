"""Camera faults: the messages that an emulated camera would publish, in the forms that real drivers give them."""

from array import array
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.messages import is_rectified
from piper_driver.cameras.raw_frames import MILLIMETRE_M
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_ros import convert

FISHEYE_COEFFICIENTS = (0.05, -0.01, 0.0, 0.0)
BARREL_COEFFICIENTS = (-0.3, 0.1, 0.0, 0.0, 0.0)  # of the lens behind a rectified topic
RAW_FOCAL_RATIO = 1.1  # of that lens's K to its P
FINE_DEPTH_UNIT_M = 0.0001
UNALIGNED_FOVY_RATIO = 1.3  # of a depth sensor's field of view to the colour camera's


def camera_messages(frame: Frame, lens: CameraSpec, camera: CellCamera, faults: Collection[str]) -> list[Any]:
    """The colour image and its `camera_info`, and then those of the depth, if the frame has any."""
    header = Header(stamp=convert.stamp(frame.captured_at or 0.0), frame_id="colour_optical_frame")
    info = convert.camera_info_message(header, lens)
    rgb = frame.rgb
    depth_m = frame.depth
    if is_rectified(camera):
        info.d = array("d", BARREL_COEFFICIENTS)
        info.k[[0, 4]] *= RAW_FOCAL_RATIO
    elif "fisheye_lens" in faults:
        info.distortion_model = "equidistant"
        info.d = array("d", FISHEYE_COEFFICIENTS)
        rgb = cv2.remap(rgb, _fisheye_map(lens), None, cv2.INTER_LINEAR)
        depth_m = None if depth_m is None else cv2.remap(depth_m, _fisheye_map(lens), None, cv2.INTER_NEAREST)
    messages = [_colour_message(header, rgb, faults), info]
    if depth_m is None:
        return messages

    if "half_size_depth" in faults:
        depth_m = depth_m[::2, ::2]
    unit_m = FINE_DEPTH_UNIT_M if "fine_depth_units" in faults else camera.depth_scale or MILLIMETRE_M
    units = np.rint(depth_m / unit_m).clip(0, np.iinfo(np.uint16).max).astype("<u2")
    if "unaligned_depth" not in faults:
        return [*messages, _image_message(header, units, "16UC1")]
    header = Header(stamp=header.stamp, frame_id="depth_optical_frame")
    depth_info = convert.camera_info_message(header, replace(lens, fovy_deg=UNALIGNED_FOVY_RATIO * lens.fovy_deg))
    return [*messages, _image_message(header, units, "16UC1"), depth_info]


def _colour_message(header: Header, rgb: np.ndarray, faults: Collection[str]) -> Image:
    if "yuyv_colour" in faults:
        return _image_message(header, _yuyv(rgb), "yuv422_yuy2")
    if "bgra_colour" in faults:
        return _image_message(header, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA), "bgra8")
    return _image_message(header, rgb, "rgb8")


def _yuyv(rgb: np.ndarray) -> np.ndarray:
    """Two bytes to a pixel: its luma, and in turn the U and the V of its pair."""
    height, width = rgb.shape[:2]
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    u, v = planes[height:].reshape(2, height // 2, width // 2).repeat(2, axis=1)
    return np.dstack([planes[:height], np.dstack([u, v]).reshape(height, width)])


def _image_message(header: Header, pixels: np.ndarray, encoding: str) -> Image:
    height, width = pixels.shape[:2]
    data = array("B", pixels.tobytes())
    return Image(header=header, height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


@lru_cache(maxsize=2)
def _fisheye_map(lens: CameraSpec) -> np.ndarray:
    """For each pixel of the fisheye's image, where the pinhole camera shows the same ray."""
    pixels = np.dstack(np.meshgrid(np.arange(lens.width), np.arange(lens.height))).astype(np.float32)
    matrix = lens.intrinsics
    ideal = cv2.fisheye.undistortPoints(pixels.reshape(-1, 1, 2), matrix, np.array(FISHEYE_COEFFICIENTS), P=matrix)
    return np.reshape(ideal, pixels.shape)
