"""Object detection for question answering: the boxes in a frame, their crops, and their points in the world."""

from collections.abc import Sequence

import numpy as np

from eqa_nodes.inquiry import Inquiry, Shot
from eqa_nodes.recognition import household_kinds
from vla_perception.naming.frame_detector import Detection
from vla_perception.naming.vocabulary import is_special_case

CROP_MARGIN_SHARE = 0.15  # of a box's longer side
CROP_MARGIN_PX = 2  # on top of that
DEPTH_STRIDE_PX = 2
FLOOR_CLEARANCE_M = 0.05
FOREGROUND_PERCENTILE = 10  # of the distances within a box, which is taken as the front of the object
FOREGROUND_DEPTH_M = 0.5  # points that are further behind the front are background


def detect_objects(inquiry: Inquiry, shot: Shot, sought: Sequence[str]) -> list[Detection]:
    """Detections of `sought` and of household objects, which compete with them. The highest score first."""
    rivals = [name for name, *_ in household_kinds() if not any(is_special_case(each, name) for each in sought)]
    return inquiry.finder().find(shot.rgb, [*sought, *rivals], inquiry.canceled)


def crop(shot: Shot, box: np.ndarray, margin_share: float = CROP_MARGIN_SHARE) -> Shot:
    """A square round a box of pixels."""
    centre = (box[:2] + box[2:]) / 2
    half_side = max(box[2:] - box[:2]) * (0.5 + margin_share) + CROP_MARGIN_PX
    left, top = np.maximum(centre - half_side, 0).astype(int)
    right, bottom = (centre + half_side).astype(int)
    return Shot(f"{shot.name}, cropped", shot.rgb[top:bottom, left:right], stand=shot.stand)


def foreground_points(shot: Shot, box: np.ndarray) -> np.ndarray:
    """World points of the nearest object within a box of pixels, without the floor. Empty if there is no depth."""
    if shot.depth is None or not shot.stand:
        return np.empty((0, 3))
    left, top, right, bottom = np.round(box).astype(int)
    window = (slice(top, bottom, DEPTH_STRIDE_PX), slice(left, right, DEPTH_STRIDE_PX))
    depth = shot.depth[window]
    points = shot.camera_pose.apply((shot.camera.rays[window] * depth[..., None])[depth > 0])
    points = points[points[:, 2] > FLOOR_CLEARANCE_M]
    if not len(points):
        return points
    distances = np.hypot(*(points[:, :2] - shot.stand[:2]).T)
    return points[distances < np.percentile(distances, FOREGROUND_PERCENTILE) + FOREGROUND_DEPTH_M]
