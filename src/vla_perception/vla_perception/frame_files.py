"""A saved RGB-D frame: its two image files and its intrinsics, checked against each other."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vla_core.geometry import Array
from vla_core.status import Refused
from vla_perception.image_files import read_colour_image, read_depth_image

SIDE_RANGE_PX = (64, 4096)
FIELD_OF_VIEW_RANGE_DEG = (10, 150)  # across the longer side
MAX_FOCAL_LENGTH_RATIO = 1.5
# Of the width and the height. A principal point that is further from the centre in both belongs to another resolution.
MAX_PRINCIPAL_OFFSET = (0.2, 0.1)
MAX_QUOTED_CHARACTERS = 80


@dataclass(frozen=True, eq=False)
class SavedFrame:
    """A colour picture, and the depth that is aligned to it."""

    rgb: np.ndarray
    depth_m: Array  # 0 where there is no reading
    intrinsics: Array  # 3 x 3

    @classmethod
    def read(cls, colour_path: Path, depth_path: Path, intrinsics_text: str) -> "SavedFrame":
        rgb = read_colour_image(colour_path)
        depth_m = read_depth_image(depth_path)
        height, width = rgb.shape[:2]
        if depth_m.shape != (height, width):
            advice = "Save depth that is aligned to the colour picture, at its size."
            if depth_m.shape == (width, height):
                advice = "One is turned on its side, perhaps by its EXIF data. Save both the same way up."
            depth_size = f"{depth_m.shape[1]}x{depth_m.shape[0]}"
            raise Refused(f"The depth image is {depth_size}, but the colour picture is {width}x{height}. {advice}")
        shortest, longest = SIDE_RANGE_PX
        if min(width, height) < shortest or max(width, height) > longest:
            raise Refused(f"The frame is {width}x{height}. Each side must have {shortest} to {longest} pixels.")
        return cls(rgb, depth_m, parse_intrinsics(intrinsics_text, width, height))


def parse_intrinsics(text: str, width: int, height: int) -> Array:
    """The matrix for "FX,FY,CX,CY", if a camera with pictures of that size can have it."""
    quoted = f"The intrinsics '{text[:MAX_QUOTED_CHARACTERS]}'"
    try:
        fx, fy, cx, cy = map(float, re.split(r"\s*[,;]\s*|\s+", text.strip("[]() \t\n")))
    except ValueError:
        raise Refused(f"{quoted} are not four numbers FX,FY,CX,CY, such as 615,615,320,240.") from None
    if not (np.isfinite([fx, fy, cx, cy]).all() and min(fx, fy) > 0):
        raise Refused(f"{quoted} must be finite, and FX and FY over 0.")
    field_of_view_deg = 2 * np.degrees(np.arctan2(max(width, height) / 2, fx))
    narrowest, widest = FIELD_OF_VIEW_RANGE_DEG
    if not narrowest <= field_of_view_deg <= widest:
        raise Refused(f"{quoted} give a field of view of {field_of_view_deg:.0f} degrees. FX and FY are in pixels.")
    if max(fx, fy) > MAX_FOCAL_LENGTH_RATIO * min(fx, fy):
        raise Refused(f"{quoted} have an FX and an FY that are far apart. The order is FX,FY,CX,CY.")
    offsets = np.abs(np.array([cx / width, cy / height]) - 0.5)
    if (offsets > 0.5).any() or (offsets > MAX_PRINCIPAL_OFFSET).all():
        raise Refused(
            f"{quoted} put the principal point far from the centre of a {width}x{height} picture. "
            "Give those of this resolution, in pixels."
        )
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
