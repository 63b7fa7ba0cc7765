"""Lens models, and the maps that resample a lens's image to an ideal pinhole camera."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from vla_core.geometry import Array
from vla_core.spec import CameraSpec
from vla_core.status import Fault

FISHEYE_MODEL = "equidistant"
COEFFICIENT_COUNTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), FISHEYE_MODEL: (4,)}
ASPECT_TOLERANCE = 0.02  # between two sizes of one image, each rounded to whole pixels
INTRINSICS_TOLERANCE = 0.01  # of the focal length, between two descriptions of one lens

Size = tuple[int, int]  # the width and the height


@dataclass(frozen=True)
class LensModel:
    """A camera's intrinsics, in pixels of an image of one size, and its distortion."""

    size: Size
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = ()  # as OpenCV's
    is_fisheye: bool = False

    @classmethod
    def ideal(cls, size: Size, fovy_deg: float) -> "LensModel":
        return cls.of_matrix(size, CameraSpec("", *size, fovy_deg, rate_hz=0).intrinsics)

    @classmethod
    def of_matrix(cls, size: Size, matrix: Array) -> "LensModel":
        return cls(size, (matrix[0, 0], matrix[1, 1]), (matrix[0, 2], matrix[1, 2]))

    @classmethod
    def of_camera_info(cls, info: Any, size: Size, rectified: bool) -> "LensModel":
        """For an image of `size`. K and D describe a raw image, and P a rectified one."""
        matrix = np.reshape(info.p, (3, 4)) if rectified and info.p[0] else np.reshape(info.k, (3, 3))
        if not (np.isfinite([*matrix.flat, *info.d]).all() and min(matrix[0, 0], matrix[1, 1]) > 0):
            raise Fault("its camera_info has a focal length that is not positive, or a number that is not finite")
        roi = info.roi
        described_size = (roi.width or info.width or size[0], roi.height or info.height or size[1])
        if not has_same_aspect(described_size, size):
            raise Fault(
                f"its camera_info is for {size_text(described_size)} pixels, and its images have {size_text(size)}. "
                "Calibrate it at that size"
            )
        cropped = matrix[:, :3] - [[0, 0, roi.x_offset], [0, 0, roi.y_offset], [0, 0, 0]]
        lens = cls.of_matrix(described_size, cropped).resized(size)
        if rectified or not any(info.d):
            return lens
        model = info.distortion_model or "plumb_bob"
        if len(info.d) not in COEFFICIENT_COUNTS.get(model, ()):
            raise Fault(
                f"its distortion model is '{model[:40]}' with {len(info.d)} coefficients. "
                f"Calibrate it as one of {', '.join(COEFFICIENT_COUNTS)}, or name a rectified topic"
            )
        return replace(lens, distortion=tuple(info.d), is_fisheye=model == FISHEYE_MODEL)

    @property
    def matrix(self) -> Array:
        return np.array([[self.focal[0], 0, self.centre[0]], [0, self.focal[1], self.centre[1]], [0, 0, 1]])

    @property
    def fovy_deg(self) -> float:
        """Leaving out the distortion."""
        return float(2 * np.degrees(np.arctan2(self.size[1] / 2, self.focal[1])))

    def resized(self, size: Size) -> "LensModel":
        scale = np.divide(size, self.size)
        centre = (np.add(self.centre, 0.5) * scale) - 0.5  # pixel 0 has its centre at 0
        return replace(self, size=size, focal=tuple(scale * self.focal), centre=tuple(centre))

    def has_same_view(self, other: "LensModel") -> bool:
        difference_px = np.abs(other.resized(self.size).matrix - self.matrix).max()
        return bool(difference_px < INTRINSICS_TOLERANCE * self.focal[0])


def has_same_aspect(one: Size, other: Size) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) < ASPECT_TOLERANCE


def size_text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


@lru_cache(maxsize=8)
def rectification_maps(lens: LensModel, spec: CameraSpec) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of the ideal camera, its x and its y in the lens's image."""
    make_maps = cv2.fisheye.initUndistortRectifyMap if lens.is_fisheye else cv2.initUndistortRectifyMap
    distortion = np.array(lens.distortion or (0.0,) * 4)
    x, y = make_maps(lens.matrix, distortion, np.eye(3), spec.intrinsics, (spec.width, spec.height), cv2.CV_32FC1)
    return x, y


def covered_share(lens: LensModel, spec: CameraSpec) -> float:
    """The share of the ideal camera's pixels that the lens sees. The others are black."""
    x, y = rectification_maps(lens, spec)
    width, height = lens.size
    return float(np.mean((x > -1) & (x < width) & (y > -1) & (y < height)))
