"""A picture of one object on a plain ground, which a detector names far better than a small part of a whole frame."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import binary_dilation, binary_fill_holes

from vla_core.geometry import Array
from vla_core.robot import Frame
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import PointCloud

SIZE, BORDER = 192, 12  # pixels of a portrait, and round the object in a frame
BEFORE = 0.015  # m by which a pixel is nearer than all of the object, if it shows something else
FILL = 0.7  # of the picture's side


@dataclass(eq=False)
class ObjectCrop:
    rgb: NDArray[np.uint8]
    box: Array  # left, top, right and bottom of the object
    area: float  # m^2 of the object that it shows
    scores: dict[str, float] = field(default_factory=dict)  # the detector's logits, by phrase


def area(cloud: PointCloud, sight: DepthView) -> float:
    """Of points from that camera."""
    _, rows, columns = cloud.pixels.T
    return float(((sight.stride * sight.depth[rows, columns] / sight.camera.intrinsics[0, 0]) ** 2).sum())


def portrait(cloud: PointCloud, sight: DepthView) -> ObjectCrop:
    assert isinstance(sight.seen, Frame)
    _, rows, columns = cloud.pixels.T
    top, left = (max(0, int(values.min()) - BORDER) for values in (rows, columns))
    window = np.s_[top : rows.max() + BORDER, left : columns.max() + BORDER]
    rgb, depth, rows, columns = sight.seen.rgb[window], sight.depth[window], rows - top, columns - left
    shown = np.zeros(depth.shape, bool)
    shown[rows, columns] = True
    shown = binary_fill_holes(binary_dilation(shown, iterations=sight.stride + 2))
    ground = tuple(np.median(rgb[~shown] if not shown.all() else rgb[0], axis=0).astype(int).tolist())
    shown &= (depth == 0) | (depth > depth[rows, columns].min() - BEFORE)
    box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], float)
    middle, half = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]).max() / FILL / 2
    picture = Image.fromarray(np.where(shown[..., None], rgb, ground).astype(np.uint8)).transform(
        (SIZE, SIZE), Image.Transform.EXTENT, (*(middle - half), *(middle + half)), Image.Resampling.BICUBIC, 1, ground
    )
    return ObjectCrop(np.asarray(picture), (box - np.tile(middle - half, 2)) * SIZE / (2 * half), area(cloud, sight))
