"""Object detection for question answering: what a frame shows, how relevant it is, and where the objects are."""

from collections.abc import Sequence

import numpy as np

from eqa_nodes.inquiry import Inquiry, Shot
from eqa_nodes.question_parsing import mentioned_objects
from vla_core.sites import SITE_CAMERA
from vla_perception.naming.frame_detector import Detection

# Everyday objects. They compete with the question's own, so that the detector does not give those names to everything.
DISTRACTOR_LABELS = (
    "armchair|backpack|ball|basket|bathtub|bed|bench|bicycle|book|bookshelf|bottle|bowl|box|bucket|cabinet|chair|"
    "clock|computer|cup|curtain|desk|door|fan|guitar|ladder|lamp|microwave|mirror|picture|pillow|potted plant|"
    "refrigerator|rug|shoe|sink|sofa|stool|stove|suitcase|table|teddy bear|television|toilet|towel|trash can|"
    "umbrella|vase|wall|wardrobe|washing machine|window"
)
HALF_RELEVANCE_SCORE = 0.2  # the detector's score at which a view's relevance is 0.5
CROP_MARGIN_SHARE = 0.25  # of a box's longer side
CROP_MARGIN_PX = 2  # on top of that
DEPTH_STRIDE_PX = 2
FLOOR_CLEARANCE_M = 0.05
FOREGROUND_PERCENTILE = 10  # of the distances within a box, which is taken as the front of the object
FOREGROUND_DEPTH_M = 0.5  # points that are further behind the front are background


def detect_objects(inquiry: Inquiry, shot: Shot, sought: Sequence[str] = ()) -> list[Detection]:
    """Detections of `sought`, by default the question's objects, and of everyday objects. The highest score first."""
    sought = sought or mentioned_objects(inquiry.question)
    singulars = [name.removesuffix("s") for name in sought]
    distractors = [
        label for label in DISTRACTOR_LABELS.split("|") if not any(name.endswith(label) for name in singulars)
    ]
    return inquiry.finder().find(shot.rgb, [*sought, *distractors], inquiry.canceled)


def detect_subject(inquiry: Inquiry, shot: Shot) -> Detection | None:
    """The best detection of the object that the question is about."""
    subject = mentioned_objects(inquiry.question)[0]
    return first_with_label(detect_objects(inquiry, shot, [subject]), subject)


def first_with_label(detections: Sequence[Detection], label: str) -> Detection | None:
    return next((detection for detection in detections if detection.label == label), None)


def relevance_of(detection: Detection | None) -> float:
    """The detector's score, mapped to the range from 0 to 1."""
    if not detection:
        return 0.0
    return detection.score**2 / (detection.score**2 + HALF_RELEVANCE_SCORE**2)


def crop(shot: Shot, box: np.ndarray) -> Shot:
    """A square round a box of pixels."""
    centre = (box[:2] + box[2:]) / 2
    half_side = max(box[2:] - box[:2]) * (0.5 + CROP_MARGIN_SHARE) + CROP_MARGIN_PX
    left, top = np.maximum(centre - half_side, 0).astype(int)
    right, bottom = (centre + half_side).astype(int)
    return Shot(f"{shot.name}, cropped", shot.rgb[top:bottom, left:right], stand=shot.stand)


def foreground_points(shot: Shot, box: np.ndarray) -> np.ndarray:
    """World points of the nearest object within a box of pixels, without the floor. Empty if there is no depth."""
    if shot.depth is None or not shot.stand:
        return np.empty((0, 3))
    left, top, right, bottom = np.round(box).astype(int)
    rows, columns = np.nonzero(shot.depth[top:bottom:DEPTH_STRIDE_PX, left:right:DEPTH_STRIDE_PX] > 0)
    rows = DEPTH_STRIDE_PX * rows + top
    columns = DEPTH_STRIDE_PX * columns + left
    rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(SITE_CAMERA.intrinsics).T
    points = shot.stand.camera.apply(rays * shot.depth[rows, columns, None])
    points = points[points[:, 2] > FLOOR_CLEARANCE_M]
    if not len(points):
        return points
    distances = np.hypot(*(points[:, :2] - shot.stand[:2]).T)
    return points[distances < np.percentile(distances, FOREGROUND_PERCENTILE) + FOREGROUND_DEPTH_M]
