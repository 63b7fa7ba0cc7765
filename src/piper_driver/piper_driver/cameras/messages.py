"""ROS image messages as raw frames. Whatever cannot be read rightly raises `Fault` with the cause."""

import re
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.lens import LensModel, Size, has_same_aspect, size_text
from piper_driver.cameras.raw_frames import COLOUR_ENCODINGS, DEPTH_ENCODINGS, Encoding, RawFrame, RawImage
from vla_core.status import Fault
from vla_ros.convert import seconds

COMPRESSED_SUFFIX = "/compressed"
# As in image_rect_color and rect/image. A D405's image_rect_raw still has the distortion that its camera_info gives.
RECTIFIED_NAME = re.compile(r"(^|[/_])rect(ified)?($|[/_](?!raw))")
ALIGNMENT_ADVICE = "Name depth that is aligned to the colour images, as by RealSense's align_depth or depth_image_proc"


def info_topic(image_topic: str) -> str:
    return image_topic.removesuffix(COMPRESSED_SUFFIX).rpartition("/")[0] + "/camera_info"


def is_rectified(camera: CellCamera) -> bool:
    return bool(RECTIFIED_NAME.search(camera.topic or "")) if camera.rectified is None else camera.rectified


def frame_of_messages(camera: CellCamera, image: Any, info: Any, depth: Any = None, depth_info: Any = None) -> RawFrame:
    """`depth_info` is the depth's own `CameraInfo`, if it has one."""
    if isinstance(image, CompressedImage):
        pixels, encoding = _decompressed(image), "bgr8"
    else:
        pixels, encoding = _pixels(image, COLOUR_ENCODINGS, "colour"), image.encoding
    rectified = is_rectified(camera)
    size = _size(pixels)
    lens = LensModel.of_camera_info(info, size, rectified) if info.k[0] else LensModel.ideal(size, camera.fovy_deg)
    colour = RawImage(pixels, encoding, lens)
    stamp = seconds(image.header.stamp)
    if depth is None:
        return RawFrame(stamp, colour)

    depths = _pixels(depth, DEPTH_ENCODINGS, "depth")
    depth_rectified = rectified or bool(RECTIFIED_NAME.search(camera.depth_topic or ""))
    has_own_lens = bool(depth_info and depth_info.k[0])
    if has_own_lens:
        depth_lens = LensModel.of_camera_info(depth_info, _size(depths), depth_rectified)
    elif not has_same_aspect(_size(depths), size):
        raise Fault(
            f"its depth has {size_text(_size(depths))} pixels and its colour {size_text(size)}. {ALIGNMENT_ADVICE}"
        )
    elif info.k[0]:
        depth_lens = LensModel.of_camera_info(info, size, depth_rectified).resized(_size(depths))
    else:
        depth_lens = lens.resized(_size(depths))
    frames = (depth.header.frame_id, image.header.frame_id)
    # Some drivers keep the depth sensor's frame on depth that they have aligned, so the lenses decide.
    if has_own_lens and frames[0] != frames[1] and not lens.has_same_view(depth_lens):
        raise Fault("its depth is in the frame '{}' and its colour in '{}'. ".format(*frames) + ALIGNMENT_ADVICE)
    return RawFrame(stamp, colour, RawImage(depths, depth.encoding, depth_lens), camera.depth_scale)


def _size(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def _pixels(image: Any, encodings: Mapping[str, Encoding], kind: str) -> np.ndarray:
    """A view of the message's data, without the padding of its rows."""
    encoding = encodings.get(image.encoding)
    if encoding is None:
        raise Fault(f"its {kind} has the encoding '{image.encoding[:40]}', not one of {', '.join(encodings)}")
    dtype = np.dtype((">" if image.is_bigendian else "<") + encoding.dtype)
    pixel_bytes = dtype.itemsize * encoding.channels
    row_bytes = len(image.data) // max(image.height, 1)  # some publishers leave `step` unset
    if not (image.height and 0 < image.width * pixel_bytes <= row_bytes):
        raise Fault(f"its {kind} has {len(image.data)} bytes for {image.width}x{image.height} {image.encoding} pixels")
    if image.width * pixel_bytes <= image.step < row_bytes:
        row_bytes = image.step
    shape = (image.height, image.width, encoding.channels)
    return np.ndarray(shape, dtype, image.data, strides=(row_bytes, pixel_bytes, dtype.itemsize))


def _decompressed(image: Any) -> np.ndarray:
    bgr = cv2.imdecode(np.frombuffer(image.data, np.uint8), cv2.IMREAD_COLOR) if image.data else None
    if bgr is None:
        raise Fault(f"its images have the format '{image.format[:40]}', and are neither JPEG nor PNG")
    return np.asarray(bgr)
