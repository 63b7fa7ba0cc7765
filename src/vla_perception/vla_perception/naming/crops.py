"""Object crops: one object on a plain background, which a detector names far better than a small part of a frame."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import binary_dilation, binary_fill_holes

from vla_core.geometry import Array
from vla_core.robot import Frame
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import PointCloud

CROP_SIDE_PX = 192
CROP_FILL = 0.7  # the share of a crop's side that the object spans
WINDOW_BORDER_PX = 12  # round the object in the frame, which gives the background's colour
OCCLUDER_MARGIN_M = 0.015  # a pixel that is this much nearer than all of the object shows something else


@dataclass(eq=False)
class ObjectCrop:
    """A square picture of one object, with the scores that the detector has given it so far."""

    rgb: NDArray[np.uint8]
    box: Array  # left, top, right and bottom of the object, in pixels
    area: float  # m^2 of the object that it shows
    scores: dict[str, float] = field(default_factory=dict)  # the detector's logits, by phrase


def visible_area(cloud: PointCloud, view: DepthView) -> float:
    """The area in m^2, facing the camera, that points from that view stand for."""
    _, rows, columns = cloud.pixels.T
    spacings = view.stride * view.depth[rows, columns] / view.camera.intrinsics[0, 0]
    return float((spacings**2).sum())


def crop_object(cloud: PointCloud, view: DepthView) -> ObjectCrop:
    """`cloud` holds the object's points from that view."""
    assert isinstance(view.image, Frame)
    _, rows, columns = cloud.pixels.T
    top = max(0, int(rows.min()) - WINDOW_BORDER_PX)
    left = max(0, int(columns.min()) - WINDOW_BORDER_PX)
    window = np.s_[top : rows.max() + WINDOW_BORDER_PX, left : columns.max() + WINDOW_BORDER_PX]
    rgb = view.image.rgb[window]
    depth = view.depth[window]
    rows = rows - top
    columns = columns - left

    mask = np.zeros(depth.shape, bool)
    mask[rows, columns] = True
    mask = binary_fill_holes(binary_dilation(mask, iterations=view.stride + 2))
    surroundings = rgb[0] if mask.all() else rgb[~mask]
    background = tuple(np.median(surroundings, axis=0).astype(int).tolist())
    mask &= (depth == 0) | (depth > depth[rows, columns].min() - OCCLUDER_MARGIN_M)
    cut_out = Image.fromarray(np.where(mask[..., None], rgb, background).astype(np.uint8))

    box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], float)
    centre = (box[:2] + box[2:]) / 2
    half_side = (box[2:] - box[:2]).max() / CROP_FILL / 2
    square = (*(centre - half_side), *(centre + half_side))
    picture = cut_out.transform(
        (CROP_SIDE_PX, CROP_SIDE_PX), Image.Transform.EXTENT, square, Image.Resampling.BICUBIC, fillcolor=background
    )
    box_in_crop = (box - np.tile(centre - half_side, 2)) * CROP_SIDE_PX / (2 * half_side)
    return ObjectCrop(np.asarray(picture), box_in_crop, visible_area(cloud, view))
