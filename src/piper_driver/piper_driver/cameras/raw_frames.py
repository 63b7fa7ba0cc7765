"""Raw frames: images as a camera gave them, which are decoded and rectified only when someone asks."""

from dataclasses import dataclass

import cv2
import numpy as np

from piper_driver.cameras.lens import LensModel, rectification_maps, size_text
from vla_core.robot import Frame
from vla_core.spec import CameraSpec

MILLIMETRE_M = 0.001
MAX_SHRINKING = 2.0  # by interpolation. Beyond it pixels are averaged first, against aliasing


@dataclass(frozen=True)
class Encoding:
    """The layout of one of ROS's image encodings."""

    dtype: str
    channels: int
    to_rgb: int | None = None  # OpenCV's conversion


# ROS names a Bayer pattern by its first two rows, and OpenCV by its second and third.
BAYER_CONVERSIONS = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
LAYOUTS = {  # the channels and the conversion of each encoding that comes in 8 and in 16 bits
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, conversion) for pattern, conversion in BAYER_CONVERSIONS.items()},
}
COLOUR_ENCODINGS = {
    **{f"{name}{8 * size}": Encoding(f"u{size}", *layout) for name, layout in LAYOUTS.items() for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), Encoding("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Encoding("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
}
DEPTH_ENCODINGS = {"16UC1": Encoding("u2", 1), "mono16": Encoding("u2", 1), "32FC1": Encoding("f4", 1)}


@dataclass(frozen=True, eq=False)
class RawImage:
    """Pixels in one of the encodings above, and the lens that they came through."""

    pixels: np.ndarray  # (height, width, channels)
    encoding: str
    lens: LensModel

    def __str__(self) -> str:
        return f"{size_text(self.lens.size)} {self.encoding}"


@dataclass(frozen=True, eq=False)
class RawFrame:
    """A colour image, and perhaps a depth image from the same place."""

    stamp: float  # s on the wall's clock, as its source says
    colour: RawImage
    depth: RawImage | None = None
    depth_scale: float | None = None  # m to a unit. By default integers are millimetres, and floats metres

    def rectified(self, spec: CameraSpec, with_depth: bool) -> Frame:
        """As the spec's pinhole camera would have seen it."""
        rgb = _rectified_colour(self.colour, spec)
        depth = _rectified_depth(self.depth, self.depth_scale, spec) if with_depth and self.depth else None
        return Frame(rgb, depth, self.stamp)


def _rectified_colour(image: RawImage, spec: CameraSpec) -> np.ndarray:
    pixels = image.pixels
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    conversion = COLOUR_ENCODINGS[image.encoding].to_rgb
    rgb = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    lens = image.lens
    shrinking = lens.focal[1] / spec.intrinsics[1, 1]
    if shrinking > MAX_SHRINKING:
        width, height = (max(1, round(side / shrinking)) for side in lens.size)
        lens = lens.resized((width, height))
        rgb = cv2.resize(rgb, lens.size, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.remap(rgb, *rectification_maps(lens, spec), cv2.INTER_LINEAR))


def _rectified_depth(image: RawImage, scale: float | None, spec: CameraSpec) -> np.ndarray:
    """Each pixel takes its nearest reading, since a mean across an edge is a point in mid-air."""
    units = cv2.remap(image.pixels.astype(np.float32), *rectification_maps(image.lens, spec), cv2.INTER_NEAREST)
    is_integer = image.pixels.dtype.kind == "u"
    saturated = np.iinfo(np.uint16).max if is_integer else np.inf
    metres = units * np.float32(scale or (MILLIMETRE_M if is_integer else 1))
    return np.where((units > 0) & (units < saturated), metres, np.float32(0))
